"""The generated roles, enforced by the fakes; look-ups; and servers that are not the store."""

import json
import socket
import sys
import threading

import pytest

from outpub.model.errors import StoreError
from outpub.model.identity import PolicyRole
from outpub.model.urls import Url
from outpub.remote import pacing, retries
from outpub.stores.registry import connect, rules_for
from tests.lab.front import Reply
from tests.lab.product import CANARY, Secret
from tests.lab.target import Target

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture(params=["gcp", "azure"])
def backend(request, open_backend):
    return open_backend(request.param)


@pytest.fixture
def entries(outpub, backend, scope):
    return Target(outpub, backend, scope)


@pytest.fixture
def client(backend, monkeypatch):
    for name, value in backend.env.items():
        monkeypatch.setenv(name, value)
    return connect(rules_for(Url.parse(backend.url("any"))), pacing.Pacer({}, 8, threading.Event()))


def grant(target, role):
    target.backend.fake.policy = target.outpub("policy", role, "--to", target.url).json
    return target.backend.fake.policy


def test_the_writer_role_is_enough_and_ends_at_the_scope(target):
    if target.url.startswith("gcp"):
        target = target.using(keep=1)
    grant(target, "writer")
    target.apply({"host": "db", "old": "x"})
    target.apply({"host": Secret("db"), "new": "x"}, "--prune", serial=2)
    target.apply({"host": Secret("new"), "old": "back"}, "--prune", serial=3)
    assert target.held() == {"host": "new", "old": "back"}
    target.destroy()
    assert not target.dump()
    neighbour = target.at(target.scope + "2")
    assert "outpub policy" in neighbour.run("apply", {"host": "db"}, code=1).stderr
    assert not neighbour.dump()


def test_the_planner_role_compares_and_cannot_write(target):
    target.apply({"host": "db", "old": "x"})
    grant(target, "planner")
    actions = target.plan({"host": "new", "new": "x"}, "--prune").actions
    assert actions == {"host": "update", "new": "create", "old": "delete"}
    assert "denied" in target.apply({"host": "new"}, code=1).errors
    assert target.held() == {"host": "db", "old": "x"}


def test_a_planner_that_may_not_read_values_does_not_compare_them(entries):
    entries.apply({"host": "db"})
    role = grant(entries, "planner")["role"]
    permissions = role.get("includedPermissions") or role["DataActions"]
    permissions[:] = [name for name in permissions if not name.endswith(("access", "getSecret/action"))]
    report = entries.plan({"host": "db", "new": "x"})
    assert report.actions == {
        "host": "not-compared",
        "new": "create",
    }
    with entries.untouched():
        assert "denied" in entries.run("apply", {"host": "db", "new": "x"}, code=1).stderr


def test_the_reader_role_reads_only_the_scope(target, backend, client):
    key, other = None if target.bundled else "host", target.scope + "2"
    for scope in (target.scope, other):
        backend.put_foreign(scope, key, "db")
    grant(target, "reader")
    assert client.lookup(backend.name(target.scope, key), None).text == "db"
    with pytest.raises(StoreError, match="denied"):
        client.lookup(backend.name(other, key), None)
    with pytest.raises(StoreError, match="denied"):
        client.scopes_under("")


@pytest.mark.parametrize("count", [5, 10, 400])
def test_a_role_for_many_scopes_stays_within_the_limits_of_a_condition(target, backend, count):
    scopes = [f"prod/unit{number}" for number in range(count)]
    backend.fake.policy = json.loads(rules_for(Url.parse(target.url)).policy(PolicyRole.WRITER, scopes))
    target.at(scopes[-1]).apply({"host": "db"})
    assert "denied" in target.at("production/unit0").run("apply", {"host": "db"}, code=1).stderr


def test_an_old_version_of_an_output_that_turned_sensitive_is_sensitive(entries, backend, client):
    name = backend.name(entries.scope, "token")
    entries.apply({"token": "first"})
    first = backend.latest(entries.scope, "token")["id"] if hasattr(backend, "latest") else "1"
    assert not client.lookup(name, first).sensitive
    entries.apply({"token": Secret("second")})
    found = [client.lookup(name, version) for version in (first, None)]
    assert [(value.text, value.sensitive) for value in found] == [("first", True), ("second", True)]
    assert client.lookup("missing", None) is None


def test_a_look_up_does_not_take_a_disabled_secret_for_a_missing_one(entries, backend, client):
    entries.put_foreign("token", "x")
    if hasattr(backend, "latest"):
        backend.latest(entries.scope, "token")["attributes"]["enabled"] = False
    else:
        backend.versions(entries.scope, "token")[-1]["state"] = "DISABLED"
    with pytest.raises(StoreError, match=r"(?i)disabled"):
        client.lookup(backend.name(entries.scope, "token"), None)


def test_an_endpoint_where_nothing_listens_is_named(entries, monkeypatch):
    monkeypatch.setattr(retries, "UNREACHABLE_DEADLINE", 0)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        endpoint = f"{entries.backend.front.url.rpartition(':')[0]}:{unused.getsockname()[1]}"
        error = entries.using(endpoint=endpoint).run("plan", {"host": "db"}, code=1).stderr
    assert f"no reply from {endpoint}" in error and "Tried 2 times" in error


@pytest.mark.parametrize(("name", "version"), [("../other", None), ("name", "../../other"), ("", None)])
def test_a_look_up_cannot_reach_another_path(backend, client, name, version):
    with pytest.raises(StoreError):
        client.lookup(name, version)
    assert not backend.front.requests


@pytest.mark.parametrize("only_values", [False, True])
@pytest.mark.parametrize(
    "reply",
    [
        Reply(200, f"<html>{CANARY}".encode()),
        Reply(404, b"<html>"),
        Reply(400, {"error": CANARY}),
        Reply(200, [CANARY]),
    ],
    ids=["page", "not found", "odd error", "odd JSON"],
)
def test_a_reply_from_something_else_is_an_error_and_never_absence(
    entries, backend, reply, only_values, monkeypatch
):
    monkeypatch.setattr(retries, "TRANSIENT_DEADLINE", 0)

    def answer(request, handler):
        return handler(request) if only_values and request.path.endswith("/secrets") else reply

    backend.front.fault = answer
    entries.run("plan", {"host": "db"}, code=1)


def test_a_missing_sdk_names_the_extra(entries, monkeypatch):
    store = entries.url.partition(":")[0]
    for module in [name for name in sys.modules if name.startswith(f"outpub.stores.{store}.")]:
        if module.endswith((".client", ".api")):
            monkeypatch.delitem(sys.modules, module)
    for sdk in ("google.cloud.secretmanager_v1", "azure.keyvault.secrets"):
        monkeypatch.setitem(sys.modules, sdk, None)
    assert f"outpub[{store}]" in entries.run("plan", {"host": "db"}, code=1).stderr
