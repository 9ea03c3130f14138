"""`check` on an estate whose every secret has five fields, an ExternalSecret and a Deployment."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Cost, Row, measure, median, tenfold
from tests.estate import deployment, external_secret, parameter, state_of

FIELDS = ("host", "port", "name", "user", "password")


def cost(parent: Path, links: int) -> Cost:
    folder, resources = parent / str(links), {}
    (folder / "gitops").mkdir(parents=True)
    for app in (f"app{number}" for number in range(links // len(FIELDS))):
        resources[f"aws_ssm_parameter.{app}"] = parameter(
            f"/{app}/db", json.dumps(dict.fromkeys(FIELDS, "value"))
        )
        data = [
            {"secretKey": field, "remoteRef": {"key": f"/{app}/db", "property": field}} for field in FIELDS
        ]
        text = external_secret({"data": data}, f"{app}/db") + deployment("password", f"{app}/api")
        (folder / "gitops" / f"{app}.yaml").write_text(text)
    (folder / "terraform.tfstate").write_text(state_of(resources))
    return median(
        lambda _: measure("outpub", "check", "terraform.tfstate", "--readers", "gitops", cwd=folder)
    )


def run(folder: Path) -> Iterator[Row]:
    yield from tenfold("`check`, {} links", 5000, partial(cost, folder))
