"""The commands that need no store."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, measure, median
from tests.lab.isolation import ROOT
from tests.lab.product import sdks_imported_by

EXAMPLE = ("-c", str(ROOT / "examples/eks-platform/outpub.yaml"), "--env", "prod")


def run(folder: Path) -> Iterator[Row]:
    for command in (("--help",), ("validate", *EXAMPLE), ("render", "--check", *EXAMPLE)):
        cost = median(lambda _, command=command: measure("outpub", *command, cwd=folder))
        sdks = ", ".join(sdks_imported_by(*command))
        yield Row(f"`{command[0]}`", cost, "", f"imports {sdks or 'no SDK'}")
