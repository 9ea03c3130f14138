"""Vault's and OpenBao's KV engines. Start at `rules`; `connection` logs in, and picks `kv1` or `kv2`."""
