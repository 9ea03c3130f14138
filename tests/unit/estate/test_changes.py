"""What a plan or a pull request may do to entries and to the objects that are filled from them."""

import json

import pytest

from outpub.estate.origins import Doubt
from tests.estate import DB, deployment, external_secret, plan_of, reading
from tests.lab.product import CANARY
from tests.unit.estate.cases import (
    GCP,
    MANAGER,
    OTHER_ACCOUNT,
    RENAMED,
    SSM,
    VAULT,
    changing,
    in_gcp,
    in_manager,
    in_ssm,
    in_vault,
    planned,
    pod,
    said_by,
    secret,
)

PASSWORD = reading("/shop/db", "password")
EXTRACT = external_secret("dataFrom: [{extract: {key: /shop/db}}]")
FIND = external_secret("dataFrom: [{find: {path: /shop, name: {regexp: db}}}]")
TWIN = in_ssm(label="twin", account=OTHER_ACCOUNT)
UNNAMED = {"aws_ssm_parameter.new": {"type": "String"}}
DATA_BLOCK = {"data.aws_ssm_parameter.db": {"name": "/shop/db"}}
BY_PATH = {"data.aws_ssm_parameters_by_path.all": {"path": "/shop"}}
VOLUME = pod("volumes: [{name: v, secret: {secretName: db}}]")


def templated(text):
    data = [{"secretKey": "db", "remoteRef": {"key": "/shop/db"}}]
    return external_secret({"data": data, "target": {"template": {"data": {"url": text}}}})


def with_actions(before, after, actions, deposed=None):
    """A plan that does this to the first resource. `deposed` is an older object of it, which goes."""
    plan = json.loads(plan_of(before, after))
    first = plan["resource_changes"][0]
    first["change"]["actions"] = actions
    if deposed:
        change = {"actions": ["delete"], "before": next(iter(deposed.values())), "after": None}
        plan["resource_changes"].append({**first, "deposed": "00000001", "change": change})
    return json.dumps(plan)


@pytest.mark.parametrize(
    ("after", "reader", "changes"),
    [
        (in_ssm(), PASSWORD, []),
        (in_ssm(label="moved"), PASSWORD, []),
        ({}, PASSWORD + deployment(), ["broken ENTRY_REMOVED"]),
        ({}, EXTRACT + deployment("password"), ["broken ENTRY_REMOVED"]),
        ({}, FIND, ["broken ENTRY_REMOVED"]),
        ({}, DATA_BLOCK, ["broken ENTRY_REMOVED"]),
        ({}, BY_PATH, ["broken ENTRY_REMOVED"]),
        ({}, reading("/shop/other"), []),
        (in_ssm("/shop/database"), PASSWORD, ["broken ENTRY_RENAMED"]),
        (in_ssm(region="us-east-1"), PASSWORD, ["broken ENTRY_MOVED"]),
        (UNNAMED, PASSWORD, ["broken ENTRY_REMOVED"]),
        ({"aws_ssm_parameter.db": {"type": "String"}}, PASSWORD, ["risk RENAMED_TO_UNKNOWN"]),
        (in_ssm("/shop/$(unknown)", label="new"), PASSWORD, ["risk RENAMED_TO_UNKNOWN"]),
        (in_ssm(value=RENAMED), PASSWORD + deployment(), ["broken FIELD_REMOVED"]),
        (in_ssm(value="text"), PASSWORD, ["broken FIELD_REMOVED"]),
        (in_ssm(value=None), PASSWORD, ["risk FIELDS_UNKNOWN"]),
        (in_ssm(value=RENAMED), reading("/shop/db", "host"), []),
        (in_ssm(value=RENAMED), reading("/shop/db", "absent"), []),
        (in_ssm(value=RENAMED), EXTRACT, []),
        (in_ssm(value=RENAMED), EXTRACT + deployment("host"), []),
        (in_ssm(value=RENAMED), EXTRACT + deployment("password"), ["broken FIELD_REMOVED"]),
        (in_ssm(value=RENAMED), EXTRACT + deployment("password", optional=True), []),
        (in_ssm(value=RENAMED), EXTRACT + deployment(None), ["broken FIELD_TAKEN_FROM_WORKLOAD"]),
        (in_ssm(value=RENAMED), EXTRACT + VOLUME, ["broken FIELD_TAKEN_FROM_WORKLOAD"]),
        (in_ssm(value="text"), EXTRACT, ["broken NOTHING_TO_EXTRACT"]),
        (in_ssm(value=RENAMED), templated("{{ (fromJson .db).password }}"), ["broken FIELD_REMOVED"]),
        (
            in_ssm(value=RENAMED),
            templated("{{ $d := .db | fromJson }}{{ $d.password }}"),
            ["broken FIELD_REMOVED"],
        ),
        ({}, reading("/${team}/db"), ["risk MAY_MEAN_REMOVED"]),
        (in_ssm(value=RENAMED), reading("/${team}/db", "password"), ["risk FIELD_REMOVED"]),
        (in_ssm(value=RENAMED), reading("/${team}/db", "host"), []),
        ({}, reading("/${team}/cache"), []),
        ({}, reading("${name}"), []),
    ],
)
def test_a_plan_breaks_those_from_whom_it_takes(after, reader, changes):
    assert changing(in_ssm(), after, SSM, reader).changes == changes


@pytest.mark.parametrize(
    ("after", "changes"),
    [({}, ["risk REMOVED_IN_ONE_PLACE"]), (in_ssm(value=RENAMED), ["risk FIELD_REMOVED"])],
)
def test_the_same_name_in_another_account_hides_nothing(after, changes):
    assert changing(in_ssm() | TWIN, after | TWIN, SSM, PASSWORD).changes == changes


def test_an_entry_of_another_account_may_go():
    store = SSM.replace("region:", f"role: arn:aws:iam::{OTHER_ACCOUNT}:role/eso\n      region:")
    assert changing(in_ssm() | TWIN, TWIN, store, PASSWORD).changes == []


def test_an_entry_that_stays_or_is_made_elsewhere_may_leave_the_state():
    assert planned(plan_of(in_ssm(), {}, forgotten=in_ssm()), SSM, PASSWORD).changes == []
    assert changing(in_gcp(deletion_policy="ABANDON"), {}, GCP, reading("db")).changes == []
    assert changing(in_ssm(), {}, SSM, PASSWORD, elsewhere=("/shop/*",)).changes == []


def test_a_key_that_an_earlier_extract_still_gives_is_not_lost():
    reader = external_secret("dataFrom: [{extract: {key: /shop/common}}, {extract: {key: /shop/db}}]")
    common = in_ssm("/shop/common", label="common")
    for user in (deployment("password"), deployment(None)):
        assert changing(common | in_ssm(), common | in_ssm(value=RENAMED), SSM, reader, user).changes == []


def test_a_workload_that_takes_every_key_is_told_which_goes():
    assert (
        "lose the variable or file password"
        in changing(in_ssm(), in_ssm(value=RENAMED), EXTRACT, VOLUME).text
    )


def test_a_key_that_may_be_a_secret_is_only_counted():
    token = "CANARY9f2Kq7Lx0Zt4Vb8Nw3Hy6Rd1Ms5Pc"
    with_token, without = (in_ssm(value=json.dumps({key: "ada", "k": "bo"})) for key in (token, "password"))
    lost = changing(with_token, without, EXTRACT, deployment(None))
    assert lost.changes == ["broken FIELD_TAKEN_FROM_WORKLOAD"]
    assert "removes 1 field" in lost.text
    assert token not in lost.text + changing(without, with_token, PASSWORD).text


@pytest.mark.parametrize(
    ("before", "after", "actions", "is_lost"),
    [
        (in_manager(value=None), in_manager(value=None), ["delete", "create"], True),
        (in_manager(value="changeme"), in_manager(value="changeme"), ["delete", "create"], True),
        (in_manager(value=None), in_manager(value=None), ["update"], False),
        (in_manager(), in_manager(), ["delete", "create"], False),
        (in_manager(), in_manager(), ["create", "delete"], False),
        (in_manager(value=None), in_manager(), ["delete", "create"], False),
        (in_manager(), in_manager(value="changeme"), ["no-op"], True),
        (in_manager(value=None), in_manager(value="changeme"), ["no-op"], True),
        (in_manager(value="todo"), in_manager(value="changeme"), ["no-op"], False),
        (in_manager(), in_manager(value=None), ["no-op"], False),
        (in_ssm("shop/db"), in_ssm("shop/db"), ["create", "delete"], True),
        (in_ssm("shop/db"), in_ssm("shop/db"), ["delete", "create"], False),
        (in_vault(), in_vault(), ["create", "delete"], True),
    ],
)
def test_a_value_that_terraform_cannot_make_again_may_not_be_lost(before, after, actions, is_lost):
    assert (
        planned(with_actions(before, after, actions), reading("shop/db")).changes
        == ["broken VALUE_LOST"] * is_lost
    )


@pytest.mark.parametrize("after", [in_gcp(value=None), in_gcp(enabled=False)])
def test_the_only_version_may_not_be_destroyed_or_disabled(after):
    assert changing(in_gcp(), after, GCP, reading("db")).changes == ["broken VALUE_LOST"]
    assert changing(after, after, GCP, reading("db")).changes == []


def test_an_abandoned_version_stays():
    before, after = (in_gcp(value=value, deletion_policy="ABANDON") for value in (DB, None))
    assert changing(before, after, GCP, reading("db")).changes == []


@pytest.mark.parametrize(("name", "cause"), [("/shop/db", "VALUE_LOST"), ("/shop/new", "ENTRY_RENAMED")])
def test_a_deposed_object_takes_its_entry_with_it(name, cause):
    plan = with_actions(in_ssm(name), in_ssm(name), ["no-op"], deposed=in_ssm())
    assert planned(plan, SSM, PASSWORD).changes == [f"broken {cause}"]


@pytest.mark.parametrize("doubt", Doubt)
def test_only_some_doubts_keep_a_removal_from_being_certain(doubt):
    is_certain = doubt.name in ("DEFAULT_VALUES", "NOT_RENDERED", "GUESSED", "OVERRIDABLE")
    changes = changing(in_ssm(), {}, said_by(PASSWORD, doubt=doubt)).changes
    assert changes == ["broken ENTRY_REMOVED" if is_certain else "risk ENTRY_REMOVED"]


@pytest.mark.parametrize(
    ("after", "changes"),
    [
        (PASSWORD + deployment(), []),
        ("", []),
        (deployment(), ["broken OBJECT_REMOVED"]),
        (deployment(optional=True), []),
        (PASSWORD.replace("VALUE", "OTHER") + deployment(), ["broken KEY_REMOVED"]),
        (PASSWORD.replace("VALUE", "OTHER") + deployment("OTHER"), []),
        (PASSWORD + deployment("OTHER"), ["broken NO_KEY"]),
        (PASSWORD + deployment(secret="database"), ["broken REPOINTED"]),
        (PASSWORD + deployment() + deployment(label="billing/new", secret="sso"), ["risk NEW_AND_UNMET"]),
        (reading("/shop/dbs", "password") + deployment(), ["broken REPOINTED"]),
        (reading("/shop/db", "passwd") + deployment(), ["broken NO_FIELD"]),
        (secret("VALUE") + deployment(), []),
    ],
)
def test_a_change_of_manifests_breaks_what_it_leaves_unmet(after, changes):
    assert changing(PASSWORD + deployment(), after, SSM, in_ssm()).changes == changes


def test_a_store_that_now_leads_elsewhere_breaks_its_readers():
    moved = VAULT.replace("path: kv", "path: other")
    assert changing(VAULT, moved, in_vault(), reading("shop/db")).changes == ["broken REPOINTED"]


def test_what_was_broken_before_is_not_the_changes_doing():
    slip = reading("shop/db", "absent")
    report = changing(slip, slip.replace("name: db", "name: renamed"), MANAGER, in_manager())
    assert (report.verdicts, report.changes) == (["broken NO_FIELD"], [])


def test_a_key_that_terraform_no_longer_gives_is_taken_from_a_workload_with_every_key():
    before, after = (
        {
            "kubernetes_secret.db": {
                "metadata": [{"name": "db", "namespace": "billing"}],
                "data": dict.fromkeys(keys, CANARY),
            }
        }
        for keys in ("ab", "a")
    )
    assert changing(before, after, deployment(None)).changes == ["broken KEY_TAKEN_FROM_WORKLOAD"]
    assert changing(after, before, deployment(None)).changes == []
