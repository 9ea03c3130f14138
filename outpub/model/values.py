"""Output values: exact, and hidden when printed by accident."""

import json
from dataclasses import dataclass
from decimal import Context, Decimal
from enum import Enum
from typing import NoReturn, TypeAlias


@dataclass(frozen=True, slots=True, repr=False)
class Number:
    """A JSON number as its digits, since a float would round Terraform's."""

    digits: str


class Unknown(Enum):
    """Stands, in a Terraform plan, for what is known only after apply."""

    UNKNOWN = "known after apply"


UNKNOWN = Unknown.UNKNOWN

Json: TypeAlias = "str | bool | Number | Unknown | list[Json] | dict[str, Json] | None"


def parse_json(text: str | bytes) -> Json:
    """Parses JSON, and keeps the digits of each number.

    Raises ValueError, whose attributes hold the text: do not chain it.
    """
    data: Json = json.loads(text, parse_int=Number, parse_float=Number, parse_constant=_refuse_constant)
    return data


def _refuse_constant(_: str) -> NoReturn:
    raise ValueError("NaN and Infinity are not JSON")


def compact_json(data: Json) -> str:
    if isinstance(data, Number):
        return data.digits
    if isinstance(data, Unknown):
        return f"({data.value})"
    if isinstance(data, list):
        return "[" + ",".join(map(compact_json, data)) + "]"
    if isinstance(data, dict):
        return "{" + ",".join(f"{compact_json(key)}:{compact_json(data[key])}" for key in sorted(data)) + "}"
    return json.dumps(data, ensure_ascii=False)


def as_text(data: Json) -> str:
    """The form in which a store holds the data."""
    return data if isinstance(data, str) else compact_json(data)


def member(data: Json, *steps: str | int) -> Json:
    """The member at this path, or None if there is none."""
    for step in steps:
        if isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            data = data.get(str(step)) if isinstance(data, dict) else None
    return data


def decoded(data: Json) -> Json:
    """The object or list in text that `jsonencode` made. Anything else is returned as it is."""
    if not isinstance(data, str) or not data.lstrip().startswith(("{", "[")):
        return data
    try:
        return parse_json(data)
    except (ValueError, RecursionError):
        return data


def means_the_same(one: Json, other: Json) -> bool:
    """Whether two JSON values are equal, however their numbers are spelled."""
    if isinstance(one, Number) and isinstance(other, Number):
        return one == other or _amount(one) == _amount(other)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(means_the_same, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(means_the_same(one[key], other[key]) for key in one)
    return one is not UNKNOWN and one == other


def _amount(number: Number) -> Decimal:
    # An exponent too large for Decimal gives NaN, which equals nothing.
    return Decimal(number.digits, Context(traps=[]))


def is_known(data: Json) -> bool:
    if isinstance(data, list):
        return all(map(is_known, data))
    if isinstance(data, dict):
        return all(map(is_known, data.values()))
    return data is not UNKNOWN


@dataclass(frozen=True, slots=True, repr=False)
class Value:
    data: Json
    sensitive: bool

    @property
    def text(self) -> str:
        return as_text(self.data)

    @property
    def known(self) -> bool:
        return is_known(self.data)

    def __repr__(self) -> str:
        return "Value(<sensitive>)" if self.sensitive else f"Value({self.text!r})"
