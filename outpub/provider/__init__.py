"""The Terraform provider. `main` starts it, `service` speaks the protocol, and `planning` is the resource."""
