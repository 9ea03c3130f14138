"""From a reference to its value, and to the key of the entry that carries it."""

from base64 import b64encode
from dataclasses import dataclass

from outpub.model.errors import ConfigError, suggestion
from outpub.model.outputs import Snapshot
from outpub.model.references import Reference, format_steps
from outpub.model.sources import Source
from outpub.model.values import UNKNOWN, Json, Value, as_text, is_known, member
from outpub.planning.outputs import both_names, matches


class MissingError(Exception):
    """A reference has no value. The message completes the sentence "X needs Y, but ..."."""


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
    """The key depends on the declaration alone, never on the value."""
    parts = [reference.output, *map(str, reference.members)]
    encoded = matches([*both_names(source, reference.output), ".".join(parts)], source.base64)
    if reference.join is not None:
        parts.append("joined")
    if encoded:
        parts.append("base64")
    if value is not None and value.known:
        value = Value(b64encode(value.text.encode()).decode() if encoded else value.text, value.sensitive)
    return Item(reference.alias or ".".join(parts), reference, encoded, value)


def select(reference: Reference, snapshot: Snapshot) -> Value:
    output = snapshot.outputs.get(reference.output)
    if output is None:
        raise MissingError(_why_absent(reference, snapshot))
    data = output.data
    for depth, step in enumerate(reference.members):
        if data is UNKNOWN:
            break
        parent, data = data, member(data, step)
        if data is None:
            holder = format_steps((reference.source, reference.output, *reference.members[:depth]))
            raise MissingError(_why_no_member(holder, parent, step, output.sensitive))
    if reference.join is not None:
        data = _joined(reference, reference.join, data)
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
    return f"{holder} is not a map or a list. Refer to it whole."
