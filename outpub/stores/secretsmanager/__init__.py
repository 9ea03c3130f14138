"""AWS Secrets Manager. Start at `rules`; `client` makes the requests."""
