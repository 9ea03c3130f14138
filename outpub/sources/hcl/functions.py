"""The table of Terraform's functions. One that is not in it gives an unknown value."""

import math
from collections.abc import Callable

from outpub.sources.hcl import collection_functions, encodings, limits, text_functions
from outpub.sources.hcl.values import (
    OPAQUE,
    Opaque,
    Term,
    concealed,
    to_bool,
    to_number,
    to_text,
)


def _unless_null(convert: Callable[[Term], Term]) -> Callable[[Term], Term]:
    return lambda value: value if value is None or isinstance(value, Opaque) else convert(value)


FUNCTIONS: dict[str, Callable[..., Term]] = {
    **text_functions.FUNCTIONS,
    **collection_functions.FUNCTIONS,
    "jsonencode": encodings.jsonencode,
    "jsondecode": encodings.jsondecode,
    "yamlencode": encodings.yamlencode,
    "yamldecode": encodings.yamldecode,
    "tostring": _unless_null(to_text),
    "tonumber": _unless_null(to_number),
    "tobool": _unless_null(to_bool),
    "min": lambda *numbers: min(map(to_number, numbers)),
    "max": lambda *numbers: max(map(to_number, numbers)),
    "abs": lambda number: abs(to_number(number)),
    "floor": lambda number: math.floor(to_number(number)),
    "ceil": lambda number: math.ceil(to_number(number)),
    "sensitive": concealed,
    # What was sensitive stays unknown.
    "nonsensitive": lambda value: value,
}
# These take the same time for a large argument as for a small one.
_QUICK = frozenset({"lookup", "length", "element", "one", "nonsensitive"})


def called(name: str, arguments: list[Term], budget: limits.Budget) -> Term:
    """Raises InvalidError, UnsureError and LimitError."""
    if name not in FUNCTIONS:
        return OPAQUE
    if name not in _QUICK or (arguments and isinstance(arguments[0], str)):
        budget.weigh(arguments)
    try:
        result = FUNCTIONS[name](*arguments)
    except (TypeError, ValueError):  # arguments of a number or a kind that Terraform may yet take
        return OPAQUE
    if isinstance(result, str):
        budget.spend_on_text(len(result))
    elif name not in _QUICK:
        budget.weigh(result)
    return result
