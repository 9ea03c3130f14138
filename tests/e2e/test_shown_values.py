"""No report shows a secret that Terraform did not mark. The fixture fails any run that prints the canary."""

import json

import pytest

from tests.lab.product import CANARY, Secret

HEAD = "version: 1\nsources: {rds: rds.tfstate}\nstores: {main: 'file://store.json'}\n"
URLS = [
    f"postgres://app:{CANARY}@db.example/shop",
    f"redis://:{CANARY}@cache:6379",
    f"postgres://app@server:p@{CANARY}@db.example/shop",
    f"postgres://app:p@ss/{CANARY}@db.example/shop",
    f"https://ghp_{CANARY}@github.com/acme/shop",
    f"https://glpat-{CANARY}:x-oauth-basic@git.example/shop",
    f"https://0a1b2c3d4e5f0a1b2c3d4e5f{CANARY}@git.example/shop",
    f"amqp://app:a/{CANARY}@broker",
    f"jdbc:postgresql://db.example/shop?user=app&password={CANARY}&ssl=true",
    f"app:{CANARY}@tcp(db.example:3306)/shop",
]
SHORT_TOKENS = [
    f"https://{CANARY}@git.example/shop",
    f"git::HTTPS://{CANARY}:@git.example/shop",
    f"https://{CANARY}:x-oauth-basic@git.example/shop",
    f"nats://{CANARY}@broker:4222",
    f"https://api.example/hook?a=1&access_token={CANARY}",
    f"https://account.blob.example/logs?sv=2024&sig={CANARY}",
]


@pytest.mark.parametrize("url", SHORT_TOKENS[:2])
def test_a_user_name_that_may_be_a_token_is_hidden_in_a_files_diff(project, url):
    project.outputs("rds", {"url": "none"})
    project.run("out: out\nconfigMaps: {a/b: {data: {U: rds.url}}}", head=HEAD)
    project.outputs("rds", {"url": url}, serial=2)
    assert "***" in project.outpub("plan", "--format", "json").json["files"][0]["diff"][-1]


@pytest.mark.parametrize("url", URLS + SHORT_TOKENS)
def test_a_password_in_a_url_is_hidden_wherever_a_value_is_shown(project, url):
    head = HEAD.replace("rds.tfstate", "{from: rds.tfstate, base64: [encoded]}")
    body = "entries: {whole: rds.dsn, parts: {fields: {dsn: rds.dsn, all: rds.nested}}}"
    for serial, text in enumerate([url, url + "2", "none"]):
        project.outputs("rds", {"dsn": text, "encoded": text, "nested": {"urls": [text]}}, serial=serial)
        assert ("***" in project.run(body, "outputs", head=head).stdout) == (text != "none")
        project.outpub("plan", "--format", "json")
        project.outpub("apply")
        assert project.stored()["whole"] == text


@pytest.mark.parametrize(
    "url",
    [
        "https://host:8443/a@b",
        "https://host:8443?mail=a@b",
        "ssh://git@host:22/repo",
        "postgres://app@db.example/shop",
        "abfss://data@account.dfs.core.windows.net",
        "oci://registry:5000/a@sha256:1",
        "https://contosoengineering2024@dev.azure.com/a",
        "https://0a1b2c3d4e5f0a1b2c3d4e5f0a1b2c3d@o1.ingest.sentry.io/42",
    ],
)
def test_a_url_without_a_password_is_shown_whole(project, url):
    project.outputs("rds", {"url": url})
    body = "out: out\nconfigMaps: {a/b: {data: {U: rds.url}}}"
    assert url in project.run(body, "plan", head=HEAD).stdout


@pytest.mark.parametrize("url", URLS)
def test_a_credential_in_a_url_is_not_committed(project, url):
    project.outputs("rds", {"url": url})
    body = "out: out\nconfigMaps: {a/b: {data: {U: rds.url}}}"
    assert "password in a URL" in project.run(body, "render", head=HEAD, code=1).stderr


@pytest.mark.parametrize("item", [CANARY, {"password": CANARY}], ids=["text", "object"])
def test_the_items_of_a_sensitive_map_are_sensitive(project, item):
    project.outputs("rds", {"users": Secret({"ann": item})})
    body = "publish: referenced\nentries: {'users/{key}': {each: rds.users}}"
    (change,) = project.run(body, "apply", "--format", "json", head=HEAD).json["changes"]
    mark = json.loads(project.text("store.json"))["entries"]["users/ann"]["mark"]
    assert change["sensitive"] and mark["sensitive"] and "digest" not in mark


def test_what_was_pasted_over_a_published_entry_is_sensitive_until_terraform_has_it_too(project, outpub):
    url = "file://store.json?scope=rds"
    project.run("", head=HEAD)
    outpub.write("store.json", project.text("store.json").replace("db.example", "pasted"))
    outpub.write("theirs.yaml", f"version: 1\nsources: {{rds: '{url}'}}\n")
    assert "pasted" not in outpub("outputs", "-c", "theirs.yaml").stdout
    project.outputs("rds", {"endpoint": "pasted"}, serial=2)
    outpub("apply")
    assert "pasted" in outpub("outputs", "-c", "theirs.yaml").stdout


@pytest.mark.parametrize("name", ["rds", "users"], ids=["bundle", "exact"])
def test_a_token_that_somebody_added_as_a_fields_name_is_not_shown_or_marked(project, name):
    head, body = (
        HEAD.replace("store.json", "store.json?layout=bundle"),
        "entries: {users: {fields: {a: rds.endpoint}}}",
    )
    project.run(body, head=head)
    store = json.loads(project.text("store.json"))
    entry = store["entries"][name]
    entry["value"] = json.dumps(json.loads(entry["value"]) | {CANARY: "ann", "oauth2ClientId": "x"})
    project.outpub.write("store.json", json.dumps(store))
    project.outputs("rds", {"endpoint": "new"}, serial=2)
    assert "oauth2ClientId" in project.outpub("apply", "--prune", "--format", "json").stdout
    assert CANARY not in str(json.loads(project.text("store.json"))["entries"][name]["mark"])
    project.outpub("destroy", "--yes")
    assert CANARY in project.stored()[name]
