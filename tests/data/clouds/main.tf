# The files beside this one come from Terraform 1.15.5 with google 7.33.0 and azurerm 4.74.0.
# Google's resources were applied against a fake on loopback, and Azure's was written into the state by hand.
# Each plan was made with -refresh=false and these variables:
#   field: field=passwd    removed: versions=0 secrets=0    disabled: enabled=false    renamed: suffix=2
terraform {
  required_providers {
    google  = { source = "registry.terraform.io/hashicorp/google" }
    azurerm = { source = "registry.terraform.io/hashicorp/azurerm" }
  }
}
variable "field" { default = "password" }
variable "versions" { default = 1 }
variable "enabled" { default = true }
variable "secrets" { default = 1 }
variable "suffix" { default = "" }
locals { value = jsonencode({ host = "db.example", (var.field) = "FAKE-db-password-0002" }) }

resource "google_secret_manager_secret" "db" {
  secret_id = "db${var.suffix}"
  project   = "acme"
  replication {
    auto {}
  }
}
resource "google_secret_manager_secret_version" "db" {
  count       = var.versions
  secret      = google_secret_manager_secret.db.id
  secret_data = local.value
  enabled     = var.enabled
}
resource "google_secret_manager_secret" "abandoned" {
  count           = var.secrets
  secret_id       = "abandoned"
  project         = "acme"
  deletion_policy = "ABANDON"
  replication {
    auto {}
  }
}
resource "google_secret_manager_secret_version" "abandoned" {
  count                  = var.secrets
  secret                 = google_secret_manager_secret.abandoned[0].id
  secret_data_wo         = local.value
  secret_data_wo_version = 1
  deletion_policy        = "ABANDON"
}
resource "azurerm_key_vault_secret" "db" {
  count        = var.secrets
  name         = "db${var.suffix}"
  key_vault_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g/providers/Microsoft.KeyVault/vaults/acme"
  value        = local.value
}
