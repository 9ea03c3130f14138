"""examples/terragrunt, run by a real Terragrunt."""

import json
import shutil

import pytest
import yaml

from tests.lab.isolation import ROOT
from tests.lab.programs import need, run

UNITS = {"vpc": "vpc", "eks": "eks", "rds": "rds", "velero": "addons-velero", "karpenter": "addons-karpenter"}
FAILS_ONCE = """
resource "terraform_data" "flaky" {
  count = var.name == "eks" ? 1 : 0
  provisioner "local-exec" {
    command = "test -e $MARKER || { touch $MARKER; echo connection reset; exit 1; }"
  }
}
output "extra" { value = "dropped later" }
"""


@pytest.fixture
def tree(outpub):
    leftovers = shutil.ignore_patterns(".terragrunt-cache", "*.tfstate*", "store.json", "externalsecrets")
    shutil.copytree(ROOT / "examples" / "terragrunt", outpub.folder, ignore=leftovers, dirs_exist_ok=True)
    return outpub


def publish_to(tree, url):
    config = tree.folder / "outpub.yaml"
    config.write_text(config.read_text().replace("file://store.json?scope=prod", url))


def terragrunt(tree, folder, *arguments, fails=False, program="tofu"):
    env = {**tree.env, "TG_TF_PATH": need(program), "TG_NON_INTERACTIVE": "true", "TG_NO_COLOR": "true"}
    env["MARKER"] = str(tree.folder / "failed-once")
    done = run("terragrunt", "run", *arguments, cwd=tree.folder / folder, env=env, check=False)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stdout + done.stderr


def roles(tree):
    return yaml.safe_load((tree.folder / "gitops" / "values.yaml").read_text())["roles"]


def test_five_units_publish_at_once_through_a_retry_a_change_and_a_destroy(tree, open_backend, scope):
    ssm = open_backend("ssm")
    publish_to(tree, ssm.url(scope))
    extra = tree.write("modules/service/extra.tf", FAILS_ONCE)

    log = terragrunt(tree, "live", "--all", "--parallelism=5", "--", "apply")
    assert (tree.folder / "failed-once").exists()
    first = ssm.dump(scope)
    names = [f"/{scope}/{unit}/{key}" for unit in UNITS.values() for key in ("extra", "role_arn", "token")]
    assert sorted(first) == sorted(names) and len(ssm.writes()) == len(names)
    assert roles(tree) == {name: f"arn:aws:iam::111122223333:role/{name}" for name in UNITS}
    assert "# Written by hand" in (tree.folder / "gitops" / "values.yaml").read_text()
    assert f"/{scope}/rds/token" in (tree.folder / "gitops/externalsecrets/billing_db.yaml").read_text()
    state = json.loads((tree.folder / "live/rds/terraform.tfstate").read_text())
    assert ssm.get(f"{scope}/rds", "token") == state["outputs"]["token"]["value"]
    assert ssm.get(f"{scope}/rds", "token") not in log
    run("git", "init", cwd=tree.folder)
    to_commit = run("git", "ls-files", "--others", "--exclude-standard", cwd=tree.folder).stdout.split()
    assert "gitops/externalsecrets/billing_db.yaml" in to_commit
    assert not [name for name in to_commit if "tfstate" in name or ".terragrunt-cache" in name]

    ssm.front.requests.clear()
    unit, before = tree.folder / "live/addons/velero/terragrunt.hcl", roles(tree)
    unit.write_text(unit.read_text().replace('"velero"', '"backup"'))
    extra.write_text(FAILS_ONCE.partition("output")[0])
    terragrunt(tree, "live/addons/velero", "--", "apply", "-auto-approve")
    second = ssm.dump(scope)
    changed = {name for name, entry in first.items() if second.get(name) != entry}
    assert changed == {f"/{scope}/addons-velero/{key}" for key in ("extra", "role_arn")}
    assert len(ssm.writes()) == 2
    assert roles(tree) == before | {"velero": "arn:aws:iam::111122223333:role/backup"}

    terragrunt(tree, "live/eks", "--", "destroy", "-auto-approve", "-target=terraform_data.flaky")
    assert ssm.get(f"{scope}/eks", "role_arn")
    terragrunt(tree, "live/eks", "--", "apply", "-destroy", "-auto-approve")
    assert {name.split("/")[-2] for name in ssm.dump(scope)} == set(UNITS.values()) - {"eks"}

    terragrunt(tree, "live", "--all", "--parallelism=5", "--", "destroy")
    assert not ssm.dump(scope)


def test_a_failed_publish_fails_the_unit_and_an_apply_with_no_change_repairs_it(tree, open_backend, scope):
    vault = open_backend("vault2")
    publish_to(tree, vault.url(scope))
    vault.front.fault = lambda request, handler: vault.error("denied")
    terragrunt(tree, "live/vpc", "--", "apply", "-auto-approve", fails=True, program="terraform")
    assert not vault.dump(scope) and not any(roles(tree).values())

    vault.front.fault = None
    assert "No changes" in terragrunt(tree, "live/vpc", "--", "apply", "-auto-approve", program="terraform")
    assert vault.get(f"{scope}/vpc", "role_arn") == roles(tree)["vpc"] == "arn:aws:iam::111122223333:role/vpc"

    terragrunt(tree, "live/vpc", "--", "destroy", "-auto-approve", program="terraform")
    assert not vault.dump(scope)
