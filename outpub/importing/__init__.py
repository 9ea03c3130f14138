"""`outpub import`: from a state's store resources to the config that replaces them. Start at `run`."""
