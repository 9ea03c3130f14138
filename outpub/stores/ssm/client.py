"""Reads and writes SSM parameters. The mark is the description, which one request writes with the value.

Values and descriptions come from different requests, and the listing can lag. They are taken together only
when both show the same version.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from outpub.model.entries import Entry, Stored
from outpub.model.errors import TransientError
from outpub.model.marks import Mark
from outpub.model.values import Value
from outpub.remote.aws.errors import DENIED
from outpub.remote.aws.session import Reply
from outpub.remote.pacing import Pacer
from outpub.remote.retries import retry
from outpub.remote.statuses import RejectedError
from outpub.stores.aws.api import Api, as_tags, chunks, shortest_prefixes
from outpub.stores.base import Client
from outpub.stores.ownership import changed_meanwhile, check_deletable
from outpub.stores.ssm.rules import SsmRules

Parameters: TypeAlias = dict[str, Reply]  # by name

NAMES_PER_GET = 10
NAMES_PER_FILTER = 25  # a filter takes 50 values, and a name may need two
PAGE_SIZE = 50
# How often to look again at a listing that lags: about 8 seconds in all.
CATCH_UP_ATTEMPTS = 7
_CANNOT_DECRYPT = DENIED | {"InvalidKeyId"}


class SsmClient(Client):
    def __init__(self, rules: SsmRules, pacer: Pacer) -> None:
        self._rules = rules
        self._pacer = pacer
        self._api = Api(rules, pacer)

    def read(self, scopes: Sequence[str], names: Sequence[str]) -> list[Stored]:
        listed: Parameters = {}
        tagged: Parameters = {}
        got: Parameters = {}
        # A prefix finds both layouts. A listing's pages come one after another, so it starts first.
        prefixes = shortest_prefixes([*map(self._rules.scope_name, scopes), *names])
        groups = chunks(prefixes, NAMES_PER_FILTER)
        jobs: list[tuple[Parameters, Callable[[], Parameters]]] = []
        jobs += [(listed, partial(self._describe, "BeginsWith", group)) for group in groups]
        if self._rules.tags and names:
            # Listings show no tags but can filter by them, which saves a request for each name.
            jobs += [
                (tagged, partial(self._describe, "BeginsWith", group, self._rules.tags)) for group in groups
            ]
        jobs += [(got, partial(self._get, batch, decrypt=True)) for batch in chunks(names, NAMES_PER_GET)]
        self._pacer.each(lambda job: job[0].update(job[1]()), jobs)

        current = self._joined(got, listed, decrypt=True)
        others = listed.keys() - set(names)
        return [
            *(self._stored(name, found, tagged=name in tagged) for name, found in current.items()),
            *(self._stored(name, listed[name] | {"Value": None}) for name in sorted(others)),
        ]

    def write(self, entry: Entry, previous: Stored | None) -> None:
        if previous is None:
            self._create(entry)
            return
        if not _lacks_only_tags(previous, entry):
            self._api.call("ssm:PutParameter", entry.name, Overwrite=True, **self._parameter(entry, previous))
        if "tags" in previous.outdated:
            # SSM refuses Tags together with Overwrite.
            tags = as_tags(self._rules.tags)
            self._api.call(
                "ssm:AddTagsToResource",
                entry.name,
                ResourceType="Parameter",
                ResourceId=entry.name,
                Tags=tags,
            )

    def delete(self, entries: Sequence[Stored]) -> None:
        seen = {stored.name: stored for stored in entries}
        current = self._current(list(seen), decrypt=False)
        ours = [name for name, found in current.items() if _mark(found) == seen[name].mark]
        if ours:
            self._api.call("ssm:DeleteParameters", ", ".join(ours), Names=ours)
        for name, found in sorted(current.items()):
            check_deletable(_mark(found), seen[name])

    def scopes_under(self, prefix: str) -> set[str]:
        listed = self._describe("BeginsWith", [self._rules.scope_name(prefix)])
        return {mark.scope for mark in map(_mark, listed.values()) if mark}

    def lookup(self, name: str, version: str | None) -> Value | None:
        name = name if name.startswith("arn:") else _with_slash(name)
        selector = name if version is None else f"{name}:{version}"
        try:
            found = self._api.call("ssm:GetParameter", name, Name=selector, WithDecryption=True)["Parameter"]
        except RejectedError as error:
            if error.code in ("ParameterNotFound", "ParameterVersionNotFound"):
                return None
            raise
        return Value(found["Value"], found["Type"] == "SecureString")

    def _create(self, entry: Entry) -> None:
        tags = {"Tags": as_tags(self._rules.tags)} if self._rules.tags else {}
        try:
            self._api.call("ssm:PutParameter", entry.name, **self._parameter(entry, None), **tags)
        except RejectedError as error:
            if error.code != "ParameterAlreadyExists":
                raise
            # A retry after a lost reply meets its own first attempt.
            found = self._current([entry.name], decrypt=True).get(entry.name, {})
            if (_mark(found), found.get("Value")) != (entry.mark, entry.value.text):
                raise changed_meanwhile(entry.name) from None

    def _parameter(self, entry: Entry, previous: Stored | None) -> Reply:
        secure = entry.value.sensitive or bool(previous and previous.sensitive)
        earlier_key = previous.detail if previous else None
        parameter = {
            "Name": entry.name,
            "Value": entry.value.text,
            "Description": entry.mark.encode(),
            "Type": "SecureString" if secure else "String",
            "KeyId": (self._rules.kms_key or earlier_key) if secure else None,
            # An advanced parameter never goes back, and SSM refuses the attempt.
            "Tier": None if previous and self._rules.tier == "Standard" else self._rules.tier,
        }
        return {key: value for key, value in parameter.items() if value is not None}

    def _stored(self, name: str, found: Reply, tagged: bool | None = None) -> Stored:
        """`tagged` is None for a parameter that is not wanted, whose settings do not matter."""
        mark, secure = _mark(found), found["Type"] == "SecureString"
        sensitive = secure or (mark.sensitive if mark else found["Type"] != "String")
        key = found.get("KeyId", "alias/aws/ssm") if secure else None
        value = None if found["Value"] is None else Value(found["Value"], sensitive)
        outdated = () if tagged is None else self._outdated(found, key, sensitive, tagged)
        return Stored(
            name, mark, value, sensitive, unreadable=found.get("Why"), outdated=outdated, detail=key
        )

    def _outdated(self, found: Reply, key: str | None, sensitive: bool, tagged: bool) -> tuple[str, ...]:
        drift = {
            "type": found["Type"] != "SecureString" and (sensitive or found["Type"] != "String"),
            "KMS key": key is not None and self._api.key_differs(key),
            "tier": self._rules.tier == "Advanced" and found.get("Tier") != "Advanced",
            "tags": bool(self._rules.tags) and not tagged,
        }
        return tuple(setting for setting, differs in drift.items() if differs)

    def _current(self, names: Sequence[str], decrypt: bool) -> Parameters:
        got = self._get(names, decrypt)
        return self._joined(got, self._describe("Equals", list(got)) if got else {}, decrypt)

    def _joined(self, got: Parameters, listed: Parameters, decrypt: bool) -> Parameters:
        """Each parameter that exists, with the description of the same version."""
        joined: Parameters = {}

        def lagging_after(got: Parameters, listed: Parameters) -> list[str]:
            for name, found in got.items():
                if listed.get(name, {}).get("Version") == found["Version"]:
                    joined[name] = listed[name] | found
            return sorted(got.keys() - joined.keys())

        lagging = lagging_after(got, listed)

        def look_again() -> None:
            nonlocal lagging
            got: Parameters = {}
            listed: Parameters = {}
            for batch in chunks(lagging, NAMES_PER_GET):
                got |= self._get(batch, decrypt)
            for batch in chunks(list(got), NAMES_PER_FILTER):
                listed |= self._describe("Equals", batch)
            if lagging := lagging_after(got, listed):
                raise TransientError(
                    f"{lagging[0]}: SSM's listing lags behind its value, so its owner is unknown. Run again."
                )

        if lagging:
            retry(look_again, attempts=CATCH_UP_ATTEMPTS)
        return joined

    def _get(self, names: Sequence[str], decrypt: bool) -> Parameters:
        """A value that may not be decrypted is None, with the reason under "Why"."""
        try:
            return self._get_all(names, decrypt)
        except RejectedError as error:
            if not decrypt or error.code not in _CANNOT_DECRYPT:
                raise
        # One such value fails the whole batch.
        got = self._get_all(names, decrypt=False)
        for name in [name for name, found in got.items() if found["Type"] == "SecureString"]:
            try:
                got.update(self._get_all([name], decrypt=True))
            except RejectedError as error:
                if error.code not in _CANNOT_DECRYPT:
                    raise
                got[name]["Why"] = _why_unreadable(error.code)
        return got

    def _get_all(self, names: Sequence[str], decrypt: bool) -> Parameters:
        reply = self._api.call("ssm:GetParameters", Names=list(names), WithDecryption=decrypt)
        got = {_with_slash(found["Name"]): found for found in reply.get("Parameters", [])}
        for found in got.values():
            if found["Type"] == "SecureString" and not decrypt:
                found["Value"] = None
        return got

    def _describe(
        self, option: str, names: Sequence[str], tags: Mapping[str, str] | None = None
    ) -> Parameters:
        # SSM lists a name of one level without its slash, so ask for both spellings.
        values = [*names, *(name[1:] for name in names if name.count("/") == 1)]
        filters: list[Reply] = [] if "/" in names else [{"Key": "Name", "Option": option, "Values": values}]
        for key, value in (tags or {}).items():
            filters.append({"Key": f"tag:{key}", "Values": [value]} if value else {"Key": f"tag:{key}"})
        narrowed = {"ParameterFilters": filters} if filters else {}
        listed = self._api.pages("ssm:DescribeParameters", "Parameters", MaxResults=PAGE_SIZE, **narrowed)
        return {_with_slash(found["Name"]): found for found in listed}


def _with_slash(name: str) -> str:
    return "/" + name.removeprefix("/")


def _mark(found: Reply) -> Mark | None:
    return Mark.decode(found.get("Description"))


def _why_unreadable(code: str) -> str:
    if code in DENIED:
        return (
            "permission to decrypt it is denied. Allow kms:Decrypt on its key, as the writer's policy does."
        )
    return "its KMS key is disabled or gone. Enable the key, or delete the parameter."


def _lacks_only_tags(previous: Stored, entry: Entry) -> bool:
    """A newer serial alone is not worth a version."""
    if previous.outdated != ("tags",) or previous.mark is None or previous.value is None:
        return False
    same_mark = previous.mark.owner.same_as(entry.mark.owner) and (
        replace(previous.mark, owner=entry.mark.owner) == entry.mark
    )
    return same_mark and previous.value.text == entry.value.text
