"""What is particular to AWS Secrets Manager."""

import json

import pytest

from outpub.model.errors import StoreError
from tests.fakes.aws import action_of, error_reply
from tests.lab.aws_stores import answer_first, before_first, connected
from tests.lab.front import HANG_UP, Reply
from tests.lab.product import CANARY, Secret
from tests.lab.target import OTHER_LINEAGE, Target

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def manager(outpub, open_backend, scope):
    return Target(outpub, open_backend("secretsmanager"), scope)


def name_of(manager, output):
    return manager.backend.name(manager.scope, output)


def version_count(manager, output):
    return len(manager.backend.describe(manager.scope, output)["VersionIdsToStages"])


def freeze_listing(manager):
    filters = [{"Key": "name", "Values": [manager.scope]}]
    listed = manager.backend.sdk.list_secrets(Filters=filters, IncludePlannedDeletion=True)["SecretList"]
    manager.backend.strict.lag(json.loads(json.dumps(listed, default=lambda moment: moment.timestamp())))


def test_nothing_changed_takes_one_listing_and_a_batch_for_twenty(manager):
    outputs = {f"key{number}": Secret() for number in range(41)}
    manager.apply(outputs)
    # read, look for exact entries, name the account, write, read again
    assert len(manager.backend.actions()) == 4 + 1 + 1 + 41 + 4
    manager.backend.front.requests.clear()
    manager.apply(outputs, serial=2)
    assert len(manager.backend.actions()) == 4


@pytest.mark.parametrize(("options", "days"), [({}, 30), ({"recovery-days": 7}, 7)])
def test_a_delete_is_soft_and_a_returning_output_restores_the_same_secret(manager, options, days):
    manager = manager.using(**options)
    manager.apply({"same": "x", "other": "y"})
    arn = manager.backend.describe(manager.scope, "same")["ARN"]
    manager.destroy()
    assert manager.backend.writes()[-1].json["RecoveryWindowInDays"] == days
    assert not manager.held() and not manager.destroy().changes
    manager.apply({"same": "x", "other": "z"}, serial=2)
    assert manager.held() == {"same": "x", "other": "z"}
    assert manager.backend.describe(manager.scope, "same")["ARN"] == arn
    assert (version_count(manager, "same"), version_count(manager, "other")) == (1, 2)


def test_somebody_elses_deleted_secret_is_not_restored_unless_adopted(manager):
    manager.put_foreign("host", "theirs")
    manager.backend.sdk.delete_secret(SecretId=name_of(manager, "host"))
    with manager.untouched():
        assert manager.apply({"host": "db"}, code=3).guards == ["not-ours"]
    manager.apply({"host": "db"}, "--adopt")
    assert manager.held() == {"host": "db"}


def test_a_change_of_mark_alone_adds_no_version(manager):
    manager.apply({"host": "db"})
    assert manager.apply({"host": Secret("db")}, serial=2).done == {"host"}
    assert version_count(manager, "host") == 1


def test_a_value_can_return_to_an_earlier_one(manager):
    for serial, text in enumerate("aba"):
        manager.apply({"host": text}, serial=serial)
        assert manager.held() == {"host": text}


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"RotationEnabled": True}, "rotates it"),
        ({"OwningService": "rds"}, "rds manages it"),
        ({"PrimaryRegion": "us-east-1"}, "replica"),
    ],
)
def test_a_secret_that_aws_looks_after_is_left_alone(manager, fields, said):
    def looked_after(request, handler):
        reply = handler(request)
        for secret in [reply.body, *reply.body.get("SecretList", [])]:
            secret.update(fields if secret.get("Name") == name_of(manager, "host") else {})
        return reply

    manager.apply({"host": "db", "port": "1"})
    manager.backend.front.fault = looked_after
    with manager.untouched():
        assert said in manager.apply({"host": "db2"}, "--adopt", code=3).refusal
        assert manager.apply({"port": "1"}, "--prune").actions["host"] == "orphaned"
        # The listing may not show it yet.
        freeze_listing(manager)
        manager.backend.front.fault = lambda request, handler: (
            handler(request) if action_of(request).endswith("ListSecrets") else looked_after(request, handler)
        )
        assert said in manager.apply({"host": "db2"}, code=1).errors


def test_a_secret_with_replicas_is_written_but_not_deleted(manager):
    manager.apply({"host": "db"})
    manager.backend.sdk.replicate_secret_to_regions(
        SecretId=name_of(manager, "host"), AddReplicaRegions=[{"Region": "eu-north-1"}]
    )
    manager.apply({"host": "db2"}, serial=2)
    assert "replicas" in manager.destroy(code=1).errors
    assert manager.held() == {"host": "db2"}


@pytest.mark.parametrize("content", [{}, {"SecretBinary": b"\xff"}], ids=["no value", "binary"])
def test_a_secret_with_no_text_still_has_an_owner(manager, content, layout):
    manager.layout = layout
    manager.backend.sdk.create_secret(Name=name_of(manager, None if manager.bundled else "host"), **content)
    assert manager.apply({"host": "db"}, code=3).guards == ["not-ours"]
    manager.apply({"host": "db"}, "--adopt")
    assert manager.held() == {"host": "db"}


def test_what_secrets_manager_would_refuse_is_reported_before_any_write(manager):
    problems = manager.run("apply", {"large": Secret("é" * 32769), "n" * 512: "x"}, code=1).stderr
    assert "65538 bytes" in problems and "allows 512" in problems and not manager.backend.writes()
    assert manager.apply({"large": "{{x}}" + "x" * 65531}).done == {"large"}


def test_a_lost_reply_adds_no_version(manager):
    for serial, operation in enumerate(["CreateSecret", "UpdateSecret"], 1):
        action = f"secretsmanager:{operation}"
        answer_first(manager.backend, action, lambda request, handler: handler(request) and HANG_UP)
        assert manager.apply({"host": f"db{serial}"}, serial=serial).done == {"host"}
        tokens = [r.json["ClientRequestToken"] for r in manager.backend.writes() if action_of(r) == action]
        assert tokens == [tokens[0]] * 2 and version_count(manager, "host") == serial


def test_a_secret_made_meanwhile_is_not_overwritten(manager):
    before_first(manager.backend, "secretsmanager:CreateSecret", lambda: manager.put_foreign("host", "db"))
    assert "somebody else" in manager.apply({"host": "db"}, code=1).errors
    assert not manager.is_marked("host")


def test_a_stale_listing_hides_neither_a_new_secret_nor_a_deleted_one(manager):
    manager.apply({"host": "db", "old": "x"})
    freeze_listing(manager)
    manager.apply({"host": "db", "new": "y"}, "--prune", serial=2)
    assert manager.plan({"host": "db", "new": "y"}, serial=2).actions == {
        "host": "unchanged",
        "new": "unchanged",
    }
    manager.apply({"host": "db", "old": "z"}, serial=3)
    assert manager.held() == {"host": "db", "old": "z", "new": "y"}


def test_an_old_mark_in_the_listing_lets_nothing_be_overwritten_or_deleted(manager):
    manager.apply({"host": "db", "port": "1"})
    freeze_listing(manager)
    manager.apply({"host": "theirs", "port": "1"}, "--adopt", lineage=OTHER_LINEAGE)
    with manager.untouched():
        assert manager.apply({"host": "db2"}, serial=2, code=3).guards == ["not-ours"]
        assert "somebody else" in manager.apply({"port": "2"}, "--prune", serial=2, code=1).errors


def test_a_policy_without_batches_is_an_error_that_names_the_permission(manager):
    denied = error_reply("AccessDeniedException")
    answer_first(manager.backend, "secretsmanager:BatchGetSecretValue", lambda *_: denied)
    said = manager.plan({"password": Secret()}, code=1).errors
    assert "Allow secretsmanager:BatchGetSecretValue" in said and "outpub policy" in said


@pytest.mark.parametrize("failure", ["undecryptable", "partly throttled"])
def test_what_a_batch_does_not_give_is_read_singly(manager, failure):
    manager.apply({"password": Secret()})
    errors = [{"SecretId": name_of(manager, "password"), "ErrorCode": "ThrottlingException"}]
    partly = Reply(200, {"SecretValues": [], "Errors": errors})
    reply = error_reply("DecryptionFailure") if failure == "undecryptable" else partly
    answer_first(manager.backend, "secretsmanager:BatchGetSecretValue", lambda *_: reply)
    assert manager.plan({"password": Secret()}).actions == {"password": "unchanged"}


def test_a_bundle_that_could_not_be_read_is_not_taken_for_an_empty_one(manager):
    bundle = Target(manager.outpub, manager.backend, manager.scope, "bundle")
    bundle.apply({"host": "db", "port": "1"})
    errors = [{"SecretId": manager.scope, "ErrorCode": "ResourceNotFoundException"}]
    answer_first(
        manager.backend, "secretsmanager:BatchGetSecretValue", lambda *_: Reply(200, {"Errors": errors})
    )
    with bundle.untouched():
        bundle.run("apply", {"host": "db2"}, code=1)


def test_lookup_takes_a_stage_or_an_id(manager):
    manager.apply({"host": "first"})
    client, name = connected(manager), name_of(manager, "host")
    _, first_id, _ = manager.dump()[name]
    manager.apply({"host": Secret()}, serial=2)
    assert client.lookup(name, None).text == CANARY and client.lookup(name, None).sensitive
    assert {
        client.lookup(name, version).text for version in ("AWSPREVIOUS", first_id, f"uuid/{first_id}")
    } == {"first"}
    assert client.lookup(f"{name}s", None) is None
    manager.backend.sdk.create_secret(Name=f"{name}s", SecretBinary=b"\xff")
    with pytest.raises(StoreError, match="binary"):
        client.lookup(f"{name}s", None)
