"""Placeholders, modifiers and the guard on sensitive values, with the file store."""

import hashlib
import json
from base64 import b64encode

import pytest
import yaml

from tests.lab.product import CANARY, Secret, state
from tests.lab.programs import run

STORE = "file://store.json"
SECRET = "apiVersion: v1\nkind: Secret\n"
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\n"
THING = "apiVersion: example.com/v1\nkind: Thing\n"
DOCUMENT = {"a": {"b.c": "x", "n": 5}, "l": [{"k": "p", "v": "1"}, {"k": "q", "v": "2"}, {"k": "r"}]}
OUTPUTS = {
    "name": "blue",
    "account": "012345678901",
    "replicas": 3,
    "tricky": 'x"\n---\nkind: Evil <path:app#token>',
    "encoded": "aGk=",
    "binary": "/w==",
    "document": DOCUMENT,
    "yaml": "a:\n  b: yes\n  mode: 0644\n",
    "token": Secret(),
}


def encoded(text):
    return b64encode(text.encode()).decode()


def annotated(**annotations):
    named = {f"avp.kubernetes.io/{name.replace('_', '-')}": value for name, value in annotations.items()}
    return f"metadata: {json.dumps({'name': 'n', 'annotations': named})}\n"


@pytest.fixture
def substitute(outpub):
    outpub("apply", "-", "--to", f"{STORE}?scope=app", stdin=state(OUTPUTS))
    return lambda text, **options: outpub("substitute", "-", "--from", STORE, stdin=text, **options)


@pytest.fixture
def filled(substitute):
    return lambda text: yaml.safe_load(substitute(text, prints_secrets="Secret" in text).stdout)


def test_values_stay_strings_and_are_never_read_as_yaml_or_placeholders(filled):
    spec = "spec:\n- <path:app#account>\n- [<path:app#tricky>]\n- <path:app#name>-<path:/app#replicas>\n"
    assert filled(THING + spec)["spec"] == ["012345678901", [OUTPUTS["tricky"]], "blue-3"]


def test_other_scalars_keep_their_text_and_type(substitute):
    rest = (
        'mode: 0644\non: yes\nv: 1.10\nbig: 1e3\nday: 2024-01-01\ns: "no"\nroute: /<path:name>\nhtml: <b>\n'
    )
    assert substitute(f"{THING}{rest}x: <path:app#name>\n").stdout == f"---\n{THING}{rest}x: blue\n"


def test_bare_keys_need_the_path_annotation_and_ignore_turns_all_off(filled):
    spec = "spec: <name> < name | base64encode > <path:app#replicas> a < b && c > d\n"
    assert filled(THING + annotated(path="app") + spec)["spec"] == "blue Ymx1ZQ== 3 a < b && c > d"
    assert filled(THING + annotated(path="app", ignore="true") + spec)["spec"] == spec[6:-1]


@pytest.mark.parametrize(
    ("placeholder", "expected"),
    [
        ("encoded | base64decode", "hi"),
        ("binary | base64decode | base64encode", "/w=="),
        ("name | sha256sum", hashlib.sha256(b"blue").hexdigest()),
        ("replicas | jsonParse", 3),
        ("document | jsonParse", DOCUMENT),
        ("document | jsonPath {.a.n}{'|'} | base64encode", encoded("5|")),
        ("yaml | yamlParse", {"a": {"b": True, "mode": 420}}),
        ("yaml | indent 2", "a:\n    b: yes\n    mode: 0644\n"),
    ],
)
def test_modifiers(filled, placeholder, expected):
    assert filled(f'{THING}spec: "<path:app#{placeholder}>"')["spec"] == expected


def test_json_path_agrees_with_kubectl(filled, outpub):
    templates = [
        *(
            "{.a}",
            r"{.a.b\.c}",
            "{.l[-1].k}",
            "{.l[*].k}",
            "{.l[1:].k}",
            "{.l[0:-1:2].k}",
            "{..v}",
            "{$.a['n']}",
            "{.l[?(@.v)].k}",
        ),
        *('{.l[?(@.k=="q")].v}', "{.l[?(@.k!='q')].k}", "at {.a.n}{':'}{.l[0].v}", "{range .l[*]}{.k},{end}"),
    ]
    thing = outpub.write("thing.json", json.dumps({"apiVersion": "a/v1", "kind": "Thing", **DOCUMENT}))
    output = "jsonpath=" + ";".join(templates)
    expected = run(
        "kubectl", "patch", "--local", "-f", thing, "--type=merge", "-p", "{}", "-o", output
    ).stdout
    spec = [f"<path:app#document | jsonPath {template}>" for template in templates]
    assert filled(f"{THING}spec: {json.dumps(spec)}")["spec"] == expected.split(";")


def test_parsed_values_become_text_where_kubernetes_takes_only_text(filled):
    number, mapping = "<path:app#replicas | jsonParse>", "<path:app#document | jsonPath {.a} | jsonParse>"
    found = filled(f"{CONFIG_MAP}metadata:\n  labels:\n    a: {number}\ndata: {mapping}\n")
    assert (found["metadata"]["labels"], found["data"]) == ({"a": "3"}, {"b.c": "x", "n": "5"})
    assert filled(f"{THING}spec: x{number}")["spec"] == "x3"


def test_a_secret_takes_sensitive_values_in_every_form(filled):
    data = f"data:\n  a: <path:app#token | base64encode>\n  b: {encoded('pw=<path:app#token>')}\n  c: /w==\n"
    found = filled(f"{SECRET}{data}stringData:\n  d: <path:app#token>\n")
    assert found["data"] == {"a": encoded(CANARY), "b": encoded(f"pw={CANARY}"), "c": "/w=="}
    assert found["stringData"] == {"d": CANARY}


def test_each_item_of_a_list_is_a_resource(filled):
    item = "{apiVersion: v1, kind: Secret, stringData: {a: '<path:app#token>'}}"
    assert filled(f"apiVersion: v1\nkind: List\nitems: [{item}]")["items"][0]["stringData"] == {"a": CANARY}


@pytest.mark.parametrize(
    "manifest",
    [
        CONFIG_MAP + "data: {a: <path:app#token>}",
        THING + "spec: <path:app#token | sha256sum>",
        THING + "spec: <path:app#token | base64encode>",
        SECRET + "metadata: {annotations: {a: <path:app#token>}}",
        SECRET + "stringData: &both {a: <path:app#token>}\nmetadata: {annotations: *both}",
        SECRET + "stringData: &both {a: <path:app#token>}\nmetadata: {annotations: {<<: *both}}",
        "apiVersion: example.com/v1\nkind: Secret\nstringData: {a: <path:app#token>}",
        THING + "spec: {apiVersion: v1, kind: Secret, stringData: {a: <path:app#token>}}",
        CONFIG_MAP + annotated(path="app", remove_missing="true") + "data: {a: <token><gone>}",
    ],
)
def test_a_sensitive_value_is_refused_outside_a_secrets_data(substitute, manifest):
    result = substitute(manifest, code=3)
    assert result.stdout == ""
    assert "<path:app#token> counts as sensitive" in result.stderr


def test_every_missing_value_is_reported_and_nothing_is_printed(substitute):
    result = substitute(f"{THING}a: <path:app#name>\n---\n{THING}a: <path:app#x>\nb: [<path:z#x>]\n", code=1)
    assert result.stdout == ""
    assert "stdin:5: Thing: a: <path:app#x> is missing" in result.stderr
    assert "stdin:5: Thing: b[0]: <path:z#x> is missing" in result.stderr


def test_remove_missing_drops_a_missing_key_but_not_a_mistyped_path(filled, substitute):
    head = CONFIG_MAP + annotated(path="app", remove_missing="true")
    assert filled(head + "data: {a: <name>, b: <gone>}")["data"] == {"a": "blue"}
    assert filled(head + "data: {b: <gone>}")["data"] == {}
    assert "is missing" in substitute(head + "data: {a: <path:ap#name>}", code=1).stderr


@pytest.mark.parametrize(
    ("manifest", "problem"),
    [
        ("", "there are no manifests"),
        ("# nothing\n---\n", "there are no manifests"),
        ("Error: the build failed", "stdin:1: this has no kind"),
        (f"a: 1\nb: {CANARY}: x", "stdin:2: this is not valid YAML"),
        (b"\xff", "not UTF-8"),
        (SECRET + "kind: ConfigMap", "stdin:3: this key appears twice"),
        (THING + "a: &a [*a]", "expand too far"),
        (THING + "a: {{ .Values.a }}", "template"),
        (THING + annotated(remove_missing="true"), "only for a Secret or ConfigMap"),
        (SECRET + "data: {a: <path:app#token>}", "Add | base64encode"),
        (SECRET + "stringData: {a: <path:app#token | base64decode>}", "not base64"),
        (SECRET + "stringData: {a: <path:app#token | jsonParse>}", "not JSON"),
        (SECRET + "stringData: <path:app#token>", "must be a mapping"),
        (THING + "a: <path:app#binary | base64decode>", "not UTF-8"),
        (THING + "a: <path:app#name | base64>", "Did you mean base64"),
        (THING + "a: <path:app#name", "a placeholder is <path:PATH#KEY>"),
        (THING + "a: <path:secret/data/app>", "a placeholder is <path:PATH#KEY>"),
        (THING + "<path:app#name>: a", "only in a value"),
        (THING + "a: <path:app#name | >", "no modifier"),
        (THING + "a: <path:app#name | indent>", "needs a number"),
        (THING + "a: <path:app#document | jsonPath {.z}>", "nothing at .z"),
        (THING + "a: <path:app#document | jsonPath {.a>", "cannot read this expression"),
        (THING + "a: <path:app#name#2>", "keeps no versions"),
    ],
)
def test_bad_input_is_explained(substitute, manifest, problem):
    result = substitute(manifest, code=1)
    assert result.stdout == ""
    assert problem in result.stderr


def test_a_folder_is_read_in_order_without_hidden_files(substitute, outpub):
    outpub.write("app/b/c.json", '\ufeff{"kind": "B", "x": "<path:app#name>"}')
    outpub.write("app/a.yml", "kind: A\n")
    outpub.write("app/.github/ci.yaml", "on: push\n")
    outpub.write("app/README.md", "<path:app#gone>")
    assert outpub("substitute", "app", "--from", STORE).stdout == "---\nkind: A\n---\nkind: B\nx: blue\n"
    assert "cannot read gone" in outpub("substitute", "gone", "--from", STORE, code=1).stderr
