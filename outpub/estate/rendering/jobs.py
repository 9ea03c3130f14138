"""What there is to render, where its objects go, and what comes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from outpub.estate.facts import Unread
from outpub.estate.origins import Doubt, Environment, Location, Origin
from outpub.estate.rendering.locating import Locator, Original
from outpub.estate.rendering.variables import Variables


@dataclass(frozen=True, slots=True)
class Destination:
    """What a deployer decides for all the objects of a job."""

    env: Environment | None = None
    deployer: str = ""
    namespace: str | None = None  # for the objects that name none
    doubt: Doubt | None = None
    variables: Variables | None = None  # Flux's
    source: str = ""  # the state or folder of the Terraform resource that holds the objects
    # The files that the deployer itself is made from, where its values may be written.
    originals: tuple[Original, ...] = field(default=(), compare=False)


@dataclass(frozen=True, slots=True)
class FilesJob:
    """Files that are applied as they are."""

    files: tuple[Path, ...]


@dataclass(frozen=True, slots=True, repr=False)
class TextJob:
    """Objects that a deployer holds as text."""

    text: str
    location: Location


@dataclass(frozen=True, slots=True)
class RemoteChart:
    repository: str
    name: str
    version: str = ""


@dataclass(frozen=True, slots=True, repr=False)
class ChartJob:
    chart: Path | RemoteChart
    release: str = ""
    values: tuple[Path | str, ...] = ()  # files and YAML texts; a later one wins
    settings: tuple[
        tuple[str, str, str], ...
    ] = ()  # each is helm's `set` or `set-string`, a name and a value
    owner: Origin | None = (
        None  # the deployer, which stands for the workloads of a chart that is not rendered
    )
    is_trusted: bool = False  # the user declared it, so it may lie anywhere


@dataclass(frozen=True, slots=True, repr=False)
class OverlayJob:
    folder: Path
    # A kustomization's keys. A list is added to the folder's own, and anything else takes its place.
    edits: Mapping[str, Any] = field(default_factory=dict)
    is_trusted: bool = False  # the user declared it, so it may lie anywhere and use the network


Job: TypeAlias = FilesJob | TextJob | ChartJob | OverlayJob


@dataclass(frozen=True, slots=True, repr=False)
class Piece:
    """YAML that a job gives."""

    text: str
    file: str
    locator: Locator
    unit: str = ""
    lines_before: int = 0
    doubt: Doubt | None = None
    originals: tuple[Original, ...] = ()  # for the deployers in it
    namespace: str | None = None  # a kustomization's, which takes the place of an object's own
    values_of: Origin | None = None  # set if it is the values of a chart that is not rendered


@dataclass(slots=True, repr=False)
class Rendered:
    pieces: list[Piece] = field(default_factory=list)
    reached: list[Path] = field(default_factory=list)  # the files, charts and overlays that it is made from
    unread: list[Unread] = field(default_factory=list)
    remote: list[str] = field(default_factory=list)  # the charts and bases that were not fetched
    charts: list[tuple[ChartJob, str | None]] = field(
        default_factory=list
    )  # an overlay's, with their namespaces
