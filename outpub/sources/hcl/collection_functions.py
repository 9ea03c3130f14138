"""Terraform's functions of lists, sets and maps."""

import itertools
import math
from collections.abc import Callable, Iterator

from outpub.sources.hcl import limits
from outpub.sources.hcl.conversion import set_of, unified, unordered_items
from outpub.sources.hcl.values import (
    OPAQUE,
    InvalidError,
    Opaque,
    OpenObject,
    SetOf,
    SomeOf,
    Term,
    UnsureError,
    are_equal,
    is_known,
    is_settled,
    object_of,
    to_bool,
    to_integer,
    to_text,
)

_LONGEST_RANGE = 1024  # Terraform's own limit


def _list(value: Term) -> list[Term]:
    if not isinstance(value, list):
        raise InvalidError if is_settled(value) else UnsureError
    return value


def _sequence(value: Term) -> list[Term]:
    """For a function that takes no set. A conditional may have made a list of it, though."""
    if isinstance(value, SetOf):
        raise UnsureError
    return _list(value)


def _known_list(value: Term) -> list[Term]:
    if not is_known(value):
        raise UnsureError
    return _list(value)


def _map(value: Term) -> dict[str, Term]:
    if not isinstance(value, dict):
        raise InvalidError if is_settled(value) else UnsureError
    return value


def _keys(members: Term) -> list[str]:
    return sorted(_map(members))


def _values(members: Term) -> list[Term]:
    return [members[key] for key in _keys(members)]


def merge(*objects: Term) -> Term:
    pairs: list[tuple[Term, Term]] = []
    for each in objects:
        if isinstance(each, Opaque):
            pairs += [(OPAQUE, OPAQUE), *(each.inner.items() if isinstance(each, OpenObject) else ())]
        elif each is not None:
            pairs += _map(each).items()
    return object_of(pairs) if any(each is not None for each in objects) else OPAQUE


def _lookup(members: Term, key: Term, *default: Term) -> Term:
    if isinstance(members, Opaque) or not is_settled(key):
        return members.member(key) if isinstance(members, Opaque) else OPAQUE
    if to_text(key) in _map(members):
        return members[to_text(key)]
    if not default:
        raise InvalidError
    # A map turns the default into the type of its members, and an object does not.
    sample = next(iter(members.values()), None)
    is_typed = isinstance(sample, str | int) and default[0] is not None
    is_uniform = is_typed and all(
        type(each) is type(sample) for each in itertools.islice(members.values(), 50)
    )
    return OPAQUE if is_uniform and type(default[0]) is not type(sample) else default[0]


def _length(value: Term) -> int:
    if isinstance(value, list | dict):
        return len(value)
    if isinstance(value, str) and is_settled(value) and value.isascii() and "\r\n" not in value:
        return len(value)
    raise UnsureError if isinstance(value, str | Opaque) else InvalidError


def _element(items: Term, index: Term) -> Term:
    if not _sequence(items):
        raise InvalidError
    return items[to_integer(index) % len(items)]


def _flatten(items: Term) -> list[Term]:
    return list(_flattened(items))


def _flattened(items: Term) -> Iterator[Term]:
    for item in _list(items):
        if isinstance(item, list) or (isinstance(item, Opaque) and not isinstance(item, OpenObject)):
            yield from _flattened(item)
        else:
            yield item


def _concat(*lists: Term) -> list[Term]:
    items = [item for each in lists for item in _sequence(each)]
    # Lists of two types are turned into one, and tuples are not.
    kinds = [{type(item) for item in each} for each in lists if each]
    is_mixed = (
        all(len(each) == 1 for each in kinds) and {str} in kinds and ({int} in kinds or {bool} in kinds)
    )
    return [OPAQUE if is_mixed and isinstance(item, int) else item for item in items]


def _contains(items: Term, wanted: Term) -> Term:
    result: Term = False
    for item in _list(items):
        try:
            if are_equal(item, wanted):
                return True
        except UnsureError:
            result = OPAQUE
    return result


def _index(items: Term, wanted: Term) -> int:
    for at, item in enumerate(_sequence(items)):
        if are_equal(item, wanted):
            return at
    raise InvalidError


def _distinct(items: Term) -> list[Term]:
    return list({repr(_in_order(item)): item for item in unified(_known_list(items))}.values())


def _in_order(value: Term) -> Term:
    if isinstance(value, dict):
        return {key: _in_order(value[key]) for key in sorted(value)}
    return [_in_order(item) for item in value] if isinstance(value, list) else value


def _compact(items: Term) -> list[str]:
    return [to_text(item) for item in _known_list(items) if item not in (None, "")]


def _sort(items: Term) -> list[str]:
    return sorted(map(to_text, _known_list(items)))


def _reverse(items: Term) -> list[Term]:
    return _list(items)[::-1]


def _sum(items: Term) -> Term:
    return sum(map(to_integer, _list(items))) if items else OPAQUE


def _coalesce(*values: Term) -> Term:
    for value in unified(values):
        if isinstance(value, Opaque) or (isinstance(value, str) and value.startswith("$(unknown")):
            return OPAQUE
        if value not in (None, ""):
            return value
    raise InvalidError


def _coalescelist(*lists: Term) -> Term:
    for each in [_sequence(each) if isinstance(each, SetOf) else each for each in lists]:
        if each is not None and _list(each):
            return each
    raise InvalidError


def _one(items: Term) -> Term:
    if len(_list(items)) > 1:
        raise InvalidError
    return items[0] if items else None


def _slice(items: Term, start: Term, end: Term) -> list[Term]:
    if not 0 <= to_integer(start) <= to_integer(end) <= len(_sequence(items)):
        raise InvalidError
    return _list(items)[to_integer(start) : to_integer(end)]


def _range(*bounds: Term) -> list[int]:
    numbers = [to_integer(each) for each in bounds]
    start, end = numbers[:2] if len(numbers) > 1 else (0, *numbers)
    step = numbers[2] if len(numbers) > 2 else 1 if start <= end else -1
    if (end - start) * step < 0 or abs(end - start) > _LONGEST_RANGE * abs(step):
        raise UnsureError
    return list(range(start, end, step))


def _zipmap(keys: Term, values: Term) -> Term:
    return object_of(zip(_list(keys), _sequence(values), strict=True))


def _setproduct(*lists: Term) -> Term:
    limits.check_size(math.prod(len(_list(each)) for each in lists) * len(lists))
    rows = [list(row) for row in itertools.product(*map(unified, lists))]
    return set_of(rows) if any(isinstance(each, SetOf) for each in lists) else rows


def _of_sets(combine: Callable[..., set[Term]]) -> Callable[..., Term]:
    def combined(*lists: Term) -> Term:
        items = iter(unified([item for each in lists for item in _known_list(each)]))
        return set_of(list(combine(*({next(items) for _ in each} for each in lists))))

    return combined


def _all_or_any(settling: bool) -> Callable[[Term], Term]:
    def of(items: Term) -> Term:
        known = [item is not None and to_bool(item) for item in _list(items) if is_settled(item)]
        return settling if settling in known else not settling if len(known) == len(items) else OPAQUE

    return of


def _tomap(value: Term) -> Term:
    if value is None or isinstance(value, Opaque):
        return value
    return dict(zip(_map(value), unified(list(value.values())), strict=True))


def _tolist(value: Term) -> Term:
    return None if value is None else unified(_list(value))


def _toset(value: Term) -> Term:
    if isinstance(value, SomeOf):
        return SomeOf(_toset(value.inner))
    return value if value is None or unordered_items(value) else set_of(_list(value))


_NAMED_ALIKE: list[Callable[..., Term]] = [
    merge,
    _lookup,
    _keys,
    _values,
    _zipmap,
    _length,
    _element,
    _flatten,
]
_NAMED_ALIKE += [_concat, _contains, _index, _distinct, _compact, _coalesce, _coalescelist, _one, _slice]
_NAMED_ALIKE += [_range, _sort, _reverse, _sum, _setproduct, _tolist, _toset, _tomap]
FUNCTIONS: dict[str, Callable[..., Term]] = {
    **{function.__name__.lstrip("_"): function for function in _NAMED_ALIKE},
    "alltrue": _all_or_any(settling=False),
    "anytrue": _all_or_any(settling=True),
    "setunion": _of_sets(set.union),
    "setsubtract": _of_sets(set.difference),
    "setintersection": _of_sets(set.intersection),
}
