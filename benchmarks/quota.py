"""45 new SSM entries against a limit of 3 writes a second, as entries and as a bundle."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, measure, write_state
from tests.fakes.aws import StrictAws, action_of
from tests.lab.front import Front
from tests.lab.servers import moto_server

ENTRIES, RATE = 45, 3


def run(folder: Path) -> Iterator[Row]:
    write_state(folder / "source.tfstate", ENTRIES)
    with moto_server(folder) as moto, Front(StrictAws(moto, write_rate=RATE)) as front:
        publish, env = ("outpub", "apply", "source.tfstate", "--to"), {"AWS_ENDPOINT_URL": front.url}
        # The first run also pays for moto's own start.
        for turn in range(2):
            bundle = measure(
                *publish, f"ssm://bundle{turn}/eks?layout=bundle", cwd=folder, env=env, front=front
            )
        cost = measure(*publish, "ssm://prod/eks", cwd=folder, env=env, front=front)
        puts = sum(action_of(request) == "ssm:PutParameter" for request in front.requests)
        each, slowdown = len(front.requests) / ENTRIES, cost.seconds / (ENTRIES / RATE)
        yield Row(
            f"{ENTRIES} new SSM entries, {RATE} writes a second allowed",
            cost,
            f"the limit's own time: {ENTRIES / RATE:.0f} s",
            f"{slowdown:.2f} times that, {each:.2f} requests a write, {puts - ENTRIES} throttled",
        )
        yield Row("the same as a bundle", bundle, "", f"{cost.seconds / bundle.seconds:.0f} times faster")
