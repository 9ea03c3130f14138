"""The units that a Terragrunt stack would generate, each with its place and its values. Nothing is generated."""

from dataclasses import dataclass, field
from pathlib import Path

from outpub.sources.hcl import limits
from outpub.sources.hcl.file_scope import Evaluation
from outpub.sources.hcl.files import Gap
from outpub.sources.hcl.modules import Modules, tidy
from outpub.sources.hcl.terragrunt import Placing, TerragruntScope, Unit, unit_at
from outpub.sources.hcl.values import is_settled

STACK = "terragrunt.stack.hcl"
_FILES = {"unit": "terragrunt.hcl", "stack": STACK}


@dataclass(slots=True, repr=False)
class Stack:
    units: list[Unit] = field(default_factory=list)
    templates: list[Path] = field(default_factory=list)  # the folders that it copies, which are not applied
    gaps: list[Gap] = field(default_factory=list)
    size: int = 0  # the number of its units and inner stacks


def stack_at(folder: Path, modules: Modules) -> Stack:
    stack = Stack()
    _add(stack, folder / STACK, Placing(folder), modules, 0)
    return stack


def _add(stack: Stack, file: Path, placing: Placing, modules: Modules, depth: int) -> None:
    evaluation = Evaluation(modules.files, placing.folder)
    scope = TerragruntScope(evaluation, file, placing)
    for block in (each for each in scope.file.body.blocks if each.kind in _FILES):
        given = {name: scope.value_of(argument, file) for name, argument in block.arguments.items()}
        source, path = (each if isinstance(each, str) else "" for each in map(given.get, ("source", "path")))
        below = "" if given.get("no_dot_terragrunt_stack") is True else ".terragrunt-stack"
        inner = Placing(tidy(placing.folder / below / path), given.get("values", {}))
        # What `terragrunt stack generate` has fetched stands in for a source that is not here.
        folders = [modules.folder_of(source, file.parent), inner.folder] if path and is_settled(path) else []
        name = _FILES[block.kind]
        found = next((each for each in folders if each and name in modules.files.names_in(each)), None)
        if found is None:
            reason = "its source is not here. Name its repository with --repo."
            stack.gaps.append(Gap(file, block.line, reason, f"{block.kind}.{''.join(block.labels)}"))
        elif depth > limits.DEEPEST_MODULE or stack.size >= limits.MOST_CALLS:
            reason = "stacks nest past the limits for modules here. Does one hold itself?"
            stack.gaps.append(Gap(file, block.line, reason))
        else:
            stack.size += 1
            if found != inner.folder:
                stack.templates.append(found)
            if block.kind == "unit":
                stack.units.append(unit_at(found / name, inner, modules.files))
            else:
                _add(stack, found / name, inner, modules, depth + 1)
    stack.gaps += evaluation.gaps.values()
