"""`outpub verify` and `apply --refresh`: whether each value has reached the cluster. Start at `run`."""
