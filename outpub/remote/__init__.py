"""What stores and sources need to talk to a service. Start at `statuses`, then `retries` and `pacing`."""
