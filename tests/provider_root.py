"""A Terraform root with outpub's provider, driven by a real terraform or tofu."""

import json
import zipfile

from tests.lab.product import CANARY, assert_no_secret
from tests.lab.programs import run
from tests.module_root import need_providers

HEAD = """
terraform {
  required_providers {
    outpub = { source = "outpub.internal/outpub/outpub" }
  }
}
variable "secret" {
  ephemeral = true
  sensitive = true
}
"""


def resource(to, body, name="eks", owner="prod-eks"):
    return f'resource "outpub_entries" "{name}" {{\n  to = "{to}"\n  owner = "{owner}"\n{body}\n}}\n'


class ProviderRoot:
    """After each command, no secret is in its output, its state or a plan that it saved."""

    def __init__(self, program, outpub, text=""):
        need_providers(["outpub"])
        self.program, self.outpub, self.secret = program, outpub, CANARY
        self.write(text)
        self("init")

    def write(self, text):
        self.outpub.write("main.tf", HEAD + text)

    @property
    def env(self):
        return self.outpub.env | {"TF_VAR_secret": self.secret}

    def __call__(self, command, *arguments, code=0, env=None):
        done = run(self.program, command, "-no-color", *arguments, env=self.env | (env or {}), check=False)
        text = done.stdout + done.stderr
        assert (
            "a bug in outpub" not in text and "Traceback" not in text and code in (None, done.returncode)
        ), text
        self.code = done.returncode
        assert_no_secret(text)
        for path in self.outpub.folder.rglob("terraform.tfstate*"):
            assert_no_secret(path.read_text() if path.is_file() else "", path)
        for path in self.outpub.folder.glob("*.tfplan"):
            with zipfile.ZipFile(path) as plan:
                assert_no_secret("".join(plan.read(name).decode("latin-1") for name in plan.namelist()), path)
        return " ".join(text.split())

    def apply(self, text=None, *arguments, **options):
        if text is not None:
            self.write(text)
        return self("apply", "-auto-approve", *arguments, **options)

    def refused(self, text):
        self.write(text)
        return self("plan", code=1)

    def assert_settled(self):
        self("plan", "-detailed-exitcode")

    def changing_keys(self):
        """Saves the plan as saved.tfplan."""
        self("plan", "-out=saved.tfplan")
        plan = json.loads(run(self.program, "show", "-json", "saved.tfplan", env=self.env).stdout)
        return sorted(plan["resource_changes"][0]["change"]["after_unknown"].get("status", {}))

    @property
    def attributes(self):
        resources = json.loads((self.outpub.folder / "terraform.tfstate").read_text())["resources"]
        return next(
            (r["instances"][0]["attributes"] for r in resources if r["type"] == "outpub_entries"), None
        )
