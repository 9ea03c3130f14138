"""`outpub substitute`: fills argocd-vault-plugin's placeholders from a store. Start at `run`."""
