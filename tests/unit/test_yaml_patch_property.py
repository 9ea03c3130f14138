"""Random files in every style, random paths: PyYAML's loader must see those changes and no others."""

import copy
import json
import random
import re

import pytest
import yaml

from outpub.model.values import parse_json
from outpub.yaml_files.patch import patch_yaml

KEYS = ["a", "b", "c", "é", "x.y/z", "no", "k k", "80"]
SCALARS = [
    *(
        None,
        True,
        False,
        0,
        -7,
        1.5,
        "",
        "word",
        "no",
        "012",
        "1e3",
        "a: b",
        "a #b",
        "it's",
        '"',
        "😀",
        "- x",
    ),
    *(
        "arn:aws:iam::1:role/x",
        "[",
        "a\nb",
        "a\n\n b\n",
        " a\nb\n",
        "a\n\n",
        "\n",
        "a\n# b\n",
        "\t",
        "a\u2028b",
    ),
]


def random_data(rng, depth):
    kind = rng.random() if depth else 1
    if kind < 0.35:
        return {key: random_data(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}
    if kind < 0.6:
        return [random_data(rng, depth - 1) for _ in range(rng.randrange(4))]
    return rng.choice(SCALARS)


def random_text(rng, data):
    if rng.random() < 0.2:
        return json.dumps(
            data, indent=rng.choice([None, 2, "\t"]), ensure_ascii=rng.random() < 0.5
        ), json.loads

    def restyle(node):
        if isinstance(node, yaml.ScalarNode):
            if node.tag.endswith(":str") and "\u2028" in node.value:
                node.style = '"'
            elif node.tag.endswith(":str"):
                node.style = rng.choice([None, None, None, "'", '"', "|", ">"])
            elif node.tag.endswith(":null"):
                node.value = rng.choice(["", "~", "null"])
            return
        node.flow_style = rng.random() < 0.15
        for item in node.value:
            restyle(item[1] if isinstance(item, tuple) else item)

    dumper = yaml.SafeDumper(None, sort_keys=False)
    root = dumper.represent_data(data)
    restyle(root)
    text = yaml.serialize(root, indent=rng.choice([2, 4]), width=rng.choice([40, 80]), allow_unicode=True)
    for number in range(6):
        position = rng.choice([found.start() for found in re.finditer("\n", text)])
        noise = rng.choice([f" # note{number}", f"\n{' ' * rng.randrange(8)}# note{number}", "\n"])
        noisy = text[:position] + noise + text[position:]
        try:
            text = noisy if yaml.load(noisy, yaml.CSafeLoader) == data else text
        except yaml.YAMLError:
            continue
    return text.replace("\n", rng.choice(["\n", "\n", "\r\n"])), yaml.safe_load


def set_at_random(rng, data, value):
    """Changes the data in place, and returns the path."""
    step = rng.choice([*data, rng.choice(KEYS)]) if isinstance(data, dict) else rng.randint(0, len(data))
    if step == len(data):
        data.append(None)
    old = data.get(step) if isinstance(data, dict) else data[step]
    if (old is None or isinstance(old, dict | list)) and rng.random() < 0.7:
        data[step] = rng.choice([{}, []]) if old is None else old
        return (step, *set_at_random(rng, data[step], value))
    data[step] = copy.deepcopy(value)
    return (step,)


def check(seed):
    rng = random.Random(seed)
    data = {key: random_data(rng, 3) for key in rng.sample(KEYS, rng.randint(1, 4))}
    text, load = random_text(rng, data)
    expected, values = copy.deepcopy(data), {}
    for _ in range(rng.randint(1, 4)):
        value, attempt = random_data(rng, 2), copy.deepcopy(expected)
        steps = set_at_random(rng, attempt, value)
        if not any(path[: len(steps)] == steps for path in values):
            expected, values[steps] = attempt, parse_json(json.dumps(value))

    patched = patch_yaml(text, values).text

    assert json.dumps(load(patched), sort_keys=True) == json.dumps(expected, sort_keys=True)
    assert patch_yaml(patched, values).text == patched
    assert "\r\n" not in text or "\n" not in patched.replace("\r\n", "")
    if not any(holds_a_collection(data, steps) for steps in values):
        assert sorted(re.findall(r"# note\d", patched)) == sorted(re.findall(r"# note\d", text))


def holds_a_collection(data, steps):
    try:
        for step in steps:
            data = data[step]
    except (LookupError, TypeError):
        return False
    return isinstance(data, dict | list)


@pytest.mark.parametrize("batch", range(4))
def test_a_patch_changes_the_wanted_paths_and_nothing_else(batch):
    for seed in range(batch * 150, (batch + 1) * 150):
        check(seed)
