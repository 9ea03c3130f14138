"""outpub as users install it, run outside the checkout. `make release-check` runs these; they need an index."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import chdir
from pathlib import Path

import pytest

from tests.estate import deployment, reading
from tests.lab.isolation import ROOT, environment_for_pip
from tests.lab.product import Secret, state
from tests.lab.programs import run

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OUTPUTS = {"name": "prod", "token": Secret()}
CONFIG = """\
version: 1
sources: {eks: terraform.tfstate}
stores: {main: "%s"}
out: out
secrets: {apps/eks: {all: eks}}
"""
# One pass through each library that outpub bounds, by tests that need no cluster.
WITH_THE_OLDEST = [
    "tests/unit/test_shapes.py",
    "tests/unit/test_yaml_text.py",
    "tests/e2e/test_config_errors.py",
    "tests/e2e/test_sources_blobs.py",
    "tests/contract/test_contract_removal.py::test_a_gone_output_is_kept_until_pruned_and_can_return",
]


def outside(*command, cwd, env=None):
    env = env or environment_for_pip()
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def repository_with_a_breaking_change(folder):
    (folder / "apps").mkdir(parents=True)
    (folder / "apps/api.yaml").write_text(deployment())
    (folder / "apps/db.yaml").write_text(reading("/acme/db", "host"))
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Deploy"]):
        run(*git, *command, cwd=folder)
    (folder / "apps/db.yaml").unlink()
    return folder


def lower_bounds():
    requirements = [*PROJECT["dependencies"], *sum(PROJECT["optional-dependencies"].values(), [])]  # noqa: RUF017
    return [requirement.replace(">=", "==") for requirement in requirements if ">=" in requirement]


def test_this_is_the_oldest_python_that_outpub_claims():
    assert PROJECT["requires-python"] == ">={}.{}".format(*sys.version_info), "run this with that Python"


@pytest.mark.timeout(600)
@pytest.mark.parametrize("origin", ["a wheel", "git with the oldest dependencies"])
def test_a_fresh_install_runs_the_main_job(origin, tmp_path, outpub, open_backend, scope):
    programs = tmp_path / "venv" / "bin"
    outside(sys.executable, "-m", "venv", programs.parent, cwd=tmp_path)
    install = [programs / "pip", "install", "-q", "--no-compile"]
    if origin == "a wheel":
        outside(
            sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", ROOT, cwd=tmp_path
        )
        location = next((tmp_path / "dist").glob("*.whl")).as_uri()
    else:
        (tmp_path / "oldest.txt").write_text("\n".join(lower_bounds()))
        install += ["-c", tmp_path / "oldest.txt"]
        location = f"git+file://localhost{ROOT}"
    outpub.write("terraform.tfstate", state(OUTPUTS))
    outpub.env["PATH"] = str(programs)

    def publish(store, code=0):
        backend = open_backend(store)
        outpub.write("outpub.yaml", CONFIG % backend.url(scope))
        result = outpub.process("apply", code=code)
        if code == 0:
            assert backend.get(f"{scope}/eks", "name") == "prod"
            assert scope.partition("/")[0] in (outpub.folder / "out/apps_eks.yaml").read_text()
        return result.stderr

    outside(*install, f"outpub @ {location}", cwd=tmp_path)
    publish("ssm")
    publish("vault2")
    assert "pip install 'outpub[gcp]'" in publish("gcp", code=1)
    assert "pip install 'outpub[azure]'" in publish("azure", code=1)
    assert "pip install 'outpub[kubernetes]'" in outpub.process("outputs", "kubernetes://a/b", code=1).stderr

    assert "pip install 'outpub[provider]'" in outpub.process("provider", "install", code=1).stderr
    estate = [
        ROOT / "examples/existing-estate/infra.tfstate",
        "--readers",
        ROOT / "examples/existing-estate/gitops/billing",
    ]
    assert "No link is broken." in outpub.process("check", *estate).stdout
    assert "function chainOf" in outpub.process("links", *estate, "--format", "html").stdout
    with chdir(repository_with_a_breaking_change(tmp_path / "gitops")):
        assert "apps/api.yaml" in outpub.process("check", "--base", "HEAD", code=3).stdout

    outside(*install, f"outpub[all] @ {location}", cwd=tmp_path)
    publish("gcp")
    publish("azure")
    outpub.process("provider", "install", "--dir", Path.home() / "mirror")
    root = shutil.copytree(ROOT / "terraform-module/examples/provider", tmp_path / "root")
    for command in (["init"], ["apply", "-auto-approve"]):
        run(
            shutil.which("terraform"), *command, cwd=root, env={"PATH": f"{programs}{os.pathsep}{os.defpath}"}
        )

    if origin != "a wheel":
        tools = re.findall(
            r"^(?:pytest.*|hypothesis|jsonschema)==.*", (ROOT / "requirements-dev.txt").read_text(), re.M
        )
        outside(*install, *tools, cwd=tmp_path)
        # The servers are the development environment's, from PATH.
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        options = ["-q", "-p", "no:cacheprovider", "-o", "pythonpath=.", f"--basetemp={tmp_path}/inner"]
        outside(programs / "pytest", *options, *WITH_THE_OLDEST, cwd=ROOT, env=env)
