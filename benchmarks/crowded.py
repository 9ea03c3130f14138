"""Unchanged runs in an account that has ten unrelated parameters for each of outpub's, with 30 ms for each request."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Cost, Row, measure, median, tenfold, write_state
from benchmarks.quick_ssm import QuickSsm
from tests.lab.front import Front


def unchanged(folder: Path, count: int, *, exact: bool) -> Cost:
    names = write_state(folder / "source.tfstate", count)
    config = {"version": 1, "sources": {"eks": "source.tfstate"}, "stores": {"main": "ssm://prod"}}
    if exact:
        config |= {
            "publish": "referenced",
            "entries": {f"/prod/{name}/value": f"eks.{name}" for name in names},
        }
    (folder / "outpub.yaml").write_text(json.dumps(config, indent=1))
    with Front(QuickSsm()) as front:
        front.handler.crowd(10 * count)
        publish = partial(
            measure, "outpub", "apply", cwd=folder, env={"AWS_ENDPOINT_URL": front.url}, front=front
        )
        publish()
        front.latency = 0.03
        return median(lambda _: publish())


def run(folder: Path) -> Iterator[Row]:
    yield from tenfold("{} outputs in a crowded account", 200, partial(unchanged, folder, exact=False))
    yield from tenfold("{} exact names in a crowded account", 200, partial(unchanged, folder, exact=True))
