"""Cluster annotations and Flux's variables as links: made by real Terraform against the API server, or by outpub."""

from tests.estate import manifest
from tests.lab.product import CANARY
from tests.lab.programs import run
from tests.module_root import need_providers

MAIN = """
terraform {
  required_providers { kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" } }
}
variable "namespace" {}
variable "token" { sensitive = true }
variable "dropped" { default = "" }
variable "revision" { default = 1 }
resource "terraform_data" "role" { input = "role-${var.revision}" }
locals {
  annotations = { role = terraform_data.role.output, zone = "example.com", token = var.token }
  variables   = { stage = "live", bucket = terraform_data.role.output, token = var.token }
}
resource "kubernetes_secret_v1" "cluster" {
  metadata {
    name        = "prod"
    namespace   = var.namespace
    labels      = { "argocd.argoproj.io/secret-type" = "cluster" }
    annotations = { for key, value in local.annotations : key => value if key != var.dropped }
  }
  data = { name = "prod", server = "https://prod.example", config = var.token }
}
resource "kubernetes_annotations" "added" {
  api_version = "v1"
  kind        = "Secret"
  metadata {
    name      = kubernetes_secret_v1.cluster.metadata[0].name
    namespace = var.namespace
  }
  annotations = { for key in ["team", "other"] : key => "x" if key != var.dropped }
}
resource "kubernetes_config_map_v1" "variables" {
  metadata {
    name      = "variables"
    namespace = var.namespace
  }
  data = { for key, value in local.variables : key => value if key != var.dropped }
}
provider "kubernetes" { ignore_annotations = ["team", "other"] }
"""
APP = """apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: db, namespace: shop}
spec:
  secretStoreRef: {name: main}
  data:
    - {secretKey: a, remoteRef: {key: "/shop/${stage}/db"}}
    - {secretKey: b, remoteRef: {key: "/shop/${token}/db"}}
"""


def readers(outpub, namespace, *annotations):
    values = {key: f"{{{{ .metadata.annotations.{key} }}}}" for key in annotations}
    source = {"repoURL": "https://charts.example", "chart": "dns", "helm": {"valuesObject": values}}
    template = {"metadata": {"name": "dns-{{ .name }}"}, "spec": {"source": source}}
    spec = {"goTemplate": True, "generators": [{"clusters": {}}], "template": template}
    flux = {
        "path": "./gitops/app",
        "postBuild": {"substituteFrom": [{"kind": "ConfigMap", "name": "variables"}]},
    }
    outpub.write(
        "gitops/roots/all.yaml",
        manifest("ApplicationSet", f"{namespace}/dns", "argoproj.io/v1alpha1", spec=spec)
        + manifest("Kustomization", f"{namespace}/app", "kustomize.toolkit.fluxcd.io/v1", spec=flux),
    )
    outpub.write("gitops/app/db.yaml", APP)


def broken(report):
    return [
        (each["kind"], each["key"], each["location"].partition(":")[0])
        for each in report["links"]
        if each["verdict"] == "broken"
    ]


def test_a_plan_that_drops_an_annotation_or_a_variable_names_its_reader(outpub, kube):
    need_providers(["kubernetes"])
    namespace = kube.namespace()
    outpub.write("infra/main.tf", MAIN)
    readers(outpub, namespace, "role", "zone", "team", "token")
    env = {"KUBE_CONFIG_PATH": str(kube.kubeconfig), "TF_VAR_namespace": namespace, "TF_VAR_token": CANARY}

    def terraform(*arguments):
        return run("terraform", "-chdir=infra", *arguments, env=env).stdout

    def judged(*arguments, code):
        terraform("plan", "-out=plan", *arguments)
        plan = terraform("show", "-json", "plan")
        return outpub(
            "check", "--tfplan", "-", "--readers", "gitops", "--format", "json", stdin=plan, code=code
        ).json

    terraform("init")
    terraform("apply", "-auto-approve")
    links = outpub("check", "infra", "--readers", "gitops", "--format", "json").json["links"]
    assert {each["key"] for each in links if each["verdict"] == "ok"} >= {
        "role",
        "zone",
        "team",
        "token",
        "stage",
    }
    assert "/shop/live/db" in [each["entry"] for each in links]

    assert broken(judged("-var=dropped=zone", code=3)) == [
        ("ApplicationSet", "zone", "gitops/roots/all.yaml")
    ]
    assert broken(judged("-var=dropped=team", code=3)) == [
        ("ApplicationSet", "team", "gitops/roots/all.yaml")
    ]
    assert broken(judged("-var=dropped=stage", code=3)) == [("ExternalSecret", "stage", "gitops/app/db.yaml")]
    # One value that is known only after apply hides its whole map, which may well have kept every key.
    at_risk = [each["problem"] for each in judged("-var=revision=2", code=0)["links"] if each["may_break"]]
    assert at_risk and all("cannot be told" in problem for problem in at_risk)


CONFIG = """version: 1
sources: {eks: infra/terraform.tfstate}
stores: {main: {url: 'ssm://prod', secretStore: main}}
out: gitops/generated
readers: [gitops]
configMaps:
  argocd/variables: {all: eks}
argocd:
  clusters:
    in-cluster: {mode: MODE, annotations: {zone: eks.zone}}
"""


def test_a_plan_that_drops_an_output_of_a_generated_object_names_its_reader(outpub):
    def terraform(*arguments, dropped=""):
        outputs = {"zone": "example.com", "stage": "live", "token": "t"}
        blocks = (
            f'output "{name}" {{ value = "{value}" }}' for name, value in outputs.items() if name != dropped
        )
        outpub.write("infra/main.tf", "\n".join(blocks))
        return run("terraform", "-chdir=infra", *arguments).stdout

    readers(outpub, "argocd", "zone")
    terraform("apply", "-auto-approve")
    for dropped, reader in [("zone", "ApplicationSet argocd/dns"), ("stage", "ExternalSecret shop/db")]:
        terraform("plan", "-out=plan", dropped=dropped)
        outpub.write("plan.json", terraform("show", "-json", "plan", dropped=dropped))
        for mode in ("create", "merge"):
            outpub.write("outpub.yaml", CONFIG.replace("MODE", mode))
            assert reader not in outpub("check").text
            assert reader in outpub("check", "--tfplan", "eks=plan.json", code=3).text
