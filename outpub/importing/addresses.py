"""The parts of a resource instance's address, such as `module.db["a"].aws_db_instance.main[0]`."""

import re
from functools import cache

_INDEX = r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]'
_MODULE_CALL = re.compile(rf"module\.[\w-]+(?:{_INDEX})?")


@cache
def without_indexes(address: str) -> str:
    """The address of the block, which all its instances share."""
    return re.sub(_INDEX, "", address)


@cache
def keys_in(address: str) -> tuple[str, ...]:
    """The keys of `for_each` and `count`, as the address spells them: a text keeps its quotes."""
    return tuple(index[1:-1] for index in re.findall(_INDEX, address))


@cache
def module_calls(module: str) -> tuple[str, ...]:
    """From the outermost to the innermost, each with its key."""
    return tuple(_MODULE_CALL.findall(module))
