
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
  to = "vault://secret/provider020/a"
  owner = "prod-eks"
  plain = { name = "prod", port = 5432 }
  secrets = { token = var.secret }
  external_secret = { folder = "out", name = "apps/eks" }
}
resource "outpub_entries" "bundle" {
  to = "vault://secret/provider020/b?layout=bundle"
  owner = "bundled"
  plain = { name = "prod", port = 5432 }
  secrets = { token = var.secret }
  secrets_version = 1
}
resource "outpub_entries" "exact" {
  to = "vault://secret/provider020/c"
  owner = "prod-eks"
  exact_names = { db = "provider020/c/pg" }
  secrets = { db = { port = 5432, password = var.secret } }
}
