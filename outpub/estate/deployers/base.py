"""What a deployer may ask, and what it answers."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from outpub.estate.facts import Fact, Maker, Unread
from outpub.estate.kinds.objects import KubeObject, known
from outpub.estate.origins import Doubt
from outpub.estate.places import ObjectName
from outpub.estate.rendering.charts import description_of, missing_dependencies
from outpub.estate.rendering.jobs import Job
from outpub.estate.rendering.repositories import name_in
from outpub.estate.rendering.variables import Variables
from outpub.estate.rendering.workshop import Workshop
from outpub.manifests.external_secret_spec import Fields, text_at
from outpub.model.links import UNFILLED


@dataclass(frozen=True, slots=True)
class Deploys:
    """One thing to render."""

    job: Job
    namespace: str | None = None
    variables: Variables | None = None
    doubt: Doubt | None = None
    cluster: str = ""  # its destination, if that is not the deployer's own cluster


@dataclass(frozen=True, slots=True)
class Generates:
    """Another deployer, as an ApplicationSet makes an Application."""

    obj: KubeObject
    files: tuple[Path, ...] = ()  # those that its parameters come from
    is_guess: bool = False  # its cluster is not known, so it may never be made


@dataclass(frozen=True, slots=True)
class Elsewhere:
    """A source in a repository that outpub was not given."""

    name: str


Step: TypeAlias = Deploys | Generates | Elsewhere | Fact | Unread


@dataclass(frozen=True, slots=True)
class Lookups:
    """What a deployer may ask of the rest of its environment."""

    workshop: Workshop
    near: Path | None  # a file of its root, whose repository is searched first
    makers_of: Callable[[ObjectName], Sequence[Maker]]
    clusters: Callable[[], Sequence[Maker]]  # Argo CD's cluster Secrets
    source_named: Callable[[str, str], Fields]  # the spec of Flux's source of this kind and name, or nothing

    def local_chart(self, url: str, name: str, version: str) -> Path | None:
        """The source of a published chart: one of its name, with its version or in a repository like its address."""
        repositories = self.workshop.repositories
        roots = [each.root for each in repositories.named_by(url)]
        folders = [each for each in repositories.ending_in([name]) if (each / "Chart.yaml").is_file()]
        own = [each for each in folders if any(each.is_relative_to(root) for root in roots)]
        descriptions = ((each, description_of(each, self.workshop)) for each in folders)
        own = own or [
            each for each, about in descriptions if version and text_at(about, "version") == version
        ]
        # A chart that wraps the published one of its name is not that one.
        wraps = len(own) == 1 and any(
            text_at(each, "name") == name for each, _ in missing_dependencies(own[0], self.workshop)
        )
        return own[0] if len(own) == 1 and not wraps else None

    def folder_ending(self, path: str) -> Path | None:
        """For a path that starts with a variable: the one folder that ends like the rest, if that says enough.

        Of several, it is the one below the root's own folder.
        """
        parts = [part for part in UNFILLED.split(path)[-1].split("/") if part not in ("", ".")]
        folders = self.workshop.repositories.ending_in(parts) if len(parts) > 1 else []
        if len(folders) > 1 and self.near:
            folders = [each for each in folders if each.is_relative_to(self.near.parent)]
        return folders[0] if len(folders) == 1 else None

    def file_ending(self, path: str) -> Path | None:
        """The same for a file, if only the path's start is a variable."""
        start, *_, rest = UNFILLED.split(path)
        *parts, name = rest.strip("/").split("/")
        is_plain = not start and UNFILLED.sub("", path).strip("/") == rest.strip("/")
        folders = self.workshop.repositories.ending_in(parts) if is_plain else []
        files = [file for folder in folders if os.path.isfile(file := folder / name)]  # noqa: PTH113
        return files[0] if len(files) == 1 else None

    def not_found(self, obj: KubeObject, url: str, path: str) -> Elsewhere | Unread:
        """What to say of a path that none of the given repositories has."""
        repositories = self.workshop.repositories
        is_other = (
            known(url) and not repositories.named_by(url) and all(r.has_remote for r in repositories.all)
        )
        if UNFILLED.search(path) and not is_other:
            return Unread(
                str(obj.origin.location),
                f"the path of {obj.origin} holds a variable, so it is not followed.",
                hides_readers=False,
            )
        # A mirror or a fork has another name, but a folder as deep as this one's parent is no coincidence.
        parent = PurePosixPath(path.strip("/")).parent
        is_beside = len(parent.parts) > 1 and repositories.ending_in(parent.parts)
        if (is_beside and not UNFILLED.search(path)) or repositories.named_by(url):
            return Unread(
                str(obj.origin.location),
                f"{obj.origin} deploys {path}, which does not exist. Correct its path.",
                hides_readers=False,
                is_fault=True,
            )
        return Elsewhere(f"the folder {path or '.'} of {name_in(url) or 'another repository'}")


Follow: TypeAlias = Callable[[KubeObject, Lookups], Iterator[Step]]
