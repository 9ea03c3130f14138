"""AWS Systems Manager Parameter Store. Start at `rules`; `client` makes the requests."""
