"""Keeps derived entries current in a run that lacks the config which says what they are derived from.

A key such as `db.pass`, `subnets.joined` or `ca.base64` says so itself. One that `as` or `rename` chose does not.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard

from outpub.model.entries import Entry, Stored
from outpub.model.marks import Mark
from outpub.model.outputs import Snapshot
from outpub.model.references import Steps
from outpub.model.report import Guard, Refusal
from outpub.model.values import UNKNOWN, Json, Value, as_text, decoded, is_known, member
from outpub.planning.changes import belongs_to, may_update
from outpub.planning.entries import DesiredScope
from outpub.stores.bundle import field_name

_DEEPEST = 16  # members; JSON text within JSON text could go on without end


@dataclass(frozen=True, slots=True)
class _Recipe:
    """One way to make an entry's text from the outputs."""

    steps: Steps  # the output, then its members
    is_joined: bool = False
    is_encoded: bool = False


def derived_leftovers(scope: DesiredScope, contents: Sequence[Stored]) -> dict[str, Stored]:
    """By key, the scope's entries that a config derived or renamed, and that this run would not write."""
    fold = scope.store.layout.fold
    desired = {fold(entry.name) for entry in scope.entries}
    return {
        stored.mark.output: stored
        for stored in contents
        if stored.mark
        and stored.mark.is_named_by_config
        and belongs_to(scope.store, scope.scope, scope.env, stored)
        and not stored.managed
        and fold(stored.name) not in desired
    }


def with_derived_entries(
    scope: DesiredScope,
    snapshot: Snapshot,
    contents: Sequence[Stored],
    keys: Container[str],
    *,
    has_config: bool,
) -> tuple[DesiredScope, list[Refusal]]:
    """Adds each of these derived entries that needs a new value, and refuses one whose new value cannot be told."""
    outputs = _Outputs.of(scope, snapshot, contents)
    entries, emptied, refusals = list(scope.entries), set(scope.empty_keys), []
    for key, stored in derived_leftovers(scope, contents).items():
        if key not in keys:
            continue
        values = outputs.values_for(key, stored)
        # A config may leave outputs out, so an origin that it does not see is no sign of a change.
        sees_all_outputs = may_update(scope, stored) and not has_config
        if len(values) > 1 or (not values and outputs.may_have_changed(stored, sees_all_outputs)):
            refusals.append(_refusal(scope, stored, has_config))
        elif values and values[0].data == "" and not scope.store.layout.accepts_empty:
            emptied.add(key)
        elif values and _needs_writing(stored, values[0]):
            mark = Mark(scope.scope, key, values[0].sensitive, derived=True, owner=scope.owner)
            entries.append(Entry(stored.name, values[0], mark))
    entries.sort(key=lambda entry: entry.name)
    added = frozenset(entry.name for entry in entries) - {entry.name for entry in scope.entries}
    return replace(scope, entries=tuple(entries), empty_keys=frozenset(emptied), kept_current=added), refusals


def _needs_writing(stored: Stored, value: Value) -> bool:
    if stored.value is None or not value.known:
        return True
    return stored.value.text != value.text or (value.sensitive and not stored.sensitive)


def _refusal(scope: DesiredScope, stored: Stored, has_config: bool) -> Refusal:
    way_out = " If that run is refused too, pass --allow-stale here, and run it next." if has_config else ""
    return Refusal(
        Guard.STALE_VALUE,
        f"{scope.store.name}: {stored.name} would keep an old value: a config derived it from an output, and "
        f"its name does not say how. Run with that config, and with --prune if it no longer uses the entry.{way_out}",
    )


@dataclass(frozen=True, slots=True)
class _Outputs:
    """The source's outputs, and what the store holds of them from the last run."""

    values: Mapping[str, Value]
    now: dict[str, Json]
    before: dict[str, Json]
    spelled: Callable[[str], str]  # a key as the store's marks have it

    @staticmethod
    def of(scope: DesiredScope, snapshot: Snapshot, contents: Sequence[Stored]) -> "_Outputs":
        layout = scope.store.layout
        held = {layout.fold(stored.name): stored.value for stored in contents}
        before = {
            entry.mark.output: value.data
            for entry in scope.entries
            if (value := held.get(layout.fold(entry.name)))
        }
        now = {name: value.data for name, value in snapshot.outputs.items()}
        return _Outputs(snapshot.outputs, now, before, field_name if layout.bundled else str)

    def values_for(self, key: str, stored: Stored) -> list[Value]:
        """Each different value that the key may stand for."""
        found: dict[str, Value] = {}
        for recipe in self._recipes(self.spelled(key), self.now, ()):
            data = _at(self.now, recipe.steps)
            if recipe.is_joined and is_known(data):
                data = self._joined(recipe, data, stored)
            if data is None:
                continue
            if is_known(data):
                data = _encoded(as_text(data)) if recipe.is_encoded else as_text(data)
            value = Value(data, self.values[str(recipe.steps[0])].sensitive)
            if value.sensitive or value.text not in found:
                found[value.text] = value
        return list(found.values())

    def _recipes(self, rest: str, data: Json, steps: Steps) -> Iterator[_Recipe]:
        """Follows what is left of a key down into the data. A member's own name may hold dots."""
        dot = self.spelled(".")
        for step, inner in _members(data):
            name = self.spelled(str(step))
            if not rest.startswith(name):
                continue
            ending, path = rest.removeprefix(name), (*steps, step)
            if ending in ("", f"{dot}base64"):
                yield _Recipe(path, is_encoded=bool(ending))
            elif ending in (f"{dot}joined", f"{dot}joined{dot}base64"):
                yield _Recipe(path, is_joined=True, is_encoded=ending.endswith("base64"))
            if ending.startswith(dot) and inner is UNKNOWN:
                yield _Recipe(path)
            elif ending.startswith(dot):
                yield from self._recipes(ending.removeprefix(dot), inner, path)

    def _joined(self, recipe: _Recipe, data: Json, stored: Stored) -> str | None:
        """The list with the separator that the stored text shows, or None if it shows none."""
        items = _items(data)
        if items is None or len(items) < 2:
            return None if items is None else "".join(items)
        text = _stored_text(stored, recipe.is_encoded)
        separators = (_separator(text, each) for each in (_at(self.before, recipe.steps), data))
        return next((separator.join(items) for separator in separators if _is_punctuation(separator)), None)

    def may_have_changed(self, stored: Stored, sees_all_outputs: bool) -> bool:
        """Whether an entry of unknown origin holds what an output held, and holds no longer."""
        if stored.value is None:
            return False
        texts = {stored.value.text, _stored_text(stored, is_encoded=True)} - {""}

        def may_give(data: Json) -> bool:
            is_joined = any(_items(data) == [text] or _separator(text, data) is not None for text in texts)
            return is_joined or as_text(data) in texts

        def gives(data: Json) -> bool:
            return as_text(data) in texts or any(_is_punctuation(_separator(text, data)) for text in texts)

        origins = [steps for steps, data in _walk(self.before, ()) if may_give(data)]
        if origins:
            return any(as_text(_at(self.before, s)) != as_text(_at(self.now, s)) for s in origins)
        # It may come from an output of which the store has no earlier value.
        has_new_outputs = any(data != "" and name not in self.before for name, data in self.now.items())
        return (
            sees_all_outputs and has_new_outputs and not any(gives(data) for _, data in _walk(self.now, ()))
        )


def _members(data: Json) -> list[tuple[str | int, Json]]:
    data = decoded(data)
    if isinstance(data, dict):
        return [(name, inner) for name, inner in data.items() if inner is not None]
    return list(enumerate(data)) if isinstance(data, list) else []


def _walk(data: Json, steps: Steps) -> Iterator[tuple[Steps, Json]]:
    for step, inner in _members(data):
        yield (*steps, step), inner
        if len(steps) < _DEEPEST:
            yield from _walk(inner, (*steps, step))


def _at(data: Json, steps: Steps) -> Json:
    for step in steps:
        data = member(decoded(data), step)
    return data


def _items(data: Json) -> list[str] | None:
    """The texts of a list that `join` takes, or None for anything else."""
    data = decoded(data)
    if not isinstance(data, list) or any(item is None or isinstance(item, list | dict) for item in data):
        return None
    return list(map(as_text, data))


def _separator(text: str, data: Json) -> str | None:
    """What joins the list's items into this text, or None if nothing does."""
    items = _items(data) or []
    if len(items) < 2:
        return None
    start, length = len(items[0]), (len(text) - sum(map(len, items))) // (len(items) - 1)
    separator = text[start : start + length]
    return separator if separator.join(items) == text else None


def _is_punctuation(separator: str | None) -> TypeGuard[str]:
    """Whether a separator is only punctuation.

    Any other may be an item that has gone, as with the text `a,b,c` and the list [a, c].
    """
    return separator is not None and not re.search(r"[^\W_]", separator)


def _encoded(text: str) -> str:
    return b64encode(text.encode()).decode()


def _stored_text(stored: Stored, is_encoded: bool) -> str:
    """The text from which the stored value was made. It is empty if there is none."""
    text = stored.value.text if stored.value else ""
    try:
        return b64decode(text, validate=True).decode() if is_encoded else text
    except ValueError:
        return ""
