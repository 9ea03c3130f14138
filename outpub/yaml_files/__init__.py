"""Reads, writes and patches YAML while keeping a file's other bytes. Start at `patch` or `text`."""
