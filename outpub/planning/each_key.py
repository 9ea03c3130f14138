"""Resolves each key of a consumer on its own, so that one that is broken does not hide its neighbours."""

from dataclasses import replace
from typing import TypeAlias

from outpub.model.consumers import Assignment, Consumer, ResolvedConsumer, ResolvedKey, Section
from outpub.model.errors import ConfigError
from outpub.model.references import Fixed, Reference
from outpub.model.report import Refusal
from outpub.planning.consumers import Inputs, Resolution, resolve

_KeyAndRefusal: TypeAlias = tuple[ResolvedKey, Refusal | None]


def resolve_each_key(consumer: Consumer, inputs: Inputs) -> tuple[ResolvedConsumer, list[Refusal | None]]:
    """Resolves a consumer key by key, and says why each cannot be filled. Such a key stays as the file has it."""
    keys = [key for assignment in consumer.assignments for key in _declared_key(consumer, assignment, inputs)]
    carries_all = False
    for source in consumer.all_of:
        outputs, is_carried = _keys_for_all_outputs(consumer, source, inputs)
        keys += outputs
        carries_all |= is_carried
    resolved = ResolvedConsumer(consumer, tuple(key for key, _ in keys), carries_all)
    return resolved, [refusal for _, refusal in keys]


def _declared_key(consumer: Consumer, assignment: Assignment, inputs: Inputs) -> list[_KeyAndRefusal]:
    """Resolves one declared key. The list is empty for an optional reference that is absent."""
    resolution = resolve([replace(consumer, assignments=(assignment,), all_of=())], inputs)
    if not resolution.resolved:
        return [_refused(assignment, resolution)]
    return [(key, None) for key in resolution.resolved[0].keys]


def _keys_for_all_outputs(
    consumer: Consumer, source: str, inputs: Inputs
) -> tuple[list[_KeyAndRefusal], bool]:
    """Returns the keys that `all` adds, and whether they have to stay as the file has them."""
    # Declared keys take the place of outputs, which must then not be judged.
    declared = {assignment.key for assignment in consumer.assignments if assignment.section is Section.DATA}
    taken = tuple(Assignment(key, Fixed("")) for key in declared)
    resolution = resolve([replace(consumer, assignments=taken, all_of=(source,))], inputs)
    if not resolution.resolved:
        return [_refused(Assignment("*", Reference(source, "*")), resolution)], True
    resolved = resolution.resolved[0]
    return [(key, None) for key in resolved.keys[len(taken) :]], resolved.carries_all


def _refused(assignment: Assignment, resolution: Resolution) -> _KeyAndRefusal:
    if not resolution.refusals:
        raise ConfigError(*resolution.problems)
    return ResolvedKey(assignment, carried=True), resolution.refusals[0]
