"""One folder for each store, with its rules (no SDK) and its client. Start at `base`; `registry` lists them."""
