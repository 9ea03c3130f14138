"""Finds the roots of some folders: the Terraform that is applied by itself, and the files of its variables."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from outpub.sources.hcl.files import Gap
from outpub.sources.hcl.modules import Module, Modules, ModuleTree, is_source_name
from outpub.sources.hcl.stacks import STACK, stack_at
from outpub.sources.hcl.terragrunt import Placing, Unit, unit_at
from outpub.sources.terragrunt import CONFIGS

VALUES_SUFFIXES = (".tfvars", ".tfvars.json")
OWN_MODULE = "terraform"  # in a gap, it stands for the module of a Terragrunt unit
_LIBRARY = re.compile(r"(^|[-_.])modules?$")


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Root:
    folder: Path
    tree: ModuleTree
    gaps: tuple[Gap, ...]
    unit: Unit | None = None


@dataclass(slots=True, repr=False)
class SourceLayout:
    """What lies in the folders."""

    roots: list[Root] = field(default_factory=list)
    called: set[Path] = field(default_factory=set)  # the folders of modules that something calls
    templates: set[Path] = field(default_factory=set)  # the folders that Terragrunt's stacks copy
    values_files: list[Path] = field(default_factory=list)
    stray_gaps: list[Gap] = field(default_factory=list)  # in stacks, and in modules that nothing calls


def layout_of(modules: Modules, tops: Collection[Path], named: Collection[Path] = ()) -> SourceLayout:
    """`tops` are searched for roots. Each of `named` is one."""
    layout, files = SourceLayout(), modules.files
    listed = {folder: (top, names) for top in tops for folder, names in files.walk(top)}
    listed |= {folder: (folder, files.names_in(folder)) for folder in named}
    candidates = _candidates(layout, {folder: names for folder, (_, names) in listed.items()}, modules)
    every = [*layout.roots, *candidates]
    layout.called = {folder for each in every for folder in _folders_in(each.tree) if folder != each.folder}
    included = {path for each in every if each.unit for path in each.unit.included}
    for each in candidates:
        below_top = each.folder.relative_to(listed[each.folder][0]).parts
        is_module = each.folder in layout.called or any(map(_LIBRARY.search, below_top))
        if each.folder in named or _is_root(each, is_module, included, modules):
            layout.roots.append(each)
        else:
            layout.stray_gaps += each.tree.module.gaps
    return layout


def _candidates(layout: SourceLayout, listed: Mapping[Path, Collection[str]], modules: Modules) -> list[Root]:
    """The folders that may be roots. It adds the stacks' units, which surely are, and the files of variables."""
    _add_stacks(layout, [folder for folder, names in listed.items() if STACK in names], modules)
    candidates, taken = [], {*layout.templates, *(each.folder for each in layout.roots)}
    for folder, names in listed.items():
        layout.values_files += (folder / name for name in names if name.endswith(VALUES_SUFFIXES))
        if folder not in taken and (candidate := _candidate(folder, names, modules)):
            candidates.append(candidate)
    return candidates


def _add_stacks(layout: SourceLayout, folders: Collection[Path], modules: Modules) -> None:
    stacks = {folder: stack_at(folder, modules) for folder in folders}
    layout.templates = {each for stack in stacks.values() for each in stack.templates}
    for folder, stack in stacks.items():
        if folder not in layout.templates or folder in stack.templates:  # one that holds itself is reported
            layout.roots += (_unit_root(unit, modules) for unit in stack.units)
            layout.stray_gaps += dict.fromkeys(stack.gaps)


def _candidate(folder: Path, names: Collection[str], modules: Modules) -> Root | None:
    if config := next((name for name in CONFIGS if name in names), None):
        return _unit_root(unit_at(folder / config, Placing(folder), modules.files), modules)
    if not any(map(is_source_name, names)):
        return None
    tree, gaps = modules.tree_of(modules.at(folder), folder)
    return Root(folder, tree, tuple(gaps))


def _folders_in(tree: ModuleTree) -> Iterator[Path]:
    yield tree.module.folder
    for called in tree.calls.values():
        yield from _folders_in(called)


def _is_root(candidate: Root, is_module: bool, included: Collection[Path], modules: Modules) -> bool:
    module = candidate.tree.module
    if candidate.unit:
        return candidate.unit.file not in included
    if is_module:
        return has_backend(module) or "terraform.tfvars" in modules.files.names_in(candidate.folder)
    # A folder of nothing but variables is there to be linked into others.
    return bool(module.gaps) or any(found for kind, found in module.named.items() if kind != "variable")


def has_backend(module: Module) -> bool:
    return any(
        inner.kind in ("backend", "cloud")
        for each in module.blocks_of("terraform")
        for inner in each.block.blocks
    )


def _unit_root(unit: Unit, modules: Modules) -> Root:
    folder, source = unit.folder, unit.source
    own = modules.at(unit.file.parent)
    module = own if source is None else modules.at_source(source, folder) if isinstance(source, str) else None
    tree, gaps = modules.tree_of(module or own, folder)
    if module is None:
        gaps.append(
            Gap(unit.file, None, "its module is not here. Name its repository with --repo.", OWN_MODULE)
        )
    tree.is_pinned = not unit.is_source_sure or modules.is_pinned(str(source), tree.module)
    return Root(folder, tree, (*unit.gaps, *gaps), unit)
