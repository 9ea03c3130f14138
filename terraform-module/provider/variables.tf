variable "to" {
  description = "The store and scope, such as ssm://prod/eks, alone or as a list of one."
  type        = any
  nullable    = false

  validation {
    condition     = length(flatten([var.to])) == 1
    error_message = "Give one URL. For another store, call the module again."
  }
}

variable "owner" {
  description = "A stable name, which marks the entries as this module's."
  type        = string
  nullable    = false
}

# Not `sensitive`: that would mark every value, and hide which ones Terraform itself holds secret.
variable "values" {
  description = "What to publish, as a map or an object."
  type        = any
  default     = {}
  nullable    = false
}

variable "plain" {
  description = "The keys of values that are not secret. One that Terraform marks sensitive stays secret."
  type        = set(string)
  default     = []
  nullable    = false
}

variable "ephemeral_values" {
  description = "More secrets, which may be ephemeral."
  type        = any
  default     = {}
  ephemeral   = true
}

variable "secrets_version" {
  description = "If set, an existing secret is written only when this changes."
  type        = string
  default     = null
}

variable "exact_names" {
  description = "Entry names of your own, by key."
  type        = map(string)
  default     = null
}

variable "readers" {
  description = "Files and folders of manifests. A plan that would break one fails."
  type        = list(string)
  default     = null
}

variable "ignore" {
  description = "Globs of entries whose readers may break."
  type        = list(string)
  default     = null
}

variable "adopt" {
  description = "Take over entries that exist with no mark or another owner."
  type        = bool
  default     = null
}

variable "external_secret" {
  description = "An ExternalSecret to write: folder, name and, optionally, secret_store."
  type        = map(string)
  default     = null
}
