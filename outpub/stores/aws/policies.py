"""IAM policies, and the KMS statements that both stores need."""

import json
from collections.abc import Callable, Sequence
from typing import TypeAlias

from outpub.model.identity import PolicyRole
from outpub.stores.aws.rules import AwsRules
from outpub.stores.paths import with_wildcards

Statement: TypeAlias = dict[str, object]
# IAM's limit for a managed policy, which does not count white space.
LONGEST_POLICY = 6144


def allow(sid: str, actions: Sequence[str], resources: Sequence[str]) -> Statement:
    return {"Sid": sid, "Effect": "Allow", "Action": sorted(actions), "Resource": list(resources)}


def document(
    rules: AwsRules,
    scopes: Sequence[str],
    names: Sequence[str],
    build: Callable[[list[str], list[str]], list[Statement]],
) -> str:
    """The text of an IAM policy.

    `build` gives the statements for scopes and names. If IAM cannot hold them all, the URL's path stands in.
    """
    patterns = sorted({with_wildcards(name, "*") for name in names})
    policy = {"Version": "2012-10-17", "Statement": build(sorted(set(scopes)), patterns)}
    if rules.prefix and len(json.dumps(policy, separators=(",", ":"))) > LONGEST_POLICY:
        policy["Statement"] = build([rules.prefix], [])
    return json.dumps(policy, indent=2) + "\n"


def key_statements(rules: AwsRules, role: PolicyRole) -> list[Statement]:
    """The statements for a KMS key. There are none for AWS's own key, which allows whoever the store allows."""
    if not rules.kms_key or key_name(rules.kms_key).startswith("alias/aws/"):
        return []
    name = key_name(rules.kms_key)
    # IAM names keys, not aliases.
    by_alias = (
        {"ForAnyValue:StringEquals": {"kms:ResourceAliases": name}} if name.startswith("alias/") else {}
    )
    resource = "key/*" if by_alias else name
    given_arn = rules.kms_key.startswith("arn:")
    keys = [rules.kms_key.removesuffix(name) + resource if given_arn else rules.arn("kms", resource)]
    statements = []
    if role is not PolicyRole.PLANNER:
        actions = [
            "kms:Decrypt",
            *(["kms:Encrypt", "kms:GenerateDataKey"] if role is PolicyRole.WRITER else []),
        ]
        through_store = {"StringLike": {"kms:ViaService": f"{rules.service}.*"}}
        statements.append(allow("UseKey", actions, keys) | {"Condition": through_store | by_alias})
    if role is not PolicyRole.READER:
        condition = {"Condition": by_alias} if by_alias else {}
        statements.append(allow("ResolveKeyAlias", ["kms:DescribeKey"], keys) | condition)
    return statements


def key_name(spelling: str) -> str:
    """`alias/NAME` or `key/ID`, for any of the four ways to name a key."""
    name = spelling.rpartition(":")[2]
    return name if "/" in name else f"key/{name}"
