"""What Terraform says: a state, its outputs or a plan. Start at `read`."""
