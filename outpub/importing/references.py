"""Chooses, for one value of an entry, the output that will fill it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from outpub.importing.addresses import keys_in, without_indexes
from outpub.importing.hcl import NewOutput, expression_for, free_name
from outpub.importing.nearness import Surroundings, words
from outpub.importing.state import State, ValuePlace
from outpub.model.references import format_steps
from outpub.model.values import Json, Number, as_text, compact_json
from outpub.reports.summary import printable

# A value shorter than this may be the same as another by chance.
_SHORTEST_TELLING_VALUE = 12
_SYNONYMS = [
    {"host", "hostname", "address", "endpoint", "fqdn"},
    {"user", "username", "login"},
    {"db", "database", "dbname"},
]
_GENERATORS = ("random_", "tls_")


@dataclass(frozen=True, slots=True)
class WantedValue:
    """A value to find: an entry's, or one field's."""

    data: Json  # None if the state does not hold it
    name: str  # the field's, or else the entry's
    output_name: str  # for a new output, if nothing has the value
    described: str  # for a comment
    sensitive: bool
    keeps_type: bool  # whether "1" and 1 differ


@dataclass(frozen=True, slots=True)
class _Holders:
    """The places that hold one value."""

    has_twins: bool  # whether two resources of a type do
    # A random value is not the same by chance, so any instance that has it really shares it.
    made_up: list[ValuePlace] = field(default_factory=list)
    by_key: dict[str, list[ValuePlace]] = field(default_factory=dict)
    without_key: list[ValuePlace] = field(default_factory=list)


@dataclass(slots=True, repr=False)
class Chooser:
    state: State
    source: str
    new_outputs: dict[str, NewOutput] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _holders: dict[object, _Holders] = field(default_factory=dict)
    _names: dict[NewOutput, str] = field(default_factory=dict)

    def reference_for(self, need: WantedValue, around: Surroundings) -> str | dict[str, str]:
        origins = self.candidates(need, around)
        if not origins:
            return self._gap(need, "Nothing has the same value or, for a short one, a like name too.")
        origin = origins[0]
        rivals = [other for other in origins[1:] if _is_a_rival(other, origin)]
        rivals = [other for other in rivals if around.ties(other) >= around.ties(origin)]
        if twin := next((other for other in rivals if _is_as_likely(other, origin, need, around)), None):
            return self._gap(need, printable(f"{_shown(origin)} and {_shown(twin)} both have this value."))
        if rivals:
            self.notes.append(
                f"{need.described}: {_shown(origin)} was chosen, and {_shown(rivals[0])} has the same value. Check it."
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

    def candidates(self, need: WantedValue, around: Surroundings) -> list[ValuePlace]:
        """The places that hold the value, best first: outputs, resources that make values up, then alike names.

        Where several instances have the value, the one that belongs with this entry comes before all those.
        """
        if need.data is None:
            return []
        holders = self._holders_of(need, around)
        keyed = (origin for key in keys_in(around.address) for origin in holders.by_key.get(key, ()))
        near = dict.fromkeys([*keyed, *holders.without_key])
        found = [*holders.made_up, *(origin for origin in near if not around.is_in_another_instance(origin))]
        found.sort(key=lambda origin: _rank(need, origin, around))
        if holders.has_twins:
            found.sort(key=around.ties, reverse=True)
        return found

    def _holders_of(self, need: WantedValue, around: Surroundings) -> _Holders:
        """Sorts them once for all the instances of a resource, which often have one value in common."""
        key = compact_json(need.data), need.name, need.keeps_type, around.sibling_keys
        if key in self._holders:
            return self._holders[key]
        is_telling = len(as_text(need.data)) >= _SHORTEST_TELLING_VALUE
        origins = [
            origin
            for origin in self.state.origins_of(need.data)
            if (is_telling or _likeness(need, origin)) and _can_give(origin, need)
        ]
        holders = self._holders[key] = _Holders(_has_twins(origins))
        for origin in origins:
            if is_telling and _is_generated(origin):
                holders.made_up.append(origin)
            elif instances := around.instances_named_by(origin):
                for instance in instances:
                    holders.by_key.setdefault(instance, []).append(origin)
            else:
                holders.without_key.append(origin)
        return holders

    def with_suppliers(self, needs: Iterable[WantedValue], around: Surroundings) -> Surroundings:
        """Adds the resources that alone of their type hold one of these values, such as a password."""
        found = [self.candidates(need, around) for need in needs]
        suppliers = {origin.address for origins in found if not _has_twins(origins) for origin in origins}
        return replace(around, suppliers=frozenset(suppliers - {""}))

    def _gap(self, need: WantedValue, why: str) -> str:
        name = free_name(need.output_name, self.state.outputs, self.new_outputs)
        self.new_outputs[name] = NewOutput(None, "", need.sensitive, name, f"{need.described}. {why}")
        return f"{self.source}.{name}"

    def _through_new_output(self, need: WantedValue, origin: ValuePlace) -> str:
        expression = expression_for(origin)
        if need.keeps_type and origin.kind is not type(need.data):
            expression = f"{_conversion(need.data, origin)}({expression})"
        resource = without_indexes(origin.address).rpartition(".")[2]
        stem = "_".join([resource, *keys_in(origin.address.removeprefix(origin.module)), origin.label])
        output = NewOutput(expression, origin.module, need.sensitive, stem.replace('"', ""))
        if output not in self._names:
            wanted = "_".join([*keys_in(origin.module), stem]).replace('"', "")
            self._names[output] = free_name(wanted, self.state.outputs, self.new_outputs)
            self.new_outputs[self._names[output]] = output
        return f"{self.source}.{self._names[output]}"


@cache
def _kind_of(origin: ValuePlace) -> tuple[object, ...]:
    """A key that is equal for one attribute of two resources of a type."""
    return without_indexes(origin.address).split(".")[-2], origin.steps


def _has_twins(origins: Sequence[ValuePlace]) -> bool:
    kinds = [_kind_of(origin) for origin in origins if origin.address]
    return len(set(kinds)) < len(kinds)


def _is_as_likely(other: ValuePlace, chosen: ValuePlace, need: WantedValue, around: Surroundings) -> bool:
    """Whether nothing tells two resources of a type apart, so that choosing one would be a guess."""
    if not (other.address and chosen.address) or _kind_of(other) != _kind_of(chosen):
        return False
    return _rank(need, other, around) == _rank(need, chosen, around)


def _is_a_rival(other: ValuePlace, chosen: ValuePlace) -> bool:
    """Whether another place that holds the value leaves the choice in doubt.

    A resource often has one value under two attributes, which leaves nothing to check.
    """
    if chosen.address:
        return other.address != chosen.address or other.label != chosen.label
    return not other.address


def _can_give(origin: ValuePlace, need: WantedValue) -> bool:
    """Whether the place can supply the value in the wanted type.

    The config can turn an output into text, but only Terraform can turn text into another type.
    """
    return (
        bool(origin.address)
        or not need.keeps_type
        or isinstance(need.data, str)
        or origin.kind is type(need.data)
    )


def _conversion(data: Json, origin: ValuePlace) -> str:
    if isinstance(data, str):
        return "jsonencode" if origin.kind in (dict, list) else "tostring"
    return "tonumber" if isinstance(data, Number) else "tobool" if isinstance(data, bool) else "jsondecode"


def _is_generated(origin: ValuePlace) -> bool:
    return origin.address.removeprefix(f"{origin.module}.").startswith(_GENERATORS)


def _rank(need: WantedValue, origin: ValuePlace, around: Surroundings) -> tuple[object, ...]:
    return (
        bool(origin.address),
        bool(origin.module),
        not _is_generated(origin),
        -_likeness(need, origin),
        [-tie for tie in around.ties(origin)],
        -around.shared_words(origin),
        len(origin.steps),
    )


def _likeness(need: WantedValue, origin: ValuePlace) -> int:
    """How many words the two names share."""
    ours = words(need.name)
    ours = ours.union(*(group for group in _SYNONYMS if group & ours))
    resource = without_indexes(origin.address).rpartition(".")[2]
    return 2 * len(ours & words(origin.label)) + len(ours & words(resource))


def _shown(origin: ValuePlace) -> str:
    path = format_steps(origin.steps)
    return f"{origin.address}.{path}" if origin.address else f"the output {path}"
