"""`check` on an app-of-apps, beside the helm commands that it has to run."""

import os
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.measure import Cost, Row, measure, median
from tests.deployers import CHART, application
from tests.estate import deployment, reading

RENDERS = 70


def write_estate(folder: Path, count: int) -> list[str]:
    """Each Application has its own values, four ExternalSecrets and four Deployments. Returns their names."""
    parts = (
        reading(f"/STAGE/{n}", "password", f"RELEASE-{n}")
        + deployment(label=f"RELEASE-{n}", secret=f"RELEASE-{n}")
        for n in range(4)
    )
    template = (
        "".join(parts).replace("STAGE", "{{ .Values.stage }}").replace("RELEASE", "{{ .Release.Name }}")
    )
    names = [f"app{number}" for number in range(count)]
    files = {f"chart/{name}": text for name, text in (CHART | {"templates/all.yaml": template}).items()}
    files["root.yaml"] = application("root", {"path": "apps"})
    for name in names:
        files[f"values/{name}.yaml"] = yaml.safe_dump({"stage": name})
        files[f"apps/{name}.yaml"] = application(
            name, {"path": "chart", "helm": {"valueFiles": [f"/values/{name}.yaml"]}}
        )
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return names


def run(parent: Path) -> Iterator[Row]:
    small, large = parent / "small", parent / "large"
    (small / "names").parent.mkdir()
    (small / "names").write_text("\n".join(write_estate(small, RENDERS)))
    write_estate(large, 10 * RENDERS)

    def check(folder: Path) -> Cost:
        return measure("outpub", "check", "--readers", ".", cwd=folder)

    helm = f"xargs -P {os.cpu_count()} -I NAME helm template NAME chart -n shop -f values/NAME.yaml < names"
    # In turns, so that a change in the machine's load hits both.
    pairs = [(check(small), measure("sh", "-c", helm, cwd=small)) for _ in range(5)]
    ours, theirs = (sorted(costs)[2] for costs in zip(*pairs, strict=True))
    yield Row(
        f"`check`, {RENDERS} Applications",
        ours,
        f"helm alone: {theirs}",
        f"{ours.seconds / theirs.seconds:.2f} times as long",
    )
    many = median(lambda _: check(large), runs=3)
    yield Row(f"`check`, {10 * RENDERS} Applications", many, "", f"{many.seconds / ours.seconds:.1f}-fold")
