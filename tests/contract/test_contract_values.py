"""Every store, in both layouts, holds exactly what Terraform output, and is written only on a change."""

import json

from tests.lab.full_run import REPEATED_BUNDLES
from tests.lab.product import CANARY, SAMPLES, Secret

pytestmark = REPEATED_BUNDLES

SAMPLE = {
    "availability_zones": '["eu-west-1a","eu-west-1b","eu-west-1c"]',
    "big_number": "12345678901234567890",
    "cluster_ca": (
        "-----BEGIN CERTIFICATE-----\n"
        "RkFLRSBDRVJUSUZJQ0FURSBGT1IgVEVTVFMgT05MWQ==\n-----END CERTIFICATE-----\n"
    ),
    "database": '{"host":"db.demo.example","password":"FAKE-db-password-0002","port":5432}',
    "irsa_enabled": "true",
    "karpenter_role_arn": "arn:aws:iam::111122223333:role/demo-karpenter",
    "node_groups": (
        '{"batch":{"labels":{},"max":20,"min":0,"spot":true,"taint":null},'
        '"system":{"labels":{"node.kubernetes.io/role":"system"},"max":3,"min":1,"spot":false}}'
    ),
    "owner": "Équipe plateforme 東京 🚀",
    "private_subnet_ids": '["subnet-0bbb","subnet-0aaa","subnet-0ccc"]',
    "spot_ratio": "0.1",
    "webhook_token": "FAKE-webhook-token-0001",
}
EDGES = {
    "empty_list": "[]",
    "empty_map": "{}",
    "huge": "1000000000000000000000000000000",
    "json_string": '{"a":1}',
    "list_with_null": '["a",null,1]',
    "long_fraction": "0.12345678901234567890123",
    "numeric_string": "012345678901",
    "odd_keys": '{"":3,"a b":4,"a.b":2,"a/b":1}',
    "tiny": "0.0000001",
    "whitespace": " a\tb\r\n",
}


def publish_sample(target, sample, names):
    target.keys.update(names)
    chosen = [word for name in names for word in ("--include", name)]
    target.outpub("apply", SAMPLES / sample, "--to", target.url, *chosen)


def test_values_are_exact_and_a_second_run_writes_nothing(target):
    publish_sample(target, "terraform.tfstate", SAMPLE)
    assert target.held() == SAMPLE
    assert len(target.dump()) == (1 if target.bundled else len(SAMPLE))
    assert target.is_marked("owner")
    with target.untouched():
        publish_sample(target, "terraform.tfstate", SAMPLE)
        publish_sample(target, "terraform.output.json", SAMPLE)


def test_awkward_values_are_exact_and_settle(target):
    publish_sample(target, "terraform.edge.tfstate", EDGES)
    assert target.held() == EDGES
    with target.untouched():
        publish_sample(target, "terraform.edge.tfstate", EDGES)


def test_a_template_is_stored_exactly_or_refused_before_any_write(target):
    outputs = {"host": "db", "template": "{{ .Labels.alertname }} <node> & {{ssm:/x}}"}
    result = target.run("apply", outputs, code=None)
    if target.url.startswith("ssm://"):
        assert (result.code, target.dump()) == (1, {})
        assert "{{" in result.stderr
    else:
        assert (result.code, target.held()) == (0, outputs)


def test_plan_shows_a_change_and_apply_writes_only_that(target):
    target.apply({"host": "old", "port": 5432})
    before = target.dump()
    with target.untouched():
        assert set(target.apply({"host": "old", "port": 5432}, serial=2).actions.values()) == {"unchanged"}
        plan = target.plan(
            {"host": "new", "port": 5432, "zone": "a"}, "--detailed-exitcode", serial=3, code=2
        )
    assert plan.actions == {"host": "update", "port": "unchanged", "zone": "create"}
    assert (plan.changes["host"]["before"], plan.changes["host"]["after"], plan.done) == ("old", "new", set())

    applied = target.apply({"host": "new", "port": 5432, "zone": "a"}, serial=3)
    assert applied.actions == plan.actions
    assert target.held() == {"host": "new", "port": "5432", "zone": "a"}
    kept = [entry[0] for name, entry in target.dump().items() if before.get(name) == entry]
    assert kept == ([] if target.bundled else ["5432"])


def test_a_value_can_go_back_to_an_earlier_one(target):
    for serial, host in enumerate(["a", "b", "a"]):
        target.apply({"host": host}, serial=serial)
        assert target.held() == {"host": host}


def test_an_edit_by_hand_is_put_right(target):
    target.apply({"host": "db", "port": 5432})
    target.tamper("host", "edited")
    assert target.apply({"host": "db", "port": 5432}).actions == {"host": "update", "port": "unchanged"}
    assert target.held() == {"host": "db", "port": "5432"}


def test_null_is_absent_and_so_is_an_empty_string_where_the_store_refuses_one(target):
    target.apply({"host": "db", "suffix": "x", "proxy": "p"})
    outputs = {"host": "db", "suffix": "", "proxy": None, "never": None}
    holds_empty = target.bundled or target.backend.accepts_empty
    report = target.apply(outputs, serial=2, code=0 if holds_empty else 3)
    assert report.guards == ([] if holds_empty else ["stale-value"])
    assert report.actions == {
        "host": "unchanged",
        "suffix": "update" if holds_empty else "orphaned",
        "proxy": "orphaned",
    }
    assert holds_empty or "suffix" in report.warnings

    target.apply(outputs, "--prune", serial=2)
    assert target.held() == ({"host": "db", "suffix": ""} if holds_empty else {"host": "db"})
    with target.untouched():
        target.apply(outputs, "--prune", serial=2)


def test_sensitivity_rises_and_never_falls(target):
    assert not target.apply({"token": "public"}).changes["token"]["sensitive"]
    before = target.dump()

    risen = target.apply({"token": Secret("public")}, serial=2)
    assert (risen.actions, risen.changes["token"]["sensitive"]) == ({"token": "update"}, True)
    assert target.dump() != before
    with target.untouched():
        still = target.apply({"token": "public"}, serial=3)
    assert (still.actions, still.changes["token"]["sensitive"]) == ({"token": "unchanged"}, True)

    # The source calls both values plain, and the fixture fails any run that prints the canary.
    target.run("apply", {"token": CANARY}, serial=4)
    assert target.held() == {"token": CANARY}
    assert "replaced" not in target.run("apply", {"token": "replaced"}, serial=5).text


def test_a_secret_is_in_the_value_and_nowhere_else_in_the_store(target):
    target.apply({"host": "db", "password": Secret()})
    assert target.held() == {"host": "db", "password": CANARY}
    around = [(name, metadata) for name, (_, _, metadata) in target.dump().items()]
    assert CANARY not in json.dumps(around, default=str)
    assert target.apply({"host": "db"}, "--prune", serial=2).actions["password"] == "delete"
