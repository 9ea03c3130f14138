"""Where placeholders lead in each store, and how far they may."""

import json

import pytest
import yaml

from tests.lab.product import CANARY, Secret, state


def manifest(*placeholders, kind="Secret", annotations=None):
    fields = {f"k{number}": text for number, text in enumerate(placeholders)}
    head = {"apiVersion": "v1", "kind": kind, "metadata": {"annotations": annotations or {}}}
    return json.dumps(head | {"stringData" if kind == "Secret" else "data": fields})


def values(outpub, url, *placeholders, flags=(), **options):
    text = manifest(*placeholders, **options)
    found = yaml.safe_load(
        outpub("substitute", "-", "--from", url, *flags, stdin=text, prints_secrets=True).stdout
    )
    return list(found.get("stringData", found.get("data")).values())


def failure(outpub, url, *placeholders, code, flags=(), **options):
    result = outpub(
        "substitute", "-", "--from", url, *flags, stdin=manifest(*placeholders, **options), code=code
    )
    assert result.stdout == ""
    return result.stderr


def whole(backend):
    return backend.url("").removesuffix("?scope=")


def publish(outpub, url, **outputs):
    outpub("apply", "-", "--to", url, stdin=state(outputs))


def test_entries_bundles_and_other_peoples_json_are_found(outpub, backend, scope):
    publish(outpub, backend.url(scope), role_arn="arn:x", token=Secret())
    publish(outpub, backend.url(f"{scope}b", layout="bundle"), host="db")
    backend.put_foreign(f"{scope}f", None, '{"user":"me","port":5432}')
    url = whole(backend)
    plain = [f"<path:{scope}#role_arn>", f"<path:{scope}b#host>"]
    sensitive = [f"<path:{scope}#token>", f"<path:{scope}f#user>:<path:{scope}f#port>"]

    assert values(outpub, url, *plain, kind="ConfigMap") == ["arn:x", "db"]
    assert values(outpub, url, *sensitive) == [CANARY, "me:5432"]
    problems = failure(
        outpub, url, sensitive[0], f"<path:{scope}#a>", f"<path:{scope}b#b>", kind="ConfigMap", code=3
    )
    assert (problems.count("counts as sensitive"), problems.count("is missing")) == (1, 2)
    optional = {"avp.kubernetes.io/remove-missing": "true"}
    assert values(outpub, url, f"<path:{scope}#a>", f"<path:{scope}b#b>", annotations=optional) == []


def test_a_prefix_cannot_be_escaped(outpub, backend, scope):
    for where in (scope, f"{scope}2", f"{scope}--x", f"{scope}-"):
        publish(outpub, backend.url(where), token=Secret() if where != scope else "mine")
    escapes = [f"{scope}2#token", f"{scope}/../eks2#token", f"{scope}--x#token", f"{scope}-#token"]
    flags = ["--allow-prefix", "other", "--allow-prefix", scope]

    for url, flag in ((backend.url(scope), ()), (whole(backend), flags)):
        assert values(outpub, url, f"<path:{scope}#token>", flags=flag) == ["mine"]
        problems = failure(outpub, url, *(f"<path:{path}>" for path in escapes), flags=flag, code=3)
        assert problems.count("is not within") + problems.count(". or .. part") == len(escapes)
    disguised = ["#../eks2/token", "/%2e%2e/eks2#token", "/x#token", "#-token"]
    problems = failure(outpub, backend.url(scope), *(f"<path:{scope}{end}>" for end in disguised), code=None)
    assert len(problems.splitlines()) == len(disguised)
    wider = ["--allow-prefix", f"{scope}2"]
    assert "not within" in failure(outpub, backend.url(scope), f"<path:{scope}2#token>", flags=wider, code=3)


@pytest.mark.parametrize("prefix", ["", "/", "teams//a", "a/.."])
def test_a_prefix_from_an_unset_variable_is_an_error(outpub, prefix):
    assert "Is a variable unset?" in failure(
        outpub, "file://s.json", flags=["--allow-prefix", prefix], code=1
    )


def test_a_path_outside_the_prefix_is_never_requested(outpub, open_backend, scope):
    backend = open_backend("ssm")
    failure(outpub, backend.url(scope), "<path:other#token>", code=3)
    assert backend.front.requests == []


@pytest.mark.parametrize("store", ["ssm", "vault2", "gcp"])
def test_a_version_can_be_pinned_but_not_to_reveal_what_turned_sensitive(outpub, open_backend, scope, store):
    backend = open_backend(store)
    publish(outpub, backend.url(scope), token="old")
    publish(outpub, backend.url(scope), token=Secret())
    annotations = {"avp.kubernetes.io/path": scope, "avp.kubernetes.io/secret-version": "1"}
    placeholders = ["<token>", f"<path:{scope}#token#1>", f"<path:{scope}#token>"]

    assert values(outpub, whole(backend), *placeholders, annotations=annotations) == ["old", "old", CANARY]
    assert "sensitive" in failure(outpub, whole(backend), placeholders[1], kind="ConfigMap", code=3)


def test_secrets_manager_takes_stages_and_arns_but_no_arn_when_confined(outpub, open_backend, scope):
    backend = open_backend("secretsmanager")
    backend.put_foreign(scope, None, '{"a":"old"}')
    backend.tamper(scope, None, '{"a":"new"}')
    by_arn = f"<path:{backend.describe(scope, None)['ARN']}#a>"

    assert values(outpub, whole(backend), f"<path:{scope}#a#AWSPREVIOUS>", by_arn) == ["old", "new"]
    assert "not within" in failure(outpub, backend.url(scope), by_arn, code=3)


@pytest.mark.parametrize(("store", "infix"), [("vault2", "/data"), ("vault1", "")])
def test_vault_takes_its_api_paths(outpub, open_backend, scope, store, infix):
    backend = open_backend(store)
    backend.put_foreign(scope, None, '{"a":"x"}')
    path = f"{backend.mount}{infix}/{scope}"
    annotations = {"avp.kubernetes.io/path": path, "avp.kubernetes.io/kv-version": str(backend.kv)}

    assert values(outpub, whole(backend), "<a>", annotations=annotations, flags=["--allow-prefix", path]) == [
        "x"
    ]
    assert "sensitive" in failure(outpub, whole(backend), f"<path:{path}#a>", kind="ConfigMap", code=3)
    annotations["avp.kubernetes.io/kv-version"] = str(3 - backend.kv)
    assert "kv-version" in failure(outpub, whole(backend), "<a>", annotations=annotations, code=1)


def test_a_token_that_may_read_only_the_secret_itself_is_enough(outpub, open_backend, scope):
    backend = open_backend("vault2")
    backend.put_foreign(scope, None, '{"a":"x"}')
    name = scope.replace("/", "-")
    backend.api(
        "PUT", f"sys/policies/acl/{name}", {"policy": f'path "secret/data/{scope}" {{capabilities=["read"]}}'}
    )
    outpub.env["VAULT_TOKEN"] = backend.api("POST", "auth/token/create", {"policies": [name]})["client_token"]
    optional = {"avp.kubernetes.io/remove-missing": "true"}

    assert values(outpub, whole(backend), f"<path:secret/data/{scope}#a>", f"<path:{scope}#a>") == ["x", "x"]
    assert values(outpub, whole(backend), f"<path:secret/data/{scope}#b>", annotations=optional) == []
    assert "cannot be read" in failure(outpub, whole(backend), "<path:other#a>", annotations=optional, code=1)


def test_an_outage_does_not_bring_the_value_of_a_leftover_bundle(outpub, open_backend, scope, monkeypatch):
    monkeypatch.setattr("outpub.remote.retries.TRANSIENT_DEADLINE", 0)
    backend = open_backend("vault2")
    backend.put_foreign(scope, None, '{"a":"stale"}')
    backend.front.fault = lambda r, go: backend.error("unavailable") if r.path.endswith("/a") else go(r)

    assert "Tried" in failure(outpub, whole(backend), f"<path:{scope}#a>", code=1)


def test_gcp_takes_resource_names_in_its_own_project(outpub, open_backend, scope):
    backend = open_backend("gcp")
    backend.put_foreign(scope, "a", "x")
    project, name = whole(backend).split("/")[2], backend.name(scope, "a")

    assert values(outpub, backend.url(scope), f"<path:projects/{project}/secrets/{name}#{name}>") == ["x"]
    assert "outside" in failure(
        outpub, whole(backend), f"<path:projects/other/secrets/{name}#{name}>", code=3
    )


def test_azure_takes_a_vault_and_a_secret_in_any_case(outpub, open_backend, scope):
    backend = open_backend("azure")
    backend.put_foreign(scope, "a", "x")
    placeholder = f"<path:{backend.url('').split('/')[2]}#{backend.name(scope, 'a').upper()}>"

    assert values(outpub, backend.url(scope), placeholder) == ["x"]
    assert "not within" in failure(outpub, backend.url("other"), placeholder, code=3)
