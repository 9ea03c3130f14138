"""Terraform's conversions: to a variable's type, and of several values to a type that they share."""

from collections.abc import Callable, Sequence

from outpub.sources.hcl.expressions import Expression, FunctionCall, Literal, Name, ObjectOf, TupleOf
from outpub.sources.hcl.values import (
    OPAQUE,
    Deferred,
    InvalidError,
    Opaque,
    OpenObject,
    Outlined,
    SetOf,
    Term,
    UnsureError,
    is_known,
    is_number,
    to_bool,
    to_number,
    to_text,
)

_PRIMITIVES: dict[str, Callable[[Term], Term]] = {"string": to_text, "number": to_number, "bool": to_bool}


def unified(values: Sequence[Term]) -> list[Term]:
    """The values in the one type that holds them all, in which 1 beside "a" is "1"."""
    typed = [value for value in values if not (value is None or isinstance(value, Opaque))]
    convert: Callable[[Term], Term]
    if len(typed) < 2:
        return list(values)
    if all(isinstance(value, dict) for value in typed):
        convert = _in_turn(_unified_objects(typed))
    elif all(isinstance(value, list) for value in typed):
        convert = _in_turn(_unified_lists(typed))
    elif any(isinstance(value, list | dict) for value in typed):
        raise UnsureError
    elif any(isinstance(value, str) for value in typed):
        convert = to_text
    elif len({is_number(value) for value in typed}) > 1:
        raise UnsureError
    else:
        return list(values)
    return [value if value is None or isinstance(value, Opaque) else convert(value) for value in values]


def _in_turn(results: Sequence[Term]) -> Callable[[Term], Term]:
    remaining = iter(results)
    return lambda _: next(remaining)


def _unified_objects(objects: Sequence[dict[str, Term]]) -> list[Term]:
    if all(each.keys() == objects[0].keys() for each in objects):
        columns = {key: unified([each[key] for each in objects]) for key in objects[0]}
        return [{key: column[at] for key, column in columns.items()} for at in range(len(objects))]
    members = iter(unified([member for each in objects for member in each.values()]))
    return [{key: next(members) for key in each} for each in objects]


def _unified_lists(lists: Sequence[list[Term]]) -> list[Term]:
    is_set = any(isinstance(each, SetOf) for each in lists)
    if not is_set and all(len(each) == len(lists[0]) for each in lists):
        columns = [unified(column) for column in zip(*lists, strict=True)]
        return [[column[at] for column in columns] for at in range(len(lists))]
    items = iter(unified([item for each in lists for item in each]))
    converted = [[next(items) for _ in each] for each in lists]
    return [set_of(each) if is_set else each for each in converted]


def set_of(items: Sequence[Term]) -> Term:
    items = unified(items)
    if not is_known(items) or None in items:
        return OPAQUE
    if not any(isinstance(item, list | dict) for item in items):
        return SetOf(sorted(set(items)))
    # The order of a set of collections follows a hash.
    return SetOf(items) if len(items) == 1 else _UnorderedSet(items)


class _UnorderedSet(Opaque):
    def __init__(self, items: list[Term]) -> None:
        self.inner = items


def unordered_items(value: Term) -> list[Term] | None:
    """The items of a set of collections, for a use in which neither their order nor their number counts."""
    return value.inner if isinstance(value, _UnorderedSet) else None


def converted(value: Term, kind: Expression, evaluate: Callable[[Expression], Term]) -> Term:
    """`kind` is a variable's `type`. `evaluate` gives the defaults of optional attributes."""
    if value is None:
        return None
    match kind:
        case Name(name) | Literal(str(name)) if name in _PRIMITIVES:
            try:
                return _PRIMITIVES[name](value) if not isinstance(value, Opaque) else value
            except UnsureError:
                return OPAQUE
        case FunctionCall("object", [ObjectOf(pairs)]):
            return _object(value, pairs, evaluate)
        case FunctionCall(name, [inner]) if not isinstance(value, Opaque):
            return _collection(name, value, inner, evaluate)
        case FunctionCall("map", [inner]) if isinstance(value, OpenObject):
            return OpenObject(_collection("map", value.inner, inner, evaluate))
    return value


def _collection(name: str, value: Term, inner: Expression, evaluate: Callable[[Expression], Term]) -> Term:
    if not isinstance(value, dict if name == "map" else list):
        raise InvalidError
    if isinstance(inner, TupleOf):
        return [converted(item, kind, evaluate) for item, kind in zip(value, inner.items, strict=False)]
    items = [
        converted(item, inner, evaluate) for item in (value.values() if isinstance(value, dict) else value)
    ]
    if name == "set":
        return set_of(items)
    items = unified(items) if isinstance(inner, Name) and inner.name == "any" else items
    return dict(zip(value, items, strict=True)) if name == "map" else items


def _object(
    value: Term, pairs: Sequence[tuple[Expression, Expression]], evaluate: Callable[[Expression], Term]
) -> Term:
    kinds = {to_text(evaluate(key)): kind for key, kind in pairs}
    if isinstance(value, Opaque) and not isinstance(value, OpenObject | Deferred):
        return Outlined(dict.fromkeys(kinds, OPAQUE))
    if not isinstance(value, dict | Opaque):
        raise InvalidError
    members = {}
    for key, kind in kinds.items():
        member = value.member(key) if isinstance(value, Opaque) else value.get(key)
        if isinstance(kind, FunctionCall) and kind.name == "optional" and kind.arguments:
            kind, *default = kind.arguments
            member = evaluate(default[0]) if member is None and default else member
        members[key] = converted(member, kind, evaluate)
    return members
