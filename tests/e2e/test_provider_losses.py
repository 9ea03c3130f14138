"""Replacements, renames, workspaces and ignore_changes lose nothing, under real Terraform and OpenTofu."""

import json

import pytest

from tests.lab.product import CANARY
from tests.lab.programs import run
from tests.lab.target import LAYOUTS, Target
from tests.module_root import both_programs
from tests.provider_root import ProviderRoot, resource
from tests.provider_story import Story, beside

BODY = 'plain = { name = "prod" }\nsecrets = { token = var.secret }'
HELD = {"name": "prod", "token": CANARY}


def failing(name, after=""):
    return f'resource "terraform_data" "{name}" {{\n{after}\nprovisioner "local-exec" {{ command = "false" }}\n}}\n'


@pytest.fixture
def vault2(outpub, open_backend, scope):
    return Target(outpub, open_backend("vault2"), scope, keys={*HELD, "extra"})


@both_programs
@pytest.mark.full_run_only("terraform")
def test_replacements_and_a_rename_that_fail_keep_the_only_copy_and_its_history(program, vault2, outpub):
    body = f"{BODY}\nsecrets_version = 1\n"
    root = ProviderRoot(program, outpub)
    root.apply(resource(vault2.url, body))
    versions = {name: found[:2] for name, found in vault2.dump().items()}
    root.secret = ""

    root.apply(None, "-replace=outpub_entries.eks")
    first = resource(vault2.url, body + "lifecycle { create_before_destroy = true }")
    root.apply(
        first + failing("later", "input = outpub_entries.eks.revision"), "-replace=outpub_entries.eks", code=1
    )
    root.apply(resource(vault2.url, body + "depends_on = [terraform_data.db]", "new") + failing("db"), code=1)
    root.apply(resource(vault2.url, body, "new"))
    assert {name: found[:2] for name, found in vault2.dump().items()} == versions
    root.apply("")
    assert vault2.dump() == {}


@both_programs
@pytest.mark.full_run_only("terraform")
def test_a_move_or_a_version_that_would_lose_the_only_copy_fails_and_a_destroy_does_not(
    program, vault2, outpub
):
    root = ProviderRoot(program, outpub)
    root.apply(resource(vault2.url, f"{BODY}\nsecrets_version = 1"))
    with vault2.untouched():
        renamed = resource(beside(vault2).url, f"{BODY}\nsecrets_version = 1", "new")
        assert "add a moved block" in root.refused(renamed).lower()
        root.secret = ""
        assert "the apply will fail" in root.apply(
            resource(vault2.url, f"{BODY}\nsecrets_version = 2"), code=1
        )
    root("destroy", "-auto-approve")
    assert vault2.dump() == {}


def test_a_second_workspace_with_the_same_owner_is_refused(vault2, outpub):
    root = ProviderRoot("terraform", outpub)
    root.apply(resource(vault2.url, BODY))
    run("terraform", "workspace", "new", "preview")
    with vault2.untouched():
        assert "perhaps in another workspace" in root.apply(code=1)


@both_programs
@pytest.mark.parametrize(
    ("ignored", "held"),
    [("plain", {"token": f"{CANARY}-2"}), ("secrets", {"name": "new"}), ("all", {})],
    ids=["plain", "secrets", "all"],
)
@pytest.mark.full_run_only("tofu", "all")
def test_an_ignored_argument_keeps_its_entries_as_they_are(
    program, ignored, held, outpub, open_backend, scope
):
    target = Target(outpub, open_backend("file"), scope, keys={*HELD})
    lifecycle = f"\nlifecycle {{ ignore_changes = {'all' if ignored == 'all' else f'[{ignored}]'} }}"
    root = ProviderRoot(program, outpub)
    root.apply(resource(target.url, BODY + lifecycle))
    root.secret = f"{CANARY}-2"
    root.apply(resource(target.url, BODY.replace("prod", "new") + lifecycle))
    assert target.held() == HELD | held


class RealCore:
    """Does with a real program what tests/fakes/terraform_core.py imitates."""

    def __init__(self, root):
        self.root, self.said, self.moves = root, "", ""

    def move(self, old, new):
        self.moves += f"moved {{\nfrom = outpub_entries.{old}\nto = outpub_entries.{new}\n}}\n"

    def taint(self, address):
        self.root("taint", f"outpub_entries.{address}", code=None)

    def apply(self, blocks, *, replace=(), target=(), blocked=(), deposes=(), plans_destroys_first=()):
        text = self.moves + (failing("db") if blocked else "")
        for address, block in blocks.items():
            self.root.secret = block.secrets["token"] or ""
            body = [
                f"plain = {json.dumps(block.plain)}\nsecrets = {{ token = var.secret }}",
                f"secrets_version = {json.dumps(block.secrets_version)}",
                f"lifecycle {{ create_before_destroy = {json.dumps(block.create_before_destroy)} }}",
                "depends_on = [terraform_data.db]" if blocked else "",
            ]
            text += resource(block.to, "\n".join(body), address)
            text += failing("later", f"input = outpub_entries.{address}.revision") if deposes else ""
        flags = [f"-replace=outpub_entries.{address}" for address in replace]
        flags += [f"-target=outpub_entries.{address}" for address in target]
        flags += ["-parallelism=1"] if plans_destroys_first else []
        self.said = self.root.apply(text, *flags, code=None)
        assert "inconsistent" not in self.said, self.said
        return self.root.code == 0


@both_programs
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.full_run_only
def test_a_declared_value_is_in_the_store_after_any_real_apply_that_succeeds(program, seed, vault2, outpub):
    vault2.layout = LAYOUTS[seed % 2]
    Story(RealCore(ProviderRoot(program, outpub)), vault2, f"{program}{seed}").tell(steps=8)
