"""Terraform's values, which travel as msgpack."""

import json
from decimal import Decimal
from typing import Any, TypeAlias

import msgpack

from outpub.model.values import UNKNOWN, Json, Number
from outpub.provider.messages import DynamicValue

# A resource's attributes as they arrive, so that those of the configuration go back exactly as they came.
Attributes: TypeAlias = dict[str, Any]
NOT_YET_KNOWN = msgpack.ExtType(0, b"\0")


def unpacked(value: DynamicValue) -> Attributes | None:
    attributes: Attributes | None = msgpack.unpackb(value.msgpack) if value.msgpack else None
    return attributes


def packed(attributes: Attributes | None) -> DynamicValue:
    return DynamicValue(msgpack.packb(attributes))


def is_unknown(raw: Any) -> bool:
    """An extension may also say what is known of the value, such as that it is not null."""
    return isinstance(raw, msgpack.ExtType)


def has_unknown(raw: Any) -> bool:
    members = raw.values() if isinstance(raw, dict) else raw if isinstance(raw, list) else ()
    return is_unknown(raw) or any(map(has_unknown, members))


def data_of(raw: Any, kind: Any = "dynamic") -> Json:
    """`kind` is the value's type, as Terraform writes it in JSON."""
    if raw is None or is_unknown(raw):
        return None if raw is None else UNKNOWN
    match kind:
        case "dynamic":
            return data_of(raw[1], json.loads(raw[0]))
        case "number":
            # A number that no integer or float holds exactly arrives as text.
            return Number(format(Decimal(str(raw)), "f"))
        case ["list" | "set", item]:
            return [data_of(each, item) for each in raw]
        case ["tuple", items]:
            return [data_of(each, item) for each, item in zip(raw, items, strict=True)]
        case ["map", member]:
            return {key: data_of(each, member) for key, each in raw.items()}
        case ["object", members, *_]:
            return {key: data_of(each, members[key]) for key, each in raw.items()}
    assert isinstance(raw, str | bool)
    return raw
