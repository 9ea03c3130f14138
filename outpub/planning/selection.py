"""From a reference to its value, and to the key of the entry that carries it."""

import difflib
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass

from outpub.model.errors import ConfigError, suggestion
from outpub.model.outputs import Snapshot
from outpub.model.references import Fixed, Reference, Text, format_steps
from outpub.model.sources import Source
from outpub.model.values import UNKNOWN, Json, Value, as_text, decoded, is_known, member
from outpub.planning.outputs import both_names, matches
from outpub.stores.bundle import field_name


class MissingError(Exception):
    """A reference has no value. The message completes a sentence that starts with who needs it."""

    def __init__(self, reference: object, why: str) -> None:
        super().__init__(f"needs {reference}, but {why}")


@dataclass(frozen=True, slots=True)
class Item:
    """One value to publish, before a store has named it."""

    key: str
    reference: Reference
    encoded: bool
    value: Value | None  # in the form that is stored; None for an external source

    @property
    def derived(self) -> bool:
        return self.key != self.reference.output


def item_for(reference: Reference, source: Source, value: Value | None) -> Item:
    """The item that publishes a reference. The key depends on the declaration alone, never on the value."""
    member_name = ".".join([reference.output, *map(str, reference.members)])
    encoded = matches([*both_names(source, reference.output), member_name], source.base64)
    if value is not None and value.known:
        value = Value(b64encode(value.text.encode()).decode() if encoded else value.text, value.sensitive)
    key = key_of(reference) + (".base64" if encoded and reference.alias is None else "")
    return Item(key, reference, encoded, value)


def key_of(reference: Reference) -> str:
    parts = [reference.output, *map(str, reference.members)]
    if reference.join is not None:
        parts.append("joined")
    return reference.alias or ".".join(parts)


def published_key(reference: Reference, snapshot: Snapshot) -> str | None:
    """The key under which a published scope has an entry for exactly this reference."""
    if not reference.members and reference.join is None and reference.output in snapshot.outputs:
        return reference.output
    return next(
        (key for key in (key_of(reference), field_name(key_of(reference))) if key in snapshot.derived), None
    )


def value_of(binding: Reference | Text | Fixed, snapshots: Mapping[str, Snapshot]) -> Value | None:
    """The reference's value, or None for an optional reference that is absent."""
    if isinstance(binding, Fixed):
        return Value(binding.data, sensitive=False)
    if isinstance(binding, Text):
        return _composed(binding, snapshots)
    if falls_back(binding, snapshots[binding.source]):
        return value_of(binding.default, snapshots) if binding.default else None
    return select(binding, snapshots[binding.source])


def falls_back(reference: Reference, snapshot: Snapshot) -> bool:
    """Whether its `default` or `optional` applies. Of a unit with no state, nothing is known to be absent."""
    if not reference.may_be_absent or snapshot.never_applied:
        return False
    try:
        select(reference, snapshot)
    except MissingError:
        return True
    return False


def fallback_warning(reference: Reference, snapshot: Snapshot) -> str | None:
    """A warning for a reference that falls back.

    A misspelt output would otherwise fall back for ever, unnoticed.
    """
    if reference.output in {*snapshot.outputs, *snapshot.nulls} or not falls_back(reference, snapshot):
        return None
    similar = difflib.get_close_matches(reference.output, list(snapshot.outputs), n=1, cutoff=0.9)
    if not similar:
        return None
    outcome = "is left out" if reference.optional else "takes its default"
    return f"{reference.place}: {reference} is no output, and {outcome}. Did you mean {similar[0]}?"


def _composed(text: Text, snapshots: Mapping[str, Snapshot]) -> Value:
    values = [
        Value(part, sensitive=False) if isinstance(part, str) else select(part, snapshots[part.source])
        for part in text.parts
    ]
    data = "".join(value.text for value in values) if all(value.known for value in values) else UNKNOWN
    return Value(data, sensitive=any(value.sensitive for value in values))


def select(reference: Reference, snapshot: Snapshot) -> Value:
    derived = snapshot.derived.get(published_key(reference, snapshot) or "")
    # Its publisher may have joined the list with another separator.
    if derived and (reference.join is None or reference.output not in snapshot.outputs):
        return derived
    output = snapshot.outputs.get(reference.output)
    if output is None:
        raise MissingError(reference, _why_absent(reference, snapshot))
    data = output.data
    for depth, step in enumerate(reference.members):
        if data is UNKNOWN:
            break
        parent = decoded(data)
        data = member(parent, step)
        if data is None:
            holder = format_steps((reference.source, reference.output, *reference.members[:depth]))
            raise MissingError(reference, _why_no_member(holder, parent, step, output.sensitive))
    if reference.join is not None:
        data = _joined(reference, reference.join, decoded(data))
    return Value(data, output.sensitive)


def likely_rename(name: str, snapshot: Snapshot) -> str:
    """A sentence on which output of a Terraform plan replaces this one, or nothing."""
    applied = snapshot.applied or {}
    added = {new: value for new, value in snapshot.outputs.items() if new not in applied}
    same = [new for new, value in added.items() if value.data == applied[name].data]
    return f" It looks renamed to {same[0]}." if len(same) == 1 else suggestion(name, same or added)


def _joined(reference: Reference, separator: str, data: Json) -> Json:
    if not is_known(data):
        return UNKNOWN
    if not isinstance(data, list) or any(item is None or isinstance(item, list | dict) for item in data):
        raise ConfigError(
            f"{reference.place}: join needs a list of strings, numbers or booleans, and {reference} is not "
            "one. Leave join out to get JSON."
        )
    return separator.join(map(as_text, data))


def _why_absent(reference: Reference, snapshot: Snapshot) -> str:
    name = reference.output
    if name in snapshot.nulls:
        return "the Terraform plan makes it null. Remove the reference first."
    if name in (snapshot.applied or {}):
        return "the Terraform plan removes it." + (
            likely_rename(name, snapshot) or " Remove the reference first."
        )
    if not snapshot.outputs:
        return f"{reference.source} has no outputs. Apply it first."
    hint = suggestion(name, snapshot.outputs) or " It may be null, or left out by include, exclude or rename."
    return f"{reference.source} has no such output.{hint}"


def _why_no_member(holder: str, parent: Json, step: str | int, sensitive: bool) -> str:
    if isinstance(parent, dict):
        if str(step) in parent:
            return "it is null. Give it a value or remove the reference."
        # The keys of a sensitive map are part of its value.
        hint = "" if sensitive else suggestion(str(step), parent)
        return f"{holder} has no such member.{hint or ' Check the reference.'}"
    if isinstance(parent, list):
        return f"{holder} is a list with no such item. Items are [0], [1] and so on."
    return f"{holder} is not a map or a list, nor JSON text of one. Refer to it whole."
