import fcntl
import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from outpub.model.outputs import Snapshot
from outpub.sources.terragrunt import discover_units, is_tree
from tests.lab.product import CANARY, SAMPLES
from tests.lab.programs import need, run
from tests.sources import PROGRAMS, STATE, apply, assert_platform, read, refusal, root_module, texts


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def applied(tmp_path):
    folder = root_module(tmp_path / "my infra")
    (folder / "terraform.tfstate").write_bytes(STATE)
    return folder


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_folder_gives_its_outputs_and_lineage(program, tmp_path, monkeypatch):
    folder = root_module(tmp_path / "eks")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / program).symlink_to(need(program))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "it has no state" in refusal(folder)
    apply(program, folder)
    monkeypatch.setenv("TF_CLI_ARGS", "-no-such-flag")
    assert_platform(read(folder))
    assert read(folder).owner == read(folder / "terraform.tfstate").owner
    (folder / "terraform.tfstate.d" / "dev").mkdir(parents=True)
    shutil.copy(SAMPLES / "terraform.edge.tfstate", folder / "terraform.tfstate.d/dev/terraform.tfstate")
    monkeypatch.setenv("TF_WORKSPACE", "dev")
    assert "third" in read(folder).outputs
    monkeypatch.setenv("TF_WORKSPACE", "deb")
    assert "no workspace deb. Did you mean dev?" in refusal(folder)


def test_tofu_decrypts_a_folders_state_even_if_terraform_is_tried_first(tmp_path):
    need("tofu"), need("terraform")
    folder = root_module(tmp_path / "eks", (SAMPLES / "src/encrypted/enc.tf").read_text())
    shutil.copy(SAMPLES / "tofu.encrypted.tfstate", folder / "terraform.tfstate")
    (folder / ".terraform.lock.hcl").write_text("# registry.terraform.io\n")
    assert_platform(read(folder))


def test_the_setup_terraform_wrapper_is_passed_by(applied, tmp_path, monkeypatch):
    script(tmp_path / "bin/terraform", "exit 1")
    (tmp_path / "real").mkdir()
    (tmp_path / "real/terraform-bin").symlink_to(need("terraform"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("TERRAFORM_CLI_PATH", str(tmp_path / "real"))
    assert_platform(read(applied))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (
            f"echo {CANARY}; echo 'Error: No luck \"{CANARY}\"' >&2; exit 1",
            "`tf state pull` failed: No luck.",
        ),
        (f"cat terraform.tfstate; echo {CANARY} >&2; exit 4", "failed with status 4"),
        ("head -c 900 terraform.tfstate", "truncated"),
        ("exec sleep 600", "took over"),
    ],
)
def test_a_failing_program_is_never_echoed(applied, tmp_path, monkeypatch, capfd, body, cause):
    if "sleep" in body:
        monkeypatch.setattr("outpub.sources.backends.programs.DEADLINE", 0.2)
    monkeypatch.setenv("TG_CTX_TF_PATH", str(script(tmp_path / "tf", body)))
    assert cause in refusal(applied)
    assert capfd.readouterr() == ("", "")


def test_a_folder_that_cannot_be_read_says_why(applied, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    assert "no Terraform or Terragrunt configuration" in refusal(tmp_path / "empty")
    assert "the folder's Terraform is in subfolders" in refusal(tmp_path)
    monkeypatch.setenv("PATH", "")
    assert "needs tofu or terraform" in refusal(applied)
    (applied / "terragrunt.hcl").touch()
    assert "needs terragrunt" in refusal(applied)
    assert "a tree of Terragrunt units" in refusal(tmp_path)


def units(root, *names, text=""):
    for name in names:
        (root / name).mkdir(parents=True, exist_ok=True)
        (root / name / "terragrunt.hcl").write_text(text)


def test_a_tree_is_a_folder_with_units_and_nothing_of_its_own(tmp_path):
    units(tmp_path, "live/addons/velero", "stale/.terragrunt-cache/x", "root/examples/a")
    (tmp_path / "root/main.tf").touch()
    names = ["live", "live/addons", "live/addons/velero", "stale", "root", "root/main.tf", "none"]
    assert [name for name in names if is_tree(tmp_path / name)] == ["live", "live/addons"]


def test_units_are_named_after_their_paths(tmp_path):
    need("terragrunt")
    assert "no Terragrunt units" in refusal(tmp_path, discover_units)
    assert "no such folder" in refusal(tmp_path / "none", discover_units)
    units(tmp_path, ".", text='locals { x = run_cmd("echo", "hello") }')
    units(
        tmp_path,
        "addons/velero",
        "eu 1.é",
        ".terragrunt-stack/vpc",
        text="include { path = find_in_parent_folders() }",
    )
    assert discover_units(tmp_path) == {
        "addons-velero": tmp_path / "addons/velero",
        "eu-1--": tmp_path / "eu 1.é",
        "vpc": tmp_path / ".terragrunt-stack/vpc",
    }
    units(tmp_path, "addons-velero")
    assert "addons/velero and addons-velero would both be named" in refusal(tmp_path, discover_units)


def test_a_root_named_terragrunt_hcl_is_a_tree_but_a_unit_with_a_child_is_not(tmp_path):
    units(tmp_path, "live", text="remote_state {}")
    units(tmp_path, "live/eks", "live/eks/addons", text='include "root" { path = find_in_parent_folders() }')
    assert [is_tree(tmp_path / name) for name in ("live", "live/eks", "live/eks/addons")] == [
        True,
        False,
        False,
    ]


def test_a_stack_must_be_generated_first(tmp_path):
    need("terragrunt")
    units(tmp_path, "eks")
    (tmp_path / "apps").mkdir()
    (tmp_path / "apps/terragrunt.stack.hcl").write_text('unit "a" {\nsource = "../eks"\npath = "a"\n}')
    assert "terragrunt stack generate" in refusal(tmp_path, discover_units)


def test_a_real_tree_is_read_unit_by_unit_from_a_fresh_checkout(tmp_path):
    live = shutil.copytree(SAMPLES / "src/terragrunt", tmp_path / "tg") / "live"
    need("terragrunt"), need("tofu")
    assert "a unit that it depends on has no outputs" in refusal(live / "eks")
    run(
        "terragrunt",
        "run",
        "--all",
        "--non-interactive",
        "--filter=!./never-applied",
        "--",
        "apply",
        cwd=live,
    )
    for cache in list(live.rglob(".terragrunt-cache")):
        shutil.rmtree(cache)
    states = {path: path.read_bytes() for path in (tmp_path / "tg/state").rglob("*.tfstate")}
    found = discover_units(live)
    assert list(found) == ["addons-velero", "eks", "never-applied", "no-outputs", "vpc"]
    assert refusal(found.pop("never-applied")).startswith(f"{live}/never-applied: it has no state")
    with ThreadPoolExecutor() as pool:
        velero, eks, none, vpc = pool.map(read, found.values())
    assert texts(velero.outputs) == {"name": "velero", "upstream": "eks", "token": "FAKE-velero-token"}
    assert none.outputs == {} and len({s.owner.lineage for s in (velero, eks, none, vpc)}) == 4
    assert {path: path.read_bytes() for path in (tmp_path / "tg/state").rglob("*.tfstate")} == states
    (live / "vpc/terragrunt.hcl").write_text(f'skip = "{CANARY}"')
    assert "vpc" in discover_units(live) and "failed" in refusal(live / "vpc")


def test_a_real_tree_publishes_in_one_command(outpub):
    live = shutil.copytree(SAMPLES / "src/terragrunt", outpub.folder / "tg") / "live"
    need("tofu")
    run(
        "terragrunt",
        "run",
        "--all",
        "--non-interactive",
        "--filter=!./never-applied",
        "--",
        "apply",
        cwd=live,
    )
    publish = ("apply", live, "--to", "file://store.json?scope=prod", "--format", "json")
    result = outpub(*publish)
    assert {change["scope"] for change in result.json["changes"]} == {
        "prod/addons-velero",
        "prod/eks",
        "prod/vpc",
    }
    assert "source never-applied is passed over" in result.stderr
    next((outpub.folder / "tg/state").rglob("velero/*.tfstate")).unlink()
    assert "source addons-velero has no state, yet" in outpub(*publish, "--prune", code=1).stderr


def open_to(folder):
    """Who else could lock the folder now."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        for lock, who in ((fcntl.LOCK_EX, "anyone"), (fcntl.LOCK_SH, "readers")):
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, lock | fcntl.LOCK_NB)
                return who
        return "nobody"
    finally:
        os.close(descriptor)


@pytest.mark.parametrize(
    ("backend", "dependencies"),
    [
        ('remote_state {\nbackend = "local"\nconfig = {}\n}', "readers"),
        (
            'remote_state {\nbackend = "local"\nconfig = {}\ndisable_dependency_optimization = true\n}',
            "nobody",
        ),
        ('generate "backend" {\npath = "b.tf"\nif_exists = "overwrite"\ncontents = ""\n}', "nobody"),
    ],
    ids=["remote_state", "not optimized", "generate"],
)
def test_no_dependency_is_rewritten_while_a_unit_is_read(tmp_path, monkeypatch, backend, dependencies):
    need("terragrunt")
    (tmp_path / "root.hcl").write_text(backend)
    root = 'include "root" { path = find_in_parent_folders("root.hcl") }\n'
    units(tmp_path, "vpc", "dns", text=root)
    units(tmp_path, "eks", text=root + 'dependency "vpc" { config_path = "../vpc" }')
    uses = 'dependency "eks" { config_path = "../eks" }\ndependency "gone" { config_path = "../gone" }'
    units(tmp_path, "velero", text=root + uses)
    seen = {}

    def pull(*_, **__):
        seen.update({path.name: open_to(path) for path in tmp_path.iterdir() if path.is_dir()})
        return Snapshot({})

    monkeypatch.setattr("outpub.sources.backends.directory.pull", pull)
    read(tmp_path / "velero")
    assert seen == {"velero": "nobody", "eks": dependencies, "vpc": dependencies, "dns": "anyone"}


HOOK = """
import json, sys
from pathlib import Path
from outpub.sources.read import read_source
from outpub.sources.terragrunt import discover_units

unit = Path(sys.argv[1])
found = discover_units(unit.parent)
places = [found[unit.name], found["base"], "."]
names = [read_source(str(place), Path.cwd()).outputs["name"].data for place in places]
(unit.parent / f"{unit.name}.seen").write_text(json.dumps([len(found), *names]))
"""


def test_five_hooks_at_once_each_read_the_right_units(tmp_path):
    shutil.copytree(SAMPLES / "src/terragrunt/modules", tmp_path / "modules")
    live, names = tmp_path / "live", list("abcde")
    config = f"""
      include "root" {{ path = find_in_parent_folders("root.hcl") }}
      inputs = {{ name = basename(get_terragrunt_dir()) }}
      terraform {{
        source = "{tmp_path}/modules/unit"
        after_hook "publish" {{
          commands = basename(get_terragrunt_dir()) == "base" ? ["none"] : ["apply"]
          execute = ["{sys.executable}", "{tmp_path}/hook.py", get_terragrunt_dir()]
        }}
      }}"""
    units(live, "base", *names, text=config)
    shutil.copy(SAMPLES / "src/terragrunt/live/root.hcl", live)
    (tmp_path / "hook.py").write_text(HOOK)
    run("terragrunt", "apply", "-auto-approve", cwd=live / "base")
    outer = {
        "TG_ALL": "true",
        "TG_WORKING_DIR": str(live),
        "TG_FILTER": "!./base",
        "TG_NON_INTERACTIVE": "true",
        "TG_LOG_FORMAT": "json",
        "TG_PARALLELISM": "5",
        "TF_CLI_ARGS_state": "-no-such-flag",
    }
    run("terragrunt", "run", "--", "apply", cwd=os.sep, env=outer)
    for name in names:
        assert json.loads((live / f"{name}.seen").read_text()) == [6, name, "base", name]


def test_terragrunt_inherits_nothing_that_could_move_a_state(tmp_path, monkeypatch):
    script(tmp_path / "bin/terragrunt", f"env > {tmp_path}/seen; echo []")
    units(tmp_path, "live/eks")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    for name in ("TG_BACKEND_BOOTSTRAP", "TG_SOURCE_UPDATE", "TG_NON_INTERACTIVE", "TG_IAM_ASSUME_ROLE"):
        monkeypatch.setenv(name, "x")
    monkeypatch.setenv("TF_CLI_ARGS_init", "-force-copy -backend-config=a.hcl -migrate-state")
    refusal(tmp_path / "live/eks")
    seen = dict(line.partition("=")[::2] for line in (tmp_path / "seen").read_text().splitlines())
    assert [name for name in seen if name.startswith("TG_") and seen[name] == "x"] == ["TG_IAM_ASSUME_ROLE"]
    assert seen["TF_CLI_ARGS_init"].split() == ["-backend-config=a.hcl"]
    monkeypatch.setenv("OUTPUB_READING_UNIT", seen["OUTPUB_READING_UNIT"])
    assert "Limit that hook to the apply command" in refusal(tmp_path / "live/eks")
