terraform {
  required_version = ">= 1.11"
  required_providers {
    outpub = { source = "outpub.internal/outpub/outpub", version = ">= 1.0" }
  }
}
