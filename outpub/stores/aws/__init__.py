"""What the two AWS stores share: URL options, SecretStores and IAM policies. Start at `rules`."""
