"""`check --base` beside a plain check, when the values of one chart among 70 have changed."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import RUNS, Row, measure
from tests.estate import deployment, reading
from tests.lab.programs import run as run_program

CHARTS = 70


def run(folder: Path) -> Iterator[Row]:
    for app in (f"app{number}" for number in range(CHARTS)):
        files = {
            "Chart.yaml": f"apiVersion: v2\nname: {app}\nversion: 1.0.0\n",
            "values-production.yaml": "field: host\n",
            "templates/db.yaml": reading(f"/{app}/db", "FIELD", f"{app}/db").replace(
                "FIELD", "{{ .Values.field }}"
            ),
            "templates/api.yaml": deployment(label=f"{app}/api"),
        }
        (folder / "charts" / app / "templates").mkdir(parents=True)
        for name, text in files.items():
            (folder / "charts" / app / name).write_text(text)
    for command in (["init"], ["add", "."], ["commit", "-m", "Add the charts"]):
        run_program("git", *command, cwd=folder)
    (folder / "charts/app0/values-production.yaml").write_text("field: address\n")
    # In turns, so that a busy moment slows both.
    commands = (["check"], ["check", "--base", "HEAD"])
    turns = [[measure("outpub", *each, cwd=folder) for each in commands] for _ in range(RUNS)]
    plain, base = (sorted(costs)[RUNS // 2] for costs in zip(*turns, strict=True))
    work = f"`check --base`, with the values of one chart among {CHARTS} changed"
    yield Row(work, base, f"`check`: {plain}", f"{base.seconds / plain.seconds:.2f} times as long")
