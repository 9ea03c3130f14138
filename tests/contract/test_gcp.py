"""What is particular to GCP Secret Manager, against its fake."""

import json
from base64 import b64encode

import pytest

from tests.lab.front import HANG_UP
from tests.lab.product import Secret
from tests.lab.target import Target

pytestmark = pytest.mark.usefixtures("quick_retries")
SCOPE = "prod/eks"


@pytest.fixture
def gcp(open_backend):
    return open_backend("gcp")


@pytest.fixture
def eks(outpub, gcp):
    return Target(outpub, gcp, SCOPE)


def key_in(location, name="one"):
    return f"projects/keys/locations/{location}/keyRings/ring/cryptoKeys/{name}"


def encrypted(location, name="one"):
    return {"customerManagedEncryption": {"kmsKeyName": key_in(location, name)}}


def states(gcp, key):
    return [version["state"] for version in gcp.versions(SCOPE, key)]


def once(gcp, method, ending, fault):
    """Give `fault` the next such request, and only that one."""

    def picky(request, handler):
        if request.method != method or not request.path.endswith(ending):
            return handler(request)
        gcp.front.fault = None
        return fault(request, handler)

    gcp.front.fault = picky


def lose_reply(request, handler):
    handler(request)
    return HANG_UP


def test_the_name_label_and_annotation_are_as_documented(eks, gcp):
    eks.apply({"role_arn": "x"})
    secret = gcp.fake.secrets["projects/123456789012/secrets/prod--eks--role_arn"]
    assert secret["labels"] == {"outpub": "managed"}
    assert json.loads(secret["annotations"]["outpub"])["scope"] == SCOPE
    assert secret["replication"] == {"automatic": {}}


def test_adoption_keeps_other_peoples_metadata_and_adds_no_version(eks, gcp):
    eks.put_foreign("host", "db")
    gcp.edit(SCOPE, "host", labels={"team": "data"}, annotations={"note": "theirs"})
    eks.using(**{"tag.env": "prod"}).apply({"host": "db"}, "--adopt")
    assert gcp.secret(SCOPE, "host")["labels"] == {"team": "data", "env": "prod", "outpub": "managed"}
    assert gcp.secret(SCOPE, "host")["annotations"].keys() == {"note", "outpub"}
    assert states(gcp, "host") == ["ENABLED"]


def test_a_removed_label_comes_back_so_that_the_secret_can_be_pruned(eks, gcp):
    eks.apply({"host": "db"})
    gcp.edit(SCOPE, "host", labels={})
    assert eks.apply({"host": "db"}).actions == {"host": "update"}
    eks.destroy()
    assert not gcp.fake.secrets


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (lambda key: {"kms-key": key_in("global", key)}, lambda key: {"automatic": encrypted("global", key)}),
        (
            lambda key: {
                "replication": "us-b,eu-a",
                "kms-key": f"{key_in('us-b', key)},{key_in('eu-a', key)}",
            },
            lambda key: {
                "userManaged": {
                    "replicas": [{"location": at, **encrypted(at, key)} for at in ("eu-a", "us-b")]
                }
            },
        ),
    ],
    ids=["automatic", "replicas"],
)
def test_keys_are_set_and_changed_without_a_version(eks, gcp, options, expected):
    for key in ("one", "two"):
        eks.using(**options(key)).apply({"host": "db"})
        assert gcp.secret(SCOPE, "host")["replication"] == expected(key)
    assert states(gcp, "host") == ["ENABLED"]
    with eks.untouched():
        eks.using(**options("two")).apply({"host": "db"})
        eks.apply({"host": "db"})


def test_a_regional_secret_lives_under_its_location(eks, gcp):
    gcp.parent += "/locations/eu-a"
    for key in ("one", "two"):
        regional = eks.using(**{"location": "eu-a", "kms-key": key_in("eu-a", key)})
        regional.apply({"host": key})
        assert gcp.get(SCOPE, "host") == key
        assert encrypted("eu-a", key).items() <= gcp.secret(SCOPE, "host").items()
    regional.destroy()
    assert not gcp.fake.secrets


def test_a_secret_in_other_regions_than_the_url_asks_is_refused(eks):
    eks.using(replication="us-b").apply({"host": "db"})
    with eks.untouched():
        assert "replication=us-b" in eks.using(replication="eu-a").apply({"host": "new"}, code=3).refusal


def test_keep_destroys_old_versions_but_not_one_with_an_alias(eks, gcp):
    for number in range(4):
        eks.apply({"host": f"db{number}"})
    gcp.edit(SCOPE, "host", versionAliases={"pinned": "2"})
    assert states(gcp, "host") == ["ENABLED"] * 4
    eks.using(keep=2).apply({"host": "db3"})
    assert states(gcp, "host") == ["DESTROYED", "ENABLED", "ENABLED", "ENABLED"]
    once(gcp, "POST", ":destroy", lose_reply)
    eks.using(keep=2).apply({"host": "db4"})
    assert states(gcp, "host") == ["DESTROYED", "ENABLED", "DESTROYED", "ENABLED", "ENABLED"]
    with eks.untouched():
        eks.using(keep=2).apply({"host": "db4"})


def test_keep_settles_when_destruction_is_delayed(eks, gcp):
    eks.apply({"host": "old"})
    gcp.edit(SCOPE, "host", versionDestroyTtl="86400s")
    eks.using(keep=1).apply({"host": "new"})
    assert states(gcp, "host") == ["DISABLED", "ENABLED"]
    assert eks.using(keep=1).plan({"host": "new"}).actions == {"host": "unchanged"}


@pytest.mark.parametrize(
    "damage", [{"state": "DISABLED"}, {"state": "DESTROYED"}, {"data": b64encode(b"\xff").decode()}]
)
def test_an_unusable_latest_version_is_replaced(eks, gcp, damage):
    eks.apply({"host": "db"})
    gcp.versions(SCOPE, "host")[-1].update(damage)
    eks.apply({"host": "db"})
    assert eks.held() == {"host": "db"}


def test_a_secret_with_a_rotation_schedule_is_neither_written_nor_deleted(eks, gcp):
    eks.apply({"password": Secret(), "host": "db"})
    gcp.edit(SCOPE, "password", rotation={"nextRotationTime": "2099-01-01T00:00:00Z"})
    with eks.untouched():
        assert "rotation" in eks.apply({"password": "new", "host": "db"}, "--adopt", code=3).refusal
        eks.apply({"host": "db"}, "--prune")
    eks.destroy(code=None)
    assert set(eks.held()) == {"password"}


@pytest.mark.parametrize("count", [1, 40])
def test_somebody_elses_secret_with_no_version_is_not_taken_for_absent(eks, gcp, count):
    gcp.edit(SCOPE, "key0")
    with eks.untouched():
        assert "key0" in eks.apply({f"key{number}": "x" for number in range(count)}, code=3).refusal


def test_many_outputs_spend_little_of_the_scarce_read_quota(eks, gcp):
    outputs = {f"key{number}": "x" for number in range(40)}
    for listings in (4, 1):
        gcp.front.requests.clear()
        eks.apply(outputs)
        reads = [r for r in gcp.front.requests if r.method == "GET" and not r.path.endswith(":access")]
        assert len(reads) == listings


def test_pruning_reads_past_empty_and_short_pages(eks, gcp):
    eks.apply(dict.fromkeys("abcde", "x"))
    gcp.fake.empty_pages, gcp.fake.page_size = True, 2
    eks.apply({"a": "x"}, "--prune")
    assert eks.held() == {"a": "x"}


def test_a_stale_listing_causes_no_wrong_write(eks, gcp):
    eks.apply({"changed": Secret("1"), "gone": "x", "taken": "x"})
    gcp.fake.freeze_listing()
    eks.put_foreign("taken", "theirs")
    eks.apply({"changed": "2", "gone": "x", "new": "x"}, serial=2)
    del gcp.fake.secrets[gcp.path(SCOPE, "gone")], gcp.fake.versions[gcp.path(SCOPE, "gone")]
    outputs = {"changed": "3", "gone": "x", "new": "x"}
    assert eks.apply(outputs, serial=3).done == {"changed", "gone"}
    assert "somebody else" in eks.apply(outputs, "--prune", serial=3, code=1).errors
    assert "somebody else" in eks.apply({"changed": "older"}, serial=2, code=1).errors
    assert eks.held() == {**outputs, "taken": "theirs"}


def test_a_stale_listing_does_not_expose_a_value_that_has_turned_sensitive(eks, gcp):
    eks.apply({"token": "public"})
    gcp.fake.freeze_listing()
    eks.apply({"token": Secret()}, serial=2)
    assert eks.plan({"token": "public"}, serial=3).changes["token"]["sensitive"]


def test_a_lagging_latest_does_not_undo_a_bundles_update_when_it_is_pruned(outpub, gcp):
    bundle = Target(outpub, gcp, SCOPE, "bundle")
    bundle.apply({"host": "old", "extra": "x"})
    gcp.fake.freeze_listing()
    gcp.fake.stale_latest[gcp.path(SCOPE, None)] = 1
    bundle.apply({"host": "new"}, "--prune", serial=2)
    assert bundle.held() == {"host": "new"}


@pytest.mark.parametrize("ending", ["/secrets", ":addVersion"])
def test_a_lost_reply_adds_no_second_version(eks, gcp, ending):
    once(gcp, "POST", ending, lose_reply)
    eks.apply({"host": "db"})
    assert gcp.front.fault is None and states(gcp, "host") == ["ENABLED"]


@pytest.mark.parametrize(("method", "outputs"), [("DELETE", {"kept": "x"}), ("PATCH", {"host": "new"})])
def test_the_etag_stops_a_change_after_a_last_moment_takeover(eks, gcp, method, outputs):
    def take_over(request, handler):
        eks.put_foreign("host", "theirs")
        return handler(request)

    eks.apply({"host": "db", "kept": "x"})
    once(gcp, method, "--host", take_over)
    assert "somebody else" in eks.apply(outputs, "--prune", serial=2, code=1).errors
    assert gcp.get(SCOPE, "host") == "theirs" and not eks.is_marked("host")


def test_a_value_of_exactly_the_limit_fits_and_one_more_byte_fails_the_plan(eks):
    eks.apply({"big": "é" * 32768})
    with eks.untouched():
        assert "65537 bytes" in eks.run("apply", {"big": "é" * 32768 + "x"}, code=1).stderr
