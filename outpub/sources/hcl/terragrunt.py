"""A Terragrunt unit's module and inputs, from its files alone. Nothing is run, and a dependency is unknown."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from outpub.sources.hcl.collection_functions import merge
from outpub.sources.hcl.expressions import Choice, Literal
from outpub.sources.hcl.file_scope import Evaluation, FileScope
from outpub.sources.hcl.files import Gap, SourceFile, SourceFiles
from outpub.sources.hcl.modules import local_folder, tidy
from outpub.sources.hcl.values import OPAQUE, Deferred, InvalidError, OpenObject, Term, is_settled


@dataclass(frozen=True, slots=True, repr=False)
class Unit:
    file: Path
    folder: Path  # where it runs, which for a stack's unit is not where its file is
    source: Term  # None if the module is in the unit's own folder
    inputs: Term
    included: tuple[Path, ...]
    gaps: tuple[Gap, ...]
    is_source_sure: bool


@dataclass(frozen=True, slots=True, repr=False)
class Placing:
    """Where Terragrunt uses a file, and the `values` that a stack gives it."""

    folder: Path
    values: Term = OPAQUE


def unit_at(file: Path, placing: Placing, files: SourceFiles) -> Unit:
    evaluation = Evaluation(files, placing.folder)
    scope = TerragruntScope(evaluation, file, placing)
    included = [each for each in scope.includes().values() if each]
    sources = (each.source() for each in (scope, *reversed(included)))
    source = next((each for each in sources if each is not None), None)
    inputs = evaluation.guarded(scope.all_inputs, file, 1)
    paths, gaps, is_sure = [each.file.path for each in included], evaluation.gaps.values(), is_settled(source)
    source = source if is_sure else scope.local_choice() or OPAQUE
    return Unit(file, placing.folder, source, inputs, (*paths,), (*gaps,), is_sure)


class TerragruntScope(FileScope):
    def __init__(
        self, evaluation: Evaluation, path: Path, placing: Placing, *, is_included: bool = False
    ) -> None:
        super().__init__(evaluation)
        self.file: SourceFile = evaluation.files.parsed(path)
        self._placing, self._unit, self._is_included = placing, placing.folder, is_included
        if self.file.gap:
            evaluation.gaps[str(path)] = self.file.gap

    def includes(self) -> "dict[str, TerragruntScope | None]":
        """By label. One that cannot be found is None."""
        found = self.once("includes", lambda: {} if self._is_included else self._includes())
        return found if isinstance(found, dict) else {}

    def _includes(self) -> "dict[str, TerragruntScope | None]":
        found = {}
        for block in self.file.body.blocks_of("include"):
            path = (
                self.value_of(block.arguments["path"], self.file.path) if "path" in block.arguments else None
            )
            file = tidy(self._unit / path) if isinstance(path, str) and is_settled(path) else None
            found["".join(block.labels)] = (
                TerragruntScope(self.evaluation, file, self._placing, is_included=True) if file else None
            )
        return found

    def source(self) -> Term:
        blocks = (block for block in self.file.body.blocks_of("terraform") if "source" in block.arguments)
        return next((self.value_of(block.arguments["source"], self.file.path) for block in blocks), None)

    def local_choice(self) -> str | None:
        """Of a source that an unknown condition chooses, the branch that is a local path."""
        arguments = (block.arguments.get("source") for block in self.file.body.blocks_of("terraform"))
        for choice in (each.expression for each in arguments if each):
            for branch in (choice.if_true, choice.if_false) if isinstance(choice, Choice) else ():
                if isinstance(branch, Literal) and local_folder(branch.value, self._unit):
                    return str(branch.value)
        return None

    def all_inputs(self) -> Term:
        included: list[Term] = [each.inputs() if each else OPAQUE for each in self.includes().values()]
        is_deep = any(
            each.literal("merge_strategy") == "deep" for each in self.file.body.blocks_of("include")
        )
        merged = merge({}, *included, self.inputs())
        if not (is_deep and isinstance(merged, dict)):
            return merged
        twice = {name for each in included for name in each if name in self.inputs()}
        return merged | {name: OPAQUE for name in twice if isinstance(merged[name], dict | list)}

    def inputs(self) -> Term:
        argument = self.file.body.arguments.get("inputs")
        if argument is None:
            return OPAQUE if self.file.gap else {}
        value = self.once("inputs", partial(self.value_of, argument, self.file.path))
        return value if isinstance(value, dict | OpenObject) else OPAQUE

    def _local(self, name: str) -> Term:
        for block in self.file.body.blocks_of("locals"):
            if name in block.arguments:
                return self.once(
                    ("local", name), partial(self.value_of, block.arguments[name], self.file.path)
                )
        return OPAQUE

    def exposed(self, name: str) -> Term:
        """What another file sees of this one."""
        if name == "locals":
            names = [each for block in self.file.body.blocks_of("locals") for each in block.arguments]
            values = {each: self._local(each) for each in names}
            return OpenObject(values) if self.file.gap else values
        return (
            self.inputs()
            if name == "inputs"
            else OpenObject({"source": self.source()})
            if name == "terraform"
            else OPAQUE
        )

    def named(self, name: str) -> Term:
        if name == "local":
            return Deferred(self._local)
        if name == "values":
            return self._placing.values
        if name != "include":
            return OPAQUE
        exposed = {label: Deferred(each.exposed) for label, each in self.includes().items() if each}
        return exposed.get("", OpenObject({**exposed}))

    def call(self, name: str, arguments: list[Term]) -> Term:
        match name, arguments:
            case "find_in_parent_folders", _:
                return self._in_parents(*arguments[:2])
            case "read_terragrunt_config", [str(path), *default] if is_settled(path):
                file = tidy(self._unit / path)
                if file.name not in self.evaluation.files.names_in(file.parent):
                    return default[0] if default else OPAQUE
                self.budget.spend(100)
                return Deferred(TerragruntScope(self.evaluation, file, Placing(file.parent)).exposed)
            case "get_terragrunt_dir", []:
                return self._unit.as_posix()
            case "get_original_terragrunt_dir", []:
                return self.evaluation.folder.as_posix()
            case "get_repo_root" | "get_path_to_repo_root" | "get_path_from_repo_root", []:
                tops = [each for each in self.evaluation.files.folders if self._unit.is_relative_to(each)]
                return self._path_of(name, tops[0]) if tops else OPAQUE
            case "get_parent_terragrunt_dir" | "path_relative_to_include" | "path_relative_from_include", _:
                parent = self if self._is_included else next(iter(self.includes().values()), self)
                return self._path_of(name, parent.file.path.parent) if parent else OPAQUE
        return super().call(name, arguments)

    def _path_of(self, function: str, above: Path) -> str:
        if function in ("get_path_to_repo_root", "path_relative_from_include"):
            return Path(os.path.relpath(above, self._unit)).as_posix()
        if function in ("get_path_from_repo_root", "path_relative_to_include"):
            return Path(os.path.relpath(self._unit, above)).as_posix()
        return above.as_posix()

    def _in_parents(self, name: Term = "terragrunt.hcl", *fallback: Term) -> Term:
        if not (isinstance(name, str) and is_settled(name)):
            return OPAQUE
        for folder in self._unit.parents:
            if self.evaluation.files.holds(folder / name) and os.path.exists(folder / name):  # noqa: PTH110
                return (folder / name).as_posix()
        if not fallback:
            raise InvalidError
        return fallback[0]
