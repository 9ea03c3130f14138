"""Runs the benchmarks that are named, or all, and prints a table."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.lab.isolation import isolate

BENCHMARKS = (
    "ssm",
    "crowded",
    "quota",
    "vault",
    "check",
    "base",
    "source",
    "deployers",
    "large_state",
    "scale",
    "startup",
)


def main(names: list[str]) -> None:
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"The benchmarks are: {' '.join(BENCHMARKS)}")
    isolate()
    print("| work | outpub | peer | result |\n|---|---|---|---|")
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            for row in import_module(f"benchmarks.{name}").run(Path(folder)):
                print(row, flush=True)


main(sys.argv[1:])
