"""AWS Systems Manager Parameter Store: names, limits and policies."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from outpub.model.entries import Entry, Stored
from outpub.model.identity import PolicyRole
from outpub.model.urls import Url
from outpub.stores.aws.policies import Statement, allow, document, key_statements
from outpub.stores.aws.rules import AwsRules
from outpub.stores.limits import Limits
from outpub.stores.ssm.parameter import Parameter, with_slash

MOST_LEVELS = 15
# SSM allows 1011 characters in the whole ARN; this leaves room for the longest partition and region.
LONGEST_NAME = 950
LONGEST_DESCRIPTION = 1024
STANDARD_SIZE = 4096
ADVANCED_SIZE = 8192


class SsmRules(AwsRules):
    title = "SSM Parameter Store"
    options = AwsRules.options | {"tier"}
    setting_options = AwsRules.setting_options | {"tier"}
    concurrency = 16
    quotas: ClassVar[Mapping[str, float]] = {
        "ssm:GetParameter": 40,
        "ssm:GetParameters": 40,
        "ssm:DescribeParameters": 3,
        "ssm:PutParameter": 3,
        "ssm:DeleteParameters": 3,
        "ssm:AddTagsToResource": 3,
    }
    delete_batch = 10

    service = "ssm"
    eso_service = "ParameterStore"
    forbidden = re.compile(r"[^A-Za-z0-9_.-]")

    def __init__(self, url: Url) -> None:
        super().__init__(url)
        tier = url.choice("tier", "standard", "advanced", "intelligent-tiering")
        # None leaves it to the account's default.
        self.tier = tier.title() if "tier" in url.options else None
        self.limits = Limits(
            service="SSM",
            example_url="ssm://prod/eks",
            longest_name=LONGEST_NAME,
            name_limit_words="has room for",
            largest_value=STANDARD_SIZE if tier == "standard" else ADVANCED_SIZE,
            largest_mark=LONGEST_DESCRIPTION,
            mark_place="description",
        )

    def name(self, segments: Sequence[str]) -> str:
        return "/" + "/".join(self.forbidden.sub("-", segment) for segment in segments)

    def fold(self, name: str) -> str:
        return with_slash(name)

    def spelling_problem(self, name: str) -> str | None:
        if self.forbidden.search(name.replace("/", "")):
            return "SSM allows only letters, digits and /_.- in a name."
        if "/" in name and not name.startswith("/"):
            return f"in SSM a name with a / in it starts with one too. Did you mean /{name}?"
        return None

    def name_problem(self, name: str) -> str | None:
        if problem := self.limits.name_problem(name):
            return problem
        if name.endswith("/") or "//" in name:
            return "SSM refuses a name with an empty part. Rename the output."
        if name.removeprefix("/").lower().startswith(("aws", "ssm")):
            return "SSM reserves names that begin with aws or ssm. Begin the URL's path with another word."
        if name.count("/") > MOST_LEVELS:
            return f"the name has {name.count('/')} levels, and SSM allows {MOST_LEVELS}. Shorten the path."
        return None

    def entry_problem(self, entry: Entry, stored: Stored | None = None) -> str | None:
        limits = self.limits
        if stored and isinstance(stored.detail, Parameter) and stored.detail.is_advanced:
            limits = replace(limits, largest_value=ADVANCED_SIZE)
        text = entry.value.text
        fits_advanced = len(text.encode(errors="surrogatepass")) <= ADVANCED_SIZE
        remedy = "Add ?tier=advanced, which AWS bills" if fits_advanced else "Use secretsmanager://"
        other = "leave out layout=bundle" if self.bundled else "exclude the output"
        if problem := limits.size_problem(entry, f"{remedy}, or {other}"):
            return problem
        if "}}" in text.partition("{{")[2]:
            return (
                "SSM refuses a value that holds {{ and then }}. Publish the output as base64 (--base64 NAME, "
                "or base64: in the config), or exclude it."
            )
        return None

    def policy(self, role: PolicyRole, scopes: Sequence[str], names: Sequence[str] = ()) -> str:
        return document(self, scopes, names, partial(self._statements, role))

    def _statements(self, role: PolicyRole, scopes: Sequence[str], exact: Sequence[str]) -> list[Statement]:
        patterns = [pattern for scope in scopes for pattern in self._patterns(scope)]
        parameters = [self.arn("ssm", f"parameter{name}") for name in [*patterns, *map(self.fold, exact)]]
        actions = (
            ["ssm:GetParameter"]
            if role is PolicyRole.READER
            else ["ssm:GetParameters", "ssm:GetParametersByPath"]
        )
        if role is PolicyRole.WRITER:
            actions += ["ssm:PutParameter", "ssm:DeleteParameters"]
            if self.tags:
                actions.append("ssm:AddTagsToResource")
        statements = [allow("Parameters", actions, parameters)]
        if role is not PolicyRole.READER:
            # IAM cannot narrow a listing. It shows no values.
            statements.append(allow("ListParameters", ["ssm:DescribeParameters"], ["*"]))
        if role is PolicyRole.PLANNER:
            # Without this, AWS's own key decrypts for anybody who may get the parameter.
            ours = {"StringLike": {"kms:EncryptionContext:PARAMETER_ARN": parameters}}
            statements.append(
                allow("NoDecrypt", ["kms:Decrypt"], ["*"]) | {"Effect": "Deny", "Condition": ours}
            )
        return statements + key_statements(self, role)

    def _patterns(self, scope: str) -> list[str]:
        name = self.scope_name(scope)
        return [name, f"{name}/*"] if scope else ["/*"]
