import itertools
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from outpub.model.values import Number
from outpub.yaml_files.text import dump_yaml, flow_text
from tests.lab.programs import run

LOOK_ALIKES = [
    *(
        "no",
        "y",
        "N",
        "on",
        "Off",
        "TRUE",
        "null",
        "",
        "~",
        "=",
        "<<",
        "012345678901",
        "089",
        "1e3",
        "1E-3",
        "0o7",
    ),
    *(
        "0x1F",
        "0X1f",
        "0b1",
        "-0b1",
        "1_000",
        "1:30",
        "1:30.5",
        "2024-01-01",
        "2024-1-1",
        "2024-01-01T10:00:00Z",
    ),
    *("2024-01-01 10:00:00", ".5", "1.", "+1", ".inf", "-.INF", ".NaN", "1_e3"),
]
AWKWARD = [
    *(
        "a: b",
        "a #b",
        "a:",
        " a",
        "a ",
        "- a",
        "-",
        "---",
        "...",
        "{{ .x }}",
        '"',
        "it's",
        "\\",
        "*a",
        "&a",
        "!a",
        "%",
    ),
    *(
        "\t",
        "\0",
        "\x7f",
        "\x85",
        "a\u2028b",
        "\ufeff",
        "😀\t",
        "k" * 2000,
        "a\n",
        "a\nb",
        "a\n\n",
        "\na",
        " a\nb",
    ),
    *("a \nb", "a\r\nb", "a\n\tb\n", "a\n---\nb", "a\n  b\n\n# c\n"),
]


def test_the_layout_is_the_one_people_write():
    data = {
        "b": [{"x": 1, "z": [True, None]}, ["é😀"]],
        "a": {},
        "c": [],
        "pem": "one\n two\n",
        "t": '{{ "x" }}',
    }
    assert dump_yaml(data) == (
        "b:\n  - x: 1\n    z:\n      - true\n      - null\n  - - é😀\na: {}\nc: []\n"
        "pem: |\n  one\n   two\nt: '{{ \"x\" }}'\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        "word",
        "arn:aws:iam::012345678901:role/a",
        "/prod/eks",
        "10.0.0.0/16",
        "1.2.3",
        "1h",
        "--a=b",
        "a " * 200 + "a",
    ],
)
def test_ordinary_text_is_neither_quoted_nor_folded(text):
    assert dump_yaml({"key": text}) == f"key: {text}\n"


@pytest.mark.parametrize("text", LOOK_ALIKES)
def test_a_string_that_looks_like_another_type_is_quoted_as_key_and_value(text):
    assert dump_yaml({text: text}) == f'"{text}": "{text}"\n'


def test_numbers_keep_their_digits_and_shared_data_gets_no_anchor():
    shared = [Number("12345678901234567890.10")]
    assert dump_yaml([shared, shared]) == "- - 12345678901234567890.10\n" * 2


@given(st.text() | st.text("01.eE_:-+xob \n#'\"\\", max_size=8))
def test_any_string_comes_back_the_same(text):
    data = {text: [text, {text: text}]}
    for loader in (yaml.SafeLoader, yaml.CSafeLoader):
        assert yaml.load(dump_yaml(data), loader) == yaml.load(flow_text(data), loader) == data
    assert json.loads(flow_text(data, as_json=True, indent="  ")) == data


def test_helm_reads_every_string_as_that_string(tmp_path):
    short = ["".join(letters) for n in (1, 2, 3, 4) for letters in itertools.product("01._e-+:xob", repeat=n)]
    data = {"items": LOOK_ALIKES + AWKWARD + short, "keys": {text: text for text in LOOK_ALIKES + AWKWARD}}
    del data["keys"]["<<"]  # Helm copies values through YAML again, and its own writer leaves this key bare
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: echo, version: 1.0.0}")
    (tmp_path / "templates/echo.yaml").write_text("seen: {{ toJson .Values | b64enc }}")
    (tmp_path / "values.yaml").write_text(dump_yaml(data), encoding="utf-8")

    seen = run("helm", "template", tmp_path).stdout.partition("seen: ")[2]

    assert json.loads(yaml.safe_load(f"!!binary {seen}")) == data
