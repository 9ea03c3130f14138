"""What is particular to SSM Parameter Store."""

import pytest

from outpub.stores.ssm import reading
from tests.contract.test_contract_exact import Estate
from tests.fakes.aws import error_reply
from tests.lab.aws_stores import answer_first, before_first, connected
from tests.lab.front import HANG_UP, Front, forward_to
from tests.lab.product import CANARY, Secret
from tests.lab.target import OTHER_LINEAGE, Target

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def ssm(outpub, open_backend, scope, monkeypatch):
    monkeypatch.setattr(reading, "CATCH_UP_ATTEMPTS", 3)
    return Target(outpub, open_backend("ssm"), scope)


def described(ssm, output):
    return ssm.backend.describe(ssm.scope, output)


def test_only_a_sensitive_output_is_a_secure_string_and_a_list_is_json(ssm, new_kms_key):
    outputs = {"password": Secret(), "subnets": ["a,b", "c"]}
    ssm.using(**{"kms-key": new_kms_key().arn}).apply(outputs)
    assert [described(ssm, output)["Type"] for output in outputs] == ["SecureString", "String"]
    assert ssm.held()["subnets"] == '["a,b","c"]'


def test_a_secret_made_plain_by_hand_is_encrypted_again(ssm):
    ssm.apply({"password": Secret()})
    name = ssm.backend.name(ssm.scope, "password")
    ssm.backend.sdk.put_parameter(Name=name, Value=CANARY, Type="String", Overwrite=True)
    assert ssm.apply({"password": Secret()}).actions == {"password": "update"}
    assert described(ssm, "password")["Type"] == "SecureString"


def test_200_unchanged_outputs_take_at_most_45_requests_even_with_pages_of_ten(ssm):
    outputs = {f"key{number}": Secret() for number in range(200)}
    with Front(forward_to(ssm.backend.moto)) as plain:
        env = {"AWS_ENDPOINT_URL": plain.url}
        ssm.apply(outputs, env=env)
        assert sum(map(ssm.backend.is_write, plain.requests)) == 200
        plain.requests.clear()
        assert set(ssm.apply(outputs, serial=2, env=env).actions.values()) == {"unchanged"}
        assert len(plain.requests) <= 45
    ssm.plan(outputs)
    assert len(ssm.backend.actions()) <= 25
    ssm.backend.front.requests.clear()
    ssm.backend.strict.unrelated = 2000
    assert set(ssm.plan(outputs).actions.values()) == {"unchanged"}
    assert len(ssm.backend.actions()) <= 26
    ssm.backend.front.requests.clear()
    assert len(connected(ssm).read([], [ssm.backend.name(ssm.scope, key) for key in outputs])) == 200
    assert len(ssm.backend.actions()) == 24


@pytest.mark.parametrize("role", ["writer", "planner"])
@pytest.mark.parametrize("may_read_by_path", [True, False])
def test_a_crowded_account_is_read_by_path_and_a_policy_without_that_is_an_error(ssm, role, may_read_by_path):
    ssm.apply({"host": "db", "password": Secret(), "old": "x"})
    ssm.put_foreign("theirs", "y")
    policy = ssm.outpub("policy", role, "--to", ssm.url).stdout
    ssm.backend.strict.policy = policy if may_read_by_path else policy.replace("ByPath", "")
    ssm.backend.strict.unrelated = 1000
    ssm.backend.front.requests.clear()
    if not may_read_by_path:
        said = ssm.plan({"host": "db"}, code=1).errors
        assert "Allow ssm:GetParametersByPath" in said and "outpub policy" in said
        return
    assert ssm.plan({"host": "db", "password": Secret(), "new": "z"}, "--prune").actions == {
        "host": "unchanged",
        "password": "unchanged" if role == "writer" else "not-compared",
        "new": "create",
        "old": "delete",
    }
    assert len(ssm.backend.actions()) <= 12


def test_the_printed_policy_suffices_to_find_exact_entries_in_a_crowded_account(ssm):
    estate = Estate(ssm.outpub, ssm.backend, ssm.scope)
    estate.declare(**{"KEY/user": "{each: rds.users}"})
    ssm.backend.strict.policy = ssm.outpub("policy", "writer").stdout
    estate.run("apply", outputs={"users": {"ann": "1", "bob": "2"}})
    ssm.backend.strict.unrelated = 200
    pruned = estate.run("apply", "--prune", outputs={"users": {"ann": "1"}}, serial=2)
    assert pruned.done == {estate.name("bob/user")}


def test_the_standard_tier_is_asked_for_on_every_write(ssm):
    """Otherwise an account whose default tier is advanced would upgrade the parameter, and bill it."""
    for serial, text in enumerate(["db", "db2"]):
        ssm.using(tier="standard").apply({"host": text}, serial=serial)
    assert [request.json["Tier"] for request in ssm.backend.writes()] == ["Standard", "Standard"]


def test_what_ssm_would_refuse_is_all_reported_before_any_write(ssm):
    outputs = {
        "fine": "x" * 4096,
        "nested": {"a": {"b": 1}},
        "large": Secret("é" * 2049),
        "template": Secret("{{\n" + CANARY + "}}"),
        "n" * 950: "x",
    }
    problems = ssm.run("apply", outputs, code=1).stderr
    assert all(said in problems for said in ("4098 bytes", "tier=advanced", "base64", "has room for 950"))
    assert "fine" not in problems and "nested" not in problems and not ssm.backend.writes()
    assert ssm.apply({key: outputs[key] for key in ("fine", "nested")}).done == {"fine", "nested"}


@pytest.mark.parametrize(
    ("path", "said"), [("aws/eks", "reserves"), ("SSM-prod", "reserves"), ("/".join("a" * 15), "16 levels")]
)
def test_a_path_that_ssm_would_refuse_is_explained(ssm, path, said):
    assert said in ssm.at(path).run("apply", {"host": "db"}, code=1).stderr


def test_a_name_of_one_level_is_found_again(ssm):
    bundle = Target(ssm.outpub, ssm.backend, ssm.scope.split("/")[0], "bundle")
    bundle.apply({"host": "db"})
    assert bundle.plan({"host": "db"}).actions == {"host": "unchanged"}
    bundle.destroy()
    assert not bundle.dump()


def test_the_advanced_tier_is_applied_once_and_never_undone(ssm):
    ssm.using(tier="standard").apply({"host": "db"})
    advanced, outputs = ssm.using(tier="advanced"), {"host": "db", "large": "x" * 8192}
    assert advanced.apply(outputs).actions == {"host": "update", "large": "create"}
    with ssm.untouched():
        advanced.apply(outputs)
        ssm.using(tier="standard").apply({"host": "db"})
    ssm.using(tier="standard").apply({"host": "db2"}, serial=2)
    assert described(ssm, "host")["Tier"] == "Advanced"
    assert "secretsmanager://" in advanced.run("plan", {"large": "x" * 8193}, code=1).stderr


def test_intelligent_tiering_bills_only_large_values(ssm):
    target, outputs = ssm.using(tier="intelligent-tiering"), {"small": "x", "large": "x" * 5000}
    target.apply(outputs)
    assert [described(ssm, output)["Tier"] for output in outputs] == ["Standard", "Advanced"]
    with ssm.untouched():
        target.apply(outputs)


def test_too_many_updates_is_retried(ssm):
    answer_first(ssm.backend, "ssm:PutParameter", lambda *_: error_reply("TooManyUpdates"))
    ssm.apply({"host": "db"})
    assert ssm.held() == {"host": "db"} and len(ssm.backend.writes()) == 2


def test_a_lost_reply_to_a_create_adds_no_version(ssm):
    answer_first(ssm.backend, "ssm:PutParameter", lambda request, handler: handler(request) and HANG_UP)
    assert ssm.apply({"password": Secret()}).done == {"password"}
    assert described(ssm, "password")["Version"] == 1


def test_a_parameter_made_meanwhile_is_not_overwritten_even_with_the_same_value(ssm):
    before_first(ssm.backend, "ssm:PutParameter", lambda: ssm.put_foreign("host", "db"))
    assert "somebody else" in ssm.apply({"host": "db"}, code=1).errors
    assert not ssm.is_marked("host")


def test_a_listing_that_lacks_a_new_parameter_is_read_again(ssm):
    ssm.apply({"host": "db"})
    ssm.backend.strict.lag([], replies=2)
    assert ssm.plan({"host": "db"}).actions == {"host": "unchanged"}


def test_an_old_mark_in_the_listing_lets_nothing_be_overwritten_or_deleted(ssm):
    ssm.apply({"host": "db"})
    old = [described(ssm, "host") | {"LastModifiedDate": 0}]
    ssm.apply({"host": "theirs"}, "--adopt", lineage=OTHER_LINEAGE)
    with ssm.untouched():
        ssm.backend.strict.lag(old, replies=2)
        assert ssm.apply({"host": "db2"}, serial=2, code=3).guards == ["not-ours"]
        ssm.backend.strict.lag(old, replies=2)
        assert "somebody else" in ssm.destroy(code=1).errors
        ssm.backend.strict.lag(old)
        assert "lags" in ssm.run("apply", {"host": "db2"}, serial=2, code=1).stderr


def test_a_deleted_parameter_that_is_still_listed_is_made_again(ssm):
    ssm.apply({"host": "db"})
    old = [described(ssm, "host") | {"LastModifiedDate": 0}]
    ssm.destroy()
    ssm.backend.strict.lag(old)
    assert ssm.apply({"host": "db"}).actions == {"host": "create"}


def test_destroy_deletes_ten_a_request(ssm):
    ssm.apply({f"key{number}": "x" for number in range(12)})
    ssm.destroy()
    assert ssm.backend.actions().count("ssm:DeleteParameters") == 2 and not ssm.dump()


def test_lookup_takes_a_version_and_a_name_without_its_slash(ssm):
    ssm.apply({"host": "first"})
    ssm.apply({"host": Secret()}, serial=2)
    client, name = connected(ssm), f"{ssm.scope}/host"
    first, latest = client.lookup(name, "1"), client.lookup(f"/{name}", None)
    assert (first.text, first.sensitive, latest.text, latest.sensitive) == ("first", False, CANARY, True)
    assert client.lookup(name, "3") is None and client.lookup(f"{name}s", None) is None
