"""Keeps derived entries current in a run that lacks the config which says what they are derived from.

A key such as `db.pass`, `subnets.joined` or `ca.base64` says so itself. One that `as` or `rename` chose does not.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard

from outpub.model.entries import Entry, Stored
from outpub.model.errors import ConfigError
from outpub.model.marks import Mark
from outpub.model.outputs import Snapshot
from outpub.model.references import Steps, parse_steps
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


def leftovers_of(scope: DesiredScope, contents: Sequence[Stored]) -> dict[str, Stored]:
    """By key, the scope's entries that this run would not write."""
    fold = scope.store.layout.fold
    desired = {fold(entry.name) for entry in scope.entries}
    return {
        stored.mark.output: stored
        for stored in contents
        if stored.mark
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
    sees_all_outputs: bool,
) -> tuple[DesiredScope, list[Stored]]:
    """Adds each of these leftovers that needs a new value. Also returns those whose new value cannot be told.

    A config may leave outputs out. An origin that it does not see is then no sign of a change.
    """
    outputs = _Outputs.of(scope, snapshot, contents)
    entries, emptied, stale = list(scope.entries), set(scope.empty_keys), []
    for key, stored in leftovers_of(scope, contents).items():
        if key not in keys:
            continue
        values = outputs.values_for(key, stored)
        sees_origin = sees_all_outputs and may_update(scope, stored)
        if len(values) > 1 or (not values and outputs.may_have_changed(stored, sees_origin)):
            stale.append(stored)
        elif values and values[0].data == "" and not scope.store.layout.accepts_empty:
            emptied.add(key)
        elif values and _needs_writing(stored, values[0]):
            is_derived = bool(stored.mark and stored.mark.is_named_by_config)
            mark = Mark(scope.scope, key, values[0].sensitive, is_derived, scope.owner)
            entries.append(Entry(stored.name, values[0], mark))
    entries.sort(key=lambda entry: entry.name)
    added = frozenset(entry.name for entry in entries) - {entry.name for entry in scope.entries}
    kept = scope.kept_current | added
    return replace(scope, entries=tuple(entries), empty_keys=frozenset(emptied), kept_current=kept), stale


def _needs_writing(stored: Stored, value: Value) -> bool:
    if stored.value is None or not value.known:
        return True
    return stored.value.text != value.text or (value.sensitive and not stored.sensitive)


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


def is_left_behind(exact: Stored, before: dict[str, Json], now: dict[str, Json]) -> bool:
    """Whether an exact entry seems to hold an earlier value of these outputs, or cannot be seen not to.

    `before` has those of them whose earlier values are known.
    """
    assert exact.mark is not None
    paths = [steps for steps in origins_of(exact.mark) if steps[0] in now]
    held = _leaves(exact.value.data) | {exact.value.text} if exact.value else None
    for steps in paths if exact.mark.made_from else [(name,) for name in before]:
        was, becomes = _at(before, steps), _at(now, steps)
        if steps[0] in before and as_text(was) == as_text(becomes):
            continue
        if held is None:
            return True
        texts = _leaves(becomes)
        arrived = {text for text in texts if _is_part(text, held)}
        # An earlier text may be a part of the new one.
        stays = (text for text in _leaves(was) - texts if not _is_part(text, arrived))
        if any(_is_part(text, held) for text in stays) or (exact.mark.made_from and arrived != texts):
            return True
    return False


def origins_of(mark: Mark) -> list[Steps]:
    """The paths of the outputs or members that an exact entry is made from."""
    try:
        return list(map(parse_steps, mark.made_from))
    except ConfigError:  # somebody edited the mark
        return []


def _leaves(data: Json) -> set[str]:
    inner = [data, *(each for _, each in _walk(data, ()))]
    return {
        as_text(each) for each in inner if each is not None and not isinstance(decoded(each), list | dict)
    }


def _is_part(text: str, wholes: set[str]) -> bool:
    """Whether the text is in one of these. A number is not in a longer number."""
    if text in wholes:
        return True
    start, end = (r"(?<!\d)", r"(?!\d)") if text.isdigit() else ("", "")
    return any(re.search(start + re.escape(text) + end, whole) for whole in wholes if text in whole)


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
