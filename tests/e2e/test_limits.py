"""Input past a limit, and files that cannot be written, are refused before anything is written."""

import json
import os

import pytest

from tests.lab.product import state

VALUES = "files: {%s: {values: {name: eks.cluster_name}}}\n"
DOUBLING = "".join(f"    v{n + 1}: ${{v{n}}}${{v{n}}}\n" for n in range(40))
CONFIGS = {
    "large": ("#" * 2**21, "outpub.yaml: it passes the limit of 2 MiB"),
    "long aliases": (f"a: &a {'x' * 10**5}\nb: &b [{'*a,' * 70}]\nc: [*b]", "outpub.yaml:10: the aliases"),
    "many aliases": (
        "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "expand too far",
    ),
    "endless alias": ("a: &a [*a]", "outpub.yaml:8: the aliases"),
    "deep path": (
        "files: {v.yaml: {values: {? " + ".".join("a" * 5000) + ": eks.subnets}}}",
        "limit of 50 steps",
    ),
    "long invalid line": ('files: "%s" stray' % (": [" * 10**5), "outpub.yaml:8: this is not valid YAML"),
    "long name": (VALUES % f"new/{'a' * 300}.yaml", "limit of 255 bytes"),
}


@pytest.mark.parametrize(("body", "message"), CONFIGS.values(), ids=CONFIGS)
def test_a_config_past_a_limit(project, body, message):
    assert message in project.refused(body, code=1)


def test_variables_that_double(project):
    said = project.refused("environments:\n  prod:\n    v0: x\n" + DOUBLING, "--env", "prod", code=1)
    assert "outpub.yaml:33: the variables expand past the limit of 8 MiB" in said


@pytest.mark.parametrize(("outputs", "length"), [(1, 10**7), (6, 200_000)])
def test_outputs_with_too_many_items(outpub, outputs, length):
    members = ",".join(f'"o{n}": {{"value": [{"null," * length}0]}}' for n in range(outputs))
    said = outpub("outputs", "-", stdin=f"{{{members}}}", code=1).stderr
    assert "limit of 1,000,000 items" in said


def test_commas_in_a_text_are_no_items(outpub):
    outpub("outputs", "-", stdin=state({"csv": '",' * 1_100_000}))


def test_the_diff_of_a_long_value_shows_what_changed(project):
    lines = [f"line {n}" for n in range(20_000)]
    project.outputs("eks", {"text": "\n".join(lines)})
    project.run("")
    project.outputs("eks", {"text": "\n".join(["first", *lines[1:-1], "last"])}, serial=2)
    assert "- line 0 - line 19999 + first + last" in " ".join(project.outpub("plan").stdout.split())


@pytest.mark.parametrize(("link", "path"), [("v.yaml", "v.yaml"), ("values", "values/v.yaml")])
def test_a_link_that_leads_nowhere(project, link, path):
    (project.folder / link).symlink_to("moved/away")
    assert f"{link}: this link leads to" in project.refused(VALUES % path, code=1)


def test_a_values_file_that_is_a_pipe(project):
    os.mkfifo("v.yaml")
    assert "v.yaml: this is a pipe" in project.refused(VALUES % "v.yaml", code=1)


def test_two_declared_files_that_are_one(project):
    (project.folder / "b.yaml").symlink_to("a.yaml")
    body = "files: {a.yaml: {values: {a: eks.subnets}}, b.yaml: {values: {b: eks.subnets}}}"
    assert "a.yaml and b.yaml would both write a.yaml" in project.refused(body, code=1)


def test_the_longest_name_of_a_secret_has_a_file(project):
    name = ".".join(["a" * 61] * 4)
    project.run(f"secrets: {{apps/{name}: {{data: {{A: eks.token}}}}}}")
    (listed,) = project.manifest("kustomization")["resources"]
    assert project.manifest(listed.removesuffix(".yaml"))["metadata"]["name"] == name


@pytest.mark.parametrize(
    ("placeholder", "message"),
    [
        ("<path:a#map" + "|base64encode" * 70 + ">", "limit of 4 MiB"),
        ("<path:a#lines|indent 999>", "limit of 4 MiB"),
        ("<path:a#map|jsonPath " + "{\\'" * 10**5 + ">", "limit of 1,000 characters"),
        ("<path:a#map|jsonPath {" + "..*" * 20 + "}>", "limit of 500,000 steps"),
        ("<path:a#lines>" * 200, "limit of 32 MiB"),
    ],
    ids=range(5),
)
def test_a_placeholder_past_a_limit(outpub, placeholder, message):
    outputs = {"map": "[" * 50 + "]" * 50, "lines": "x\n" * 10**5}
    outpub("apply", "-", "--to", "file://store.json?scope=a", stdin=state(outputs))
    manifest = json.dumps({"kind": "ConfigMap", "data": {"a": placeholder}})
    assert message in outpub("substitute", "-", "--from", "file://store.json", stdin=manifest, code=1).stderr
