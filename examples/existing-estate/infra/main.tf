# As in many teams, Terraform writes the secrets, and people write the manifests in ../gitops that read them.

variable "password_field" {
  type    = string
  default = "password"
}

# Stands for the resources that make these values.
resource "terraform_data" "made" {
  input = {
    address  = "billing.db.example.com"
    port     = 5432
    password = "FAKE-db-password-0002"
    bucket   = "acme-prod-backups"
    role_arn = "arn:aws:iam::111122223333:role/acme-prod-velero"
    token    = "FAKE-webhook-token-0001"
  }
}

locals {
  made = terraform_data.made.output
}

resource "aws_secretsmanager_secret" "db" {
  name = "acme/billing/postgres"
}

resource "aws_secretsmanager_secret_version" "db" {
  secret_id = aws_secretsmanager_secret.db.id
  secret_string = jsonencode({
    host                 = local.made.address
    port                 = local.made.port
    (var.password_field) = local.made.password
  })
}

resource "aws_ssm_parameter" "bucket" {
  name  = "/acme/velero/bucket"
  type  = "String"
  value = local.made.bucket
}

resource "aws_ssm_parameter" "role" {
  name  = "/acme/velero/role-arn"
  type  = "String"
  value = local.made.role_arn
}

resource "aws_ssm_parameter" "oidc" {
  name  = "/acme/argocd/client-secret"
  type  = "SecureString"
  value = local.made.token
}
