"""Where a state's bytes come from, one file for each Terraform backend. `sources.read` picks one."""
