"""Terraform's source in a check: what it writes, reads and deploys, with no state and no credentials."""
