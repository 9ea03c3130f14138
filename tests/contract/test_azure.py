"""What is particular to Azure Key Vault, against its fake."""

import json

import pytest

from tests.lab.front import HANG_UP
from tests.lab.product import Secret
from tests.lab.target import Target

pytestmark = pytest.mark.usefixtures("quick_retries")
SCOPE = "prod/eks"


@pytest.fixture
def azure(open_backend):
    return open_backend("azure")


@pytest.fixture
def eks(outpub, azure):
    return Target(outpub, azure, SCOPE)


def versions(azure, key):
    return [version["value"] for version in azure.secret(SCOPE, key).versions]


def test_the_name_and_the_tag_are_as_documented(eks, azure):
    eks.apply({"role_arn": "x"})
    [version] = azure.fake.secrets["prod--eks--role-arn"].versions
    assert version["tags"].keys() == {"outpub"}
    assert json.loads(version["tags"]["outpub"])["output"] == "role_arn"


def test_a_long_mark_is_split_and_leaves_nothing_behind_when_it_shrinks(eks, azure):
    key, long_lineage = "k" * 100, "l" * 64
    eks.apply({key: "db"}, lineage=long_lineage)
    assert azure.latest(SCOPE, key)["tags"].keys() == {"outpub", "outpub-2"}
    assert eks.plan({key: "db"}, lineage=long_lineage).actions == {key: "unchanged"}
    eks.apply({key: "db"}, "--adopt", lineage="short")
    assert azure.latest(SCOPE, key)["tags"].keys() == {"outpub"}
    assert versions(azure, key) == ["db"]


def test_outputs_that_differ_only_in_case_or_underscores_collide(eks):
    with eks.untouched():
        error = eks.run("apply", {"db_host": "a", "DB-HOST": "b"}, code=1).stderr
    assert "db_host" in error and "DB-HOST" in error


def test_an_output_renamed_only_in_case_is_not_pruned(eks, azure):
    eks.apply({"db_host": "db"})
    eks.apply({"DB_HOST": "db"}, "--prune", serial=2)
    assert azure.get(SCOPE, "db_host") == "db" and versions(azure, "db_host") == ["db"]


def test_somebody_elses_secret_is_found_in_any_case(eks, azure):
    azure.put_foreign("PROD/EKS", "HOST", "theirs")
    with eks.untouched():
        eks.apply({"host": "db"}, code=3)


def test_a_new_version_keeps_other_peoples_tags_and_the_content_type(eks, azure):
    eks.apply({"host": "old"})
    azure.latest(SCOPE, "host")["tags"]["team"] = "data"
    azure.latest(SCOPE, "host")["contentType"] = "text/plain"
    for _ in range(2):
        eks.using(**{"tag.Env": "Prod"}).apply({"host": "new"})
    eks.using(**{"tag.cost": "7"}).apply({"host": "new"})
    latest = azure.latest(SCOPE, "host")
    assert {"team": "data", "Env": "Prod", "cost": "7"}.items() <= latest["tags"].items()
    assert latest["contentType"] == "text/plain" and versions(azure, "host") == ["old", "new"]


def test_other_peoples_tags_are_not_dropped_to_make_room(eks, azure):
    azure.fake.put("prod--eks--host", "db", tags={f"tag{number}": "x" for number in range(15)})
    with eks.untouched():
        assert "16 tags" in eks.apply({"host": "db"}, "--adopt", code=1).errors


@pytest.mark.parametrize("settling", [0, 3, 6])
@pytest.mark.parametrize(("value", "history"), [("old", ["old"]), ("new", ["old", "new"])])
def test_a_returning_output_is_recovered_however_slow_the_vault(eks, azure, settling, value, history):
    eks.apply({"host": "old"})
    azure.latest(SCOPE, "host")["tags"]["team"] = "data"
    azure.fake.settling = settling
    eks.destroy()
    assert azure.secret(SCOPE, "host").deleted
    eks.apply({"host": value}, serial=2)
    assert azure.latest(SCOPE, "host")["tags"]["team"] == "data"
    assert versions(azure, "host") == history


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_a_lost_reply_to_a_recovery_or_a_set_adds_no_second_version(eks, azure, method):
    def lose_one(request, handler):
        reply = handler(request)
        if request.method != method:
            return reply
        azure.front.fault = None
        return HANG_UP

    eks.apply({"host": "old"})
    eks.destroy()
    azure.fake.settling, azure.front.fault = 2, lose_one
    eks.apply({"host": "new"})
    assert azure.front.fault is None and versions(azure, "host") == ["old", "new"]


def test_somebody_elses_deleted_secret_is_recovered_only_to_adopt_it(eks, azure):
    eks.put_foreign("host", "theirs")
    theirs = azure.secret(SCOPE, "host")
    theirs.deleted, theirs.unsettled = True, 3
    assert "somebody else" in eks.apply({"host": "db"}, code=1).errors
    eks.apply({"host": "db"}, code=3)
    assert theirs.deleted
    eks.apply({"host": "db"}, "--adopt")
    assert eks.held() == {"host": "db"}


def test_a_certificates_secret_is_left_alone(eks, azure):
    azure.fake.put("prod--eks--tls", "pfx", managed=True)
    with eks.untouched():
        assert "certificate" in eks.apply({"tls": Secret()}, "--adopt", code=3).refusal


def test_a_disabled_secret_is_judged_by_its_newest_mark(eks, azure):
    eks.apply({"ours": "x", "old": "x", "theirs": "x"})
    eks.put_foreign("theirs", "y")
    for key in ("ours", "old", "theirs"):
        azure.latest(SCOPE, key)["attributes"]["enabled"] = False
    eks.apply({"theirs": "x"}, code=3)
    eks.apply({"ours": "x"}, "--prune")
    assert azure.latest(SCOPE, "ours")["attributes"]["enabled"]
    assert eks.held() == {"ours": "x", "theirs": "y"}


def test_pruning_reads_a_large_vault_past_empty_pages(eks, azure):
    """It is listed for the plan, and for another run's marks before and after the deletes."""
    eks.apply({"kept": "x", "old": "x"})
    for number in range(60):
        azure.fake.put(f"other-{number}", "x")
    azure.fake.empty_pages = True
    azure.front.requests.clear()
    eks.apply({"kept": "x"}, "--prune")
    assert eks.held() == {"kept": "x"}
    assert sum(request.path == "/secrets" for request in azure.front.requests) == 3 * 6


def test_a_stale_listing_causes_no_wrong_write(eks, azure):
    eks.apply({"taken": "x"})
    azure.fake.freeze_listing()
    eks.apply({"new": "x"})
    eks.put_foreign("taken", "theirs")
    with eks.untouched():
        assert "somebody else" in eks.apply({"new": "x"}, "--prune", code=1).errors


def test_a_value_of_exactly_the_limit_fits_and_one_more_byte_fails_the_plan(eks):
    eks.apply({"big": "é" * 12800})
    with eks.untouched():
        assert "25601 bytes" in eks.run("apply", {"big": "é" * 12800 + "x"}, code=1).stderr
