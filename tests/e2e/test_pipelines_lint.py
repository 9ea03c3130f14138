"""The linters, over every Terraform file and workflow in the repository."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.lab.isolation import DATA, ROOT
from tests.lab.programs import run
from tests.module_root import both_programs, need_providers


def files(*suffixes):
    for folder, folders, names in os.walk(ROOT):
        skipped = ("node_modules", "build", "dist")
        folders[:] = [f for f in folders if f == ".github" or not (f.startswith(".") or f in skipped)]
        yield from (Path(folder, name) for name in sorted(names) if name.endswith(suffixes))


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    """Copies of the folders with .tf files. Test data is left out: it is odd on purpose."""
    copy = tmp_path_factory.mktemp("hcl")
    paths = [path for path in files(".tf", ".tftpl") if not path.is_relative_to(DATA)]
    for path in paths:
        (copy / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy / path.relative_to(ROOT))
    folders = sorted({copy / path.parent.relative_to(ROOT) for path in paths if path.suffix == ".tf"})
    assert copy / "terraform-module" in folders
    return folders


def providers_of(folder):
    text = "".join(path.read_text() for path in folder.glob("*.tf"))
    return set(re.findall(r'^(?:resource|data) "([a-z0-9]+)_', text, re.MULTILINE)) - {"terraform"}


def test_terraform_files_are_formatted():
    # What a release stored is frozen.
    paths = [path for path in files(".tf") if not path.is_relative_to(DATA / "formats")]
    run("terraform", "fmt", "-check", "-diff", *(os.path.relpath(path, ROOT) for path in paths), cwd=ROOT)


def test_terragrunt_examples_are_formatted():
    run("terragrunt", "hcl", "fmt", "--check", "--diff", cwd=ROOT / "examples")


@both_programs
@pytest.mark.full_run_only("terraform")
def test_terraform_folders_are_valid(program, roots):
    for folder in roots:
        # The mirror has providers under Terraform's registry only.
        if providers := providers_of(folder):
            if program == "tofu" and providers != {"outpub"}:
                continue
            need_providers(providers)
        env = {"TF_DATA_DIR": f".{program}"}
        run(program, "init", "-backend=false", cwd=folder, env=env)
        assert "Warning" not in run(program, "validate", "-no-color", cwd=folder, env=env).stdout


def test_tflint_finds_nothing(roots):
    for folder in roots:
        rules = ["documented_variables", "documented_outputs", "naming_convention", "comment_syntax"]
        strict = [f"--enable-rule=terraform_{rule}" for rule in rules] * (folder.name == "terraform-module")
        run("tflint", f"--chdir={folder}", "--call-module-type=none", *strict)


def test_actionlint_finds_nothing(tmp_path):
    """In a repository whose own action stands for the placeholder, so its inputs and outputs are checked."""
    workflows = [p for p in files(".yml", ".yaml") if re.search(r"^jobs:", p.read_text(), re.MULTILINE)]
    assert ROOT / "examples" / "github-actions" / "plan.yml" in workflows
    run("git", "init", tmp_path)
    shutil.copy(ROOT / "action.yml", tmp_path)
    folder = tmp_path / ".github" / "workflows"
    folder.mkdir(parents=True)
    for path in workflows:
        name = "_".join(path.relative_to(ROOT).parts).lstrip(".")
        (folder / name).write_text(path.read_text().replace("YOUR-ORG/outpub@COMMIT", "./"))
    run("actionlint", cwd=tmp_path)
