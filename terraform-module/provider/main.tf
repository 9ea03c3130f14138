locals {
  # Marked first, so that an error about the type does not print the value.
  keys   = nonsensitive(keys(sensitive(var.values))) # values must be a map or an object
  listed = [for key in local.keys : key if contains(var.plain, key)]

  # A provider cannot see Terraform's marks. issensitive is shallow, hence jsonencode.
  is_marked = { for key in local.listed : key => issensitive(jsonencode(var.values[key])) }
}

resource "outpub_entries" "this" {
  to    = one(flatten([var.to]))
  owner = var.owner

  # A listed key is in both maps, with null in one, so that the keys are known before the values are.
  plain = { for key in local.listed : key => local.is_marked[key] ? null : var.values[key] }
  secrets = merge(
    { for key in local.keys : key => lookup(local.is_marked, key, true) ? var.values[key] : null },
    var.ephemeral_values,
  )

  secrets_version = var.secrets_version
  exact_names     = var.exact_names
  readers         = var.readers
  ignore          = var.ignore
  adopt           = var.adopt
  external_secret = var.external_secret
}

# For those who come from the local-exec module by changing `source`.
moved {
  from = terraform_data.anchor
  to   = outpub_entries.this
}
