# Needs no account: it publishes to the file store. First run: outpub provider install

terraform {
  required_version = ">= 1.11"
  required_providers {
    outpub = { source = "outpub.internal/outpub/outpub", version = ">= 1.0" }
  }
}

variable "webhook_token" {
  description = "A secret that reaches the store, and no plan or state."
  type        = string
  default     = "not-a-real-token"
  ephemeral   = true
}

resource "outpub_entries" "eks" {
  to    = "file://store.json?scope=demo/eks"
  owner = "demo-eks"

  plain = {
    cluster_name = "acme-prod"
    subnet_ids   = ["subnet-0a1", "subnet-0b2"]
  }
  secrets = {
    webhook_token = var.webhook_token
  }
}
