"""GCP Secret Manager. Start at `rules`; `client` reads and writes, through `api` and `session`."""
