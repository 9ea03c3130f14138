"""Paths as Helm users write them, judged by what the real `helm template` renders."""

import json

import pytest
import yaml

from tests.lab.programs import run
from tests.lab.project import EKS

ROLE = EKS["role_arn"]
KEY = "eks.amazonaws.com/role-arn"


def files(values, before=None):
    bindings = dict.fromkeys(values, "eks.role_arn") if isinstance(values, list) else values
    return "files: " + json.dumps(
        {"values.yaml": {"mode": "patch" if before else "generate", "values": bindings}}
    )


def render(project, values, before=None, *flags):
    if before:
        project.outpub.write("values.yaml", before)
    said = project.run(files(values, before), "render", *flags).stderr
    project.outpub("render", "--check", *flags)
    return said


def seen_by_helm(project, file="values.yaml"):
    project.outpub.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    project.outpub.write("chart/templates/all.yaml", "kind: Seen\nvalues: {{ toJson .Values }}\n")
    return yaml.safe_load(run("helm", "template", "chart", "-f", file).stdout)["values"]


@pytest.mark.parametrize(
    ("path", "before", "expected"),
    [
        (r"a.eks\.amazonaws\.com/role-arn", None, {"a": {KEY: ROLE}}),
        (f"podAnnotations.{KEY}", None, {"podAnnotations": {KEY: ROLE}}),
        (f"annotations.{KEY}", "annotations: {}\n", {"annotations": {KEY: ROLE}}),
        (f"a.{KEY}", f"a:\n  {KEY}: unset\n", {"a": {KEY: ROLE}}),
        ("env[name=R].value", None, {"env": [{"name": "R", "value": ROLE}]}),
        (
            "e[name=R].v",
            "e:\n- name: L\n- {name: R, v: 1}\n",
            {"e": [{"name": "L"}, {"name": "R", "v": ROLE}]},
        ),
        ("a", "a: &r unset\nb: *r\n", {"a": ROLE, "b": ROLE}),
        ("b.r", "a: &d {r: x, s: z}\nb: *d\n", {"a": {"r": "x", "s": "z"}, "b": {"r": ROLE, "s": "z"}}),
        ("b.r", "a: &d {r: x}\nb:\n  r: unset\n  <<: *d\n", {"a": {"r": "x"}, "b": {"r": ROLE}}),
        ("b.r", f"a: &d {{r: x}}\nb:\n  r: {ROLE}\n  <<: [*d]\n", {"a": {"r": "x"}, "b": {"r": ROLE}}),
    ],
)
def test_helm_gets_the_value(project, path, before, expected):
    assert render(project, [path], before) == ""
    assert seen_by_helm(project) == expected


def test_helm_gets_a_value_from_an_applications_inline_values(project):
    before = "kind: Application\nspec:\n  sources:\n  - chart: shop\n    helm:\n      values: |\n        n1: 2 # c\n"
    render(project, [f"spec.sources[chart=shop].helm.values.annotations.{KEY}"], before)
    assert project.text("values.yaml").startswith(before)
    inline = yaml.safe_load(project.text("values.yaml"))["spec"]["sources"][0]["helm"]["values"]
    assert seen_by_helm(project, project.outpub.write("inline.yaml", inline)) == {
        "n1": 2,
        "annotations": {KEY: ROLE},
    }


@pytest.mark.parametrize(
    ("path", "before", "warning"),
    [
        (
            "locations[0].a",
            "z: 1\nlocation:\n- a: 1\n",
            "values.yaml:1: locations is new, and the file has location.",
        ),
        ("a.clustername", "a: {clusterName: x}\n", "the file has a.clusterName"),
        ("env[name=ROEL].value", "env: [{name: ROLE}]\n", "the file has env[name=ROLE]"),
        ("a.eks.amazonaws.com/rolearn", f"a: {{{KEY}: x}}\n", f'the file has a["{KEY}"]'),
        ("a.b", "a: {b: x}\na.b: x\n", 'could also mean ["a.b"]'),
        ("a.r", "a: &d {r: x}\nb: *d\n", "for each use of *d too"),
        ("helm.values.a", "helm:\n  values: 'a: 1'\n  valuesObject: {}\n", "Argo CD ignores values"),
    ],
)
def test_a_path_that_may_miss_its_aim_is_pointed_out(project, path, before, warning):
    assert warning in render(project, [path], before)


def test_keys_that_are_alike_on_purpose_get_no_warning(project):
    assert render(project, ["subnet2", "host", "hosts", "ip"], "subnet1: x\nhost: x\nid: x\n") == ""


@pytest.mark.parametrize("is_patch", [True, False])
def test_what_kubernetes_takes_only_as_text_is_text(project, is_patch):
    project.outputs("eks", {"port": 5432, "flags": {"on": True}})
    values = {
        "data.db.port": "eks.port",
        "metadata.labels": "eks.flags",
        "env[0].value": "eks.port",
        "n": "eks.port",
    }
    if is_patch:
        render(project, values, "kind: ConfigMap\ndata: {}\n")
    else:
        render(
            project, {"kind": {"value": "ConfigMap"}, 'data["db.port"]': values.pop("data.db.port")} | values
        )
    assert yaml.safe_load(project.text("values.yaml")) == {
        "kind": "ConfigMap",
        "data": {"db.port": "5432"},
        "metadata": {"labels": {"on": "true"}},
        "env": [{"value": "5432"}],
        "n": 5432,
    }


def test_a_run_for_one_source_keeps_the_items_of_another(project):
    values = {"env[name=DB].value": "rds.endpoint", "env[name=ROLE].value": "eks.role_arn"}
    render(project, values)
    render(project, dict(reversed(values.items())), None, "--only", "eks")
    env = yaml.safe_load(project.text("values.yaml"))["env"]
    assert env == [{"name": "ROLE", "value": ROLE}, {"name": "DB", "value": "db.example"}]


def test_two_spellings_of_one_place_are_refused(project):
    project.outpub.write("values.yaml", "env: [{name: A}]\n")
    assert "lead to the same place" in project.refused(files(["env[0].v", "env[name=A].v"], "x"), code=1)


def test_a_generated_file_that_sops_has_since_encrypted_is_kept(project):
    render(project, ["a"])
    project.outpub.write("values.yaml", project.text("values.yaml") + "sops: {mac: x}\n")
    assert "encrypted with SOPS" in project.refused(files(["a"]), code=1)


def test_an_out_folder_among_a_charts_templates_is_pointed_out(project):
    body = "argocd: {out: chart/templates/eso, secret: {data: {a: eks.token}}}"
    assert "Helm" not in project.run(body, "render").stderr
    project.outpub.write("chart/Chart.yaml", "name: shop\n")
    assert "where Helm would evaluate" in project.run(body, "render").stderr
