"""A module as it is written: the blocks of one folder's files, and the modules that it calls."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from outpub.sources.hcl import known_modules, limits
from outpub.sources.hcl.expressions import Argument, HclBlock
from outpub.sources.hcl.files import Gap, SourceFile, SourceFiles, UnreadableError

SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json")
_OVERRIDE = re.compile(r"(.*_)?override\.")
_GIT_SOURCE = re.compile(
    r"(?=git::|git@|github\.com|bitbucket\.org)(?:[^?]*?://)?(?:[^/?]+/)+([^/?]+?)(?:\.git)?(?://([^?]*))?(?:\?|$)"
)
_NAMED = {"resource": 2, "data": 2, "ephemeral": 2, "module": 1, "variable": 1, "output": 1}


@dataclass(frozen=True, slots=True, repr=False)
class Declared:
    block: HclBlock
    file: Path


@dataclass(slots=True, repr=False, eq=False)
class Module:
    folder: Path
    files: Sequence[SourceFile]
    # By the kind of block, and then by its labels, joined with a dot.
    named: dict[str, dict[str, Declared]] = field(default_factory=lambda: {kind: {} for kind in _NAMED})
    others: list[Declared] = field(default_factory=list)
    is_stand_in: bool = False  # for a remote module whose inputs are known
    _locals: dict[str, tuple[Argument, Path]] | None = None

    def blocks_of(self, kind: str) -> list[Declared]:
        return [each for each in self.others if each.block.kind == kind]

    @property
    def locals(self) -> Mapping[str, tuple[Argument, Path]]:
        if self._locals is None:
            self._locals = {
                name: (argument, each.file)
                for each in self.blocks_of("locals")
                for name, argument in each.block.arguments.items()
            }
        return self._locals

    @property
    def gaps(self) -> list[Gap]:
        return [file.gap for file in self.files if file.gap]


def is_source_name(name: str) -> bool:
    """Terraform passes over hidden files and editors' copies."""
    return name.endswith(SUFFIXES) and not name.startswith((".", "#"))


def module_of(folder: Path, files: Sequence[SourceFile]) -> Module:
    module = Module(folder, files)
    for file in sorted(files, key=lambda file: bool(_OVERRIDE.match(file.path.name))):
        for block in file.body.blocks:
            if _NAMED.get(block.kind) != len(block.labels):
                module.others.append(Declared(block, file.path))
                continue
            same, name = module.named[block.kind], ".".join(block.labels)
            same[name] = _overridden(same[name], block) if name in same else Declared(block, file.path)
    return module


def _overridden(earlier: Declared, later: HclBlock) -> Declared:
    block, kinds = earlier.block, {each.kind for each in later.blocks}
    blocks = [*(each for each in block.blocks if each.kind not in kinds), *later.blocks]
    content = {**block.arguments, **later.arguments}, blocks
    return Declared(HclBlock(block.kind, block.labels, block.line, lambda: content), earlier.file)


@dataclass(slots=True, repr=False, eq=False)
class ModuleTree:
    """A module at one place below a root, with those of its calls that could be read."""

    module: Module
    calls: "dict[str, ModuleTree]" = field(default_factory=dict)
    types: set[str] = field(default_factory=set)  # of the resources in it and below it
    is_pinned: bool = False  # its call asks for another version than the one that is checked out, perhaps


class Modules:
    def __init__(self, files: SourceFiles, repositories: Mapping[str, Path]) -> None:
        """`repositories` are the given ones by name, in which a Git source is looked for."""
        self.files, self._repositories = files, repositories
        self._by_folder: dict[Path, Module] = {}

    def at(self, folder: Path) -> Module:
        if folder not in self._by_folder:
            names = set(filter(is_source_name, self.files.names_in(folder)))
            # OpenTofu reads main.tofu in place of main.tf.
            hidden = {re.sub(r"\.tofu(\.json)?$", r".tf\1", name) for name in names if ".tofu" in name}
            files = [self.files.parsed(folder / name) for name in sorted(names - hidden)]
            self._by_folder[folder] = module_of(folder, files)
        return self._by_folder[folder]

    def at_source(self, source: str, caller: Path, installed: Path | None = None) -> Module | None:
        """The module that a `source` means, or None if it is not here."""
        folder = local_folder(source, caller) or installed or self._in_repository(source)
        if folder and (module := self.at(folder)).files:
            return module
        if text := known_modules.stand_in_for(source):
            module = module_of(caller, [self.files.parsed_text(caller, text)])
            module.is_stand_in = True
            return module
        return None

    def folder_of(self, source: str, caller: Path) -> Path | None:
        return local_folder(source, caller) or self._in_repository(source)

    def _in_repository(self, source: str) -> Path | None:
        found = _GIT_SOURCE.match(source)
        top = self._repositories.get(found[1].lower()) if found else None
        return tidy(top / (found[2] or "").strip("/")) if found and top else None

    def is_pinned(self, source: str, module: Module) -> bool:
        return "ref=" in source and module.folder == self._in_repository(source)

    def tree_of(self, root: Module, applied_in: Path) -> tuple[ModuleTree, list[Gap]]:
        builder = _TreeBuilder(self, self._installed(applied_in))
        return builder.tree(root, ()), list(dict.fromkeys(builder.gaps))

    def _installed(self, folder: Path) -> dict[tuple[str, str], Path]:
        """The folders that `terraform init` fetched modules into, by the path of each call and its source."""
        try:
            listed = json.loads(self.files.text(folder / ".terraform/modules/modules.json"))["Modules"]
            return {(each["Key"], _bare(each["Source"])): tidy(folder / each["Dir"]) for each in listed}
        except (UnreadableError, ValueError, LookupError, TypeError, RecursionError):
            return {}


def _bare(source: str) -> str:
    """What a source has in common with the form in which `terraform init` records it."""
    return re.sub(
        r"^(\w+::)?(\w+://)?(git@)?(registry\.(terraform\.io|opentofu\.org)/)?|\.git\b", "", source
    ).replace(":", "/")


def tidy(path: Path) -> Path:
    return Path(os.path.normpath(path))


def local_folder(source: object, caller: Path) -> Path | None:
    is_local = isinstance(source, str) and "\0" not in source and re.match(r"\.\.?([/\\]|$)|/", source)
    return tidy(caller / str(source).replace("\\", "/")) if is_local else None


class _TreeBuilder:
    def __init__(self, modules: Modules, installed: Mapping[tuple[str, str], Path]) -> None:
        self._modules, self._installed, self._count = modules, installed, 0
        self.gaps: list[Gap] = []

    def tree(self, module: Module, path: tuple[str, ...]) -> ModuleTree:
        self.gaps += module.gaps
        types = {
            name.partition(".")[0]
            for kind in ("resource", "data", "ephemeral")
            for name in module.named[kind]
        }
        tree = ModuleTree(module, types=types)
        for name, call in module.named["module"].items():
            if called := self._called(call, module, (*path, name)):
                tree.calls[name] = self.tree(called, (*path, name))
                tree.calls[name].is_pinned = self._modules.is_pinned(
                    str(call.block.literal("source")), called
                )
                tree.types |= tree.calls[name].types
        return tree

    def _called(self, call: Declared, caller: Module, path: tuple[str, ...]) -> Module | None:
        source = call.block.literal("source")
        source, remote = source if isinstance(source, str) else "", ""
        self._count += 1
        if len(path) > limits.DEEPEST_MODULE:
            reason = (
                f"modules nest past the limit of {limits.DEEPEST_MODULE} levels here. Does one call itself?"
            )
        elif self._count > limits.MOST_CALLS:
            reason = f"its root passes the limit of {limits.MOST_CALLS:,} calls of modules. Split the root."
        elif found := self._modules.at_source(
            source, caller.folder, self._installed.get((".".join(path), _bare(source)))
        ):
            return found
        elif local_folder(source, caller.folder):
            reason = "this module's folder has no Terraform files, or lies outside the given folders. Check its source."
        elif known_modules.writes_nothing(source):
            return None
        else:
            reason, remote = (
                "this module is not here. Run `terraform get` to have it read.",
                f"module.{path[-1]}",
            )
        self.gaps.append(Gap(call.file, call.block.line, reason, remote))
        return None
