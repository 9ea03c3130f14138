"""What judging gives: a verdict on each need, with a typed reason. Reasons become words only in a report."""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from outpub.estate.facts import Flaw, Maker, Need, Provides
from outpub.estate.meanings import Meaning
from outpub.estate.origins import Doubt, Origin
from outpub.model.links import Loss


class Verdict(StrEnum):
    """From worst to best."""

    BROKEN = "broken"
    UNKNOWN = "unknown"
    UNWRITTEN = "unwritten"
    OK = "ok"


class Cause(Enum):
    # What cannot be told.
    NAME_HOLDS_VARIABLE = auto()
    FINDS_BY_TAGS = auto()
    FIELDS_UNKNOWN = auto()
    KEYS_UNKNOWN = auto()
    WRITER_UNNAMED = auto()
    WRITER_IS_PATTERN = auto()
    WRITERS_UNSEEN = auto()
    SOURCE_UNREAD = auto()
    # What is wrong with a read of an entry.
    NO_FIELD = auto()
    TEXT_HAS_NO_FIELD = auto()
    NOTHING_TO_EXTRACT = auto()
    NOT_BASE64 = auto()
    NO_VALUE = auto()
    STORE_LACKS = auto()
    EXPECTED = auto()
    IMPOSSIBLE_NAME = auto()
    IMPOSSIBLE_VERSION = auto()
    FIND_BY_PATH_ALONE = auto()
    STORE_REFUSES_NAMESPACE = auto()
    STORE_OF_OTHER_KIND = auto()
    ILLEGAL_KEY = auto()
    OUTPUT_LACKING = auto()
    # What is wrong with a use of an object.
    TEMPLATE_LACKS_KEY = auto()
    NO_KEY = auto()
    NO_VARIABLE = auto()
    NOT_SUBSTITUTED = auto()
    NO_LABEL = auto()
    FLAW = auto()
    # What a change does.
    ENTRY_REMOVED = auto()
    OUTPUT_REMOVED = auto()
    ENTRY_RENAMED = auto()
    ENTRY_MOVED = auto()
    RENAMED_TO_UNKNOWN = auto()
    REMOVED_IN_ONE_PLACE = auto()
    MAY_MEAN_REMOVED = auto()
    FIELD_REMOVED = auto()
    FIELD_TAKEN_FROM_WORKLOAD = auto()
    KEY_TAKEN_FROM_WORKLOAD = auto()
    VALUE_LOST = auto()
    OBJECT_REMOVED = auto()
    KEY_REMOVED = auto()
    KEYS_NO_LONGER_KNOWN = auto()
    STORE_GONE = auto()
    REPOINTED = auto()
    OTHER_KEY = auto()
    OTHER_HOME = auto()
    NO_LONGER_MENTIONED = auto()
    NEW_AND_UNMET = auto()


@dataclass(frozen=True, slots=True)
class Reason:
    cause: Cause
    subject: str = ""  # the entry or the object that it is about
    key: str = ""
    other: str = ""  # a second name, such as the new one
    like: str = ""  # a name that was probably meant
    count: int = 0  # of further keys, whose names are not shown
    loss: Loss | None = None
    flaw: Flaw | None = None
    doubt: Doubt | None = None  # what keeps the finding from being certain


@dataclass(frozen=True, slots=True, eq=False)
class Finding:
    """The verdict on one need."""

    need: Need
    verdict: Verdict
    reason: Reason | None = None
    writer: Provides | None = None
    meaning: Meaning | None = None  # for a need of an entry
    via: Maker | None = None  # the copy that the need belongs to, or the maker of the object that it uses
    key: str | None = None  # under which it arrives in that object
    # False for what a report leaves out until somebody names it or a change breaks it, such as one of the
    # fields that `extract` brings.
    is_shown: bool = True
    whole: "Finding | None" = None  # for a field that arrives with the rest of its entry
    users: tuple[Origin, ...] = ()  # the workloads behind it
    by_change: bool = False  # whether a plan or a commit brings the verdict about
    is_at_risk: bool = False  # the change may break it

    @property
    def identity(self) -> tuple[object, ...]:
        flaw = self.reason.flaw if self.reason else None
        return self.need.identity, self.key, flaw and flaw.problem

    @property
    def is_broken(self) -> bool:
        return self.verdict is Verdict.BROKEN

    @property
    def may_be_wrong(self) -> bool:
        """Whether it is deployed, and would be broken but for a doubt."""
        doubt = self.reason.doubt if self.reason and self.verdict is Verdict.UNKNOWN else None
        return doubt not in (None, Doubt.UNREACHED)


def unless_doubted(reason: Reason, doubt: Doubt | None) -> tuple[Verdict, Reason]:
    """The verdict on something that is wrong: broken, or unknown if there is a doubt on the path."""
    if doubt is None:
        return Verdict.BROKEN, reason
    return Verdict.UNKNOWN, replace(reason, doubt=doubt)
