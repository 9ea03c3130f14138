"""Times a whole process, and counts its requests and its peak memory."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from tests.lab.front import Front
from tests.lab.product import Secret, state

RUNS = 5
# A child's peak starts at its parent's size, so a small process in between does the measuring.
_METER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(status != 0)
"""


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    mib: float
    requests: int | None = None

    def __str__(self) -> str:
        requests = "" if self.requests is None else f", {self.requests} requests"
        return f"{self.seconds:.2f} s{requests}, {self.mib:.0f} MiB"


@dataclass(frozen=True)
class Row:
    work: str
    ours: Cost
    peer: str = ""
    result: str = ""

    def __str__(self) -> str:
        return f"| {self.work} | {self.ours} | {self.peer} | {self.result} |"


def measure(
    *command: object, cwd: Path, env: Mapping[str, str] | None = None, front: Front | None = None
) -> Cost:
    if front:
        front.requests.clear()
    done = subprocess.run(
        [sys.executable, "-IS", "-c", _METER, *map(str, command)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    seconds, mib = map(float, done.stdout.split())
    return Cost(seconds, mib, len(front.requests) if front else None)


def median(run: Callable[[int], Cost], runs: int = RUNS) -> Cost:
    return sorted(map(run, range(runs)))[runs // 2]


def faster(work: str, ours: Cost, name: str, peer: Cost) -> Row:
    return Row(work, ours, f"{name}: {peer}", f"{peer.seconds / ours.seconds:.1f} times faster")


def tenfold(work: str, usual: int, cost_of: Callable[[int], Cost]) -> Iterator[Row]:
    """`work` has {} for the size."""
    small, large = cost_of(usual), cost_of(10 * usual)
    yield Row(work.format(f"{usual:,}"), small)
    yield Row(work.format(f"{10 * usual:,}"), large, "", f"{large.seconds / small.seconds:.1f}-fold")


def write_state(path: Path, count: int) -> dict[str, str]:
    values = {f"output_{number}": f"value-{number}" for number in range(count)}
    path.write_text(state({name: Secret(value) for name, value in values.items()}))
    return values
