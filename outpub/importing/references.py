"""Chooses, for one value of an entry, the output that will fill it."""

import re
from dataclasses import dataclass, field

from outpub.importing.hcl import NewOutput, expression_for, without_indexes
from outpub.importing.state import Origin, State
from outpub.model.references import format_steps
from outpub.model.values import Json, Number, as_text

# A value shorter than this may be the same as another by chance.
_SHORTEST_TELLING_VALUE = 12
_SYNONYMS = [
    {"host", "hostname", "address", "endpoint", "fqdn"},
    {"user", "username", "login"},
    {"db", "database", "dbname"},
]
_GENERATORS = ("random_", "tls_")


@dataclass(frozen=True, slots=True)
class Need:
    """A value to find: an entry's, or one field's."""

    data: Json  # None if the state does not hold it
    name: str  # the field's, or else the entry's
    output_name: str  # for a new output, if nothing has the value
    described: str  # for a comment
    sensitive: bool
    keeps_type: bool  # whether "1" and 1 differ


@dataclass(slots=True)
class Chooser:
    state: State
    source: str
    new_outputs: dict[str, NewOutput] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def reference_for(self, need: Need) -> str | dict[str, str]:
        origins = self.candidates(need)
        if not origins:
            return self._new(need.output_name, NewOutput(None, "", need.sensitive, need.described))
        origin = origins[0]
        if others := [other for other in origins[1:] if _is_a_rival(other, origin)]:
            self.notes.append(
                f"{need.described}: {_shown(origin)} was chosen, and {_shown(others[0])} has the same value. Check it."
            )
        if origin.address:
            return self._through_new_output(need, origin)
        if origin.sensitive and not need.sensitive:
            self.notes.append(
                f"{need.described} becomes a SecureString, since the output {origin.steps[0]} is sensitive."
            )
        reference = format_steps((self.source, *origin.steps))
        is_text_of_it = need.keeps_type and origin.kind is not str and isinstance(need.data, str)
        return {"text": f"{{{reference}}}"} if is_text_of_it else reference

    def candidates(self, need: Need) -> list[Origin]:
        """The best first: outputs, then resources that make values up, then the most alike in name."""
        if need.data is None:
            return []
        is_telling = len(as_text(need.data)) >= _SHORTEST_TELLING_VALUE
        found = [
            origin
            for origin in self.state.origins_of(need.data)
            if (is_telling or _likeness(need, origin)) and _can_give(origin, need)
        ]
        return sorted(found, key=lambda origin: _rank(need, origin))

    def _through_new_output(self, need: Need, origin: Origin) -> str:
        expression = expression_for(origin)
        if need.keeps_type and origin.kind is not type(need.data):
            expression = f"{_conversion(need.data, origin)}({expression})"
        name = "_".join([*without_indexes(origin.address).split(".")[-1:], origin.label])
        return self._new(name, NewOutput(expression, origin.module, need.sensitive, need.described))

    def _new(self, name: str, output: NewOutput) -> str:
        name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "value"
        name = f"_{name}" if name[0].isdigit() else name
        free, number = name, 1
        while free in self.state.outputs or not output.is_same_as(self.new_outputs.setdefault(free, output)):
            number += 1
            free = f"{name}_{number}"
        return f"{self.source}.{free}"


def _is_a_rival(other: Origin, chosen: Origin) -> bool:
    """A resource often has one value under two attributes, which leaves nothing to check."""
    if chosen.address:
        return other.address != chosen.address or other.label != chosen.label
    return not other.address


def _can_give(origin: Origin, need: Need) -> bool:
    """The config can turn an output into text, but only Terraform can turn text into another type."""
    return (
        bool(origin.address)
        or not need.keeps_type
        or isinstance(need.data, str)
        or origin.kind is type(need.data)
    )


def _conversion(data: Json, origin: Origin) -> str:
    if isinstance(data, str):
        return "jsonencode" if origin.kind in (dict, list) else "tostring"
    return "tonumber" if isinstance(data, Number) else "tobool" if isinstance(data, bool) else "jsondecode"


def _rank(need: Need, origin: Origin) -> tuple[object, ...]:
    is_generated = origin.address.removeprefix(f"{origin.module}.").startswith(_GENERATORS)
    return (
        bool(origin.address),
        bool(origin.module),
        not is_generated,
        -_likeness(need, origin),
        len(origin.steps),
    )


def _likeness(need: Need, origin: Origin) -> int:
    """How many words the two names share."""
    ours = _words(need.name)
    ours = ours.union(*(group for group in _SYNONYMS if group & ours))
    resource = without_indexes(origin.address).rpartition(".")[2]
    return 2 * len(ours & _words(origin.label)) + len(ours & _words(resource))


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", name)}


def _shown(origin: Origin) -> str:
    path = format_steps(origin.steps)
    return f"{origin.address}.{path}" if origin.address else f"the output {path}"
