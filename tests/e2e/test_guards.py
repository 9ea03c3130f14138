"""Where each guard starts and stops. tests/contract shows that the guards hold in every store."""

import json

import pytest

from tests.e2e.test_module_protocol import call, entries, holding
from tests.lab.product import CANARY, Secret
from tests.lab.project import HEAD
from tests.lab.target import OTHER_LINEAGE, Target

REFUSED = 3
MANY = {f"old{number}": "x" for number in range(11)}


@pytest.fixture
def eks(outpub, open_backend):
    return Target(outpub, open_backend("file"), "prod/eks")


def test_a_state_one_serial_behind_is_stale_and_the_same_serial_is_not(eks):
    eks.apply({"host": "a"}, serial=7)
    with eks.untouched():
        assert eks.apply({"host": "b"}, serial=6, code=REFUSED).guards == ["stale-state"]
    eks.apply({"host": "b"}, serial=7)
    assert eks.held() == {"host": "b"}


def test_a_source_with_no_outputs_is_refused_only_when_it_would_prune(eks):
    eks.apply({}, "--prune")
    eks.apply({"host": "db"})
    assert eks.apply({}).actions == {"host": "orphaned"}
    assert eks.apply({}, "--prune", code=REFUSED).guards == ["empty-source"]


def test_the_wrong_workspace_with_no_outputs_is_refused_though_it_owns_nothing(eks):
    eks.apply({"host": "db"})
    assert eks.apply({}, "--prune", lineage=OTHER_LINEAGE, code=REFUSED).guards == ["empty-source"]


def test_the_module_prunes_its_own_entries_with_no_limit(outpub):
    outpub("hook", env=call("publish", holding(MANY | {"host": "db"}), external_secret=None))
    outpub("hook", env=call("publish", holding({"host": "db"}), external_secret=None))
    assert list(entries(outpub)) == ["prod/eks/host"]


def test_the_module_and_a_state_do_not_write_each_others_entries(outpub, project):
    project.outputs("eks", {"host": "from the state"})
    state = ("apply", "eks.tfstate", "--to", "file://store.json?scope=prod/eks")
    module = holding({"host": "from the module"})
    outpub(*state)
    assert "adopt = true" in outpub("hook", env=call("publish", module), code=REFUSED).text
    outpub("hook", env=call("publish", module, adopt=True))
    assert "--adopt" in outpub(*state, code=REFUSED).text
    assert project.stored() == {"prod/eks/host": "from the module"}


def test_a_mark_from_a_newer_release_is_refused_even_with_adopt(outpub, project):
    newer = {"prod/eks/role_arn": {"value": "x", "mark": {"outpub": 99}}}
    outpub.write("store.json", json.dumps({"outpub": 1, "entries": newer}))
    assert "Upgrade this one" in project.refused("", "--adopt")


def test_a_secret_that_starts_to_rotate_is_neither_written_nor_pruned(outpub, open_backend, scope):
    azure = open_backend("azure")
    target = Target(outpub, azure, scope)
    target.apply({"host": "db", "tls": Secret()})
    azure.latest(scope, "tls")["managed"] = True
    with target.untouched():
        assert target.apply({"host": "db", "tls": Secret("new")}, code=REFUSED).guards == ["managed"]
        assert target.apply({"host": "db"}, "--prune").actions["tls"] == "orphaned"


def test_a_deleted_entry_of_another_scope_is_free(outpub, open_backend, scope):
    # * becomes -, so the two scopes share their names.
    first = Target(outpub, open_backend("azure"), f"{scope}-a")
    second = first.at(f"{scope}*a")
    first.apply({"host": "old"})
    first.destroy()
    second.apply({"host": "new"}, lineage=OTHER_LINEAGE)
    assert second.held() == {"host": "new"}


def test_a_state_that_gains_a_bundle_with_no_owner_warns_of_its_fields(outpub, open_backend):
    target = Target(outpub, open_backend("file"), "prod/eks", "bundle")
    target.apply({"host": "db", "theirs": "x"}, lineage=None)
    assert "takes all its fields" in target.plan({"host": "db"}).warnings


@pytest.mark.parametrize("name", ["role_arn", "role"])
def test_a_renamed_output_is_made_sensitive_by_either_name(project, name):
    project.outputs("eks", {"role_arn": CANARY})
    source = f"eks: {{from: eks.tfstate, rename: {{role_arn: role}}, sensitive: [{name}]}}"
    project.run("", head=HEAD.replace("eks: eks.tfstate", source))
    assert json.loads(project.text("store.json"))["entries"]["prod/eks/role"]["mark"]["sensitive"]


def test_a_missing_member_of_a_sensitive_map_suggests_none_of_its_keys(project):
    project.outputs("eks", {"users": Secret({CANARY: "x"})})
    assert "no such member" in project.refused(f"secrets: {{a/b: {{data: {{K: eks.users.{CANARY[:-1]}}}}}}}")


def test_an_entry_that_turns_sensitive_brings_advice_to_rotate_it(eks):
    eks.apply({"token": "was plain"})
    assert "rotate it" in eks.apply({"token": Secret("was plain")}).warnings
    assert eks.apply({"token": Secret()}).warnings == ""


def test_the_plain_value_of_another_state_is_not_shown(eks):
    eks.apply({"host": "theirs"}, lineage=OTHER_LINEAGE)
    assert eks.plan({"host": "ours"}, "--adopt").changes["host"]["before"] is None


def test_a_prune_spares_an_entry_of_another_scope_with_the_same_name(outpub, open_backend, scope):
    first = Target(outpub, open_backend("ssm"), f"{scope}-a")
    first.apply({"theirs": "x"})
    assert first.at(f"{scope}*a").apply({"host": "db"}, "--prune").actions == {"host": "create"}
    assert first.held() == {"theirs": "x"}


def test_a_blank_value_that_reaches_git_is_a_warning(project):
    project.outputs("eks", {"role": ""})
    assert "role is blank" in project.run("files: {values.yaml: {values: {role: eks.role}}}").stderr


SSM = HEAD.replace("file://store.json?scope=prod", "ssm://prod?region=eu-west-1")
RENAMING = HEAD.replace("eks: eks.tfstate", "eks: {from: eks.tfstate, rename: {a: b}}")
ALIKE = HEAD.replace("file://store.json?scope=prod", "azure://vault/prod").replace("rds:", "EKS:")


@pytest.mark.parametrize(
    ("outputs", "head", "body", "message"),
    [
        ({"a b": "1", "a-b": "2"}, HEAD, "secrets: {apps/x: {all: eks}}", "would both be the key a-b"),
        ({"a b": "1", "a-b": "2"}, SSM, "", "would both be the entry /prod/eks/a-b"),
        ({"endpoint": "1"}, ALIKE, "", "the sources eks and EKS would both write"),
        ({"a" * 2000: "1"}, SSM, "", "characters"),
        ({"a": "x" * 9000}, SSM, "", "9000 bytes"),
        ({"a": "1", "b": "2"}, RENAMING, "", "rename gives two outputs the name b"),
        (
            {"a": [["x"]]},
            HEAD,
            "secrets: {apps/x: {data: {K: {from: eks.a, join: ' '}}}}",
            "join needs a list",
        ),
    ],
    ids=["one key", "one entry", "one scope", "long name", "large value", "rename", "join"],
)
def test_what_cannot_be_stored_is_an_error_before_any_write(
    project, open_backend, outputs, head, body, message
):
    ssm = open_backend("ssm")
    project.outputs("eks", outputs)
    assert message in project.refused(body, head=head, code=1)
    assert ssm.writes() == []
