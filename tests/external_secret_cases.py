"""ExternalSecrets with the keys that the real ESO gives their Secrets, or with None where it fails."""

import json

from tests.lab.product import CANARY

# In each store, below a folder that FOLDER stands for. Vault holds only those that are objects.
ENTRIES = {
    "db": {
        "host": "db.example",
        "password": CANARY,
        "tls": {"ca": "eA=="},
        "a.b": 1,
        "x y": "z",
        "text": '{"k": "v"}',
    },
    "encoded": {"one": "eA==", "two": "eHk="},
    "text": "plain text!",
    "word": "hunter2",
    "base64": "eA==",
    "zones": ["a", "b"],
}
FIELDS = ["host", "password", "tls", "a.b", "x_y", "text"]


def text_of(value):
    return value if isinstance(value, str) else json.dumps(value)


def _data(name="db", key="k", **more):
    return {"data": [{"secretKey": key, "remoteRef": {"key": f"FOLDER/{name}", **more}}]}


def _extract(name="db", rewrite=None, **more):
    return _from({"extract": {"key": f"FOLDER/{name}", **more}}, rewrite)


def _find(rewrite=None, **find):
    return _from({"find": {"path": "FOLDER", **find}}, rewrite)


def _from(item, rewrite):
    rules = [{"regexp": {"source": rewrite[0], "target": rewrite[1]}}] if rewrite else []
    return {"dataFrom": [{**item, "rewrite": rules}]}


def _template(text, source=None, **more):
    return {**(source or _data()), "target": {"template": {"data": {"t": text}, **more}}}


IN_EVERY_STORE = {
    "whole": (_data(), ["k"]),
    "field": (_data(property="password"), ["k"]),
    "path": (_data(property="tls.ca"), ["k"]),
    "dotted field": (_data(property="a.b"), ["k"]),
    "no such field": (_data(property="passwd"), None),
    "path into text": (_data(property="text.k"), None),
    "version latest": (_data(version="latest"), None),
    "base64 field": (_data(property="tls.ca", decodingStrategy="Base64"), ["k"]),
    "base64 of plain field": (_data(property="host", decodingStrategy="Base64"), None),
    "base64 of json": (_data("encoded", decodingStrategy="Base64"), None),
    "auto decoding": (_data(property="host", decodingStrategy="Auto"), ["k"]),
    "extract": (_extract(), FIELDS),
    "extract in unicode": (
        _extract(conversionStrategy="Unicode"),
        [key.replace("_", "_U0020_") for key in FIELDS],
    ),
    "extract an object": (_extract(property="tls"), ["ca"]),
    "extract a text": (_extract(property="host"), None),
    "extract base64": (_extract("encoded", decodingStrategy="Base64"), ["one", "two"]),
    "extract plain as base64": (_extract(decodingStrategy="Base64"), None),
    "rewrite": (_extract("encoded", ("(.*)", "APP_$1")), ["APP_one", "APP_two"]),
    "rewrite to nothing": (_extract("encoded", ("one", "")), ["two"]),
    "rewrite leaves a space": (_extract("db", ("host", "HOST")), None),
    "rewrite is no pattern": (_extract("encoded", ("(", "")), None),
    "find": (_find((".*/", ""), name={"regexp": "(db|encoded)$"}), ["db", "encoded"]),
    "find leaves a slash": (_find(("db", "x"), name={"regexp": "db$"}), None),
    "find by a glob": (_find(name={"regexp": "*"}), None),
}
IN_SSM = {
    "field of text": (_data("text", property="a"), None),
    "item of a list": (_data("zones", property="1"), ["k"]),
    "extract a list": (_extract("zones"), None),
    "extract plain text": (_extract("text"), None),
    "base64": (_data("base64", decodingStrategy="Base64"), ["k"]),
    "base64 without padding": (_data("word", decodingStrategy="Base64"), None),
    "version number": (_data(version="1"), ["k"]),
    "version stage": (_data(version="AWSCURRENT"), None),
    "find by path alone": (_find(), None),
    "find by an empty name": (_find((".*/", ""), name={}), list(ENTRIES)),
    "template": (_template("{{ .k }}"), ["t"]),
    "template merged": (_template("{{ .k }}", mergePolicy="Merge"), ["k", "t"]),
    "template of labels": ({**_data(), "target": {"template": {"metadata": {"labels": {"a": "b"}}}}}, ["k"]),
    "template lacks a key": (_template("{{ .other }}"), None),
    "template defaults a key": (_template('{{ .other | default "x" }}'), None),
    "template tests a key": (_template("{{ if .other }}x{{ end }}"), None),
    "template indexes a key": (_template('{{ index . "other" | default "x" }}'), ["t"]),
    "template with a hyphen": (_template("{{ .a-b }}", _data(key="a-b")), None),
    "template takes a member": (_template("{{ .k.host }}"), None),
    "template takes a field": (_template("{{ (fromJson .k).host }}"), ["t"]),
    "template lacks a field": (_template("{{ (fromJson .k).other }}"), None),
    "template after extract": (_template("{{ .host }}", _extract()), ["t"]),
    "template lacks an extracted field": (_template("{{ .other }}", _extract()), None),
    "template is not closed": (_template("{{ if .k }}"), None),
    "template lacks a function": (_template("{{ .k | shout }}"), None),
    "type lacks a key": (_template("{{ .k }}", type="kubernetes.io/tls"), None),
    "label lacks a key": (_template("x", metadata={"labels": {"a": "{{ .other }}"}}), None),
}
IN_SECRETS_MANAGER = {
    "version stage": (_data(version="AWSCURRENT"), ["k"]),
    "version number": (_data(version="1"), None),
    "find by path alone": (_find(), None),
}
IN_VAULT = {
    "version number": (_data(version="1"), ["k"]),
    "find by path alone": (_find((".*/", "")), ["db", "encoded"]),
}
CASES = {
    "ssm": IN_EVERY_STORE | IN_SSM,
    "secretsmanager": IN_EVERY_STORE | IN_SECRETS_MANAGER,
    "vault2": IN_EVERY_STORE | IN_VAULT,
}


def spec_in(folder, spec):
    return json.loads(json.dumps(spec).replace("FOLDER", folder))
