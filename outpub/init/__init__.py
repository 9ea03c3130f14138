"""`outpub init`: a first outpub.yaml for the sources at hand. Start at `run`."""
