"""The generated IAM policies, as the strict layer enforces them, and the SecretStores."""

import json
from dataclasses import replace

import pytest

from outpub.model.errors import ConfigError, StoreError
from outpub.model.identity import Identity, PolicyRole
from outpub.model.urls import Url
from outpub.stores.registry import rules_for
from tests.fakes.aws_call import ACCOUNT
from tests.lab.aws_stores import connected
from tests.lab.product import CANARY, Secret

OUTPUTS = {"password": Secret(), "host": "db"}


def act_as(target, role):
    target.backend.strict.policy = target.outpub("policy", role, "--to", target.url).stdout
    target.backend.front.requests.clear()
    return json.loads(target.backend.strict.policy)


def rules(url):
    return rules_for(Url.parse(url))


@pytest.mark.parametrize(("layout", "spelling"), [("entries", None), ("entries", "alias"), ("bundle", "id")])
def test_the_writer_may_make_every_request_and_needs_every_action(aws_target, new_kms_key, layout, spelling):
    key = {"kms-key": getattr(new_kms_key(), spelling)} if spelling else {}
    target = replace(aws_target, layout=layout).using(account=ACCOUNT, **key)
    tagged = target.using(**{"tag.team": "data"})
    policy = act_as(tagged, "writer")
    target.apply({**OUTPUTS, "old": "x"})
    tagged.apply({**OUTPUTS, "host": Secret("db2"), "new": "y"}, "--prune", serial=2)
    target.destroy()
    tagged.apply(OUTPUTS, serial=3)
    assert target.held() == {"password": CANARY, "host": "db"}
    assert not target.backend.strict.denied
    allowed = {action for statement in policy["Statement"] for action in statement["Action"]}
    unused = {action for action in allowed - set(target.backend.actions()) if not action.startswith("kms:")}
    # A batch needs GetSecretValue, only a crowded account is read by path, and only several bundles are listed.
    at_times = {"secretsmanager:GetSecretValue", "ssm:GetParametersByPath"}
    assert unused <= at_times | ({"secretsmanager:ListSecrets"} if target.bundled else set())


@pytest.mark.parametrize("layout", ["entries", "bundle"])
def test_the_writer_cannot_write_beside_its_scope(aws_target, layout):
    act_as(aws_target, "writer")
    neighbour = replace(aws_target, layout=layout).at(f"{aws_target.scope}-eu")
    assert "permission denied" in neighbour.run("apply", OUTPUTS, code=1).stderr
    assert not neighbour.dump()


def test_the_writer_may_resolve_its_key_so_another_spelling_is_no_change(aws_target, new_kms_key):
    key = new_kms_key()
    aws_target.using(**{"kms-key": key.arn}).apply(OUTPUTS)
    target = aws_target.using(**{"kms-key": key.alias})
    act_as(target, "writer")
    with target.untouched():
        target.apply(OUTPUTS)
    assert "kms:DescribeKey" in target.backend.actions() and not target.backend.strict.denied


def test_the_planner_sees_what_is_new_and_gone_but_compares_no_secret(aws_target):
    aws_target.apply({**OUTPUTS, "old": "x"})
    act_as(aws_target, "planner")
    outputs = {**OUTPUTS, "host": "db2", "new": "y"}
    assert aws_target.plan(outputs, "--prune").actions == {
        "password": "not-compared",
        "host": "update" if aws_target.backend.scheme == "ssm" else "not-compared",
        "new": "create",
        "old": "delete",
    }
    assert "not compared" in aws_target.run("plan", outputs).stdout
    assert {action for action, _ in aws_target.backend.strict.denied} <= {
        "kms:Decrypt",
        "secretsmanager:GetSecretValue",
    }
    with aws_target.untouched():
        aws_target.run("apply", outputs, code=1)


def test_the_ssm_planner_may_still_decrypt_outside_its_scopes():
    """The same role often reads a state or parameters that Terraform needs."""
    statements = json.loads(rules("ssm://prod").policy(PolicyRole.PLANNER, ["prod/eks"]))["Statement"]
    [condition] = [statement["Condition"] for statement in statements if statement["Effect"] == "Deny"]
    ours = ["arn:aws:ssm:*:*:parameter/prod/eks", "arn:aws:ssm:*:*:parameter/prod/eks/*"]
    assert condition == {"StringLike": {"kms:EncryptionContext:PARAMETER_ARN": ours}}


def test_the_reader_reads_its_scope_and_no_more(aws_target, new_kms_key):
    target = aws_target.using(**{"kms-key": new_kms_key().alias_arn})
    neighbour = target.at(f"{target.scope}-eu")
    target.apply(OUTPUTS)
    neighbour.apply(OUTPUTS)
    act_as(target, "reader")
    client, name = connected(target), target.backend.name
    assert client.lookup(name(target.scope, "password"), None).text == CANARY
    assert not client.lookup(name(target.scope, "host"), None).sensitive
    assert not target.backend.strict.denied
    with pytest.raises(StoreError, match="denied"):
        client.lookup(name(neighbour.scope, "host"), None)


@pytest.mark.parametrize(
    ("url", "resource"),
    [
        ("ssm://p?region=cn-north-1", "arn:aws-cn:ssm:cn-north-1:*:parameter/p/a-b/*"),
        (f"ssm://p?role=arn:aws:iam::{ACCOUNT}:role/r", f"arn:aws:ssm:*:{ACCOUNT}:parameter/p/a-b"),
        (
            "secretsmanager://p?region=us-gov-west-1",
            "arn:aws-us-gov:secretsmanager:us-gov-west-1:*:secret:p/a-b-??????",
        ),
    ],
)
def test_a_policy_is_as_narrow_as_the_url_and_no_scope_can_add_a_wildcard(url, resource):
    assert resource in json.loads(rules(url).policy(PolicyRole.WRITER, ["p/a*b"]))["Statement"][0]["Resource"]


@pytest.mark.parametrize("scheme", ["ssm", "secretsmanager"])
def test_scopes_too_many_for_iam_are_covered_by_the_urls_path(scheme):
    store = rules(f"{scheme}://prod")
    scopes = [f"prod/unit{number}" for number in range(400)]
    assert store.policy(PolicyRole.WRITER, scopes) == store.policy(PolicyRole.WRITER, ["prod"])
    assert "prod/unit19/*" in store.policy(PolicyRole.WRITER, scopes[:20])


def test_a_secret_store_uses_irsa_or_pod_identity():
    irsa = Identity(service_account="eso", namespace="platform", role="arn:aws:iam::111122223333:role/read")
    assert rules("ssm://p?region=eu-west-1").eso_provider(irsa)["aws"] == {
        "service": "ParameterStore",
        "region": "eu-west-1",
        "role": irsa.role,
        "auth": {"jwt": {"serviceAccountRef": {"name": "eso", "namespace": "platform"}}},
    }
    provider = rules("secretsmanager://p?region=eu-west-1").eso_provider(Identity(auth="pod-identity"))
    assert provider == {"aws": {"service": "SecretsManager", "region": "eu-west-1"}}


@pytest.mark.parametrize(
    ("query", "identity", "said"),
    [
        ("", Identity(auth="pod-identity"), "region=REGION"),
        ("?region=eu-west-1", Identity(), "needs the serviceAccount"),
        ("?region=eu-west-1", Identity(auth="pod-identity", service_account="eso"), "Remove serviceAccount"),
        ("?region=eu-west-1", Identity(auth="gke"), "irsa or pod-identity"),
        ("?region=eu-west-1", Identity(service_account="eso", mount="kubernetes"), "not for AWS"),
    ],
)
def test_a_secret_store_that_eso_could_not_use_is_refused(query, identity, said):
    with pytest.raises(ConfigError, match=said):
        rules(f"ssm://p{query}").eso_provider(identity)
