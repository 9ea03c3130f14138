"""`outpub check` and `outpub links`: joins those who write entries with those who read them. Start at `run`."""
