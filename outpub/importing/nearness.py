"""How close a place that holds a value is to the resource that writes that value to a store."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from outpub.importing.addresses import keys_in, module_calls, without_indexes
from outpub.importing.state import ValuePlace


@dataclass(frozen=True, slots=True)
class Surroundings:
    """Where one entry's resource stands in the state."""

    address: str
    module: str
    name: str  # the entry's
    sibling_keys: frozenset[str]  # the keys of all instances of the resource
    suppliers: frozenset[str] = frozenset()  # the resources that surely give the entry other fields

    def is_in_another_instance(self, origin: ValuePlace) -> bool:
        """Whether the place lies in another instance of a module that holds the resource."""
        for ours, theirs in zip(module_calls(self.module), module_calls(origin.module), strict=False):
            if ours != theirs and without_indexes(ours) == without_indexes(theirs):
                return True
            if ours != theirs:
                break
        return False

    def instances_named_by(self, origin: ValuePlace) -> list[str]:
        """The `for_each` keys of the resource that the place has too. It belongs to those instances alone."""
        return [key for key in _keys_of(origin) if key.startswith('"') and key in self.sibling_keys]

    def ties(self, origin: ValuePlace) -> tuple[int, ...]:
        """What binds the place to this very instance: keys, other fields and modules. More is closer."""
        keys = _keys_of(origin) & set(keys_in(self.address))
        named = sum(key.startswith('"') for key in keys)
        pairs = zip(module_calls(self.module), module_calls(origin.module), strict=False)
        modules = sum(ours == theirs for ours, theirs in pairs)
        return named, modules, origin.address in self.suppliers, len(keys)

    def shared_words(self, origin: ValuePlace) -> int:
        ours = words(f"{_own_names(self.address, self.module)} {self.name}")
        steps = " ".join(step for step in origin.steps if isinstance(step, str))
        return len(ours & words(f"{_own_names(origin.address, origin.module)} {steps}"))


def keys_by_block(addresses: Iterable[str]) -> dict[str, frozenset[str]]:
    found: dict[str, set[str]] = {}
    for address in addresses:
        found.setdefault(without_indexes(address), set()).update(keys_in(address))
    return {block: frozenset(keys) for block, keys in found.items()}


@cache
def words(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", name))


@cache
def _keys_of(origin: ValuePlace) -> set[str]:
    """The instance keys that a place has. An output that is a map of instances has their keys among its members."""
    members = origin.steps if origin.address else origin.steps[1:]
    return {
        *keys_in(origin.address),
        *(json.dumps(step, ensure_ascii=False) for step in members if isinstance(step, str)),
    }


def _own_names(address: str, module: str) -> str:
    """What its author chose of an address: the names and keys, without the type."""
    calls = (call.removeprefix("module.") for call in module_calls(module))
    return " ".join([*calls, without_indexes(address).rpartition(".")[2], *keys_in(address)])
