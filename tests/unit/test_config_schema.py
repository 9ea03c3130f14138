"""The schema for editors, the pre-commit hook, and a fuzz of the config."""

import json
import re
import shlex

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.lab.isolation import ROOT

SCHEMA = ROOT / "outpub.schema.json"
EXAMPLE = ROOT / "examples" / "eks-platform" / "outpub.yaml"


def test_the_committed_schema_is_current(outpub):
    assert outpub("validate", "--schema").json == json.loads(SCHEMA.read_text())


def test_the_schema_accepts_every_example_and_finds_a_typo():
    schema = json.loads(SCHEMA.read_text())
    for path in (ROOT / "examples").rglob("outpub.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(EXAMPLE.read_text().replace("template:", "templat:")), schema)


def test_the_pre_commit_hook_checks_the_files_that_it_is_given(outpub):
    hook, _ = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    outpub.write("team/outpub.yaml", "version: 1\nsorces: {}\n")
    _, *arguments = shlex.split(hook["entry"])
    assert re.search(hook["files"], "team/outpub.yaml") and not re.search(hook["files"], "not-outpub.yaml")
    outpub(*arguments, EXAMPLE)
    assert "team/outpub.yaml:2" in outpub(*arguments, EXAMPLE, "team/outpub.yaml", code=1).stderr


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from places(data[key])


ODD = [
    None,
    "",
    0,
    True,
    "a.b",
    "eks.x[",
    "${",
    "*",
    "/",
    [],
    [[]],
    [None],
    {},
    {"": None},
    {"from": []},
    {"value": {}},
]


@settings(max_examples=200)
@given(data=st.data())
def test_any_damage_to_a_config_gives_a_result_or_a_placed_error(outpub, data):
    config = yaml.safe_load(EXAMPLE.read_text())
    holder, key = data.draw(st.sampled_from(list(places(config))))
    odd = data.draw(st.sampled_from(ODD))
    if isinstance(holder, dict) and isinstance(odd, str) and data.draw(st.booleans()):
        holder[odd] = holder.pop(key)
    else:
        holder[key] = odd
    outpub.write("outpub.yaml", json.dumps(config, indent=1))
    result = outpub("validate", code=None)
    assert result.code == 0 or re.match(r"error: outpub\.yaml:\d+: ", result.stderr), result.stderr
