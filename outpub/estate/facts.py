"""All that a kind can say: it provides a place, it needs one, or it copies from some into another.

No fact holds a secret's value.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

from outpub.estate.origins import Doubt, Environment, Location, Origin, stronger
from outpub.estate.places import InCluster, InStore, ObjectName, Part, ThroughStore
from outpub.model.links import EntryName, Fields, Loss, StoreView


class Standing(Enum):
    """What a provider is to its entry."""

    MAKES = auto()  # removing it removes the entry
    FILLS = auto()  # it gives a value to an entry that somebody else made
    LEAVES = auto()  # a change lets go of it, and the entry stays
    SEEN = auto()  # the store itself was asked, and has it
    ABSENT = auto()  # the store itself was asked, and lacks it


@dataclass(frozen=True, slots=True)
class Plain:
    """What anybody may read of an object. A value is None if it is not known."""

    labels: Mapping[str, str | None] = field(default_factory=dict)
    annotations: Mapping[str, str | None] = field(default_factory=dict)
    data: Mapping[str, str | None] = field(
        default_factory=dict
    )  # of a Secret, only a cluster's name and server
    is_whole: bool = True  # False if it may have other labels or annotations


NOTHING_KNOWN = Plain(is_whole=False)


@dataclass(frozen=True, slots=True, eq=False)
class Provides:
    """This place exists: with exactly these keys, with at least these, or with unknown ones."""

    origin: Origin
    # An entry's name is empty if it is known only after apply. A graph resolves one that goes through a store.
    place: EntryName | ObjectName | ThroughStore
    keys: Fields
    has_other_keys: bool = False
    plain: Plain = NOTHING_KNOWN
    is_merged: bool = False  # into an object or an entry that something else makes
    # The rest is about entries.
    standing: Standing = Standing.MAKES
    has_value: bool = True  # False for a secret that somebody else must fill
    is_write_only: bool = False  # neither a state nor a plan holds its value
    value_origin: Origin | None = None  # the resource that gives it its value, if that is another
    changes_value: bool = False
    loss: Loss | None = None  # what a plan does to a value that cannot be made again
    name_start: str = ""  # all that is known of a name that is not

    @property
    def entry(self) -> EntryName:
        assert isinstance(self.place, EntryName)
        return self.place


class Taking(Enum):
    """How much of a place is needed."""

    VALUE = auto()  # one key or, with no key, the place as one value
    EVERY_KEY = auto()  # all that it has, as with `envFrom`, a whole volume or `extract`


@dataclass(frozen=True, slots=True, eq=False)
class Need:
    """This place must exist, with this key or with all that it has."""

    origin: Origin
    location: Location
    place: InStore | InCluster
    key: str | None = None
    taking: Taking = Taking.VALUE
    slot: str = (
        ""  # what the reader calls it, such as a variable's name. It stays when the need is repointed.
    )
    is_optional: bool = False
    doubt: Doubt | None = None  # beside that of its origin
    part: Part = Part.DATA
    version: str = ""
    reads_tags: bool = False  # it reads an entry's tags, of which its fields say nothing
    is_found: bool = False  # a search or `all` found what it reads, so the need goes when that does
    is_base64: bool = False  # it decodes what it reads
    label: tuple[str, str] | None = None  # one that the object must bear, or the reader does not see it
    consequence: str = ""  # a sentence on what happens if it is not met, where that is not obvious

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal before and after a change that leaves the need as it is. It holds no line number."""
        return self.origin.identity, self.place, self.part, self.key, self.slot

    @property
    def any_doubt(self) -> Doubt | None:
        return stronger(self.origin.doubt, self.doubt)


@dataclass(frozen=True, slots=True)
class Intake:
    """One need of a copy, and the key or keys under which what it reads arrives."""

    need: Need
    key: str = ""  # for one value
    # For many values: from a field's or an entry's name to its key.
    # That is empty for one that is left out, and None if it cannot be told.
    key_for: Callable[[str], str | None] | None = None
    keeps_names: bool = False  # whether each field arrives under its own name


@dataclass(frozen=True, slots=True)
class TemplateUse:
    """A template's use of something that its copy takes in."""

    key: str
    is_needed: bool  # False if the template may do without it
    field: str | None = None  # one that it takes out of that value, as JSON


@dataclass(frozen=True, slots=True, eq=False)
class Copies:
    """These needs fill that object, under these keys."""

    origin: Origin
    kind: str  # of the object that it fills
    name: str  # empty if it fills none
    namespaces: tuple[str, ...]  # empty if they are not known
    intakes: tuple[Intake, ...]  # a later one takes the place of an earlier one with its key
    templates: Mapping[tuple[Part, str], tuple[TemplateUse, ...]] = field(default_factory=dict)
    other_uses: tuple[TemplateUse, ...] = ()  # by templates whose keys are not known
    passes_keys: bool = True  # whether what it takes in becomes the object's keys, beside the templates
    has_other_keys: bool = False
    is_merged: bool = False  # into an object that something else makes
    plain: Plain = NOTHING_KNOWN


@dataclass(frozen=True, slots=True, eq=False)
class SecretStore:
    """Says what the names of the needs that go through it mean."""

    origin: Origin
    view: StoreView | None  # None if its provider is not known, so that it may lead to any store
    # From a namespace to whether it may use the store, or to None if that cannot be told.
    admits: Callable[[str], bool | None] | None = None


@dataclass(frozen=True, slots=True)
class Flaw:
    """Something in one object that cannot work, or that is surely not what was meant."""

    origin: Origin
    location: Location
    problem: str
    remedy: str
    key: str | None = None
    is_fatal: bool = True


@dataclass(frozen=True, slots=True)
class Unread:
    """A file, chart, source, store or object that could not be read."""

    place: str
    reason: str
    is_named: bool = False  # the user named it, and did not just point at a folder that holds it
    hides_readers: bool = True  # False if it cannot read an entry, or if its files were read as they are
    is_fault: bool = False  # of the input itself, which is then an error if the user named it
    # The deployers whose objects are missing for it, each with its environment.
    stops: frozenset[tuple[Environment | None, str]] = field(default=frozenset(), compare=False)

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


Fact: TypeAlias = Provides | Need | Copies | SecretStore | Flaw
Maker: TypeAlias = Provides | Copies
