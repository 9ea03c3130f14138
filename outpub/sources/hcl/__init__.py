"""Terraform's source: parsed by a library, and evaluated so that what is unknown stays unknown."""
