"""The file store: one source of many outputs, and many sources of 25 outputs with an ExternalSecret each."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Cost, Row, measure, median, tenfold, write_state


def costs(folder: Path, count: int) -> dict[str, Cost]:
    folder.mkdir()
    names = [f"unit{number}" for number in range(count)]
    for name in names:
        write_state(folder / f"{name}.tfstate", 25)
    lines = ["version: 1", "out: out", "stores: {main: 'file://store.json?scope=prod'}"]
    lines += ["sources:", *(f"  {name}: {name}.tfstate" for name in names)]
    lines += ["secrets:", *(f"  apps/{name}: {{all: {name}}}" for name in names)]
    (folder / "outpub.yaml").write_text("\n".join(lines))
    measure("outpub", "apply", cwd=folder)
    return {
        verb: median(lambda _, verb=verb: measure("outpub", verb, cwd=folder)) for verb in ("plan", "render")
    }


def first_publish(folder: Path, count: int) -> Cost:
    write_state(folder / "source.tfstate", count)
    return median(
        lambda turn: measure(
            "outpub", "apply", "source.tfstate", "--to", f"file://{count}-{turn}.json", cwd=folder
        )
    )


def run(folder: Path) -> Iterator[Row]:
    yield from tenfold(
        "`apply`, {} new outputs to the file store", 200, lambda count: first_publish(folder, count)
    )
    by_size = {count: costs(folder / str(count), count) for count in (40, 400)}
    for verb in ("plan", "render"):
        yield from tenfold(
            f"`{verb}`, {{}} sources of 25 outputs", 40, lambda count, verb=verb: by_size[count][verb]
        )
