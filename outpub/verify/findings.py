"""What `verify` found. Nothing here holds a value, or text from a cluster that could quote one."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


class Hop(StrEnum):
    """In the order in which a value travels."""

    STATE = "state"
    STORE = "store"
    MANIFEST = "manifest"
    EXTERNAL_SECRET = "externalsecret"
    SECRET = "secret"


class Status(StrEnum):
    OK = "ok"
    STALE = "stale"
    MISSING = "missing"
    FAILED = "failed"
    NOT_COMPARED = "not-compared"


@dataclass(frozen=True, slots=True)
class HopVerdict:
    status: Status
    problem: str = ""
    remedy: str = ""

    @property
    def is_drift(self) -> bool:
        return self.status not in (Status.OK, Status.NOT_COMPARED)

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}".strip()


OK = HopVerdict(Status.OK)


@dataclass(frozen=True, slots=True)
class Row:
    """One reference of a consumer. A row with no consumer is about an entry or a file."""

    consumer: str | None
    key: str
    reference: str | None
    hops: Mapping[Hop, HopVerdict]  # those that it passes through and that were checked
    env: str | None = None  # set in a report on several

    @property
    def first_stale(self) -> Hop | None:
        return next((hop for hop in Hop if hop in self.hops and self.hops[hop].is_drift), None)


@dataclass(frozen=True, slots=True)
class StrayScope:
    """A scope of outpub's under a store's prefix that no source of the config publishes."""

    store: str
    scope: str
    remedy: str


@dataclass(frozen=True, slots=True)
class Verification:
    rows: tuple[Row, ...]
    stray_scopes: tuple[StrayScope, ...]
    warnings: tuple[str, ...]
    errors: tuple[str, ...] = ()  # of the environments that could not be verified, in a report on several

    @property
    def has_drift(self) -> bool:
        return any(row.first_stale for row in self.rows)
