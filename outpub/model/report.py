"""What a run found and did. Nothing here holds a sensitive value, so all of it may be printed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from outpub.model.errors import OutpubError


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    UNCHANGED = "unchanged"
    ORPHANED = "orphaned"
    NOT_COMPARED = "not-compared"

    @property
    def is_change(self) -> bool:
        return self in (Action.CREATE, Action.UPDATE, Action.DELETE)


class Guard(StrEnum):
    NOT_OURS = "not-ours"
    OTHER_SCOPE = "other-scope"
    MANAGED = "managed"
    STALE = "stale-state"
    STALE_VALUE = "stale-value"
    EMPTY_SOURCE = "empty-source"
    TOO_MANY_DELETES = "too-many-deletes"
    MISSING_OUTPUT = "missing-output"
    EXPOSED_SECRET = "exposed-secret"
    STILL_READ = "still-read"


@dataclass(frozen=True, slots=True, kw_only=True)
class FieldChange:
    name: str
    action: Action
    sensitive: bool
    before: str | None = None
    after: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class EntryChange:
    store: str
    scope: str
    name: str
    output: str
    action: Action
    sensitive: bool
    before: str | None = None
    after: str | None = None
    notes: tuple[str, ...] = ()
    consumers: tuple[str, ...] = ()
    fields: tuple[FieldChange, ...] = ()  # of an exact entry that is a JSON object: those that change
    done: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class FileChange:
    path: str
    action: Action
    diff: tuple[str, ...] = ()
    # Of a generated file that was there before.
    gained_keys: tuple[str, ...] = ()
    lost_keys: tuple[str, ...] = ()
    done: bool = False


@dataclass(frozen=True, slots=True)
class Forecast:
    """What a Terraform plan will do to one output."""

    output: str
    status: str
    consumers: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Refusal:
    guard: Guard
    message: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    changes: tuple[EntryChange, ...] = ()
    files: tuple[FileChange, ...] = ()
    forecasts: tuple[Forecast, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    manifests: str = ""  # those with no out folder, as a YAML stream
    written_to: Mapping[str, str] = field(default_factory=dict)  # by store: its account, project or vault
    applied: bool = False  # whether the run went on to write

    @property
    def has_changes(self) -> bool:
        return any(c.action.is_change for c in self.changes) or any(f.action.is_change for f in self.files)


class RefusedError(OutpubError):
    """A guard stopped the run before it wrote anything."""

    def __init__(self, report: Report) -> None:
        super().__init__(*(refusal.message for refusal in report.refusals))
        self.report = report


class IncompleteError(OutpubError):
    """The run failed or was interrupted while writing. `report` says what was done."""

    def __init__(self, report: Report) -> None:
        super().__init__(*report.errors)
        self.report = report
