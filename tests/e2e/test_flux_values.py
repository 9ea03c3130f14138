"""What a plan says of the values that Flux will substitute, and of the keys of generated files."""

import pytest

from tests.lab.product import CANARY, Secret
from tests.lab.project import EKS, HEAD

OPT_OUT = "kustomize.toolkit.fluxcd.io/substitute"
EXTERNAL = HEAD.replace("rds: rds.tfstate", "rds: {external: true}")


def variable(text):
    return f'flux: {{f/v: {{data: {{V: {{text: "{text}"}}}}}}}}'


@pytest.mark.parametrize(
    "text", ["a\\n{eks.cluster_name}", "a={eks.lines}", "{rds.endpoint}\\n{eks.cluster_name}"]
)
def test_a_text_of_several_lines_is_refused_for_a_secret(project, text):
    project.outputs("eks", EKS | {"lines": "a\nb"})
    assert "V has several lines" in project.refused(variable(text), head=EXTERNAL, code=1)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("#{eks.cluster_name}", "${quote}${V}${quote}"),
        ("{eks.cluster_name}: {eks.token}", "${quote}${V//'/''}${quote}"),
        ("\\a{eks.cluster_name}", "jsonencode"),
        ("id-{eks.account}", None),
    ],
)
def test_a_text_is_judged_whole_for_its_quotes(project, text, advice):
    project.outputs("eks", EKS | {"account": "012345670123"})
    said = project.run(variable(text), "plan").stderr
    assert advice in said if advice else not said


def test_a_password_that_a_text_puts_in_a_url_is_refused_for_an_annotation(project):
    body = "secrets: {a/b: {all: eks, annotations: {u: {text: 'pg://app:{eks.cluster_name}@db'}}}}"
    assert "password in a URL" in project.refused(body, code=1)


@pytest.mark.parametrize(
    ("body", "file", "expected"),
    [
        ("configMaps: {a/b: {data: {A: eks.prefix}}}", "ConfigMap_a_b", "disabled"),
        ("configMaps: {a/b: {data: {A: eks.price}}}", "ConfigMap_a_b", "disabled"),
        ("secrets: {a/b: {data: {A: {text: 'a$${{b}}{eks.token}'}}}}", "a_b", "disabled"),
        ("configMaps: {a/b: {data: {A: eks.cluster_name}}}", "ConfigMap_a_b", None),
        (
            f"configMaps: {{a/b: {{data: {{A: eks.prefix}}, annotations: {{{OPT_OUT}: enabled}}}}}}",
            "ConfigMap_a_b",
            "enabled",
        ),
    ],
)
def test_an_object_that_flux_would_change_opts_out(project, body, file, expected):
    project.outputs("eks", EKS | {"prefix": "home/${aws:username}/*", "price": "$$5"})
    project.run(body)
    assert project.manifest(file)["metadata"].get("annotations", {}).get(OPT_OUT) == expected


def test_a_values_file_beside_flux_variables_gets_a_warning(project):
    project.outputs("eks", EKS | {"prefix": "home/${aws:username}/*"})
    body = "files: {v.yaml: {values: {prefix: eks.prefix}}}\n"
    assert not project.run(body, "plan").stderr
    assert OPT_OUT in project.run(body + variable("{eks.cluster_name}"), "plan").stderr


@pytest.mark.parametrize(
    ("body", "lost", "gained"),
    [
        ("flux: {f/v: {kind: ConfigMap, data: {KEY: eks.name}}}", "old", "new"),
        ("flux: {f/v: {data: {KEY: eks.token}}}", "old", "new"),
        ("secrets: {a/b: {data: {KEY: {text: 'a{eks.token}'}}}}", "old", "new"),
        ("secrets: {a/b: {all: eks, labels: {KEY: eks.name}}}", "labels.old", "labels.new"),
        ("files: {v.json: {values: {a.KEY: eks.name}}}", "a.old", "a.new"),
        ("files: {v.yaml: {values: {a: eks.KEY}}}", "a.x", "a.y"),
    ],
)
def test_a_plan_names_the_keys_that_a_file_gains_and_loses(project, body, lost, gained):
    project.outputs("eks", {"name": "n", "token": Secret(CANARY), "old": {"x": 1}, "new": {"y": 1}})
    project.run(body.replace("KEY", "old"))
    body = body.replace("KEY", "new")
    for form in ("text", "markdown"):
        assert f"(loses {lost}; gains {gained})" in project.run(body, "plan", "--format", form).stdout
    files = project.run(body, "plan", "--format", "json").json["files"]
    changed = [(file["lost_keys"], file["gained_keys"]) for file in files if file["action"] == "update"]
    assert changed == [([lost], [gained])]


def test_a_plan_names_every_key_of_a_file_that_goes(project):
    names = [f"k{number:02}" for number in range(50)]
    project.outputs("eks", dict.fromkeys(names, "x"))
    project.run("configMaps: {a/b: {all: eks}}")
    assert f"- out/ConfigMap_a_b.yaml  (loses {', '.join(names)})" in project.run("", "plan").stdout
