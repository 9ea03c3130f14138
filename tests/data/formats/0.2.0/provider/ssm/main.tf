
terraform {
  required_providers {
    outpub = { source = "outpub.internal/outpub/outpub" }
  }
}
variable "secret" {
  ephemeral = true
  sensitive = true
}
resource "outpub_entries" "entries" {
  to = "ssm://provider020/a?region=eu-west-1"
  owner = "prod-eks"
  plain = { name = "prod", port = 5432 }
  secrets = { token = var.secret }
  external_secret = { folder = "out", name = "apps/eks" }
}
resource "outpub_entries" "bundle" {
  to = "ssm://provider020/b?region=eu-west-1&layout=bundle"
  owner = "bundled"
  plain = { name = "prod", port = 5432 }
  secrets = { token = var.secret }
  secrets_version = 1
}
resource "outpub_entries" "exact" {
  to = "ssm://provider020/c?region=eu-west-1"
  owner = "prod-eks"
  exact_names = { db = "/provider020/c/pg" }
  secrets = { db = { port = 5432, password = var.secret } }
}
