"""What all network calls share: pacing, retries, HTTP statuses and cloud sign-in. Start at `pacing`."""
