"""Reads and writes SSM parameters. The mark is in the description, which one request writes with the value.

SSM has no conditional update. A write looks first, and then checks that it made the very next version.
"""

from collections.abc import Container, Sequence
from dataclasses import replace

from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError
from outpub.model.marks import split_description
from outpub.model.values import Value
from outpub.remote.aws.session import Reply
from outpub.remote.pacing import Pacer
from outpub.remote.statuses import RejectedError
from outpub.stores.aws.api import AwsApi, as_tags
from outpub.stores.base import Client
from outpub.stores.ownership import changed_meanwhile, check_deletable, check_writable, overwrote, text_of
from outpub.stores.ssm.parameter import Parameter, with_slash
from outpub.stores.ssm.reading import ParameterReader
from outpub.stores.ssm.rules import SsmRules


class SsmClient(Client):
    def __init__(self, rules: SsmRules, pacer: Pacer) -> None:
        self._rules = rules
        self._api = AwsApi(rules, pacer)
        self._reader = ParameterReader(self._api, pacer)

    def read(self, scopes: Sequence[str], names: Sequence[str]) -> list[Stored]:
        found = self._reader.read(sorted(set(map(self._rules.scope_name, scopes))), names)
        wanted = {name: found.pop(with_slash(name)) for name in names if with_slash(name) in found}
        tagged = self._reader.described(list(wanted), self._rules.tags) if self._rules.tags else None
        stored = []
        for name, parameter in wanted.items():
            outdated = self._outdated(parameter, has_tags=tagged is None or with_slash(name) in tagged)
            stored.append(replace(_stored(name, parameter), outdated=outdated))
        return stored + [_listed(parameter) for _, parameter in sorted(found.items())]

    def write(self, entry: Entry, previous: Stored | None) -> None:
        current = self._look(entry, previous) if previous else None
        if previous is None or current is None:
            self._create(entry)
            return
        if not _lacks_only_tags(previous, entry):
            self._overwrite(current, self._request(entry, current))
        if "tags" in previous.outdated:
            # SSM refuses Tags together with Overwrite.
            request = {
                "ResourceType": "Parameter",
                "ResourceId": entry.name,
                "Tags": as_tags(self._rules.tags),
            }
            self._api.call("ssm:AddTagsToResource", entry.name, **request)

    def delete(self, entries: Sequence[Stored]) -> None:
        seen = {with_slash(stored.name): stored for stored in entries}
        current = self._reader.current([stored.name for stored in entries], decrypt=False)
        ours = [seen[name].name for name, found in current.items() if found.mark == seen[name].mark]
        if ours:
            self._api.call("ssm:DeleteParameters", ", ".join(ours), Names=ours)
        for name, found in sorted(current.items()):
            check_deletable(found.mark, seen[name])

    def unmark(self, stored: Stored) -> None:
        """Takes the mark off. A description cannot be changed without the value, so this adds a version."""
        current = self._current(stored.name)
        if current is None or current.mark is None:
            return
        check_deletable(current.mark, stored)
        if current.unreadable:
            raise StoreError(f"{stored.name}: {current.unreadable}")
        request = {
            "Name": stored.name,
            "Value": current.text,
            "Description": split_description(current.description)[1],
            "Type": current.type,
            "KeyId": current.key,
            "Tier": "Advanced" if current.is_advanced else "Standard",
        }
        self._overwrite(current, {key: value for key, value in request.items() if value is not None})

    def destination(self) -> str:
        return self._api.destination()

    def marked_under(self, prefix: str) -> list[Stored]:
        path = self._rules.scope_name(prefix)
        found = self._reader.read([path], [], deep=True)
        if prefix:
            found |= self._reader.described([path])
        return [_listed(parameter) for _, parameter in sorted(found.items()) if parameter.mark]

    def marked_nearby(self, prefix: str, known: Container[str]) -> list[Stored]:
        found = self._reader.first_below(self._rules.scope_name(prefix), known)
        return [_listed(parameter) for _, parameter in sorted(found.items()) if parameter.mark]

    def lookup(self, name: str, version: str | None) -> Value | None:
        name = name if name.startswith("arn:") else with_slash(name)
        selector = name if version is None else f"{name}:{version}"
        try:
            found = self._api.call("ssm:GetParameter", name, Name=selector, WithDecryption=True)["Parameter"]
        except RejectedError as error:
            if error.code in ("ParameterNotFound", "ParameterVersionNotFound"):
                return None
            raise
        return Value(found["Value"], found["Type"] == "SecureString")

    def _current(self, name: str) -> Parameter | None:
        return self._reader.current([name], decrypt=True).get(with_slash(name))

    def _look(self, entry: Entry, previous: Stored) -> Parameter | None:
        """The parameter that is about to be overwritten. Every change of its mark makes a new version."""
        seen = previous.detail
        found = self._reader.values([entry.name], decrypt=False).get(with_slash(entry.name))
        if found and isinstance(seen, Parameter) and found.is_same_version(seen):
            return seen
        if current := self._current(entry.name):
            is_expected = current.text in (text_of(previous), entry.value.text)
            check_writable(current.mark, entry, previous, value_changed=not is_expected)
        return current

    def _create(self, entry: Entry) -> None:
        tags = {"Tags": as_tags(self._rules.tags)} if self._rules.tags else {}
        try:
            self._put(self._request(entry, None) | tags)
        except RejectedError as error:
            if error.code != "ParameterAlreadyExists":
                raise
            current = self._current(entry.name)
            if current is None:
                raise changed_meanwhile(entry.name) from None
            # A retry after a lost reply meets its own first attempt.
            if (current.mark, current.text) != (entry.mark, entry.value.text):
                check_writable(current.mark, entry, None, value_changed=current.text != entry.value.text)
                self._overwrite(current, self._request(entry, current))

    def _overwrite(self, current: Parameter, request: Reply) -> None:
        name = request["Name"]
        version = self._put(request | {"Overwrite": True}, was_advanced=current.is_advanced)
        if version <= current.version:
            raise overwrote(name)
        # A version in between is harmless only if it is our own, whose reply was lost.
        for between in range(current.version + 1, version):
            found = self._reader.values([f"{name}:{between}"], decrypt=True).values()
            if [parameter.text for parameter in found] != [request["Value"]]:
                raise overwrote(name)

    def _put(self, request: Reply, *, was_advanced: bool = False) -> int:
        """Writes the parameter, and returns its new version."""
        name = request["Name"]
        reply = self._api.call("ssm:PutParameter", name, **request)
        version: int = reply.get("Version", 0)
        self._reader.written[with_slash(name)] = Parameter(
            name,
            request["Type"],
            version,
            description=request["Description"],
            key=request.get("KeyId"),
            is_advanced=was_advanced or reply.get("Tier") == "Advanced",
        )
        return version

    def _request(self, entry: Entry, current: Parameter | None) -> Reply:
        request = {
            "Name": entry.name,
            "Value": entry.value.text,
            "Description": entry.mark.in_description(entry.description),
            "Type": current.type if current else "String",
        }
        if entry.value.sensitive or request["Type"] == "SecureString":
            request["Type"] = "SecureString"
            if key := self._rules.kms_key or (current and current.key):
                request["KeyId"] = key
        # An advanced parameter never goes back, and SSM refuses the attempt.
        if current and current.is_advanced:
            request["Tier"] = "Advanced"
        elif self._rules.tier:
            request["Tier"] = self._rules.tier
        return request

    def _outdated(self, found: Parameter, *, has_tags: bool) -> tuple[str, ...]:
        drift = {
            "type": _is_sensitive(found) and not found.is_secure,
            "KMS key": found.key is not None and self._api.key_differs(found.key),
            "tier": self._rules.tier == "Advanced" and not found.is_advanced,
            "tags": not has_tags,
        }
        return tuple(setting for setting, differs in drift.items() if differs)


def _is_sensitive(found: Parameter) -> bool:
    return found.is_secure or (found.mark is not None and found.mark.sensitive)


def _stored(name: str, found: Parameter) -> Stored:
    mark, description = split_description(found.description)
    sensitive = _is_sensitive(found)
    value = None if found.text is None else Value(found.text, sensitive)
    return Stored(
        name, mark, value, sensitive, unreadable=found.unreadable, description=description, detail=found
    )


def _listed(found: Parameter) -> Stored:
    """What a listing says of one parameter.

    A name of one level is spelled as its mark has it, or else with its slash.
    """
    name, mark = with_slash(found.name), found.mark
    if mark and mark.is_exact and with_slash(mark.output) == name:
        name = mark.output
    return _stored(name, found)


def _lacks_only_tags(previous: Stored, entry: Entry) -> bool:
    """Whether only the tags need writing. A newer serial alone is not worth a version."""
    if previous.outdated != ("tags",) or previous.mark is None or previous.value is None:
        return False
    old, new = previous.mark, entry.mark
    same_mark = (
        old.owner.same_as(new.owner)
        and not old.owner.has_other_holder_than(new.owner)
        and replace(
            old, owner=new.owner, digest=new.digest, own_fields=new.own_fields, made_from=new.made_from
        )
        == new
    )
    return same_mark and previous.value.text == entry.value.text
