"""What Terraform's source adds to `check`, beside the time that tree-sitter-hcl takes to parse it."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import Cost, Row, measure, median
from tests.estate import reading
from tests.lab.programs import run as run_program

FILES_A_ROOT = 10
_BUCKET = """
# The bucket for NAME, and who may use it.
resource "aws_s3_bucket" "NAME" {
  bucket = "${var.team}-NAME-${data.aws_caller_identity.current.account_id}"
  tags   = merge(local.tags, { Name = "NAME", Kept = var.days > 30 ? "long" : "short" })
}

data "aws_iam_policy_document" "NAME" {
  statement {
    actions   = ["s3:GetObject", "s3:PutObject", "s3:ListBucket"]
    resources = [aws_s3_bucket.NAME.arn, "${aws_s3_bucket.NAME.arn}/*"]
    principals {
      type        = "AWS"
      identifiers = [for role in var.roles : role.arn if role.enabled]
    }
  }
}
"""
_SECRETS = """
variable "team" { type = string }
locals { prefix = "/${var.team}" }

resource "aws_ssm_parameter" "db" {
  for_each = toset(["db", "cache"])
  name     = "${local.prefix}/${each.key}"
  value    = jsonencode({ host = aws_db_instance.db.address, password = random_password.db.result })
}
"""
_PARSE = """
import pathlib, time, tree_sitter, tree_sitter_hcl
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_hcl.language()))
texts = [path.read_bytes() for path in pathlib.Path().rglob("*.tf")]
start = time.perf_counter()
for text in texts:
    parser.parse(text)
print(time.perf_counter() - start)
"""


def estate(parent: Path, files: int) -> Path:
    """Roots of ten files, each of about 2.5 kB and like no other. One file in each root writes two entries."""
    folder = parent / str(files)
    folder.mkdir()
    (folder / "db.yaml").write_text(reading("/team0/db", "host"))
    for number in range(files):
        root = folder / f"team{number // FILES_A_ROOT}"
        text = "".join(_BUCKET.replace("NAME", f"part{number}_{at}") for at in range(4))
        if number % FILES_A_ROOT == 0:
            root.mkdir()
            (root / "terraform.tfvars").write_text(f'team = "{root.name}"\n')
            text += _SECRETS
        (root / f"part{number}.tf").write_text(text)
    return folder


def checked(folder: Path) -> Cost:
    return median(lambda _: measure("outpub", "check", cwd=folder))


def run(folder: Path) -> Iterator[Row]:
    without, usual = checked(estate(folder, 0)), estate(folder, 400)
    small, large = (
        replace(cost, seconds=cost.seconds - without.seconds)
        for cost in map(checked, (usual, estate(folder, 4000)))
    )
    parsing = sorted(float(run_program(sys.executable, "-c", _PARSE, cwd=usual).stdout) for _ in range(5))[2]
    work = "what {} Terraform files add to `check`"
    yield Row(
        work.format(400),
        small,
        f"tree-sitter-hcl: {parsing:.2f} s",
        f"{small.seconds / parsing:.1f} times as long",
    )
    yield Row(work.format("4,000"), large, "", f"{large.seconds / small.seconds:.1f}-fold")
