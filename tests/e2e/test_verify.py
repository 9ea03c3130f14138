"""State, store and committed files. The cluster's hops are in test_verify_cluster.py."""

import json
import shlex

import pytest

from tests.lab.product import CANARY, Secret, state
from tests.lab.project import HEAD
from tests.lab.target import OTHER_LINEAGE
from tests.lab.vaults import add_policy, token_with

OUTPUTS = {"host": "db.internal", "login": Secret({"password": CANARY}), "zones": ["a", "b"], "spare": "s"}
CONFIG = """\
version: 1
sources: {rds: rds.tfstate, eks: eks.tfstate, dns: {external: true}}
stores: {main: "URL"}
out: out
secrets:
  billing/db:
    data: {HOST: rds.host, PASSWORD: rds.login.password, CLUSTER: eks.name, ZONE: dns.zone}
    annotations: {zones: {from: rds.zones, join: ","}}
  platform/eks: {all: eks}
flux:
  flux-system/vars: {kind: ConfigMap, data: {HOST: rds.host, CLUSTER: eks.name}}
files:
  generated.yaml: {values: {db.host: rds.host, db.zones: rds.zones}}
  patched.yaml: {mode: patch, values: {db.host: rds.host, cluster: eks.name}}
"""
STORE = "file://store.json?scope=prod"


def drift(outpub, *flags, code=2, **options):
    """{consumer and key: first stale hop}"""
    rows = outpub("verify", "--format", "json", *flags, code=code, **options).json["rows"]
    return {f"{r['consumer'] or '-'} {r['key']}": r["first_stale"] for r in rows if r["first_stale"]}


def edit(outpub, name, old, new):
    text = (outpub.folder / name).read_text()
    assert old in text
    outpub.write(name, text.replace(old, new))


def publish(outpub, url, outputs):
    outpub("apply", "-", "--to", url, stdin=state(outputs))


@pytest.fixture
def applied(outpub):
    outpub.write("outpub.yaml", CONFIG.replace("URL", STORE))
    outpub.write("rds.tfstate", state(OUTPUTS, serial=5))
    outpub.write("eks.tfstate", state({"name": "blue", "version": 1}))
    outpub.write("patched.yaml", "replicas: 2  # by hand\n")
    publish(outpub, f"{STORE}/dns", {"zone": Secret()})
    outpub("apply")
    return outpub


def test_each_reference_has_a_row_in_every_format(applied):
    found = applied("verify", "--format", "json").json
    hops = {(r["consumer"], r["key"]): [h for h, s in r["hops"].items() if s == "ok"] for r in found["rows"]}
    assert len(hops) == 13 and not found["has_drift"] and not found["scopes_without_source"]
    assert hops["billing/db", "annotation zones"] == ["state", "store", "manifest"]
    assert hops["billing/db", "ZONE"] == ["store", "manifest"]
    assert hops["patched.yaml", "cluster"] == hops["flux-system/vars", "HOST"] == ["state", "manifest"]
    assert "billing/db PASSWORD rds.login.password ok ok ok" in " ".join(applied("verify").stdout.split())
    assert "| `PASSWORD` | `rds.login.password` | `ok` |" in applied("verify", "--format", "markdown").stdout


def test_a_changed_output_is_stale_wherever_it_is_read_and_nowhere_else(applied):
    applied.write("rds.tfstate", state({**OUTPUTS, "host": "new", "spare": "t"}, serial=6))
    before = {path: path.read_bytes() for path in applied.folder.rglob("*.*")}
    assert drift(applied) == {
        "billing/db HOST": "store",
        "flux-system/vars HOST": "manifest",
        "generated.yaml db.host": "manifest",
        "patched.yaml db.host": "manifest",
        "- prod/rds/spare": "store",
    }
    assert (
        "store: prod/rds/host in main differs from the state. Run outpub apply."
        in applied("verify", code=2).stdout
    )
    assert not drift(applied, "--only", "eks", code=0)
    assert {path: path.read_bytes() for path in applied.folder.rglob("*.*")} == before
    applied("apply")
    assert not drift(applied, code=0)


def test_a_missing_output_is_a_row_and_its_neighbours_are_still_checked(applied):
    outputs = {**OUTPUTS, "hosts": "db.internal", "login": Secret({"password": CANARY + "2"})}
    del outputs["host"]
    applied.write("rds.tfstate", state(outputs, serial=6))
    broken = ["billing/db HOST", "flux-system/vars HOST", "generated.yaml db.host", "patched.yaml db.host"]
    stale = {"billing/db PASSWORD": "store", "- prod/rds/login": "store", "- prod/rds/hosts": "store"}
    assert drift(applied) == dict.fromkeys(broken, "state") | stale
    for form in ("text", "markdown"):
        assert "Did you mean hosts?" in applied("verify", "--format", form, code=2).stdout


def test_outputs_that_leave_a_whole_source_are_rows(applied):
    applied.write("eks.tfstate", state({"name": "blue"}))
    assert drift(applied) == {"platform/eks version": "manifest"}
    applied.write("eks.tfstate", state({}))
    assert drift(applied)["platform/eks *"] == "state"


def test_an_output_that_turned_sensitive_fails_where_it_would_be_exposed(applied):
    applied.write("rds.tfstate", state({**OUTPUTS, "host": Secret()}, serial=6))
    assert drift(applied)["generated.yaml db.host"] == "state"


def test_an_older_state_is_blamed_rather_than_the_store(applied):
    applied.write("rds.tfstate", state({**OUTPUTS, "login": Secret({"password": "old"})}, serial=4))
    assert drift(applied)["billing/db PASSWORD"] == "state"
    assert "Use the current state." in applied("verify", code=2).stdout


def test_another_owners_entry_is_drift_and_no_refusal(applied):
    applied.write("eks.tfstate", state({"name": "blue", "version": 1}, lineage=OTHER_LINEAGE))
    assert "--adopt" in applied("verify", code=2).stdout


def test_an_external_entry_must_exist(applied):
    applied("destroy", "--to", f"{STORE}/dns", "--yes")
    assert drift(applied) == {"billing/db ZONE": "store"}
    assert not drift(applied, "--only", "rds", code=0)


@pytest.mark.parametrize(
    ("name", "old", "new", "rows"),
    [
        ("out/billing_db.yaml", "prod/rds/host", CANARY, ["billing/db HOST"]),
        ("out/platform_eks.yaml", "name: outpub", "name: x", ["platform/eks name", "platform/eks version"]),
        ("out/platform_eks.yaml", "spec:", "spec: [", ["platform/eks name", "platform/eks version"]),
        ("out/platform_eks.yaml", "1h0m0s", "2h0m0s", ["- out/platform_eks.yaml"]),
        ("out/kustomization.yaml", "  - billing_db.yaml\n", "", ["- out/kustomization.yaml"]),
        ("generated.yaml", "- b", f"- {CANARY}", ["generated.yaml db.zones"]),
        ("patched.yaml", "blue", CANARY, ["patched.yaml cluster"]),
        ("patched.yaml", "replicas: 2", "replicas: 3", []),
        ("out/billing_db.yaml", "\n", "\r\n", []),
    ],
)
def test_an_edited_file_is_stale_for_just_what_was_edited(applied, name, old, new, rows):
    edit(applied, name, old, new)
    assert drift(applied, code=2 if rows else 0) == dict.fromkeys(rows, "manifest")


def test_a_deleted_manifest_is_missing(applied):
    (applied.folder / "out/platform_eks.yaml").unlink()
    assert "out/platform_eks.yaml does not exist" in applied("verify", code=2).stdout


def test_flags_alone_check_each_entry_of_every_store(target):
    outputs = {"host": "a", "token": Secret()}
    assert "Drift in 2 of 2 rows." in target.run("verify", outputs, code=2).stdout
    target.apply(outputs)
    assert "No drift in 2 rows." in target.run("verify", outputs).stdout
    target.tamper("token", CANARY + "x")
    with target.untouched():
        rows = target.run("verify", outputs, "--format", "json", code=2).json["rows"]
    assert {row["reference"]: row["hops"]["store"] for row in rows} == {
        "state.host": "ok",
        "state.token": "stale",
    }


def test_a_value_that_may_not_be_read_is_not_compared(kv2):
    kv2.apply({"token": Secret()})
    policy = add_policy(kv2.backend, kv2.outpub("policy", "planner", "--to", kv2.url).stdout)
    done = kv2.run("verify", {"token": Secret("new")}, env=token_with(kv2.backend, policy))
    assert "not compared" in done.stdout and "1 not fully compared" in done.stdout


def test_a_scope_with_no_source_is_listed_with_a_remedy_that_works(target):
    outpub, prefix = target.outpub, target.scope
    for scope in ("/eks", "/dns", "/gone", "/team/app", "2/other"):
        publish(outpub, target.at(prefix + scope).url, {"a": "1"})
    outpub.write("eks.tfstate", state({"a": "1"}))
    sources = {"eks": "eks.tfstate", "dns": {"external": True}}
    outpub.write("outpub.yaml", json.dumps({"version": 1, "sources": sources, "stores": {"s": target.url}}))
    (stray,) = outpub("verify", "--format", "json").json["scopes_without_source"]
    assert stray["scope"] == f"{prefix}/gone"
    outpub(*shlex.split(stray["remedy"].partition(": outpub ")[2]), "--yes")
    assert "no source" not in outpub("verify").stdout


def test_other_peoples_scopes_raise_no_alarm(applied):
    publish(applied, f"{STORE}/gone", {"a": "1"})
    assert "prod/gone in main" in applied("verify").stdout
    assert "no source" not in applied("verify", "--only", "eks").stdout
    assert "no source" not in applied("verify", "eks.tfstate", "--to", STORE, code=2).stdout
    publish(applied, "file://store.json?scope=theirs", {"a": "1"})
    edit(applied, "outpub.yaml", "?scope=prod", "")
    assert "no source" not in applied("verify", code=2).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--context", "hub"], "--context goes with --cluster"),
        (["--cluster", "--context", ""], "Is a variable unset?"),
        (["--cluster"], "there is no kubeconfig"),
    ],
)
def test_a_cluster_that_cannot_be_chosen_is_an_error(applied, flags, message):
    assert message in applied("verify", *flags, code=1).stderr


@pytest.mark.parametrize("own", ["", "  eks: eks.tfstate\n"], ids=["reading", "reading and publishing"])
def test_a_team_that_shares_a_path_is_not_told_to_destroy_the_others_scopes(project, outpub, own):
    for scope in ("rds", "addons"):
        outpub("apply", "rds.tfstate", "--to", f"file://store.json?scope=prod/{scope}")
    head = HEAD.replace("  eks: eks.tfstate\n", own).replace("rds.tfstate", "{external: true}")
    project.run("secrets: {shop/db: {data: {HOST: rds.endpoint}}}", head=head)
    said = outpub("verify").text
    assert "destroy" not in said and ("may be theirs" in said) == bool(own)
