"""The texts that a root gives to modules which are not here. One of them may be the name of what those make."""

from collections.abc import Iterator

from outpub.sources.hcl import known_modules
from outpub.sources.hcl.scope import ModuleScope
from outpub.sources.hcl.values import OpenObject, Term


def mentions_in(scope: ModuleScope) -> Iterator[str]:
    for name, call in scope.module.named["module"].items():
        is_here = name in scope.tree.calls
        if not is_here and known_modules.writes_nothing(str(call.block.literal("source"))):
            continue
        for instance in scope.instances(call):
            if is_here:
                yield from mentions_in(scope.called(name, instance))
                continue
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
