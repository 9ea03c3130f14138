"""One instance of a module: what `var`, `local`, `module` and the names of resources mean in it."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from outpub.sources.hcl import computed
from outpub.sources.hcl.conversion import converted, unordered_items
from outpub.sources.hcl.evaluator import Bound
from outpub.sources.hcl.expressions import HclBlock, path_of
from outpub.sources.hcl.file_scope import Evaluation, FileScope
from outpub.sources.hcl.modules import Declared, ModuleTree
from outpub.sources.hcl.values import (
    OPAQUE,
    Deferred,
    Instances,
    InvalidError,
    OpenObject,
    SetOf,
    SomeOf,
    Term,
    concealed,
    pairs_of,
    to_integer,
    to_text,
)

ANY_INDEX = "[*]"
NOT_GIVEN = object()


@dataclass(frozen=True, slots=True, repr=False)
class BlockInstance:
    key: int | str | None  # None if the block has no count or for_each, or if the key is not known
    bound: Bound = field(default_factory=dict)
    is_sure: bool = True

    @property
    def index(self) -> str:
        """As an address shows it."""
        if self.key is None:
            return "" if self.is_sure else ANY_INDEX
        return f"[{json.dumps(self.key, ensure_ascii=False)}]"


_ANY_INSTANCE = BlockInstance(None, {"each": OPAQUE, "count": OPAQUE}, is_sure=False)


@dataclass(frozen=True, slots=True, repr=False)
class ModuleInputs:
    given: Callable[[str], Term]  # a variable's value, or NOT_GIVEN
    of_run: Callable[[str], Term]  # the `workspace`, or the `cwd`
    default: Callable[[Term], Term] = lambda value: value  # what a variable's default counts as
    inherited: Callable[[str, str], Term] = lambda _provider, _setting: OPAQUE  # from the caller's providers


class ModuleScope(FileScope):
    def __init__(self, evaluation: Evaluation, tree: ModuleTree, inputs: ModuleInputs) -> None:
        super().__init__(evaluation)
        self.tree, self.module, self._inputs = tree, tree.module, inputs

    def named(self, name: str) -> Term:
        if name in ("var", "local", "module"):
            look_up = {"var": self._variable, "local": self._local, "module": self._module}[name]
            return Deferred(lambda member: self.once((name, member), partial(look_up, member)))
        if name == "path":
            relative = Path(os.path.relpath(self.module.folder, self.evaluation.folder)).as_posix()
            return Deferred(
                lambda member: {"module": relative, "root": "."}.get(member) or self._inputs.of_run(member)
            )
        if name in ("terraform", "tofu"):
            return Deferred(self._inputs.of_run)
        if name == "data":
            return Deferred(lambda kind: Deferred(partial(self._resource, "data", kind)))
        return OPAQUE if name == "ephemeral" else Deferred(partial(self._resource, "resource", name))

    def _local(self, name: str) -> Term:
        return self.value_of(*self.module.locals[name]) if name in self.module.locals else OPAQUE

    def _variable(self, name: str) -> Term:
        if (declared := self.module.named["variable"].get(name)) is None:
            return OPAQUE
        block, value = declared.block, self._inputs.given(name)
        if value is NOT_GIVEN or (value is None and block.literal("nullable") is False):
            default = block.arguments.get("default")
            value = self._inputs.default(self.value_of(default, declared.file)) if default else OPAQUE
        if kind := block.arguments.get("type"):
            convert = partial(converted, value, kind.expression, lambda each: self.evaluate(each, {}))
            value = self.evaluation.guarded(convert, declared.file, kind.line)
        return concealed(value) if is_sensitive(block) and value is not None else value

    def output(self, name: str) -> Term:
        declared = self.module.named["output"].get(name)
        if declared is None or "value" not in declared.block.arguments:
            return OPAQUE

        def work() -> Term:
            value = self.value_of(declared.block.arguments["value"], declared.file)
            return concealed(value) if is_sensitive(declared.block) and value is not None else value

        return self.once(("output", name), work)

    def _module(self, name: str) -> Term:
        if name not in self.tree.calls:
            return OPAQUE
        call = self.module.named["module"][name]
        return self._of_instances(call, lambda instance: Deferred(self.called(name, instance).output))

    def called(self, name: str, instance: BlockInstance) -> "ModuleScope":
        call = self.module.named["module"][name]

        def given(variable: str) -> Term:
            argument = call.block.arguments.get(variable)
            return self.value_of(argument, call.file, instance.bound) if argument else NOT_GIVEN

        inputs = ModuleInputs(given, self._inputs.of_run)
        if "providers" not in call.block.arguments:
            inputs = replace(inputs, inherited=self.of_provider)
        make = partial(ModuleScope, self.evaluation, self.tree.calls[name], inputs)
        scope: ModuleScope = self.once(("call", name, instance.index), make)
        return scope

    def of_provider(self, provider: str, setting: str) -> Term:
        """A setting of the provider that is named as `aws` or `aws.ALIAS`."""
        for each in self.module.blocks_of("provider"):
            if provider == ".".join(
                map(str, filter(None, [*each.block.labels, each.block.literal("alias")]))
            ):
                argument = each.block.arguments.get(setting)
                return self.value_of(argument, each.file) if argument else OPAQUE
        return self._inputs.inherited(provider, setting)

    def _resource(self, mode: str, kind: str, name: str) -> Term:
        if (declared := self.module.named[mode].get(f"{kind}.{name}")) is None:
            return OPAQUE

        def reference(instance: BlockInstance) -> Term:
            written = partial(self.written, declared.block, declared.file, instance.bound)
            attribute = partial(computed.attribute, declared.block, written)
            return Deferred(
                lambda key: self.once((mode, kind, name, instance.index, key), partial(attribute, key))
            )

        return self.once((mode, kind, name), partial(self._of_instances, declared, reference))

    def written(self, block: HclBlock, file: Path, bound: Bound, name: str) -> Term:
        """An argument's value, or the list of the nested blocks of that name. None if there is neither."""
        if name in block.arguments:
            return self.value_of(block.arguments[name], file, bound)
        nested = self.nested(block, file, bound, name)
        references = [
            Deferred(partial(self._nested_member, each, file, inner)) for each, inner in nested or ()
        ]
        return OPAQUE if nested is None else references or None

    def _nested_member(self, block: HclBlock, file: Path, bound: Bound, name: str) -> Term:
        value = self.written(block, file, bound, name)
        # The provider may fill in what is not written.
        return OPAQUE if value is None else concealed(value) if computed.is_secret(block, name) else value

    def nested(
        self, block: HclBlock, file: Path, bound: Bound, name: str
    ) -> list[tuple[HclBlock, Bound]] | None:
        """The nested blocks of one name, with `dynamic` ones spelled out. None if those are not known."""
        found: list[tuple[HclBlock, Bound]] = []
        for each in block.blocks:
            if each.kind == name:
                found.append((each, bound))
            elif each.kind == "dynamic" and list(each.labels) == [name] and "for_each" in each.arguments:
                over = self.value_of(each.arguments["for_each"], file, bound)
                over = SetOf(items) if (items := unordered_items(over)) else over
                if not isinstance(over, list | dict):
                    return None
                own = path_of(each.arguments["iterator"].expression) if "iterator" in each.arguments else []
                turns = [
                    {**bound, (own or [name])[0]: {"key": key, "value": item}} for key, item in pairs_of(over)
                ]
                found += [(content, inner) for inner in turns for content in each.blocks_of("content")]
        return found

    def _of_instances(self, declared: Declared, value: Callable[[BlockInstance], Term]) -> Term:
        instances, arguments = self.instances(declared), declared.block.arguments
        if "count" not in arguments and "for_each" not in arguments:
            return value(instances[0])
        sure = {str(each.key): value(each) for each in instances if each.is_sure}
        if len(sure) < len(instances):
            return OpenObject(sure) if sure else Instances({each.key: value(each) for each in instances})
        return list(sure.values()) if "count" in arguments else sure

    def instances(self, declared: Declared) -> list[BlockInstance]:
        """With a count or a for_each that is not known, there is one doubtful instance, and never none."""
        block = declared.block
        if "count" not in block.arguments and "for_each" not in block.arguments:
            return [BlockInstance(None)]
        expand = partial(
            self.evaluation.guarded, lambda: tuple(self._expanded(declared)), declared.file, block.line
        )
        found = self.once(("instances", id(block)), expand)
        return list(found) if isinstance(found, tuple) else [_ANY_INSTANCE]

    def _expanded(self, declared: Declared) -> Iterator[BlockInstance]:
        arguments = declared.block.arguments
        if "count" in arguments:
            count = to_integer(self.value_of(arguments["count"], declared.file))
            self.budget.spend_on_instances(max(count, 0))
            yield from (BlockInstance(index, {"count": {"index": index}}) for index in range(count))
            return
        over = self.value_of(arguments["for_each"], declared.file)
        known = over.inner if isinstance(over, OpenObject | SomeOf) else over
        if isinstance(known, list) and known and not isinstance(known, SetOf):
            raise InvalidError
        pairs, is_sure = pairs_of(known), not isinstance(over, SomeOf)
        self.budget.spend_on_instances(len(pairs))
        for key, item in pairs:
            yield BlockInstance(to_text(key), {"each": {"key": key, "value": item}}, is_sure)
        if isinstance(over, OpenObject):
            yield _ANY_INSTANCE


def is_sensitive(block: HclBlock) -> bool:
    return any(
        name in block.arguments and block.literal(name) not in (False, "false")
        for name in ("sensitive", "ephemeral")
    )
