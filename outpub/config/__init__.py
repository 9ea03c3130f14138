"""From outpub.yaml, flags or a Terraform request to one typed Config. Start at `request`."""
