import pytest

from outpub.model.errors import ConfigError
from outpub.model.values import Number
from outpub.yaml_files.nesting import nest
from outpub.yaml_files.patch import patch_yaml
from outpub.yaml_files.paths import parse_path

PATCHES = {
    "comments": ("# top\na:   old  # why\n\nb: 1\n", {"a": "new"}, "# top\na:   new  # why\n\nb: 1\n"),
    "quotes": ("a: 'x'\nb: \"x\"\n", {"a": "it's", "b": "z"}, "a: 'it''s'\nb: \"z\"\n"),
    "type": (
        "a: 012\nb: '1'\nc: no\n",
        {"a": "012", "b": Number("1"), "c": "no"},
        'a: "012"\nb: 1\nc: "no"\n',
    ),
    "tag": ("a: !!str 1\n", {"a": Number("1")}, "a: 1\n"),
    "crlf": (
        "é: 😀\r\na: 1\r\n",
        {"a": "x", "b.c": "z"},
        "é: 😀\r\na: x\r\nb:\r\n  c: z\r\n",
    ),
    "tabs": ("a:\tx\t# c\n", {"a": "z"}, "a:\tz\t# c\n"),
    "no last newline": ("a: 1", {"b": "x"}, "a: 1\nb: x"),
    "new key": ("a:\n    b: 1 # c\n\n# d\nd: 1\n", {"a.e": "x"}, "a:\n    b: 1 # c\n    e: x\n\n# d\nd: 1\n"),
    "empty mapping": ("a: {} # c\n  # k: v\n", {'a["x.y/z"]': "v"}, "a: # c\n  x.y/z: v\n  # k: v\n"),
    "empty list": ("a: []\n", {"a[1]": "z", "a[0].b": "x"}, "a:\n  - b: x\n  - z\n"),
    "nulls": ("a:\nb: ~\nc: # c\n", {"a.k": "x", "b[0]": "x", "c": "x"}, "a:\n  k: x\nb:\n  - x\nc: x # c\n"),
    "append": ("a:\n- b: 1\nz: 1\n", {"a[0].c": "x", "a[1].b": "x"}, "a:\n- b: 1\n  c: x\n- b: x\nz: 1\n"),
    "flow": (
        "a: {b: [1], c, d: }\n",
        {"a.b[1]": "x,", "a.c": "x", "a.d": "x"},
        'a: {b: [1, "x,"], c: x, d: x }\n',
    ),
    "flow lines": ("a: [\n  1, # one\n]\n", {"a[1]": "x"}, "a: [\n  1, # one\n  x,\n]\n"),
    "from a block": ("a: | # c\n  x\n  z\n\nb: 1\n", {"a": "x"}, "a: x # c\n\nb: 1\n"),
    "to a block": ("a: x # c\nb: 1\n", {"a": "x\nz\n"}, "a: | # c\n  x\n  z\nb: 1\n"),
    "block above a comment": ("a: x\n  # c\n", {"a": "x\nz"}, 'a: "x\\nz"\n  # c\n'),
    "after a kept block": ("a: |+\n  x\n\n", {"b": "x"}, "a: |+\n  x\n\nb: x\n"),
    "whole list": ("a:\n  - x # c\n", {"a": ["x", "z"]}, "a:\n  - x # c\n  - z\n"),
    "shorter list": ("a:\n# c\n- x\n- z\nb: 1\n", {"a": ["z"]}, "a:\n# c\n- z\nb: 1\n"),
    "empty file": ("", {"a.b": "x"}, "a:\n  b: x\n"),
    "only comments": ("# c", {"a": "x"}, "# c\na: x\n"),
    "empty document": ("---\n# c", {"a": "x"}, "---\n# c\na: x\n"),
    "documents": ("a: {}\n---\na:\n  b: 1\n---\n", {"a.b": "x"}, "a: {}\n---\na:\n  b: x\n---\n"),
    "unused anchor": ("a: &x 1\nb: &z {}\n", {"a": "x", "b.c": "x"}, "a: &x x\nb: &z\n  c: x\n"),
    "alias itself": ("a: &x 1\nb: *x\n", {"b": "x"}, "a: &x 1\nb: x\n"),
    "over a merge": ("a: &x {k: 1}\nb:\n  <<: *x\n", {"b.k": "x"}, "a: &x {k: 1}\nb:\n  <<: *x\n  k: x\n"),
    "shared anchor": ("a: &x 1\nb: *x\n", {"b": "z", "a": "z"}, "a: &x z\nb: *x\n"),
    "anchor and a use that keeps its value": ("a: &x p\nb: *x\n", {"a": "z", "b": "p"}, "a: &x z\nb: p\n"),
    "through an alias": (
        "a: &x {k: 1}\nb: *x # c\n",
        {"b.k": "z"},
        "a: &x {k: 1}\nb: # c\n  <<: *x\n  k: z\n",
    ),
    "above a merge": (
        "a: &x {k: 1}\r\nb:\r\n- k: z # c\r\n  <<: *x\r\nc: 1\r\n",
        {"b[0].k": "z"},
        "a: &x {k: 1}\r\nb:\r\n- <<: *x\r\n  k: z # c\r\nc: 1\r\n",
    ),
    "dotted keys": ("a.ini:\n  b.c: 1\n", {"a.ini.b.c": "x", "a.ini.d": "x"}, "a.ini:\n  b.c: x\n  d: x\n"),
    "quoted keys": (
        "",
        {'a."b.c".d': "x", r'a."e\.f"': "x", r"a.g\\.h": "x"},
        "a:\n  b.c:\n    d: x\n  e.f: x\n  g.h: x\n",
    ),
    "new items by name": (
        "a:\n- name: p\n",
        {"a[name=q].b": "x", 'a[name="r.s"].b': "x", "a[name=q].c": "x"},
        "a:\n- name: p\n- name: q\n  b: x\n  c: x\n- name: r.s\n  b: x\n",
    ),
    "inline": (
        "values: |- # c\r\n    a: 1 \r\n\r\n    b: 1\r\n\r\nz: 1\r\n",
        {"values.b": "x", "values.c": "x"},
        "values: |- # c\r\n    a: 1 \r\n\r\n    b: x\r\n    c: x\r\n\r\nz: 1\r\n",
    ),
    "new inline values": (
        "kind: Application\nhelm: {}\n",
        {"helm.values.a.b": "012"},
        'kind: Application\nhelm:\n  values: |\n    a:\n      b: "012"\n',
    ),
    "json": (
        '{\n\t"a": 1\n}\n',
        {"a": "x", "b.c": "x\n"},
        '{\n\t"a": "x",\n\t"b": {\n\t\t"c": "x\\n"\n\t}\n}\n',
    ),
    "json on a line": ('{"\\ud83d\\ude00":null}', {"😀[0]": "x"}, '{"\\ud83d\\ude00":["x"]}'),
    "empty json": ("{}\n", {"a": "x"}, '{\n  "a": "x"\n}\n'),
}
REFUSALS = {
    "through an alias of a list": ("a: &x [PRIVATE]\nb: *x\n", "b[0]", "line 2: b comes from an alias"),
    "above a merge": ("a: &x {k: 1}\nb:\n  k: {j: PRIVATE}\n  <<: *x\n", "b.k.j", "line 3: Helm ignores b.k"),
    "two of a name": ("a:\n- name: x\n- name: x\n", "a[name=x].b", "line 3: a second item has name=x"),
    "name in a mapping": (
        "a: {b: PRIVATE}\n",
        "a[name=x].b",
        "line 1: a is a mapping, so it has no items",
    ),
    "inline": (
        "z: 1\nvalues: |\n  a: 1\n  b: PRIVATE\n",
        "values.b.c",
        "line 4: inside values, cannot set b.c",
    ),
    "sops": ("a: PRIVATE\nsops:\n  mac: x\n", "a", "line 3: this file is encrypted with SOPS"),
    "through a merge": (
        "a: &x {k: {j: PRIVATE}}\nb:\n  <<: *x\n",
        "b.k.j",
        "line 3: b.k comes from an alias",
    ),
    "shared anchor": ("a: &x {k: PRIVATE}\nb: {<<: *x}\n", "a", "line 1: setting a would remove"),
    "anchor inside": ("a:\n  k: &x PRIVATE\nb: *x\n", "a", "line 2: setting a would remove"),
    "duplicate": ("a: new\nb: 1\na: PRIVATE\n", "a", "line 3: a appears twice"),
    "scalar": ("z: 1\na: PRIVATE\n", "a.b", "line 2: cannot set a.b, since a is a scalar"),
    "key in a list": ("a: [PRIVATE]\n", "a.b", "line 1: cannot set a.b, since a is a list"),
    "index in a mapping": ("a: {}\n", "a[0]", "line 1: cannot set a[0], since a is a mapping"),
    "gap": ("a: [PRIVATE]\n", "a[2]", "line 1: a[2] would leave a gap in the list. Its next index is [1]"),
    "tie": ("a: PRIVATE\n---\na: 2\n", "a", "line 3: a suits this document as well as the one at line 1"),
    "invalid": ("a: 1\nb: PRIVATE: x\n", "a", "line 2: this is not valid YAML"),
    "control character": ("a: 1\nb: PRIVATE\x01\n", "a", "line 2: this is not valid YAML"),
    "unknown alias": ("a: *PRIVATE\n", "a", "line 1: this is not valid YAML"),
    "too deep": ("a: " + "[" * 500 + "]" * 500, "a", "line 1: this nests over 100 levels"),
    "block at the very end": ("a: |\n  PRIVATE", "b", "line 1: this document cannot be patched"),
}


def by_steps(values):
    return {parse_path(path): value for path, value in values.items()}


@pytest.mark.parametrize(("before", "values", "after"), PATCHES.values(), ids=PATCHES)
def test_a_patch_keeps_every_other_byte(before, values, after):
    assert patch_yaml(before, by_steps(values)).text == after
    assert patch_yaml(after, by_steps(values)).text == after


def test_an_equal_value_keeps_its_spelling():
    text = "a: >-\n  x\n  z\nb: True\nc: 0.50\nd: &d {k: 'v'}\ne: *d\n"
    values = {"a": "x z", "b": True, "c": Number("0.5"), "d": {"k": "v"}, "e.k": "v"}
    assert patch_yaml(text, by_steps(values)).text == text


@pytest.mark.parametrize(("text", "path", "problem"), REFUSALS.values(), ids=REFUSALS)
def test_an_unsafe_patch_is_refused_by_line_without_quoting_the_file(text, path, problem):
    with pytest.raises(ConfigError) as caught:
        patch_yaml(text, by_steps({path: "new"}))
    assert str(caught.value).startswith(problem)
    assert "PRIVATE" not in str(caught.value)


def test_a_document_can_be_chosen():
    text = "a: 1\n---\n# empty\n---\na: 3\n"
    assert patch_yaml(text, {("a",): "x"}, 2).text == "a: 1\n---\n# empty\n---\na: x\n"
    assert patch_yaml(text, {("a",): "x"}, 1).text == "a: 1\n---\n# empty\na: x\n---\na: 3\n"
    with pytest.raises(ConfigError, match="no document 3"):
        patch_yaml(text, {("a",): "x"}, 3)


def test_nested_aliases_are_not_expanded():
    text = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    assert patch_yaml(text, {("b",): "x"}).text == text + "b: x\n"


def test_paths_build_nested_data_without_changing_what_they_are_given():
    tags = {"team": "x"}
    values = {"l[1]": "b", "l[0].k": "a", "tags.extra": "z", "tags": tags}
    assert nest(by_steps(values)) == {"l": [{"k": "a"}, "b"], "tags": {"team": "x", "extra": "z"}}
    assert tags == {"team": "x"}
    with pytest.raises(ConfigError, match="gap"):
        nest({("l", 1): "b"})
