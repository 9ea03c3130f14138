"""Azure Key Vault. Start at `rules`; `client` reads and writes, through `api` and `session`."""
