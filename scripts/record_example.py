"""Applies examples/existing-estate to moto with real Terraform, and saves its state and a plan that breaks a link."""

import json
import shutil
import tempfile
from pathlib import Path

from tests.lab.isolation import ROOT, isolate
from tests.lab.programs import run
from tests.lab.servers import moto_server

EXAMPLE = ROOT / "examples/existing-estate"

isolate()
with tempfile.TemporaryDirectory() as folder, moto_server(Path(folder)) as moto:
    shutil.copy(EXAMPLE / "infra/main.tf", folder)

    def terraform(*arguments: str) -> str:
        return str(run("terraform", *arguments, cwd=folder, env={"AWS_ENDPOINT_URL": moto}).stdout)

    terraform("init")
    terraform("apply", "-auto-approve")
    shutil.copy(Path(folder) / "terraform.tfstate", EXAMPLE / "infra.tfstate")
    terraform("plan", "-out=plan", "-var=password_field=db_password")
    plan = json.loads(terraform("show", "-json", "plan"))
    (EXAMPLE / "rename-password.json").write_text(json.dumps(plan, separators=(",", ":")) + "\n")
