"""A run without the config keeps what the config derived current, or writes nothing."""

import json
from base64 import b64encode

import pytest

from outpub.model.errors import StoreError
from outpub.stores.vault.client import VaultClient
from tests.estate import reading
from tests.lab.product import CANARY, Secret, state
from tests.lab.project import EKS, HEAD
from tests.lab.target import OTHER_LINEAGE, Target

REFUSED = 3
SCOPE = "file://store.json?scope=prod/eks"
BEFORE = {
    "db": Secret({"user": "app", "pass": CANARY, "odd.key": ["a"]}),
    "zones": ["a", "b", "c"],
    "policy": '{"id":"one"}',
    "ca": "old",
    "name": "blue",
}


def configure(target, data):
    """Publishes BEFORE to the target's scope, with a config whose Secret has this data."""
    parent, _, source = target.scope.rpartition("/")
    config = {
        "version": 1,
        "sources": {source: "terraform.tfstate"},
        "stores": {"main": target.at(parent).url},
        "out": "out",
        "secrets": {"apps/db": {"data": data}},
    }
    target.outpub.write("terraform.tfstate", state(BEFORE))
    target.outpub("apply", "--config", target.outpub.write("other.yaml", json.dumps(config)))


def test_a_rotation_reaches_the_member_that_a_secret_reads(target):
    target = target.at(f"{target.scope}/eks")
    configure(target, {"P": "eks.db.pass", "U": "eks.db.user"})
    rotated = BEFORE | {"db": Secret({"user": "app", "pass": f"{CANARY}-2"})}
    report = target.apply(rotated, serial=2)
    member = "db-pass" if target.bundled else "db.pass"
    assert report.done == {"db", member} and report.changes[member]["sensitive"]
    target.keys.add(member)
    assert target.held()[member] == f"{CANARY}-2"
    with target.untouched():
        target.apply(rotated, serial=3)


def test_an_unchanged_run_reads_no_derived_value_and_a_failed_write_is_made_up_for(
    outpub, open_backend, scope, monkeypatch
):
    target = Target(outpub, open_backend("vault2"), f"{scope}/eks")
    configure(target, {"P": "eks.db.pass"})
    target.backend.front.requests.clear()
    target.apply(BEFORE, serial=2)
    read = [request.path for request in target.backend.front.requests if "/data/" in request.path]
    assert len(read) == len(BEFORE)

    write_all = VaultClient.write_all

    def failing(client, writes):
        if any(entry.mark.derived for entry, _ in writes):
            raise StoreError("sealed")
        write_all(client, writes)

    rotated = BEFORE | {"db": Secret({"pass": f"{CANARY}-2"})}
    with monkeypatch.context() as patch:
        patch.setattr(VaultClient, "write_all", failing)
        target.apply(rotated, serial=3, code=1)
    assert target.apply(rotated, serial=3).done == {"db", "db.pass"}


def test_an_emptied_member_is_not_left_with_its_old_value(outpub, open_backend, scope):
    target = Target(outpub, open_backend("ssm"), f"{scope}/eks")
    configure(target, {"P": "eks.db.pass"})
    with target.untouched():
        report = target.apply(BEFORE | {"db": Secret({"pass": ""})}, serial=2, code=REFUSED)
    assert report.guards == ["stale-value"] and "db.pass" in report.refusal


def test_an_empty_state_of_another_workspace_is_refused(outpub, open_backend, scope):
    target = Target(outpub, open_backend("file"), scope)
    target.apply({"host": "db"})
    assert target.apply({}, lineage=OTHER_LINEAGE, code=REFUSED).guards == ["empty-source"]


def rerun(project, layout, reference, change, options="", publish="all", code=0):
    """Publishes BEFORE with a config and the change without. Returns the result, and the value that ESO reads."""
    head = HEAD.replace("scope=prod", f"scope=prod&layout={layout}")
    head = head.replace("eks: eks.tfstate", f"eks: {{from: eks.tfstate, {options}}}")
    project.outputs("eks", BEFORE)
    project.run(f"publish: {publish}\nsecrets: {{a/b: {{data: {{K: {reference}}}}}}}", head=head)
    project.outputs("eks", BEFORE | change, serial=2)
    command = ("apply", "eks.tfstate", "--to", f"{SCOPE}&layout={layout}", "--prune")
    result = project.outpub(*command, code=code)
    remote = project.manifest("a_b")["spec"]["data"][0]["remoteRef"]
    text = project.stored()[remote["key"]]
    if code:
        project.outpub("apply")
        project.outpub(*command)
    return result, json.loads(text)[remote["property"]] if "property" in remote else text


@pytest.mark.parametrize(
    ("reference", "change", "options", "expected"),
    [
        ("'eks.zones[1]'", {"zones": ["x", "y"]}, "", "y"),
        ("'eks.db[\"odd.key\"][0]'", {"db": Secret({"odd.key": ["z"]})}, "", "z"),
        ("eks.policy.id", {"policy": '{"id":"two"}'}, "", "two"),
        ("{from: eks.zones, join: '; '}", {"zones": ["a", "c"]}, "", "a; c"),
        ("eks.ca", {"ca": "new"}, "base64: [ca]", b64encode(b"new").decode()),
        ("{from: eks.db.user, as: login}", {"name": "green"}, "", "app"),
        ("eks.title", {"ca": "new"}, "rename: {name: title}", "blue"),
    ],
)
def test_each_kind_of_derived_entry_is_current(project, layout, reference, change, options, expected):
    assert rerun(project, layout, reference, change, options)[1] == expected


@pytest.mark.parametrize(
    ("reference", "change", "options", "publish"),
    [
        ("{from: eks.db.user, as: login}", {"db": Secret({"user": "new", "earlier": "app"})}, "", "all"),
        ("{from: eks.db.user, as: login}", {"db": Secret({"user": "new"})}, "", "referenced"),
        ("{from: eks.zones, join: ',', as: list}", {"zones": ["a", "c"]}, "", "all"),
        ("{from: eks.zones, join: ','}", {"zones": ["a", "c"]}, "", "referenced"),
        ("{from: eks.zones, join: ','}", {"zones": [1, 2]}, "base64: [zones]", "all"),
        ("{from: eks.zones, join: ' or '}", {"zones": ["a", "c"]}, "", "all"),
        ("{from: 'eks.db[\"odd.key\"]', join: ','}", {"db": Secret({"odd.key": ["a", "b"]})}, "", "all"),
        ("eks.title", {"name": "green"}, "rename: {name: title}", "all"),
    ],
)
def test_a_change_that_only_the_config_can_follow_is_refused_until_it_has_run(
    project, layout, reference, change, options, publish
):
    result, _ = rerun(project, layout, reference, change, options, publish, code=REFUSED)
    assert "would keep an old value" in result.stderr


def test_an_emptied_output_goes_in_two_prunes_unless_somebody_else_reads_it(project, open_backend, scope):
    ssm = open_backend("ssm")
    head = HEAD.replace("file://store.json?scope=prod", ssm.url(scope))
    project.run("secrets: {a/b: {all: eks}}", head=head)
    project.outputs("eks", EKS | {"token": Secret("")}, serial=2)
    assert "--prune removes it" in project.outpub("apply", code=REFUSED).stderr
    project.outpub("apply", "--prune")
    theirs = project.outpub.write(
        "out/team/a.yaml", f"spec: {{data: [{{remoteRef: {{key: /{scope}/eks/token}}}}]}}"
    )
    assert "would keep an old value" in project.outpub("apply", "--prune", code=REFUSED).stderr
    theirs.unlink()
    project.outpub("apply", "--prune")
    assert ssm.get(f"{scope}/eks", "token") is None


@pytest.mark.parametrize("publish", ["all", "referenced"])
@pytest.mark.parametrize(
    ("reference", "expected"),
    [("eks.db.user", "new"), ("eks.name", "green"), ("{from: eks.db.user, as: login}", None)],
)
def test_an_entry_that_the_config_dropped_follows_its_output_while_it_is_read(
    project, layout, publish, reference, expected
):
    head = (
        HEAD.replace("scope=prod", f"scope=prod&layout={layout}") + f"publish: {publish}\nreaders: [hand]\n"
    )
    project.outputs("eks", BEFORE)
    project.outpub.write("hand/empty.yaml", "")
    project.run(f"secrets: {{a/b: {{data: {{K: {reference}}}}}}}", head=head)
    remote = project.manifest("a_b")["spec"]["data"][0]["remoteRef"]
    project.outpub.write("hand/app.yaml", reading(remote["key"], remote.get("property")))
    project.run("secrets: {a/b: {data: {K: eks.ca}}}", "apply", "--prune", head=head)
    project.outputs("eks", BEFORE | {"db": Secret({"user": "new"}), "name": "green"}, serial=2)
    if expected is None:
        assert "it is still read" in project.outpub("apply", code=REFUSED).stderr
        project.outpub("apply", "--allow-stale")
        return
    project.outpub("apply", "--prune")
    text = project.stored()[remote["key"]]
    assert (json.loads(text)[remote["property"]] if "property" in remote else text) == expected
    (project.folder / "hand/app.yaml").unlink()
    project.outpub("apply", "--prune")
    assert str(project.stored()).count(expected) == (publish == "all")


@pytest.mark.parametrize("layout", ["entries"])
def test_of_two_configs_each_keeps_the_others_members_current_and_the_last_one_prunes(target):
    target = target.at(f"{target.scope}/eks")
    configure(target, {"P": "eks.db.pass"})
    second = json.loads((target.outpub.folder / "other.yaml").read_text())
    del second["out"], second["secrets"]
    target.outpub.write("second.yaml", json.dumps(second))
    target.outpub("apply", "--config", "second.yaml")
    outputs = BEFORE | {"db": Secret({"pass": f"{CANARY}-2"})}
    del outputs["ca"]
    target.outpub.write("terraform.tfstate", state(outputs, serial=2))
    target.outpub("apply", "--config", "second.yaml", "--prune")
    target.keys |= {"db.pass", "ca"}
    assert target.held().items() >= {"db.pass": f"{CANARY}-2", "ca": "old"}.items()
    target.outpub("apply", "--config", "other.yaml", "--prune")
    assert "ca" not in target.held()
