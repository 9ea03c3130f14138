"""200 SecureStrings at 30 ms a request: the command line and the provider, against `aws_ssm_parameter`."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Cost, Row, faster, measure, median, write_state
from benchmarks.quick_ssm import QuickSsm
from tests.lab.front import Front
from tests.module_root import need_providers

PEER_NAME = "`aws_ssm_parameter`"
PEER = """
provider "aws" {
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = true
}

resource "aws_ssm_parameter" "output" {
  for_each = jsondecode(file("../values.json"))
  name     = "/peer/eks/${each.key}"
  type     = "SecureString"
  value    = each.value
}
"""
OURS = """
terraform {
  required_providers {
    outpub = { source = "outpub.internal/outpub/outpub" }
  }
}

resource "outpub_entries" "eks" {
  to      = "ssm://prod/eks"
  owner   = "prod-eks"
  secrets = jsondecode(file("../values.json"))
}
"""
APPLY, PLAN = ("terraform", "apply", "-auto-approve"), ("terraform", "plan", "-detailed-exitcode")
PUBLISH = ("outpub", "apply", "../source.tfstate", "--to", "ssm://prod/eks")


def run(folder: Path) -> Iterator[Row]:
    need_providers(["aws", "outpub"])
    with Front(QuickSsm()) as front:
        front.latency = 0.03

        def timed(root: str, command: tuple[str, ...], *, afresh: bool = False, runs: int = 5) -> Cost:
            def once(_: int) -> Cost:
                if afresh:
                    front.handler = QuickSsm()
                    (folder / root / "terraform.tfstate").unlink(missing_ok=True)
                return measure(*command, cwd=folder / root, env={"AWS_ENDPOINT_URL": front.url}, front=front)

            return median(once, runs)

        def write_values(count: int) -> None:
            (folder / "values.json").write_text(json.dumps(write_state(folder / "source.tfstate", count)))

        write_values(200)
        for root, text in {"peer": PEER, "ours": OURS}.items():
            (folder / root).mkdir()
            (folder / root / "main.tf").write_text(text)
            timed(root, ("terraform", "init"), runs=1)
        peer_first, peer_again, peer_plan = (
            timed("peer", APPLY, afresh=True),
            timed("peer", APPLY),
            timed("peer", PLAN),
        )
        yield faster("`apply`, 200 new outputs", timed("ours", PUBLISH, afresh=True), PEER_NAME, peer_first)
        yield faster("`apply`, 200 unchanged", timed("ours", PUBLISH), PEER_NAME, peer_again)
        timed("ours", APPLY, afresh=True, runs=1)
        yield faster(
            "the provider's `terraform plan`, 200 unchanged", timed("ours", PLAN), PEER_NAME, peer_plan
        )

        write_values(2000)
        timed("ours", APPLY, afresh=True, runs=1)
        yield Row("the provider's `terraform plan`, 2,000 unchanged", timed("ours", PLAN))
        timed("ours", PUBLISH, afresh=True, runs=1)
        yield Row("`apply`, 2,000 unchanged", timed("ours", PUBLISH))
