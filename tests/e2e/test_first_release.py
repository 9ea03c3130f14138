"""All that outpub 0.1.0 stored, generated and printed still works. Only a corrected wrong result may change this."""

import json
import shutil

import pytest

from tests.e2e.test_stored_formats import put_as_stored
from tests.lab.isolation import DATA
from tests.lab.product import Secret, state
from tests.lab.programs import run
from tests.lab.stores import SERVED
from tests.lab.vaults import add_policy, token_with
from tests.module_root import MODULE, both_programs

RELEASED = DATA / "formats" / "0.1.0"
# Generated files whose released form was wrong, by their path in the project, each with the reason.
CORRECTED = {
    "out/current/argocd_argocd-outpub.yaml": "ESO dropped a webhook's secret when its entry was gone",
}


def copy(outpub, folder):
    shutil.copytree(folder, outpub.folder, dirs_exist_ok=True)
    if not (folder / "terraform.tfstate").exists():
        shutil.copy(RELEASED / "terraform.tfstate", outpub.folder)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    return {name: content for name, content in files.items() if name not in CORRECTED}


def assert_no_change(report, entries):
    assert [change["action"] for change in report["changes"]] == ["unchanged"] * entries
    assert {file["path"] for file in report["files"] if file["action"] != "unchanged"} <= set(CORRECTED)
    assert report["refusals"] == []


def assert_renders_the_same(outpub, folder, *flags):
    released = files_in(outpub.folder)
    shutil.rmtree(outpub.folder / folder)
    outpub("render", *flags)
    assert files_in(outpub.folder) == released


def act_as(outpub, store, backend, role):
    policy = (outpub.folder / f"{role}.policy").read_text()
    if store.startswith("vault"):
        outpub.env.update(token_with(backend, add_policy(backend, policy)))
    elif store in ("gcp", "azure"):
        backend.fake.policy = json.loads(policy)
    else:
        backend.strict.policy = policy


@pytest.mark.parametrize("env", ["current", "between", "old"])
def test_file_stores_and_every_kind_of_file_need_no_change_and_render_the_same(env, outpub):
    copy(outpub, RELEASED / "project")
    assert_no_change(outpub("plan", "--env", env, "--prune", "--format", "json").json, entries=16)
    assert_renders_the_same(outpub, f"out/{env}", "--env", env)


def test_values_files_are_generated_and_patched_to_the_same_bytes(outpub):
    copy(outpub, RELEASED / "project")
    released = files_in(outpub.folder)
    (outpub.folder / "out/values.json").unlink()
    (outpub.folder / "out/values.yaml").unlink()
    outpub.write("gitops/values.yaml", '# Written by hand.\ncluster:\n  name: "" # patched\n  keep: yes\n')
    outpub("render", "--env", "current")
    assert files_in(outpub.folder) == released


@pytest.mark.parametrize("layout", ["entries", "bundle"])
@pytest.mark.parametrize("store", SERVED)
def test_a_stores_entries_need_no_change_and_its_printed_policies_suffice(
    store, layout, outpub, open_backend
):
    backend, prefix = open_backend(store), f"released{layout}"
    flags = ["--var", f"url={backend.url(prefix, layout=layout)}"]
    copy(outpub, RELEASED / "stores" / f"{store}-{layout}")
    for entry in json.loads((outpub.folder / "entries.json").read_text()):
        put_as_stored(store, backend, entry)
    assert_renders_the_same(outpub, "out", *flags)

    act_as(outpub, store, backend, "planner")
    planned = outpub("plan", *flags, "--format", "json").json
    assert {change["action"] for change in planned["changes"]} <= {"unchanged", "not-compared"}

    act_as(outpub, store, backend, "writer")
    assert_no_change(outpub("apply", *flags, "--prune", "--format", "json").json, entries=6)
    assert backend.writes() == []

    outputs = {"name": "renamed", "zones": ["c"], "database": Secret({"password": "rotated"})}
    outpub.write("terraform.tfstate", state(outputs, serial=8))
    outpub("apply", *flags)
    pruned = outpub("apply", *flags, "--prune", "--format", "json").json
    assert pruned["summary"]["delete"] == 1
    assert "rotated" in str(backend.dump(prefix))
    outpub("destroy", *flags, "--yes")
    assert backend.dump(prefix) == {}


@both_programs
def test_a_modules_state_plans_no_change_and_a_rerun_writes_the_same(program, outpub):
    copy(outpub, RELEASED / "module")
    shutil.copytree(MODULE, outpub.folder / "module", ignore=shutil.ignore_patterns("examples"))
    run(program, "init")
    run(program, "plan", "-detailed-exitcode")

    run(program, "apply", "-auto-approve", "-replace=module.publish.terraform_data.publisher")
    for name, content in files_in(RELEASED / "module").items():
        assert name == "terraform.tfstate" or (outpub.folder / name).read_bytes() == content, name
