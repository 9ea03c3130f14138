import io
import json
import random
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outpub.model.errors import SourceError
from outpub.model.values import parse_json
from outpub.sources.formats import scanner
from outpub.sources.formats.parse import parse
from outpub.sources.read import read_source
from outpub.sources.tfplan import read_tfplan
from tests.lab.product import SAMPLES, assert_no_secret, output_json

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)
names = st.sampled_from(
    ["version", "outputs", "values", "modules", "resources", "value", "items", "é", "012"]
)
SHAPES = [
    lambda outputs, bulk: outputs,
    lambda outputs, bulk: {"resources": [bulk], "outputs": outputs, "version": 4},
    lambda outputs, bulk: {
        "version": 3,
        "modules": [{"resources": bulk, "path": ["root"], "outputs": outputs}],
    },
    lambda outputs, bulk: {"values": {"root_module": bulk, "outputs": outputs}, "format_version": "1.0"},
]


@settings(max_examples=200)
@given(
    st.dictionaries(names, values),
    values,
    st.sampled_from(SHAPES),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([None, 2]),
    st.booleans(),
    st.integers(1, 64),
)
def test_any_outputs_come_back_wherever_the_window_cuts(
    outputs, bulk, shape, encoding, indent, ascii, window
):
    text = json.dumps(shape(output_json(outputs), bulk), indent=indent, ensure_ascii=ascii)
    with mock.patch.object(scanner, "WINDOW", window):
        found = parse(io.BytesIO(f"a log line\n{text}\nanother\n".encode(encoding)))
    expected = {name: parse_json(json.dumps(data)) for name, data in outputs.items() if data is not None}
    assert {name: value.data for name, value in found.outputs.items()} == expected


def mutate_bytes(data, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        piece = chance.choice([b"", b"{", b"}", b"[", b'"', b",", b"\n", b"\\ud800", b"\xff", data[at:][:40]])
        data = data[:at] + piece + data[at + chance.choice([0, 0, 1, 30]) :]
    return data


def mutate_structure(data, chance):
    document = node = json.loads(data)
    while True:
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (node[key] and isinstance(node[key], dict | list)) or chance.random() < 0.3:
            break
        node = node[key]
    node[key] = chance.choice([None, True, 4, -1.5, "", "\ud800", [], {}, [None], [[]], {"value": {}}])
    return json.dumps(document).encode()


@pytest.mark.parametrize("mutate", [mutate_bytes, mutate_structure])
@pytest.mark.parametrize(
    "name",
    [
        "terraform.tfstate",
        "terraform-0.11.v3.tfstate",
        "tofu.output.json",
        "tofu.show-state.json",
        "tofu.k8s-secret.json",
        "tofu.encrypted.tfstate",
        "tofu.show-plan-create.json",
    ],
)
def test_a_damaged_sample_gives_usable_outputs_or_a_clean_error(name, mutate, tmp_path):
    chance, original, path = random.Random(name), (SAMPLES / name).read_bytes(), tmp_path / "input"
    for _ in range(200):
        path.write_bytes(mutate(original, chance))
        try:
            found = read_tfplan(path) if "plan" in name else read_source(path.name, tmp_path)
        except SourceError as error:
            assert_no_secret(str(error).encode().decode())
        else:
            for output, value in found.outputs.items():
                assert f"{output}{value.text}{found.owner}".encode()
