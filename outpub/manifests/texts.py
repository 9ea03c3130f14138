"""Texts that ESO puts together from parts, as they will arrive."""

from dataclasses import replace

from outpub.model.consumers import ResolvedConsumer, ResolvedKey, Section
from outpub.model.references import Text
from outpub.model.values import Value


def with_whole_texts(resolved: ResolvedConsumer) -> ResolvedConsumer:
    """Gives a value to each text whose parts are all known, so that it is checked like any other key."""
    keys = []
    for key in resolved.keys:
        parts = _parts(key, resolved)
        known = [part for part in parts if part]
        if parts and len(known) == len(parts):
            value = Value("".join(part.text for part in known), any(part.sensitive for part in known))
            keys.append(replace(key, value=value))
        else:
            keys.append(key)
    return replace(resolved, keys=tuple(keys))


def known_text(key: ResolvedKey, resolved: ResolvedConsumer) -> str:
    """The key's text, without the parts that this run does not know."""
    return key.value.text if key.value else "".join(part.text for part in _parts(key, resolved) if part)


def _parts(key: ResolvedKey, resolved: ResolvedConsumer) -> list[Value | None]:
    """The values that make up a text, with None for each unknown one. Any other key has no parts."""
    binding = key.assignment.binding
    if key.value or not isinstance(binding, Text):
        return []
    fetched = {
        other.assignment.key: other.value
        for other in resolved.keys
        if other.assignment.section is Section.PART and other.value and other.value.known
    }
    return [
        Value(part, sensitive=False) if isinstance(part, str) else fetched.get(str(part))
        for part in binding.parts
    ]
