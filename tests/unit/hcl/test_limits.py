"""No source crashes or hangs the evaluator, and each limit is named."""

import random

import pytest

from outpub.estate.origins import Location, Origin
from outpub.estate.terraform import TYPES, kept_of
from outpub.sources.hcl.refactoring import Refactorings
from tests.hcl import Writer, run_of

SOUND = 'resource "aws_ssm_parameter" "sound" { name = "/sound" }\n'


def named(expression, more=""):
    return f'resource "aws_ssm_parameter" "a" {{\n  name = {expression}\n  {more}\n}}\n'


def chain(first, step, length):
    lines = "".join(f"  l{at + 1} = {step.replace('X', f'local.l{at}')}\n" for at in range(length))
    return f"locals {{\n  l0 = {first}\n{lines}}}\n" + named(f"jsonencode(local.l{length})")


CALLS = "".join(f'module "m{at}" {{ source = "./" }}\n' for at in range(5))
LOOP = "[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : 1]]]"


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (chain('"ha"', '"${X}${X}"', 60), "a text passes the limit"),
        (chain("[1]", "[X, X]", 40), "a value passes the limit"),
        (chain("1", "X", 2000), "nest past the limit"),
        (named("[" * 3000 + "]" * 3000), "nest past the limit"),
        (named('"${' * 400 + "1" + '}"' * 400), "syntax error"),
        (named('templatefile("main.tf", {})') + '# ${templatefile("main.tf", {})}', "nest past the limit"),
        (named(f"length({LOOP})"), "steps"),
        (named('indent(999999999999, "a\\nb")'), "a text passes the limit"),
        (named("setproduct(range(1000), range(1000), range(1000))"), "a value passes the limit"),
        (named('"a"', "count = 1000000000"), "20,000 instances"),
        ('module "self" { source = "./" }\n', "modules nest past the limit"),
        ("x = " + "/* " * 30_000, "syntax error"),
        (CALLS, "2,000 calls"),
        ("#" * 3_000_000, "larger than the limit of 2 MiB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_limit_is_named_and_hides_nothing_before_it(tmp_path, source, said):
    run = run_of(tmp_path, {"a.tf": SOUND, "main.tf": source})
    assert run.resources(TYPES)[0].resource.attributes["name"] == "/sound"
    assert any(said in gap.reason for gap in run.gaps)


def test_a_value_that_refers_to_itself_is_unknown(tmp_path):
    source = 'locals { a = "x${aws_ssm_parameter.a.name}" }\n' + named("local.a")
    [found] = run_of(tmp_path, {"main.tf": source}).resources(TYPES)
    assert found.resource.attributes["name"] == "x$(unknown)"


BLOCKS = """
variable "a" {
  type    = map(object({ a = optional(list(string), EXPR) }))
  default = EXPR
}
resource "helm_release" "a" {
  for_each = EXPR
  values   = [EXPR, var.a]
  dynamic "set" {
    for_each = EXPR
    content { name = set.key }
  }
}
resource "kubernetes_secret" "a" {
  metadata { name = EXPR }
  data = EXPR
  lifecycle { ignore_changes = [EXPR] }
}
resource "aws_secretsmanager_secret_version" "a" {
  count         = EXPR
  secret_id     = kubernetes_secret.a.metadata[0].name
  secret_string = EXPR
}
module "a" {
  source = "terraform-aws-modules/ssm-parameter/aws"
  name   = EXPR
  values = EXPR
}
moved {
  from = module.a["x"].a_b.c[0]
  to   = EXPR
}
output "a" { value = EXPR }
"""
SCRAPS = [
    *'{}[]()"\\$%~.,:?=*-\n\0',
    "${",
    "%{",
    "<<EOT\n",
    "null",
    "...",
    "1e99",
    "\\ud800",
    "sensitive(",
    "/*",
    "\udcff",
]


class Careless(Writer):
    """Pays no heed to types."""

    def expression(self, kind="A", depth=3):
        if self.chance.random() < 0.1:
            return self.chance.choice(
                ["null", "var", "local.x", "module.a", "sensitive({a = 1})", "1.5", "[[]]"]
            )
        return super().expression("A" if self.chance.random() < 0.3 else kind, depth)


def damaged(text, chance):
    for _ in range(chance.choice([0, 0, 1, 5])):
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice(SCRAPS) + text[at + chance.choice([0, 1, 20]) :]
    return text.encode(errors="surrogateescape")


def fuzz(folder, seed):
    chance = random.Random(seed)
    writer, (first, *parts) = Careless(chance), BLOCKS.split("EXPR")
    text = first + "".join(writer.expression(depth=2) + part for part in parts)
    run = run_of(
        folder,
        {
            "a.tf": SOUND,
            "main.tf": damaged(text, chance),
            "t.tpl": damaged("${word} %{if a}b%{endif}", chance),
        },
    )
    found = run.resources(TYPES)
    for each in found:
        kept_of(each.resource, Origin("Terraform", None, "a", Location("main.tf")))
    run.outputs()
    Refactorings.of(run.scope.tree).moved('module.a["x"].a_b.c[0]')
    return found


def test_no_damaged_or_careless_source_crashes_the_evaluator(tmp_path):
    for seed in range(200):
        assert fuzz(tmp_path, seed)[0].resource.attributes["name"] == "/sound", seed
