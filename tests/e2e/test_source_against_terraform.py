"""Whatever the evaluator calls known is what the real Terraform plans."""

import json
import os
import random
import re
from decimal import Decimal

import pytest

from outpub.model.values import Number
from outpub.sources.hcl.values import Opaque, OpenObject, is_known
from tests.hcl import UNSEEN, Writer, run_of
from tests.lab import programs

pytestmark = pytest.mark.slow
SEEDS = os.environ.get("OUTPUB_TEST_SEEDS", "1").split()


def planned(folder):
    env = {f"TF_VAR_{name}": value for name, value in UNSEEN.items()}
    for command in ("init", "plan -out=plan", "show -json plan"):
        done = programs.run("terraform", *command.split(), cwd=folder, env=env)
    return json.loads(done.stdout, parse_float=Decimal)


def agrees(ours, real):
    """Whether every part that we call known is the real one."""
    if isinstance(ours, OpenObject):
        return isinstance(real, dict) and all(
            key in real and agrees(each, real[key]) for key, each in ours.inner.items()
        )
    if isinstance(ours, Opaque) or ours == "$(unknown)":
        return True
    if isinstance(ours, dict):
        return (
            isinstance(real, dict)
            and ours.keys() == real.keys()
            and all(agrees(ours[key], real[key]) for key in ours)
        )
    if isinstance(ours, list):
        return isinstance(real, list) and len(ours) == len(real) and all(map(agrees, ours, real))
    if isinstance(ours, str) and not is_known(ours):
        return isinstance(real, str) and fits(ours, real)
    ours = Decimal(ours.digits) if isinstance(ours, Number) else ours
    return ours == real and isinstance(ours, bool) == isinstance(real, bool)


def fits(pattern, text):
    """In JSON and YAML, an unknown value is written as a text, and unknown members as one more key."""
    if re.search(r'\$\(unknown\)\\*":|# \$\(unknown\)', pattern):
        return True
    known = re.split(r' ?\\*"\$\(unknown\)\\*"|\$\(unknown\)', pattern)
    is_yaml = '": ' in pattern or '- "' in pattern
    return is_yaml or bool(re.fullmatch(".*".join(map(re.escape, known)), text, re.DOTALL))


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_known_of_made_up_source_is_what_terraform_plans(tmp_path, seed):
    texts = Writer(random.Random(seed)).root(expressions=900, modules=15)
    run, plan = run_of(tmp_path, texts), planned(tmp_path)
    real = {name: each["after"] for name, each in plan["output_changes"].items()}
    ours = {name: run.scope.output(name) for name in real}
    # A failure that only the unseen values cause stops Terraform, so what we said of it is never deployed.
    judged = [name for name in real if real[name] != "failed" or is_known(ours[name])]
    assert [
        (texts[f"{name}.tf"], ours[name], real[name]) for name in judged if not agrees(ours[name], real[name])
    ] == []
    assert sum(is_known(ours[name]) and real[name] != "failed" for name in real) > len(real) / 3

    inputs = {each["address"]: each["change"]["after"]["input"] for each in plan["resource_changes"]}
    found = run.resources({"terraform_data"})
    sure = {each.resource.address: each.resource.attributes["input"] for each in found if each.is_sure}
    assert len(sure) > 15
    assert [address for address, each in sure.items() if not agrees(each, inputs[address])] == []
    doubtful = [
        re.escape(each.resource.address).replace(r"\[\*\]", r"\[.*\]") for each in found if not each.is_sure
    ]
    assert [
        each for each in inputs.keys() - sure.keys() if not any(re.fullmatch(one, each) for one in doubtful)
    ] == []
    assert run.gaps == []
