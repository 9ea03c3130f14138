"""Installing the provider, and coming to it from the module or by import."""

import json
import os
import shutil

import pytest

from outpub.provider import messages
from outpub.provider.service import Service
from tests.lab.product import CANARY, Secret, assert_no_secret
from tests.lab.programs import need, run
from tests.lab.target import Target
from tests.module_root import MODULE, both_programs, need_providers
from tests.provider_root import ProviderRoot, resource

BODY = 'plain = { name = "prod" }\nsecrets = { token = var.secret }'


def example(outpub):
    return shutil.copytree(MODULE / "examples/provider", outpub.folder / "root")


@both_programs
def test_install_is_all_the_set_up_and_gives_every_machine_one_lock_file(outpub, program):
    locks = set()
    for machine in ("one", "two"):
        home = outpub.folder / machine
        env = {"HOME": str(home), "TF_CLI_CONFIG_FILE": str(outpub.write(f"{machine}/empty.tfrc", ""))}
        outpub.process("provider", "install", env=env)
        root = shutil.copytree(MODULE / "examples/provider", home / "root")
        run(program, "init", cwd=root, env=env)
        locks.add((root / ".terraform.lock.hcl").read_text())
    run(program, "apply", "-auto-approve", cwd=root, env=env)
    assert len(locks) == 1 and "not-a-real-token" in (root / "store.json").read_text()
    said = run(
        shutil.which(program), "plan", "-no-color", cwd=root, env=env | {"PATH": os.defpath}, check=False
    ).stderr
    assert "outpub-provider is not on PATH" in " ".join(said.split())


def test_the_manual_shows_a_real_plan(outpub):
    need_providers(["outpub"])
    root = example(outpub)
    run("terraform", "init", cwd=root)
    run("terraform", "apply", "-auto-approve", cwd=root)
    (root / "store.json").write_text((root / "store.json").read_text().replace("not-a-real-token", "by hand"))
    shown = (
        (MODULE.parent / "docs/reference/provider.md")
        .read_text()
        .partition("edited by hand:\n\n```text\n")[2]
        .partition("```")[0]
    )
    printed = run("terraform", "plan", "-no-color", cwd=root).stdout
    assert shown and set(shown.splitlines()) <= set(printed.splitlines())


def test_terragrunt_runs_it(outpub):
    need("terragrunt")
    need_providers(["outpub"])
    root = example(outpub)
    (root / "terragrunt.hcl").write_text("")
    for command in (["apply", "-auto-approve"], ["plan", "-detailed-exitcode"], ["destroy", "-auto-approve"]):
        run("terragrunt", "run", "--", *command, cwd=root)
        (store,) = root.rglob("store.json")
        assert len(json.loads(store.read_text())["entries"]) == (0 if "destroy" in command else 3)


def test_a_terraform_without_write_only_attributes_is_refused():
    (diagnostic,) = Service().validate(messages.ValidateRequest()).diagnostics
    assert "1.11 or later" in diagnostic.summary


@both_programs
@pytest.mark.full_run_only("tofu")
def test_changing_the_modules_source_changes_no_value_and_deletes_nothing(
    outpub, open_backend, scope, program
):
    need_providers(["outpub"])
    target = Target(outpub, open_backend("vault2"), scope, keys={"name", "token", "later", "dropped"})
    shutil.copytree(MODULE, outpub.folder / "module", ignore=shutil.ignore_patterns("examples"))

    def apply(source, more):
        outpub.write(
            "main.tf",
            f"""
            variable "secret" {{ sensitive = true }}
            resource "terraform_data" "later" {{}}
            module "publish" {{
              source = "{source}"
              to     = ["{target.url}"]
              values = merge({{ name = "prod", token = var.secret, later = terraform_data.later.id }}, {more[0]})
              plain  = ["name", "token", "later"]
              {more[1]}
            }}
            """,
        )
        env = outpub.env | {"TF_VAR_secret": CANARY}
        run(program, "init", env=env)
        done = run(program, "apply", "-auto-approve", env=env)
        assert_no_secret(done.stdout + done.stderr + (outpub.folder / "terraform.tfstate").read_text())
        run(program, "plan", "-detailed-exitcode", env=env)

    apply("./module", ("{ dropped = 1 }", ""))
    before = target.dump()
    apply("./module/provider", ("{}", 'owner = "prod-eks"'))
    after = target.dump()
    assert {name: found[:2] for name, found in after.items()} == {
        name: found[:2] for name, found in before.items()
    }
    marks = {key: json.loads(after[f"{scope}/{key}"][2]["outpub.mark"]) for key in ("name", "token")}
    assert [(mark["anchor"], mark["sensitive"]) for mark in marks.values()] == [
        ("prod-eks", False),
        ("prod-eks", True),
    ]


@pytest.mark.parametrize("program", ["terraform", "tofu"])
@pytest.mark.full_run_only("tofu")
def test_import_rewrites_only_marks(outpub, open_backend, scope, program):
    target = Target(outpub, open_backend("vault2"), scope)
    target.apply({"name": "prod", "token": Secret(), "more": "x"})
    (outpub.folder / "terraform.tfstate").unlink()
    versions = {name: found[:2] for name, found in target.dump().items()}
    root = ProviderRoot(program, outpub, resource(target.url, BODY))
    assert "has no entry of outpub's" in root("import", "outpub_entries.eks", f"{target.url}2", code=1)
    root("import", "outpub_entries.eks", target.url)
    root.apply()
    assert {name: found[:2] for name, found in target.dump().items()} == versions
    root.assert_settled()
    root.apply("")
    assert target.held() == {"more": "x"}
