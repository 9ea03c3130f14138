"""Signing in to AWS and calling it, for both AWS stores and the s3 source. Start at `session`."""
