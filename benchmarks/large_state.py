"""The outputs of a 200 MB state, from a file and from S3, against `terraform output -json`."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, faster, measure, median
from tests.estate import reading
from tests.fakes.aws import moto_client
from tests.lab.product import SAMPLES
from tests.lab.servers import moto_server

SIZE = 200_000_000


def write_large_state(path: Path) -> None:
    """A real state, with its one resource repeated and given 2 KB of attributes."""
    state = json.loads((SAMPLES / "terraform.tfstate").read_text())
    (resource,) = state["resources"]
    for attribute in ("input", "output"):
        resource["instances"][0]["attributes"][attribute]["value"] = "x" * 1000
    size = len(json.dumps({"resources": [resource]}, indent=2)) - len('{\n  "resources": [\n  ]\n}')
    state["resources"] = [resource | {"name": f"r{number}"} for number in range(SIZE // size + 1)]
    with path.open("w") as file:
        json.dump(state, file, indent=2)


def run(folder: Path) -> Iterator[Row]:
    path = folder / "terraform.tfstate"
    write_large_state(path)
    work = f"outputs of a {path.stat().st_size / 1e6:.0f} MB state"
    ours = median(lambda _: measure("outpub", "outputs", path, cwd=folder))
    peer = median(lambda _: measure("terraform", "output", "-json", cwd=folder), runs=3)
    yield faster(work, ours, "`terraform output -json`", peer)
    with moto_server(folder) as moto:
        s3 = moto_client(moto, "s3", "us-east-1")
        s3.create_bucket(Bucket="states")
        s3.put_object(Bucket="states", Key="large", Body=path.read_bytes())
        env = {"AWS_ENDPOINT_URL": moto}
        remote = median(lambda _: measure("outpub", "outputs", "s3://states/large", cwd=folder, env=env))
        yield Row("the same from S3 (moto)", remote)

    (folder / "reader.yaml").write_text(reading("/by/hand"))
    ours = median(lambda _: measure("outpub", "check", path, "--readers", "reader.yaml", cwd=folder))
    peer = median(lambda _: measure("terraform", "show", "-json", cwd=folder), runs=1)
    yield faster("`check`, which scans all its resources", ours, "`terraform show -json`", peer)
