"""A Terraform root that calls the module, driven by a real terraform or tofu."""

import json
import shutil
from pathlib import Path

import pytest

from tests.lab.isolation import ROOT, TOOLS
from tests.lab.product import CANARY, assert_no_secret
from tests.lab.programs import missing, run

MODULE = ROOT / "terraform-module"
both_programs = pytest.mark.parametrize("program", ["terraform", "tofu"])

_MAIN = """
variable "settings" {}
variable "secret" { sensitive = true }

resource "terraform_data" "upstream" {}

module "publish" {
  source = "./module"
  count  = try(var.settings.count, 1)

  to                = var.settings.to
  values            = %s
  plain             = try(var.settings.plain, null)
  adopt             = try(var.settings.adopt, null)
  remove_on_destroy = try(var.settings.remove_on_destroy, null)
  external_secret   = try(var.settings.external_secret, null)
  executable        = try(var.settings.executable, null)
  environment       = try(var.settings.environment, null)
}

output "module" { value = one(module.publish[*]) }
"""


def need_providers(names):
    for name in names:
        if name == "outpub":
            run("outpub", "provider", "install", "--dir", Path.home() / "mirror")
        elif not (TOOLS / "plugins" / "registry.terraform.io" / "hashicorp" / name).is_dir():
            missing(f"the {name} provider is not installed")


class Root:
    """`expression` is the HCL for `values`. Keyword arguments set variables until they are set again."""

    def __init__(self, program, outpub, expression="var.settings.values", more="", **settings):
        self.program, self.outpub, self.settings = program, outpub, settings
        self.folder, self.secret = outpub.folder / "root", CANARY
        shutil.copytree(MODULE, self.folder / "module", ignore=shutil.ignore_patterns("examples"))
        (self.folder / "main.tf").write_text(_MAIN.replace("%s", expression) + more)
        self("init")

    def __call__(self, command, *arguments, code=0, env=None, **settings):
        self.settings.update(settings)
        variables = {"settings": self.settings, "secret": self.secret}
        (self.folder / "terraform.tfvars.json").write_text(json.dumps(variables))
        done = run(
            self.program, f"-chdir={self.folder}", command, "-no-color", *arguments,
            env={**self.outpub.env, **(env or {})}, check=False,
        )  # fmt: skip
        text = done.stdout + done.stderr
        assert_no_secret(text)
        assert "a bug in outpub" not in text and done.returncode == code, text
        assert_no_secret(self.state, "the state")
        # Terraform wraps its errors.
        return " ".join(text.split())

    def apply(self, *arguments, **options):
        return self("apply", "-auto-approve", *arguments, **options)

    def destroy(self, *arguments, **options):
        return self("destroy", "-auto-approve", *arguments, **options)

    def assert_settled(self):
        self("plan", "-detailed-exitcode")

    @property
    def state(self):
        path = self.folder / "terraform.tfstate"
        return path.read_text() if path.exists() else ""

    @property
    def outputs(self):
        return json.loads(self.state)["outputs"]["module"]["value"]
