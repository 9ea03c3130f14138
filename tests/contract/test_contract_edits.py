"""In every store, what people put into outpub's entries is neither lost nor shown, and a prune stays done."""

import json

import pytest

from tests.contract.test_contract_exact import FIELDS, OUTPUTS, WRITTEN, Estate
from tests.lab.product import CANARY, Secret
from tests.lab.target import OTHER_LINEAGE, Target

REFUSED = 3
# The layouts do this work, above the clients, so CI runs it in a store of texts and one of objects.
pytestmark = pytest.mark.full_run_only("secretsmanager", "vault1", "gcp", "azure")


@pytest.fixture
def estate(outpub, backend, scope):
    return Estate(outpub, backend, scope)


def test_a_plan_shows_an_old_value_only_if_outpub_wrote_it(target):
    target.apply({"key": "CHANGEME", "host": "db"})
    assert target.plan({"key": "new", "host": "db"}).changes["key"]["before"] == "CHANGEME"
    target.tamper("key", CANARY)
    # The fixture fails any run that prints the canary. A write that keeps the pasted value does not vouch for it.
    target.apply({"host": "db2"}, serial=2)
    assert target.apply({"key": "new", "host": "db2"}, serial=3).changes["key"]["before"] is None
    assert target.plan({"key": "newer", "host": "db2"}, serial=4).changes["key"]["before"] == "new"


def test_a_plan_shows_an_old_field_only_if_outpub_wrote_it(estate):
    both = "{fields: {host: rds.address, key: rds.port}}"
    estate.declare(db=both)
    estate.run("apply")
    estate.tamper("db", {"host": "db.example", "key": 5432, "note": CANARY})
    change = estate.run("plan", outputs=OUTPUTS | {"port": 1}).changes[estate.name("db")]
    assert change["fields"][0]["before"] == "5432"

    estate.tamper("db", {"host": "db.example", "key": CANARY})
    estate.declare(db="{fields: {host: rds.address}}")
    estate.run("apply", outputs=OUTPUTS | {"address": "new"})
    estate.declare(db=both)
    assert [field["before"] for field in estate.run("plan").changes[estate.name("db")]["fields"]] == [
        None,
        None,
    ]


def test_a_field_added_by_hand_is_replaced_only_with_adopt(estate):
    estate.declare(db="{fields: {host: rds.address}}")
    estate.run("apply")
    estate.tamper("db", {"host": "db.example", "port": "by hand"})
    estate.declare(db=FIELDS)
    with estate.untouched():
        assert "other values: port" in estate.run("apply", code=REFUSED).refusal
    assert "#port was added by somebody else" in estate.run("apply", "--adopt").warnings
    assert estate.held("db") == WRITTEN


def test_a_field_added_to_a_bundle_by_hand_outlives_apply_prune_and_destroy(outpub, backend, scope):
    bundle = Target(outpub, backend, scope, "bundle")
    bundle.apply({"host": "db", "old": "x"})
    bundle.tamper("note", "by hand")
    with bundle.untouched():
        assert bundle.apply({"host": "db", "note": "new"}, code=REFUSED).guards == ["not-ours"]
    bundle.apply({"host": "db2"}, "--prune", serial=2)
    assert bundle.held() == {"host": "db2", "note": "by hand"}
    bundle.destroy()
    assert bundle.held() == {"note": "by hand"} and not bundle.is_marked("note")


def test_adopting_leaves_the_fields_of_the_earlier_owner(estate):
    estate.declare(db=FIELDS)
    estate.run("apply", lineage=OTHER_LINEAGE)
    estate.declare(db="{fields: {smtp: rds.address}}")
    estate.run("apply", "--adopt", "--prune")
    estate.run("apply", "--prune")
    estate.run("destroy", "--yes")
    assert estate.held("db") == WRITTEN


def test_adopting_a_bundle_leaves_the_fields_of_the_earlier_owner(outpub, backend, scope):
    bundle = Target(outpub, backend, scope, "bundle")
    bundle.apply({"password": Secret()}, lineage=OTHER_LINEAGE)
    bundle.apply({"smtp": "x"}, "--adopt")
    bundle.apply({"smtp": "x"}, "--prune")
    bundle.destroy()
    assert bundle.held() == {"password": CANARY}


def test_an_older_state_does_not_bring_back_what_a_prune_removed(target):
    both = {"kept": "x", "revoked": Secret()}
    target.apply(both, serial=5)
    assert target.apply({"kept": "x"}, "--prune", serial=6).done == {"revoked"}
    with target.untouched():
        assert target.apply(both, serial=5, code=REFUSED).guards == ["stale-state"]
        target.apply({"kept": "x"}, "--prune", serial=7)


@pytest.mark.parametrize("later", [{"kept": {"id": 1}}, {"new": {"id": 3}}], ids=["removed", "replaced"])
def test_an_older_state_does_not_bring_back_an_item_of_a_map(estate, later):
    first = {"users": {"kept": {"id": 1}, "revoked": {"id": 2}}}
    estate.declare(**{"KEY/user": "{each: rds.users}"})
    estate.run("apply", outputs=first, serial=5)
    estate.run("apply", "--prune", outputs={"users": later}, serial=6)
    with estate.untouched():
        assert set(estate.run("apply", outputs=first, serial=5, code=REFUSED).guards) == {"stale-state"}


@pytest.mark.parametrize("item", [{"id": 1}, "text"], ids=["object", "text"])
@pytest.mark.parametrize("store", ["secretsmanager", "azure", "vault2"])
def test_a_deleted_entry_keeps_the_serial_of_a_prune_that_left_nothing(
    outpub, open_backend, scope, store, item
):
    estate, first = Estate(outpub, open_backend(store), scope), {"users": {"revoked": item}}
    estate.declare(**{"KEY/user": "{each: rds.users}"})
    if store == "vault2":
        text, url = (outpub.folder / "outpub.yaml").read_text(), estate.backend.url(scope)
        outpub.write("outpub.yaml", text.replace(url, estate.backend.url(scope, delete="soft")))
    estate.run("apply", outputs=first, serial=5)
    assert estate.run("apply", "--prune", outputs={"users": {}}, serial=6).done
    assert estate.run("apply", outputs=first, serial=5, code=REFUSED).guards == ["stale-state"]
    assert estate.run("apply", outputs=first, serial=7).done


@pytest.mark.parametrize("slip", ['{"host": "db", "note": "by hand",}', '"host": "db", "note": "by hand"}'])
def test_a_slip_in_the_json_of_an_entry_or_a_bundle_costs_no_field(outpub, open_backend, scope, slip):
    backend = open_backend("file")
    estate, bundle = Estate(outpub, backend, scope), Target(outpub, backend, f"{scope}/bundle", "bundle")
    estate.declare(db=FIELDS, theirs=FIELDS)
    backend.put_foreign(f"{scope}/theirs", None, slip)
    assert "not a valid JSON object" in estate.run("apply", "--adopt", code=REFUSED).refusal
    estate.declare(db=FIELDS, other="{from: rds.port}")
    estate.run("apply")
    bundle.apply({"host": "db"})
    for name in ("db", "bundle"):
        backend.tamper(f"{scope}/{name}", None, slip)
    with estate.untouched():
        estate.run("apply", "--adopt", code=REFUSED)
        bundle.apply({"host": "db"}, "--adopt", code=REFUSED)
        bundle.destroy()
        estate.declare(other="{from: rds.port}")
        assert estate.run("apply", "--prune").actions[estate.name("db")] == "orphaned"
    estate.run("destroy", "--yes")
    assert backend.get(f"{scope}/db", None) == slip


def test_a_text_that_somebody_made_an_object_is_replaced_only_with_adopt(outpub, open_backend, scope):
    estate = Estate(outpub, open_backend("file"), scope)
    estate.declare(db="{from: rds.port}")
    estate.run("apply")
    estate.backend.tamper(f"{scope}/db", None, json.dumps({"port": 5432, "note": "by hand"}))
    assert estate.run("apply", code=REFUSED).guards == ["not-ours"]
    estate.run("apply", "--adopt")
    assert estate.held("db") == 5432


def test_a_binary_secret_counts_as_a_value_in_secrets_manager(outpub, open_backend, scope):
    target = Target(outpub, open_backend("secretsmanager"), scope)
    target.backend.sdk.create_secret(Name=f"{scope}/keystore", SecretBinary=b"\x00\xff")
    assert_binary_counts(target)


def test_a_binary_secret_counts_as_a_value_in_google_cloud(outpub, open_backend, scope):
    target = Target(outpub, open_backend("gcp"), scope)
    target.put_foreign("keystore", "text")
    target.backend.fake.add(
        f"{target.backend.parent}/secrets/{target.backend.name(scope, 'keystore')}", "AP8="
    )
    assert_binary_counts(target)


def assert_binary_counts(target):
    planned = target.plan({"keystore": Secret()}, "--adopt")
    assert (
        planned.actions == {"keystore": "update"} and "value differs" in planned.changes["keystore"]["notes"]
    )
    assert "adopting replaces it" in planned.warnings
    target.apply({"keystore": Secret()}, "--adopt")
    assert target.held() == {"keystore": CANARY}


@pytest.mark.parametrize("store", ["vault2", "gcp"])
def test_a_pruned_field_that_somebody_puts_back_is_theirs(outpub, open_backend, scope, store):
    """These stores take the mark and the value in two requests."""
    bundle = Target(outpub, open_backend(store), scope, "bundle")
    bundle.apply({"host": "db", "old": "x"})
    bundle.apply({"host": "db"}, "--prune", serial=2)
    bundle.tamper("old", "by hand")
    bundle.apply({"host": "db"}, "--prune", serial=3)
    assert bundle.held() == {"host": "db", "old": "by hand"}
