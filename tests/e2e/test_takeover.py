"""Entries that real Terraform wrote pass to outpub and back, and a hand-written reader never notices."""

import json
from textwrap import dedent

import pytest
import yaml

from tests.lab.eso import data_of
from tests.lab.product import CANARY
from tests.lab.programs import run
from tests.module_root import need_providers

pytestmark = pytest.mark.xdist_group("cluster")

DATABASE = """
variable "password" { sensitive = true }
resource "terraform_data" "db" {
  input = { address = "billing.db.example.com", port = 5432, password = var.password }
}
output "address" { value = nonsensitive(sensitive(terraform_data.db.output.address)) }
locals {
  db   = terraform_data.db.output
  json = jsonencode({ host = local.db.address, port = local.db.port, password = local.db.password })
}
"""
AWS = """
provider "aws" {
  region                      = "eu-west-1"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
}
"""
WRITERS = {
    "secretsmanager": """
        resource "aws_secretsmanager_secret" "db" {
          name        = "NAME"
          description = "The billing database."
          tags        = { team = "billing" }
        }
        resource "aws_secretsmanager_secret_version" "db" {
          secret_id     = aws_secretsmanager_secret.db.id
          secret_string = local.json
        }""",
    "ssm": """
        resource "aws_ssm_parameter" "db" {
          name        = "NAME"
          description = "The billing database."
          type        = "SecureString"
          value       = local.json
          tags        = { team = "billing" }
        }""",
    "vault2": """
        resource "vault_kv_secret_v2" "db" {
          mount     = "secret"
          name      = "NAME"
          data_json = local.json
          custom_metadata { data = { team = "billing" } }
        }""",
}


def hand_written(name, namespace, secret_store):
    return {
        "apiVersion": "external-secrets.io/v1",
        "kind": "ExternalSecret",
        "metadata": {"name": "db", "namespace": namespace},
        "spec": {
            "secretStoreRef": {"kind": "ClusterSecretStore", "name": secret_store},
            "data": [
                {"secretKey": field, "remoteRef": {"key": name, "property": field}}
                for field in ("host", "port", "password")
            ],
        },
    }


@pytest.mark.parametrize("store", WRITERS)
@pytest.mark.full_run_only("ssm", "vault2")
def test_a_takeover_from_import_to_release(eso, outpub, open_backend, aws_provider, scope, store):
    need_providers(["vault"])
    outpub.env |= aws_provider
    backend, namespace = open_backend(store), eso.kube.namespace()
    name, password = backend.name(scope, None), CANARY

    def terraform(*arguments):
        env = outpub.env | {"TF_VAR_password": password}
        run("terraform", "-chdir=rds", *arguments, env=env)

    def the_reader_gets_the_right_bytes():
        fields = {"host": "billing.db.example.com", "port": 5432, "password": password}
        assert json.loads(backend.get(scope, None)) == fields
        eso.refresh("db", namespace)
        assert data_of(eso.secret("db", namespace)) == fields | {"port": "5432"}

    outpub.write("rds/main.tf", DATABASE + (AWS if store != "vault2" else ""))
    outpub.write("rds/store.tf", dedent(WRITERS[store]).replace("NAME", name) + "\n")
    terraform("init")
    terraform("apply", "-auto-approve")
    manifest = hand_written(name, namespace, eso.secret_store(backend))
    outpub.write("gitops/db.yaml", yaml.safe_dump(manifest))
    eso.kube.apply(manifest)
    eso.settled("db", namespace)
    the_reader_gets_the_right_bytes()

    proposal = outpub("import", "rds", "--format", "json").json
    assert proposal["gaps"] == []
    outpub.write("outpub.yaml", proposal["config"] + "readers: [gitops]\n")
    outputs, _, _ = proposal["terraform"].partition("removed {")
    outpub.write("rds/outpub.tf", outputs)
    terraform("apply", "-auto-approve")
    assert "still writes" in outpub("apply", "--adopt", code=3).stderr

    outpub.write("rds/outpub.tf", proposal["terraform"])
    (outpub.folder / "rds/store.tf").unlink()
    terraform("apply", "-auto-approve")
    the_reader_gets_the_right_bytes()

    outpub("apply", code=3)
    assert "same value" in outpub("plan", "--adopt").stdout
    outpub("apply", "--adopt")
    the_reader_gets_the_right_bytes()
    outpub("plan", "--detailed-exitcode")

    password = f"{CANARY}-rotated"
    terraform("apply", "-auto-approve")
    outpub("apply", "--prune")
    the_reader_gets_the_right_bytes()
    outpub("verify")

    outpub("release", "--yes")
    the_reader_gets_the_right_bytes()
    left = json.dumps([metadata for _, _, metadata in backend.dump(scope).values()], default=str)
    assert "lineage" not in left and "billing" in left
    assert store == "vault2" or '"The billing database."' in left
