"""AWS Secrets Manager: names, limits and policies."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar

from outpub.model.identity import PolicyRole
from outpub.model.urls import Url
from outpub.stores.aws.policies import Statement, allow, document, key_statements
from outpub.stores.aws.rules import AwsRules
from outpub.stores.limits import Limits

_ACTIONS = {
    PolicyRole.PLANNER: ["DescribeSecret"],
    PolicyRole.READER: ["DescribeSecret", "GetSecretValue"],
    PolicyRole.WRITER: [
        "CreateSecret",
        "DeleteSecret",
        "DescribeSecret",
        "GetSecretValue",
        "RestoreSecret",
        "UpdateSecret",
    ],
}


class SecretsManagerRules(AwsRules):
    title = "Secrets Manager"
    options = AwsRules.options | {"recovery-days"}
    setting_options = AwsRules.setting_options | {"recovery-days"}
    limits = Limits(
        service=title,
        example_url="secretsmanager://prod/eks",
        longest_name=512,
        largest_value=65536,
        largest_mark=2048,
        mark_place="description",
    )
    # The writes have 50 a second, which is what a lane gets unless told.
    quotas: ClassVar[Mapping[str, float]] = {
        "secretsmanager:BatchGetSecretValue": 100,
        "secretsmanager:ListSecrets": 100,
        "secretsmanager:GetSecretValue": 10_000,
        "secretsmanager:DescribeSecret": 40_000,
    }

    service = "secretsmanager"
    eso_service = "SecretsManager"
    forbidden = re.compile(r"[^A-Za-z0-9_+=.@-]")

    def __init__(self, url: Url) -> None:
        super().__init__(url)
        is_final = url.options.get("recovery-days") == "0"
        self.recovery_days = 0 if is_final else url.count("recovery-days", 7, 30) or 30
        self.keeps_deleted = not is_final

    def name(self, segments: Sequence[str]) -> str:
        return "/".join(self.forbidden.sub("-", segment) for segment in segments)

    def spelling_problem(self, name: str) -> str | None:
        if self.forbidden.search(name.replace("/", "")):
            return "Secrets Manager allows only letters, digits and /_+=.@- in a name."
        return None

    def policy(self, role: PolicyRole, scopes: Sequence[str], names: Sequence[str] = ()) -> str:
        return document(self, scopes, names, partial(self._statements, role))

    def _statements(self, role: PolicyRole, scopes: Sequence[str], exact: Sequence[str]) -> list[Statement]:
        names = [self.scope_name(scope) for scope in scopes]
        # AWS ends each secret's ARN with a hyphen and six random characters.
        patterns = [end for name in names for end in ([f"{name}-??????", f"{name}/*"] if name else ["*"])]
        patterns += [f"{name}-??????" for name in exact]
        secrets = [self.arn(self.service, f"secret:{pattern}") for pattern in patterns]
        actions = _ACTIONS[role] + (["TagResource"] if role is PolicyRole.WRITER and self.tags else [])
        statements = [allow("Secrets", [f"secretsmanager:{action}" for action in actions], secrets)]
        if role is not PolicyRole.READER:
            # IAM cannot narrow these. A batch yields only the values that GetSecretValue is allowed for.
            listing = ["secretsmanager:BatchGetSecretValue", "secretsmanager:ListSecrets"]
            statements.append(allow("ListSecrets", listing, ["*"]))
        return statements + key_statements(self, role)
