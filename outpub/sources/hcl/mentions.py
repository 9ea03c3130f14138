"""The texts that a root gives to its modules. One of them may be the name of what those make."""

from collections.abc import Iterator

from outpub.sources.hcl import known_modules
from outpub.sources.hcl.scope import ModuleScope
from outpub.sources.hcl.values import OpenObject, Term


def mentions_in(scope: ModuleScope) -> Iterator[str]:
    """Those given to the modules that are not here, at any depth."""
    for name, call in scope.module.named["module"].items():
        if name in scope.tree.calls:
            for instance in scope.instances(call):
                yield from mentions_in(scope.called(name, instance))
        elif not known_modules.writes_nothing(str(call.block.literal("source"))):
            yield from given_to(scope, name)


def given_to(scope: ModuleScope, module: str) -> Iterator[str]:
    call = scope.module.named["module"][module]
    for instance in scope.instances(call):
        for argument in call.block.arguments.values():
            yield from texts_in(scope.value_of(argument, call.file, instance.bound))


def texts_in(value: Term) -> Iterator[str]:
    """Each text and each key, at any depth."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        value = value.inner if isinstance(value, OpenObject) else value
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | dict):
            waiting += [*value, *value.values()] if isinstance(value, dict) else value
