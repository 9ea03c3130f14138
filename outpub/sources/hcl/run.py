"""Evaluates one root with one environment's variables."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from outpub.model.links import UNKNOWN_PART
from outpub.model.values import UNKNOWN, Json, Value
from outpub.sources.hcl.expressions import FunctionCall
from outpub.sources.hcl.file_scope import Evaluation, FileScope
from outpub.sources.hcl.files import Gap, SourceFiles
from outpub.sources.hcl.instances import SourceResource, resources_in
from outpub.sources.hcl.mentions import mentions_in, texts_in
from outpub.sources.hcl.roots import OWN_MODULE, Root
from outpub.sources.hcl.scope import NOT_GIVEN, ModuleInputs, ModuleScope, is_sensitive
from outpub.sources.hcl.values import OPAQUE, OpenObject, Outlined, Term


@dataclass(frozen=True, slots=True, repr=False)
class RootVariables:
    files: Sequence[Path] = ()  # beside those that Terraform loads by itself; a later one wins
    values: Mapping[str, str] = field(default_factory=dict)
    workspace: str | None = None
    is_stated: bool = False  # whether the user has said that these are all, so that a default holds


class RootRun:
    """`trusting` takes a default, and a workspace that is only likely, for the value. Otherwise they are unknown."""

    def __init__(
        self, root: Root, variables: RootVariables, files: SourceFiles, *, trusting: bool = True
    ) -> None:
        self._root, self._variables, self._trusting = root, variables, trusting
        self.rests_on_defaults = False
        # Terragrunt runs Terraform in a copy of the module.
        self._evaluation = Evaluation(files, root.tree.module.folder)
        home = root.unit.file.parent if root.unit else root.folder
        names = files.names_in(home)
        automatic: list[str] = [
            name for name in ("terraform.tfvars", "terraform.tfvars.json") if name in names
        ]
        automatic += [name for name in names if name.endswith((".auto.tfvars", ".auto.tfvars.json"))]
        self._files = [
            files.parsed(path) for path in (*(home / name for name in automatic), *variables.files)
        ]
        self.scope = ModuleScope(
            self._evaluation, root.tree, ModuleInputs(self._given, self._of_run, self._assumed)
        )

    @property
    def gaps(self) -> list[Gap]:
        return [
            *self._root.gaps,
            *(file.gap for file in self._files if file.gap),
            *self._evaluation.gaps.values(),
        ]

    @property
    def has_values(self) -> bool:
        return bool(self._files or self._variables.is_stated or self._root.unit)

    def resources(self, types: Container[str]) -> list[SourceResource]:
        return list(resources_in(self.scope, types))

    def mentions(self) -> Iterator[str]:
        """The texts that it gives to modules which are not here."""
        remote = {gap.remote_module for gap in self._root.gaps if gap.remote_module}
        if self._root.unit and OWN_MODULE in remote:
            yield from texts_in(self._root.unit.inputs)
        elif remote:
            yield from mentions_in(self.scope)

    def outputs(self) -> dict[str, Value]:
        """Each output that is not null, with its keys and none of its values."""
        found = {}
        for name, declared in self._root.tree.module.named["output"].items():
            if (value := self.scope.output(name)) is not None:
                found[name] = Value(_keys_of(value), is_sensitive(declared.block))
        return found

    def _given(self, name: str) -> Term:
        if name in self._variables.values:
            return self._stated(name)
        for file in reversed(self._files):
            if name in file.body.arguments:
                return _ValuesScope(self._evaluation).value_of(file.body.arguments[name], file.path)
            if file.gap:
                return OPAQUE
        inputs = self._root.unit.inputs if self._root.unit else {}
        if isinstance(inputs, dict):
            return inputs.get(name, NOT_GIVEN)
        return inputs.member(name) if isinstance(inputs, OpenObject) else OPAQUE

    def _stated(self, name: str) -> Term:
        """As with -var, the text is an expression if the variable's type is a collection."""
        from outpub.sources.hcl.syntax import parse_file

        text, declared = self._variables.values[name], self._root.tree.module.named["variable"][name]
        kind = declared.block.arguments.get("type")
        if kind is None or not isinstance(kind.expression, FunctionCall):
            return text
        argument = parse_file(f"x = {text}").body.arguments.get("x")
        return _ValuesScope(self._evaluation).value_of(argument, declared.file) if argument else OPAQUE

    def _of_run(self, name: str) -> Term:
        if name == "cwd" and not self._root.unit:
            return self._assumed(f"{UNKNOWN_PART}/{self._root.folder.name}")
        workspace = self._variables.workspace
        return self._assumed(workspace) if name == "workspace" and workspace else OPAQUE

    def _assumed(self, value: Term) -> Term:
        if self._variables.is_stated:
            return value
        self.rests_on_defaults = True
        return value if self._trusting else OPAQUE


class _ValuesScope(FileScope):
    """A file of variables can refer to nothing."""

    def named(self, name: str) -> Term:
        return OPAQUE

    def call(self, name: str, arguments: list[Term]) -> Term:
        return OPAQUE


def _keys_of(value: Term) -> Json:
    value = value.inner if isinstance(value, Outlined) else value
    if isinstance(value, dict):
        return {key: _keys_of(member) for key, member in value.items() if member is not None}
    return [_keys_of(item) for item in value] if isinstance(value, list) else UNKNOWN
