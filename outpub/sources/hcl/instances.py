"""The resources of a root, in the shape that a state gives them."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from outpub.model.links import UNKNOWN_PART
from outpub.model.values import Json, Number
from outpub.sources.formats.resources import Resource
from outpub.sources.hcl import computed
from outpub.sources.hcl.evaluator import Bound
from outpub.sources.hcl.expressions import HclBlock, Name, TupleOf, path_of
from outpub.sources.hcl.modules import Declared
from outpub.sources.hcl.scope import ModuleScope
from outpub.sources.hcl.values import Opaque, OpenObject, Outlined, Term, is_number, is_settled, to_text
from outpub.sources.resource_types import is_stand_in

# No kind asks for these.
_PASSED_OVER = frozenset(
    {"count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection", "timeouts"}
    | {"tags", "description", "policy", "kms_key_id", "key_id"}
)
_DEEPEST_BLOCK = 8
_HOMES = {"aws": "region", "google": "project"}


@dataclass(frozen=True, slots=True, repr=False)
class SourceResource:
    resource: Resource
    file: Path
    line: int
    is_sure: bool  # False if its count or for_each, or that of a module above it, is not known
    read: tuple[Path, ...] = ()  # the files that its arguments take in
    is_left: bool = False  # its value is under `ignore_changes`, so Terraform writes it only once
    home: str | None = None  # its provider's AWS region or GCP project, if that is known


@dataclass(frozen=True, slots=True)
class _Above:
    address: str = ""
    is_sure: bool = True
    call: Declared | None = None  # the call that stands for a module whose files are not the repository's


def resources_in(
    scope: ModuleScope, types: Container[str], above: _Above = _Above()
) -> Iterator[SourceResource]:
    above = replace(above, is_sure=False) if scope.tree.is_pinned else above
    for mode in ("resource", "data", "ephemeral"):
        for declared in scope.module.named[mode].values():
            if declared.block.labels[0] in types:
                yield from _instances(scope, declared, above)
    for name, tree in scope.tree.calls.items():
        if not any(kind in types for kind in tree.types):
            continue
        call = scope.module.named["module"][name]
        is_foreign = tree.module.is_stand_in or ".terraform" in tree.module.folder.parts
        for instance in scope.instances(call):
            address = f"{above.address}module.{name}{instance.index}."
            inner = _Above(
                address, above.is_sure and instance.is_sure, above.call or (call if is_foreign else None)
            )
            yield from resources_in(scope.called(name, instance), types, inner)


def _instances(scope: ModuleScope, declared: Declared, above: _Above) -> Iterator[SourceResource]:
    block, place, read = declared.block, above.call or declared, scope.evaluation.read
    (kind, name), is_data = block.labels, block.kind != "resource"
    home = _home(scope, block)
    for instance in scope.instances(declared):
        read.clear()
        attributes = _attributes(scope, block, declared.file, instance.bound, 0)
        left = _left_to_others(block) & attributes.keys()
        attributes |= {each: UNKNOWN_PART for each in left if not _is_stand_in(attributes[each])}
        address = f"{above.address}{f'{block.kind}.' if is_data else ''}{kind}.{name}{instance.index}"
        resource = Resource(address, above.address.removesuffix("."), kind, name, is_data, attributes)
        is_sure = above.is_sure and instance.is_sure
        yield SourceResource(resource, place.file, place.block.line, is_sure, (*read,), bool(left), home)


def _home(scope: ModuleScope, block: HclBlock) -> str | None:
    provider, chosen = block.labels[0].partition("_")[0], block.arguments.get("provider")
    if provider not in _HOMES:
        return None
    named = ".".join(map(str, path_of(chosen.expression))) if chosen else provider
    home = scope.of_provider(named, _HOMES[provider])
    return home if isinstance(home, str) and is_settled(home) else None


def _attributes(scope: ModuleScope, block: HclBlock, file: Path, bound: Bound, depth: int) -> dict[str, Json]:
    found: dict[str, Json] = {}
    for name, argument in block.arguments.items():
        if name in _PASSED_OVER or name.endswith(("_wo_version", "_wo_revision")):
            continue
        # Source tells the fields of a write-only value as it does those of any other.
        plain = name.removesuffix("_wo") if name.removesuffix("_wo") in computed.VALUES else name
        is_stored = not depth and plain in computed.VALUES and "config_map" not in block.labels[0]
        convert = partial(as_json, scope.value_of(argument, file, bound), with_outlines=is_stored)
        if (value := scope.evaluation.guarded(convert, file, argument.line)) is not None:
            found[plain] = UNKNOWN_PART if isinstance(value, Opaque) else value
    names = {each.labels[0] if each.kind == "dynamic" and each.labels else each.kind for each in block.blocks}
    for name in sorted(names - _PASSED_OVER):
        nested = scope.nested(block, file, bound, name)
        if nested is None or depth > _DEEPEST_BLOCK:
            found[name] = UNKNOWN_PART
        else:
            found[name] = [_attributes(scope, each, file, inner, depth + 1) for each, inner in nested]
    return found


def _is_stand_in(value: Json) -> bool:
    return isinstance(value, str) and is_stand_in(value)


def _left_to_others(block: HclBlock) -> frozenset[str]:
    """The values under `ignore_changes`, which are only a start for somebody else to replace."""
    names: list[object] = []
    for lifecycle in block.blocks_of("lifecycle"):
        listed = argument.expression if (argument := lifecycle.arguments.get("ignore_changes")) else None
        if isinstance(listed, Name):
            return computed.VALUES
        for item in listed.items if isinstance(listed, TupleOf) else ():
            names += path_of(item)[:1] or [getattr(item, "value", None)]
    return computed.VALUES.intersection(name.removesuffix("_wo") for name in names if isinstance(name, str))


def as_json(value: Term, *, with_outlines: bool) -> Json:
    """Only a value that goes to a store or a Secret is given `with_outlines`: the keys of what is sensitive."""
    if isinstance(value, Outlined) and with_outlines:
        value = value.inner
    if isinstance(value, OpenObject):
        value = {**value.inner, UNKNOWN_PART: UNKNOWN_PART}
    if isinstance(value, dict):
        return {key: as_json(member, with_outlines=with_outlines) for key, member in value.items()}
    if isinstance(value, list):
        return [as_json(item, with_outlines=with_outlines) for item in value]
    if is_number(value):
        return Number(to_text(value))
    return value if value is None or isinstance(value, bool) else to_text(value)
