"""Reads and writes secrets. The mark is in the description, which one request writes with the value.

There is no conditional update. A write looks first, and then checks which version it followed.

The listing can be five minutes old. It is believed only about a marked secret that needs no change of
settings and whose listed version is the one just read; any other is described, as is one about to change.
"""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError, TransientError
from outpub.model.marks import Mark, split_description
from outpub.model.values import Value
from outpub.remote.aws.errors import DENIED
from outpub.remote.aws.session import Reply
from outpub.remote.pacing import Pacer
from outpub.remote.retries import CATCH_UP_ATTEMPTS, retry
from outpub.remote.statuses import RejectedError
from outpub.stores.aws.api import AwsApi, as_tags, chunks, shortest_prefixes
from outpub.stores.base import Client
from outpub.stores.ownership import changed_meanwhile, check_deletable, check_writable, overwrote, text_of
from outpub.stores.secretsmanager.rules import SecretsManagerRules

Secrets: TypeAlias = dict[str, Reply]  # by name

NAMES_PER_GET = 20
VALUES_PER_FILTER = 10
PAGE_SIZE = 100
_NOT_FOUND = "ResourceNotFoundException"
_EXISTS = "ResourceExistsException"
_WRONG_STATE = "InvalidRequestException"  # among others, for a secret that awaits deletion
_UNREADABLE = {
    **dict.fromkeys(
        DENIED,
        "permission to read it is denied. Allow secretsmanager:GetSecretValue, and kms:Decrypt on its key.",
    ),
    "DecryptionFailure": "its KMS key is disabled, gone or not allowed. Check the key and its policy.",
}
_ABOUT_ONE_SECRET = {_NOT_FOUND, _WRONG_STATE, *_UNREADABLE}


class SecretsManagerClient(Client):
    def __init__(self, rules: SecretsManagerRules, pacer: Pacer) -> None:
        self._rules = rules
        self._pacer = pacer
        self._api = AwsApi(rules, pacer)

    def read(self, scopes: Sequence[str], names: Sequence[str]) -> list[Stored]:
        # One secret alone is better described than listed.
        prefixes = [*map(self._rules.scope_name, scopes), *names] if scopes or len(names) > 1 else []
        listed, got = self._list_and_get(prefixes, names)
        # A secret with no value is "not found" too, and only the listing tells the two apart.
        wanted = [n for n in names if not prefixes or n in listed or got[n].get("ErrorCode") != _NOT_FOUND]
        others = sorted(_marked_with(set(scopes), listed) - got.keys())
        doubtful = [name for name in wanted if not self._is_settled(listed.get(name, {}), got[name])] + others
        listed.update(zip(doubtful, self._pacer.each(self._describe, doubtful), strict=True))
        found = [self._stored(listed[name], got.get(name)) for name in [*wanted, *others] if listed[name]]
        return [stored for stored in found if stored.name in got or not stored.deleted]

    def _list_and_get(self, prefixes: Sequence[str], names: Sequence[str]) -> tuple[Secrets, Secrets]:
        """Lists and fetches at once, since neither needs the other's reply."""
        listed: Secrets = {}
        got: Secrets = {}
        jobs: list[tuple[Secrets, Callable[[], Secrets]]] = []
        for group in chunks(shortest_prefixes(prefixes), VALUES_PER_FILTER):
            jobs.append((listed, partial(self._list, group)))
        for batch in chunks(names, NAMES_PER_GET):
            jobs.append((got, partial(self._get_batch, batch)))
        self._pacer.each(lambda job: job[0].update(job[1]()), jobs)
        return listed, got

    def write(self, entry: Entry, previous: Stored | None) -> None:
        if previous and (secret := self._describe(entry.name)):
            self._update(secret, entry, previous)
            return
        tags = {"Tags": as_tags(self._rules.tags)} if self._rules.tags else {}
        key = {"KmsKeyId": self._rules.kms_key} if self._rules.kms_key else {}
        self._put("CreateSecret", entry, Name=entry.name, SecretString=entry.value.text, **tags, **key)

    def _update(self, secret: Reply, entry: Entry, previous: Stored) -> None:
        is_as_seen = _version_at(secret, "AWSCURRENT") == previous.detail
        text = text_of(previous)
        if not (is_as_seen or _is_deleted(secret)):
            text = self._get(entry.name).get("SecretString")
        is_expected = text in (text_of(previous), entry.value.text)
        check_writable(_mark(secret), entry, previous, value_changed=not is_expected)
        self._refuse_managed(secret)
        if _is_deleted(secret):
            self._call("RestoreSecret", secret)
            text = self._get(entry.name).get("SecretString")
        outdated = self._outdated(secret)
        changes = {} if text == entry.value.text else {"SecretString": entry.value.text}
        if "KMS key" in outdated:
            changes["KmsKeyId"] = str(self._rules.kms_key)
        if changes or _mark(secret) != entry.mark:
            token = self._put("UpdateSecret", entry, SecretId=secret["ARN"], **changes)
            self._confirm(entry, secret, token if "SecretString" in changes else None)
        if "tags" in outdated:
            self._call("TagResource", secret, Tags=as_tags(self._rules.tags))

    def _confirm(self, entry: Entry, before: Reply, new_version: str | None) -> None:
        """Fails if somebody wrote a value between our look and our write."""
        after = self._describe_with(entry.name, new_version)
        if new_version and _version_at(after, "AWSCURRENT") != new_version:
            return  # a later write followed ours, and brought its own mark
        followed = _version_at(after, "AWSPREVIOUS" if new_version else "AWSCURRENT")
        if followed in (None, _version_at(before, "AWSCURRENT")):
            return
        if self._get(entry.name, VersionId=str(followed)).get("SecretString") == entry.value.text:
            return
        if new_version is None and _mark(after) == entry.mark and not entry.mark.sensitive:
            # Our plain mark is on their value, which may be a secret.
            hidden = replace(entry.mark, sensitive=True)
            self._call("UpdateSecret", after, Description=hidden.in_description(entry.description))
        raise overwrote(entry.name)

    def _describe_with(self, name: str, version: str | None) -> Reply:
        """Waits briefly for the description to show a version that was just written."""

        def describe() -> Reply:
            secret = self._describe(name)
            if version and version not in secret.get("VersionIdsToStages", {}):
                raise TransientError(f"{name} does not show the version that was just written. Run again.")
            return secret

        return retry(describe, attempts=CATCH_UP_ATTEMPTS)

    def delete(self, entries: Sequence[Stored]) -> None:
        for stored in entries:
            secret = self._describe(stored.name)
            if not secret or _is_deleted(secret):
                continue
            check_deletable(_mark(secret), stored)
            self._refuse_managed(secret)
            if secret.get("ReplicationStatus"):
                raise StoreError(f"{stored.name} has replicas, so AWS will not delete it. Remove them first.")
            days = self._rules.recovery_days
            how = {"RecoveryWindowInDays": days} if days else {"ForceDeleteWithoutRecovery": True}
            try:
                self._call("DeleteSecret", secret, **how)
            except RejectedError as error:
                # A retry after a lost reply finds it deleted.
                if error.code not in (_NOT_FOUND, _WRONG_STATE):
                    raise
                if (secret := self._describe(stored.name)) and not _is_deleted(secret):
                    raise

    def unmark(self, stored: Stored) -> None:
        secret = self._describe(stored.name)
        mark, description = split_description(secret.get("Description"))
        if mark and not _is_deleted(secret):
            check_deletable(mark, stored)
            self._call("UpdateSecret", secret, Description=description)
            # Some emulators take an empty description to mean no change.
            if not description and _mark(self._describe(stored.name)):
                self._call("UpdateSecret", secret, Description=" ")

    def destination(self) -> str:
        return self._api.destination()

    def marked_under(self, prefix: str) -> list[Stored]:
        listed = self._list([self._rules.scope_name(prefix)]).values()
        return [self._stored(secret) for secret in listed if _mark(secret) and not _is_deleted(secret)]

    def lookup(self, name: str, version: str | None) -> Value | None:
        """Fetches anybody's secret. A version is an id or a staging label, such as AWSPREVIOUS."""
        got = self._get(name, **_version_selector(version))
        if (code := got.get("ErrorCode")) in _UNREADABLE:
            raise StoreError(f"{name}: {_UNREADABLE[code]}")
        if code:
            return None
        if "SecretString" not in got:
            raise StoreError(
                f"{name} is a binary secret, and only text can be substituted. Store it as text."
            )
        try:
            # The mark says nothing about an older version.
            mark = None if version else _mark(self._describe(name))
        except RejectedError as error:
            if error.code not in DENIED:
                raise
            mark = None
        return Value(got["SecretString"], mark is None or mark.sensitive)

    def _put(self, operation: str, entry: Entry, **parameters: object) -> str:
        # Every attempt has the same token, which becomes the version's id, so a retry adds no version.
        token = str(uuid.uuid4())
        parameters |= {
            "Description": entry.mark.in_description(entry.description),
            "ClientRequestToken": token,
        }
        try:
            reply = self._api.call(f"secretsmanager:{operation}", entry.name, **parameters)
            token = str(reply.get("VersionId", token))
        except RejectedError as error:
            if error.code not in (_EXISTS, _WRONG_STATE):
                raise
            secret = self._describe(entry.name)
            if token in secret.get("VersionIdsToStages", {}):
                return token
            if operation == "CreateSecret" and not secret:
                raise StoreError(f"{entry.name} is still being deleted. Run again in a minute.") from None
            if operation == "CreateSecret" or _is_deleted(secret):
                raise changed_meanwhile(entry.name) from None
            raise
        return token

    def _refuse_managed(self, secret: Reply) -> None:
        if reason := self._managed(secret):
            raise StoreError(f"{secret['Name']} was left alone: {reason}. Exclude or rename the output.")

    def _is_settled(self, listed: Reply, got: Reply) -> bool:
        stages = listed.get("SecretVersionsToStages", {}).get(got.get("VersionId"), [])
        if "AWSCURRENT" not in stages or not _mark(listed):
            return False
        return not (_is_deleted(listed) or self._managed(listed) or self._outdated(listed))

    def _stored(self, secret: Reply, got: Reply | None = None) -> Stored:
        """What the replies say of one secret.

        `got` is None for a secret that is not wanted, whose settings do not matter.
        """
        mark, deleted = _mark(secret), _is_deleted(secret)
        sensitive = mark is None or mark.sensitive
        read = got if got and not deleted else {}
        has_value = any("AWSCURRENT" in stages for stages in secret.get("VersionIdsToStages", {}).values())
        if has_value and read.get("ErrorCode") in (_NOT_FOUND, _WRONG_STATE):
            # Taken for an empty bundle, it would lose its other fields at the next write.
            raise changed_meanwhile(secret["Name"])
        return Stored(
            secret["Name"],
            mark,
            Value(read["SecretString"], sensitive) if "SecretString" in read else None,
            sensitive,
            deleted=deleted,
            is_binary="SecretBinary" in read,
            unreadable=_UNREADABLE.get(read.get("ErrorCode", "")),
            managed=self._managed(secret),
            outdated=self._outdated(secret) if got else (),
            description=split_description(secret.get("Description"))[1],
            detail=read.get("VersionId"),
        )

    def _managed(self, secret: Reply) -> str | None:
        if secret.get("OwningService"):
            return f"the AWS service {secret['OwningService']} manages it"
        if secret.get("RotationEnabled"):
            return "Secrets Manager rotates it"
        if secret.get("PrimaryRegion", self._api.region) != self._api.region:
            return f"it is a replica of a secret in {secret['PrimaryRegion']}"
        return None

    def _outdated(self, secret: Reply) -> tuple[str, ...]:
        tags = {tag["Key"]: tag.get("Value", "") for tag in secret.get("Tags", [])}
        drift = {
            "KMS key": self._api.key_differs(secret.get("KmsKeyId") or "alias/aws/secretsmanager"),
            "tags": not self._rules.tags.items() <= tags.items(),
        }
        return tuple(setting for setting, differs in drift.items() if differs)

    def _list(self, prefixes: Sequence[str]) -> Secrets:
        narrowed = {} if "" in prefixes else {"Filters": [{"Key": "name", "Values": list(prefixes)}]}
        listed = self._api.pages(
            "secretsmanager:ListSecrets",
            "SecretList",
            IncludePlannedDeletion=True,
            MaxResults=PAGE_SIZE,
            **narrowed,
        )
        return {secret["Name"]: secret for secret in listed}

    def _get_batch(self, names: Sequence[str]) -> Secrets:
        """For each name, its value or an "ErrorCode"."""
        try:
            reply = self._api.call("secretsmanager:BatchGetSecretValue", SecretIdList=list(names))
        except RejectedError as error:
            # One secret's fault can fail the whole batch. A denial is about the batch itself.
            if error.code in DENIED or error.code not in _ABOUT_ONE_SECRET:
                raise
            reply = {}
        got = {found["Name"]: found for found in reply.get("SecretValues", [])}
        got |= {e["SecretId"]: e for e in reply.get("Errors", []) if e.get("ErrorCode") in _ABOUT_ONE_SECRET}
        return {name: got.get(name) or self._get(name) for name in names}

    def _get(self, name: str, **version: str) -> Reply:
        try:
            return self._api.call("secretsmanager:GetSecretValue", name, SecretId=name, **version)
        except RejectedError as error:
            if error.code not in _ABOUT_ONE_SECRET:
                raise
            return {"ErrorCode": error.code}

    def _describe(self, name: str) -> Reply:
        """Describes a secret. The reply is empty if there is none."""
        try:
            return self._api.call("secretsmanager:DescribeSecret", name, SecretId=name)
        except RejectedError as error:
            if error.code != _NOT_FOUND:
                raise
            return {}

    def _call(self, operation: str, secret: Reply, **parameters: object) -> None:
        # By ARN, which a new secret of the same name would not share.
        self._api.call(f"secretsmanager:{operation}", secret["Name"], SecretId=secret["ARN"], **parameters)


def _mark(secret: Reply) -> Mark | None:
    return Mark.decode(secret.get("Description"))


def _marked_with(scopes: set[str], secrets: Secrets) -> set[str]:
    marks = {name: _mark(secret) for name, secret in secrets.items() if not _is_deleted(secret)}
    return {name for name, mark in marks.items() if mark and mark.scope in scopes}


def _version_at(secret: Reply, stage: str) -> str | None:
    versions = secret.get("VersionIdsToStages", {})
    return next((version for version, stages in versions.items() if stage in stages), None)


def _is_deleted(secret: Reply) -> bool:
    return secret.get("DeletedDate") is not None


def _version_selector(version: str | None) -> dict[str, str]:
    if version is None:
        return {}
    # ESO writes an id as uuid/ID.
    if version.startswith("uuid/") or 32 <= len(version) <= 64:
        return {"VersionId": version.removeprefix("uuid/")}
    return {"VersionStage": version}
