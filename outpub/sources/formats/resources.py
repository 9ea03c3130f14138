"""Walks the resources of a state or a plan, one at a time, and keeps only what the caller makes of each."""

import json
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from outpub.model.scans import ResourceChange, Scan
from outpub.model.values import Number
from outpub.sources.formats.scanner import DEEPEST, LARGEST_KEPT, Scanner

_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number)
_LARGEST_RESOURCE = 4 * LARGEST_KEPT


@dataclass(frozen=True, slots=True, repr=False)
class Resource:
    """One instance. Its attributes hold secrets in clear, so none may be kept or shown."""

    address: str
    module: str  # the start of the address, or nothing in the root module
    type: str
    name: str
    is_data: bool
    attributes: Mapping[str, Any]
    unknown: Mapping[str, Any] = field(default_factory=dict)  # true for what is known only after apply
    previous: Mapping[str, Any] | None = None  # in a plan, the attributes before the change
    sensitive: object = None  # a state's list of paths, or marks in the shape of `unknown`

    def sensitive_paths(self) -> set[tuple[str, ...]]:
        """The paths, such as `("metadata", "0", "labels")`, at which Terraform hides a value."""
        if isinstance(self.sensitive, list):
            return {tuple(map(_step, path)) for path in self.sensitive if isinstance(path, list)}
        return set(_marked(self.sensitive, ()))

    def unknown_paths(self) -> set[tuple[str, ...]]:
        """The paths of the values that are known only after apply."""
        return set(_marked(self.unknown, ()))


@dataclass(frozen=True, slots=True)
class Reducer:
    """Asks the read of a source for its resources, which then come back in `Snapshot.scan`.

    `reduce` gets each resource of the `types`, or of all types. It returns what to keep, or None.
    """

    reduce: Callable[[Resource], object]
    types: Container[str] | None = None


class ResourceWalk:
    """Fills one `Scan` from the parts of a document that hold resources."""

    def __init__(self, reducer: Reducer) -> None:
        self.scan: Scan[object] = Scan()
        self._reduce, self._types = reducer.reduce, reducer.types

    def visit(self, scanner: Scanner, path: tuple[str, ...]) -> None:
        """Reads the next value, which lies at this path of the document."""
        match path, scanner.peek():
            case ("resources",), "[":
                self.scan.resources = []
                for _ in scanner.items():
                    self._state_block(scanner)
            case ("values", "root_module") | ("prior_state", "values", "root_module"), "{":
                self.scan.resources = []
                self._shown_module(scanner, 0)
            case ("resource_changes",), "[":
                for item in self._wanted_items(scanner):
                    self._change(item)
            case ("configuration", "root_module", key), _:
                self._configured(scanner, key, "", 0)
            case _:
                scanner.skip()

    def _is_wanted(self, item: Mapping[str, Any]) -> bool:
        return isinstance(item.get("type"), str) and (self._types is None or item["type"] in self._types)

    def _wanted_items(self, scanner: Scanner) -> Iterator[Mapping[str, Any]]:
        for _ in scanner.items():
            if self._is_wanted(item := _mapping(_next_value(scanner))):
                yield item

    def _state_block(self, scanner: Scanner) -> None:
        found = scanner.take_if_small(_DECODER)
        block = dict(_mapping(found[0])) if found else self._large_state_block(scanner)
        if self._is_wanted(block) and isinstance(instances := block.get("instances"), list):
            for instance in instances:
                self._instance(block, _mapping(instance))

    def _large_state_block(self, scanner: Scanner) -> dict[str, Any]:
        """Handles the instances as they arrive. Returns them only if they come before the block's name."""
        block: dict[str, Any] = {}
        for key in scanner.members():
            if key != "instances" or "name" not in block or scanner.peek() != "[":
                block[key] = _next_value(scanner)
            elif self._is_wanted(block):
                for _ in scanner.items():
                    self._instance(block, _mapping(_next_value(scanner)))
            else:
                scanner.skip()
        return block

    def _instance(self, block: Mapping[str, Any], instance: Mapping[str, Any]) -> None:
        if instance.get("deposed"):
            return
        parts = [block.get("module"), "data" if block.get("mode") == "data" else None, block["type"]]
        address = ".".join(str(part) for part in [*parts, block.get("name")] if part)
        if (index := instance.get("index_key")) is not None:
            address += f"[{index.digits if isinstance(index, Number) else _quoted(str(index))}]"
        attributes, sensitive = instance.get("attributes"), instance.get("sensitive_attributes")
        self._keep(_resource(block, address, block.get("module"), attributes, sensitive=sensitive))

    def _shown_module(self, scanner: Scanner, depth: int) -> None:
        for key in scanner.members():
            if key == "resources" and scanner.peek() == "[":
                for item in self._wanted_items(scanner):
                    if not item.get("deposed_key"):
                        address = str(item.get("address"))
                        module, sensitive = _module_of(item, address), item.get("sensitive_values")
                        self._keep(_resource(item, address, module, item.get("values"), sensitive=sensitive))
            elif key == "child_modules" and scanner.peek() == "[" and depth < DEEPEST:
                for _ in scanner.items():
                    self._shown_module(scanner, depth + 1)
            else:
                scanner.skip()

    def _keep(self, resource: Resource) -> None:
        if self.scan.resources is not None and (kept := self._reduce(resource)) is not None:
            self.scan.resources.append(kept)

    def _change(self, item: Mapping[str, Any]) -> None:
        change, module = _mapping(item.get("change")), item.get("module_address")
        address = str(item.get("address"))
        old, new, actions = change.get("before"), change.get("after"), change.get("actions")
        before = after = None
        if old is not None:
            before = self._reduce(
                _resource(item, address, module, old, sensitive=change.get("before_sensitive"))
            )
        if new is not None:
            unknown, sensitive = _mapping(change.get("after_unknown")), change.get("after_sensitive")
            after = self._reduce(
                _resource(
                    item, address, module, new, unknown=unknown, previous=_mapping(old), sensitive=sensitive
                )
            )
        addresses = (address, str(item.get("previous_address") or address))
        verbs = tuple(map(str, actions)) if isinstance(actions, list) else ()
        self.scan.changes.append(ResourceChange(addresses, verbs, before, after, bool(item.get("deposed"))))

    def _configured(self, scanner: Scanner, key: str, module: str, depth: int) -> None:
        """Reads one member of a module's configuration."""
        if key == "resources" and scanner.peek() == "[":
            for item in self._wanted_items(scanner):
                expressions = {
                    **_mapping(item.get("expressions")),
                    "for_each": item.get("for_each_expression"),
                }
                self.scan.references[f"{module}{item.get('address')}"] = {
                    name: [f"{module}{target}" for target in targets]
                    for name, expression in expressions.items()
                    if isinstance(targets := _mapping(expression).get("references"), list)
                }
        elif key == "module_calls" and scanner.peek() == "{" and depth < DEEPEST:
            for name in scanner.members():
                self._module_call(scanner, f"{module}module.{name}.", depth + 1)
        else:
            scanner.skip()

    def _module_call(self, scanner: Scanner, module: str, depth: int) -> None:
        for key in scanner.members():
            if key == "module" and scanner.peek() == "{":
                for part in scanner.members():
                    self._configured(scanner, part, module, depth)
            else:
                scanner.skip()


def _next_value(scanner: Scanner) -> object:
    found = scanner.take_if_small(_DECODER)
    return found[0] if found else scanner.keep(_LARGEST_RESOURCE)


def _resource(
    block: Mapping[str, Any], address: str, module: object, attributes: object, **more: Any
) -> Resource:
    name, is_data = str(block.get("name")), block.get("mode") == "data"
    return Resource(address, str(module or ""), block["type"], name, is_data, _mapping(attributes), **more)


def _step(step: object) -> str:
    """An attribute's name, a key or an index, as a state writes it in a path."""
    value = _mapping(step).get("value")
    if isinstance(value, dict):
        value = value.get("value")
    return value.digits if isinstance(value, Number) else str(value)


def _marked(marks: object, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if marks is True:
        yield path
    elif isinstance(marks, dict | list):
        for key, member in marks.items() if isinstance(marks, dict) else enumerate(marks):
            yield from _marked(member, (*path, str(key)))


def _module_of(item: Mapping[str, Any], address: str) -> str:
    own = f"{'data.' if item.get('mode') == 'data' else ''}{item['type']}.{item.get('name')}"
    return address.partition(f".{own}")[0] if address.startswith("module.") else ""


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _mapping(data: object) -> Mapping[str, Any]:
    return data if isinstance(data, dict) else {}
