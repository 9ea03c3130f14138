"""What some much-used remote modules write, for a root in which `terraform init` has not fetched them."""

import re

_SSM_PARAMETER = """
variable "create" { default = true }
variable "region" { default = null }
variable "name" { default = null }
variable "value" { default = null }
variable "values" { default = [] }
variable "ignore_value_changes" { default = false }

locals {
  text = length(var.values) > 0 ? jsonencode(var.values) : var.value
  made = concat(aws_ssm_parameter.this, aws_ssm_parameter.ignore_value)
}
resource "aws_ssm_parameter" "this" {
  count  = var.create && !var.ignore_value_changes ? 1 : 0
  region = var.region
  name   = var.name
  value  = local.text
}
resource "aws_ssm_parameter" "ignore_value" {
  count  = var.create && var.ignore_value_changes ? 1 : 0
  region = var.region
  name   = var.name
  value  = local.text
  lifecycle { ignore_changes = [value] }
}
output "ssm_parameter_name" { value = var.name }
output "ssm_parameter_arn" { value = local.made[0].arn }
"""
_SECRETS_MANAGER = """
variable "create" { default = true }
variable "region" { default = null }
variable "replica" { default = {} }
variable "name" { default = null }
variable "name_prefix" { default = null }
variable "secret_string" { default = null }
variable "secret_string_wo" { default = null }
variable "create_random_password" { default = false }
variable "ignore_secret_changes" { default = false }
variable "enable_rotation" { default = false }

locals {
  is_left = var.ignore_secret_changes || var.enable_rotation
  # A random password is text, so it has no fields.
  text = var.create_random_password ? "random-${random_password.this.result}" : var.secret_string_wo
}
resource "aws_secretsmanager_secret" "this" {
  count       = var.create ? 1 : 0
  region      = var.region
  replica     = var.replica
  name        = var.name
  name_prefix = var.name_prefix
}
resource "aws_secretsmanager_secret_version" "this" {
  count            = var.create && !local.is_left ? 1 : 0
  secret_id        = aws_secretsmanager_secret.this[0].id
  secret_string    = var.secret_string
  secret_string_wo = local.text
}
resource "aws_secretsmanager_secret_version" "ignore_changes" {
  count            = var.create && local.is_left ? 1 : 0
  secret_id        = aws_secretsmanager_secret.this[0].id
  secret_string    = var.secret_string
  secret_string_wo = local.text
  lifecycle { ignore_changes = [secret_string] }
}
output "secret_arn" { value = aws_secretsmanager_secret.this[0].arn }
output "secret_id" { value = aws_secretsmanager_secret.this[0].id }
output "secret_name" { value = aws_secretsmanager_secret.this[0].name }
"""
_PARAMETER_STORE = """
variable "enabled" { default = null }
variable "context" { default = { enabled = true } }
variable "parameter_write" { default = [] }
variable "parameter_read" { default = [] }
variable "ignore_value_changes" { default = false }

locals {
  is_on = var.enabled != null ? var.enabled : var.context.enabled
  texts = { for item in var.parameter_write : item.name => item.value }
}
resource "aws_ssm_parameter" "default" {
  for_each = local.is_on && !var.ignore_value_changes ? local.texts : {}
  name     = each.key
  value    = each.value
}
resource "aws_ssm_parameter" "ignore_value_changes" {
  for_each = local.is_on && var.ignore_value_changes ? local.texts : {}
  name     = each.key
  value    = each.value
  lifecycle { ignore_changes = [value] }
}
data "aws_ssm_parameter" "read" {
  count = local.is_on ? length(var.parameter_read) : 0
  name  = var.parameter_read[count.index]
}
"""
_GCP_SECRETS = """
variable "project_id" {}
variable "secrets" { default = [] }

locals { by_name = { for item in var.secrets : item.name => item } }
resource "google_secret_manager_secret" "secrets" {
  for_each  = local.by_name
  project   = var.project_id
  secret_id = each.key
}
resource "google_secret_manager_secret_version" "secret-version" {
  for_each    = { for name, item in local.by_name : name => item if try(item.create_version, true) }
  secret      = google_secret_manager_secret.secrets[each.key].id
  secret_data = each.value.secret_data
}
"""
_GITOPS_BRIDGE = """
variable "create" { default = true }
variable "install" { default = true }
variable "cluster" { default = null }
variable "argocd" { default = {} }
variable "apps" { default = {} }

locals {
  name      = try(var.cluster.cluster_name, "in-cluster")
  namespace = try(var.argocd.namespace, "argocd")
  both      = { cluster_name = local.name, environment = try(var.cluster.environment, "dev") }
  kind      = { "argocd.argoproj.io/secret-type" = "cluster" }
}
resource "helm_release" "argocd" {
  count      = var.create && var.install ? 1 : 0
  name       = try(var.argocd.name, "argo-cd")
  namespace  = local.namespace
  repository = try(var.argocd.repository, "https://argoproj.github.io/argo-helm")
  chart      = try(var.argocd.chart, "argo-cd")
  version    = try(var.argocd.chart_version, "")
  values     = try(var.argocd.values, [])
}
resource "kubernetes_secret_v1" "cluster" {
  count = var.create && var.cluster != null ? 1 : 0
  metadata {
    name        = try(var.cluster.secret_name, local.name)
    namespace   = try(var.cluster.secret_namespace, "argocd")
    annotations = merge(local.both, try(var.cluster.metadata, {}))
    labels      = merge(local.both, { enable_argocd = true }, try(var.cluster.addons, {}), local.kind)
  }
  data = { name = local.name, server = try(var.cluster.server, "https://kubernetes.default.svc"), config = "" }
}
resource "kubectl_manifest" "bootstrap" {
  for_each  = var.create ? var.apps : {}
  yaml_body = each.value
}
"""
_STAND_INS = {
    r"terraform-aws-modules/(ssm-parameter/aws|terraform-aws-ssm-parameter)": _SSM_PARAMETER,
    r"terraform-aws-modules/(secrets-manager/aws|terraform-aws-secrets-manager)": _SECRETS_MANAGER,
    r"cloudposse/(ssm-parameter-store/aws|terraform-aws-ssm-parameter-store)": _PARAMETER_STORE,
    r"GoogleCloudPlatform/(secret-manager/google|terraform-google-secret-manager)": _GCP_SECRETS,
    r"gitops-bridge-dev/(gitops-bridge/helm|terraform-helm-gitops-bridge)": _GITOPS_BRIDGE,
    r"gitops-bridge-dev/gitops-bridge-argocd-bootstrap-terraform": _GITOPS_BRIDGE,
}
_WRITES_NOTHING = re.compile(
    r"terraform-aws-modules/(terraform-aws-)?"
    r"(vpc|eks|eks-pod-identity|iam|kms|s3-bucket|security-group|acm|alb|route53|ecr|sqs|sns)([/.?]|$)"
)


def stand_in_for(source: str) -> str | None:
    found = (
        text for name, text in _STAND_INS.items() if re.search(rf"(^|[/:]){name}(\.git)?/*(\?|$)", source)
    )
    return next(found, None)


def writes_nothing(source: str) -> bool:
    """Whether it is a much-used module that makes no entry, Secret or ConfigMap which manifests name."""
    return bool(_WRITES_NOTHING.search(source))
