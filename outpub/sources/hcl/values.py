"""Terraform's values, as Python's: None, bool, int, Decimal, str, list, dict, and what is not known.

A text may be known in part. It then holds `$(unknown)` in place of each other part.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any, TypeAlias

from outpub.model.links import UNKNOWN_PART, has_unknown_part

Term: TypeAlias = Any
_NUMBER = re.compile(r"[-+]?[0-9]{1,30}(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?")


class InvalidError(Exception):
    """Terraform surely fails here too, so `try` goes on to its next argument."""


class UnsureError(Exception):
    """The result is not known."""


class Opaque:
    """A value that is not known. Its subclasses know something about it."""

    def member(self, key: Term) -> Term:
        return OPAQUE


OPAQUE = Opaque()


class OpenObject(Opaque):
    """An object that has these members, and may have others."""

    def __init__(self, members: dict[str, Term]) -> None:
        self.inner = members

    def member(self, key: Term) -> Term:
        return self.inner.get(key, OPAQUE) if isinstance(key, str) else OPAQUE


class Outlined(Opaque):
    """A value, such as a sensitive one, of which only the keys are kept. They tell an entry's fields, and no more."""

    def __init__(self, outline: Term) -> None:
        self.inner = outline

    def member(self, key: Term) -> Term:
        is_there = isinstance(self.inner, dict) and isinstance(key, str) and key in self.inner
        return Outlined(self.inner[key]) if is_there else OPAQUE


class Deferred(Opaque):
    """A resource or a module, whose members are evaluated when they are asked for."""

    def __init__(self, member_named: Callable[[str], Term]) -> None:
        self._member_named = member_named

    def member(self, key: Term) -> Term:
        return self._member_named(key) if isinstance(key, str) and is_settled(key) else OPAQUE


class Instances(Opaque):
    """The instances of a block, none of which is sure to exist. The key None stands for any other."""

    def __init__(self, by_key: Mapping[int | str | None, Term]) -> None:
        self._by_key = by_key

    def member(self, key: Term) -> Term:
        return self._by_key.get(key if isinstance(key, str) and key in self._by_key else None, OPAQUE)


class SomeOf(Opaque):
    """A collection that has some of these members, perhaps none, and no others."""

    def __init__(self, collection: Term) -> None:
        self.inner = collection


class SetOf(list[Term]):
    """A set, in the order in which Terraform walks it."""


def is_settled(value: Term) -> bool:
    """Whether the value itself is known, though its members may not be."""
    return not (isinstance(value, Opaque) or (isinstance(value, str) and has_unknown_part(value)))


def is_known(value: Term) -> bool:
    if isinstance(value, list | dict):
        return all(map(is_known, value.values() if isinstance(value, dict) else value))
    return is_settled(value)


def is_number(value: Term) -> bool:
    return isinstance(value, int | Decimal) and not isinstance(value, bool)


def to_text(value: Term) -> str:
    """The value as a template shows it. What is unknown becomes an unknown part."""
    if isinstance(value, str):
        return value
    if isinstance(value, Opaque):
        return UNKNOWN_PART
    if isinstance(value, bool):
        return "true" if value else "false"
    if is_number(value):
        return str(value) if isinstance(value, int) else format(value, "f").rstrip("0")
    raise InvalidError


def to_number(value: Term) -> int | Decimal:
    if is_number(value):
        return value  # type: ignore[no-any-return]
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        number = Decimal(value)
        if number == 0 and value.startswith("-"):
            raise UnsureError  # Terraform has a negative zero
        return int(number) if number == int(number) else number
    # Terraform also reads such texts as "Inf" and ".5".
    is_unsure = not is_settled(value) or (isinstance(value, str) and re.search(r"[0-9]|[Ii]nf", value))
    raise UnsureError if is_unsure else InvalidError


def to_integer(value: Term) -> int:
    if not isinstance(number := to_number(value), int):
        raise UnsureError
    return number


def to_bool(value: Term) -> bool:
    if isinstance(value, bool):
        return value
    if not is_settled(value):
        raise UnsureError
    if value in ("true", "false", "1", "0"):
        return value in ("true", "1")
    raise InvalidError


def object_of(pairs: Iterable[tuple[Term, Term]]) -> Term:
    """A later pair takes the place of an earlier one, as one with an unknown key may."""
    members: dict[str, Term] = {}
    is_open, since_unknown = False, dict[str, Term]()
    for key, value in pairs:
        if is_settled(key):
            members[to_text(key)] = since_unknown[to_text(key)] = value
        else:
            is_open, since_unknown = True, {}
    return OpenObject(dict.fromkeys(members, OPAQUE) | since_unknown) if is_open else members


def pairs_of(collection: Term) -> list[tuple[Term, Term]]:
    """The keys and the values, in the order in which `for` takes them."""
    if isinstance(collection, dict):
        return [(key, collection[key]) for key in sorted(collection)]
    if isinstance(collection, SetOf):
        return [(item, item) for item in collection]
    if isinstance(collection, list):
        return list(enumerate(collection))
    raise InvalidError if is_settled(collection) else UnsureError


def are_equal(one: Term, other: Term) -> bool:
    """Raises UnsureError for collections that look alike, since a list never equals a tuple."""
    if not (is_settled(one) and is_settled(other)):
        if _surely_differ(one, other) or _surely_differ(other, one):
            return False
        raise UnsureError
    if isinstance(one, list | dict) and isinstance(other, list | dict):
        if len(one) != len(other) or (is_known(one) and is_known(other) and one != other):
            return False
        raise UnsureError
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def _surely_differ(partial: Term, known: Term) -> bool:
    if known is None:
        return isinstance(partial, str | OpenObject | Deferred)
    if not (isinstance(partial, str) and isinstance(known, str) and is_settled(known)):
        return False
    return not known.startswith(partial.partition("$(")[0])


def concealed(value: Term) -> Term:
    """What is left of a sensitive value."""
    outline = outline_of(value)
    return OPAQUE if outline is OPAQUE else Outlined(outline)


def outline_of(value: Term) -> Term:
    """The keys of an object, or of the JSON object in a text, with every value unknown."""
    if isinstance(value, Outlined):
        return value.inner
    if isinstance(value, dict):
        return {key: outline_of(member) for key, member in value.items()}
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            return json.dumps(outline_of(json.loads(value)), default=lambda _: UNKNOWN_PART)
        except ValueError:
            return OPAQUE
    return OPAQUE
