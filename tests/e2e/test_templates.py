"""A template that would stop ESO from syncing is refused before anything is written."""

import json

import pytest

from tests.lab.project import EKS


def secret(template):
    data = {"H": "eks.cluster_name", "db.host": "eks.role_arn", "db-user": "eks.token"}
    return "secrets: " + json.dumps({"a/b": {"data": data, "template": {"DSN": template}}}) + "\n"


BROKEN = {
    "x {{ .H ": "close it with }}",
    '{{ .H | default "x }}': "Check its quotes",
    "{{ .H | urlencode }}": "calls urlencode, which ESO lacks",
    "{{ H }}": "calls H, which ESO lacks. Did you mean .H?",
    "{{ }}": "no value in it",
    "{{ if .H }}x": "Add {{ end }}",
    "x{{ end }}": "outside any if",
    "{{ (upper .H }}": "without its partner",
    "{{ | upper }}": "nothing before a |",
    "{{ $H }}": "write .H",
    "{{ .db.host }}": 'Write index . "db.host"',
    "{{ .db-user }}": 'Write index . "db-user"',
    "{{ .H.port }}": "Write (fromJson .H).port",
    "{{ .HOST }}": "not a reference under data",
}
SOUND = [
    'a}} {{- .H | replace "}}" `{{` | urlquery -}} {{ "{{" }} {{/* {{ x */}} {{- /* y */ -}}',
    '{{ $x := (fromJson .H).a.b }}{{ if eq $x.c -1.5e+3 }}{{ $.H }}{{ else if true }}{{ index . "db.host" }}{{ end }}',
    "{{ range $i, $item := fromJson .H }}{{ .name }}{{ $i = 'a' }}{{ end }}{{ toJson . }}{{\n.H\n}}",
]


@pytest.mark.parametrize("template", BROKEN)
def test_a_broken_template_is_named_with_its_remedy(project, template):
    said = project.refused(secret(template), code=1)
    assert "the template DSN" in said and BROKEN[template] in said


@pytest.mark.parametrize("template", SOUND)
def test_a_sound_template_is_kept_as_it_is(project, template):
    project.run(secret(template), "render")
    assert project.manifest("a_b")["spec"]["target"]["template"]["data"] == {"DSN": template}


def test_a_newer_eso_may_have_more_functions(project):
    project.run(secret("{{ .H | brandNew }}") + "eso: {version: '3.0'}", "render")


def test_an_output_that_cannot_be_a_key_is_refused(project):
    project.outputs("eks", EKS | {"..data": "x"})
    assert "'..data' cannot be a Secret's key" in project.refused("secrets: {a/b: {all: eks}}", code=1)
