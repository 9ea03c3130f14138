"""`plan --tfplan`: verdicts on real Terraform and OpenTofu plans, before any apply."""
# ruff: noqa: E501 - each case keeps its input and its message on one line

import json
import shutil

import pytest

from tests.lab.product import CANARY
from tests.lab.programs import run

BEFORE = """
resource "terraform_data" "role" { input = "arn:1" }
output "role_arn" { value = terraform_data.role.output }
output "bucket" { value = "backups" }
output "queue" { value = "interruptions" }
output "zone" { value = "Z1" }
output "host" { value = "%s" }
output "size" { value = 1 }
"""
AFTER = """
resource "terraform_data" "role" { input = "arn:2" }
output "role_arn" { value = terraform_data.role.output }
output "backup_store" { value = "backups" }
output "zone" { value = null }
output "host" {
  value     = "%s"
  sensitive = true
}
output "size" { value = 2 }
output "added" { value = { id = terraform_data.role.output, name = "known" } }
"""
HEAD = """\
version: 1
sources: {eks: terraform.tfstate, rds: rds.tfstate}
stores: {main: "file://store.json?scope=prod"}
out: out
"""


@pytest.fixture(scope="module", params=["terraform", "tofu"])
def planned(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planned")
    (folder / "main.tf").write_text(BEFORE % CANARY)
    run(request.param, "init", cwd=folder)
    run(request.param, "apply", "-auto-approve", cwd=folder)
    (folder / "main.tf").write_text(AFTER % CANARY)
    run(request.param, "plan", "-out=plan", cwd=folder)
    (folder / "plan.json").write_text(run(request.param, "show", "-json", "plan", cwd=folder).stdout)
    return folder


@pytest.fixture(params=["online", "offline"])
def forecast(request, planned, project, outpub):
    for name in ("terraform.tfstate", "plan.json"):
        shutil.copy(planned / name, project.folder)
    offline = request.param == "offline"
    if offline:
        (project.folder / "terraform.tfstate").unlink()
        (project.folder / "rds.tfstate").unlink()
        outpub.write("store.json", "not a store")
    else:
        outpub(
            "apply", "terraform.tfstate", "--to", "file://store.json?scope=prod/eks", "--sensitive", "host"
        )

    def plan(body, form="json", code=0):
        flags = ["--tfplan", "eks=plan.json", "--format", form, *["--offline"] * offline]
        return project.run(body, "plan", *flags, head=HEAD, code=code)

    return plan


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("secrets: {velero/s3: {data: {B: eks.bucket}}}", "velero/s3 needs eks.bucket, but the Terraform plan removes it. It looks renamed to backup_store."),
        ("secrets: {a/b: {data: {Q: eks.queue}}}", "a/b needs eks.queue, but the Terraform plan removes it. Remove the reference first."),
        ("secrets: {a/b: {data: {Z: eks.zone}}}", "a/b needs eks.zone, but the Terraform plan makes it null"),
        ("files: {v.yaml: {values: {h: eks.host}}}", "v.yaml would put eks.host in a values file, but the Terraform plan makes it sensitive"),
        ("argocd: {clusters: {a: {mode: merge, annotations: {h: eks.host}}}}", "argocd.clusters.a would put eks.host in an annotation"),
    ],
    ids=["rename", "removal", "null", "sensitive in a file", "sensitive in an annotation"],
)  # fmt: skip
def test_a_plan_that_would_break_a_consumer_is_refused(forecast, body, message):
    assert message in forecast(body, code=3).stderr
    assert message in forecast(body, "markdown", code=3).stdout


def test_a_harmless_plan_says_what_changes_and_who_reads_it(forecast):
    body = """\
        secrets: {a/b: {data: {I: eks.added.id, N: eks.added.name, H: eks.host, R: rds.endpoint}}, a/all: {all: eks}}
        files: {v.yaml: {values: {role: eks.role_arn, size: eks.size}}}
        """
    result = forecast(body)
    assert {row["output"]: (row["status"], row["consumers"]) for row in result.json["forecasts"]} == {
        "eks.added": ("pending, known after apply", ["a/b", "a/all"]),
        "eks.backup_store": ("pending", ["a/all"]),
        "eks.bucket": ("removed", ["a/all"]),
        "eks.host": ("turns sensitive", ["a/b", "a/all"]),
        "eks.queue": ("removed", ["a/all"]),
        "eks.role_arn": ("known after apply", ["a/all", "v.yaml"]),
        "eks.size": ("changes", ["a/all", "v.yaml"]),
        "eks.zone": ("becomes null", ["a/all"]),
    }
    changes = {
        c["output"]: (c["action"], c["before"], c["after"], c["notes"]) for c in result.json["changes"]
    }
    assert changes["size"] == ("update", "1", "2", [])
    assert changes["role_arn"] == ("update", "arn:1", None, ["known after apply"])
    assert changes["added.name"] == ("create", None, "known", [])
    assert changes["queue"][0] == "orphaned"
    assert "a/all has all of eks, and will lose the key bucket. It looks renamed" in result.stderr


def test_a_plan_for_no_such_source_is_an_error(project):
    assert "Did you mean eks?" in project.run("", "plan", "--tfplan", "ekss=plan.json", code=1).stderr
    assert "Add --tfplan" in project.run("", "plan", "--offline", code=1).stderr


def test_an_offline_plan_says_when_a_value_turns_sensitive(outpub):
    change = {
        "actions": ["update"],
        "before": CANARY,
        "after": CANARY,
        "before_sensitive": True,
        "after_sensitive": True,
    }
    planned = {"outputs": {"url": {"sensitive": True, "value": CANARY}}}
    plan = json.dumps({"format_version": "1.2", "planned_values": planned, "output_changes": {"url": change}})
    said = outpub("plan", "--to", "ssm://prod/eks", "--tfplan", "-", "--offline", stdin=plan)
    assert "/prod/eks/url turns sensitive" in said.stderr and "1 to update" in said.stdout
