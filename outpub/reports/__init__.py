"""A run's report as text, JSON or Markdown, with no I/O. Start at `summary`."""
