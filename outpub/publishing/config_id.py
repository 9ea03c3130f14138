"""What a config is called in marks: its `id`, or else where it lies.

In a repository with a remote that is `acme/gitops:teams/billing/outpub.yaml`, which every clone agrees on.
Anywhere else it is the file's absolute path.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from outpub.config.types import Config
from outpub.model.errors import ConfigError
from outpub.model.marks import Mark
from outpub.planning.holders import SEPARATOR, ConfigId, holders_of


@dataclass(frozen=True, slots=True)
class _Checkout:
    root: Path
    repository: str  # as OWNER/NAME

    def id_of(self, file: Path) -> str:
        return f"{self.repository}:{file.relative_to(self.root).as_posix()}"

    def has_lost(self, holder: str) -> bool:
        repository, _, path = holder.partition(":")
        return repository == self.repository and _is_gone(self.root / path)


def config_id(
    config: Config, declared: Sequence[Mark], undeclared: Sequence[Mark], *, adds_entries: bool = False
) -> ConfigId:
    """The id by which marks name this config.

    `declared` has the marks of the config's entries, and `undeclared` those with an entry or field that it lacks.

    If a declared one names a config that is no longer where it was, this may be that config, moved.
    """
    if config.file is None:
        return ConfigId()
    # The file itself may be a link to a folder that changes, as in a mounted ConfigMap.
    file = config.file.parent.resolve() / config.file.name
    holders = {holder for mark in declared for holder in holders_of(mark)}
    root, remote = _repository_of(file)
    if root and remote and not Path(remote).is_absolute():
        checkout = _Checkout(root, _repository_name(remote))
        place = _as_id(checkout.id_of(file))
        aliases = {place, _as_id(file), *filter(checkout.has_lost, holders)}
        return ConfigId(_as_id(config.id or place), frozenset(aliases))
    # A clone of a local folder stands for that folder.
    place = _as_id(Path(remote.removesuffix(".git"), file.relative_to(root)) if root and remote else file)
    # A path that is missing here may be a config on another machine, which has these outputs in common with this one.
    if place in holders:
        alike = set()
    else:
        alike = set() if adds_entries else holders.difference(*map(holders_of, undeclared))
        alike.update(*(holders_of(mark) for mark in declared if mark.is_exact and mark not in undeclared))
    earlier = {holder for holder in alike if Path(holder).is_absolute() and _is_gone(Path(holder))}
    # It keeps its first name, or a job that runs in a new folder each time would rewrite every mark.
    name = min(earlier, default=place)
    return ConfigId(_as_id(config.id or name), frozenset({place, _as_id(file), *earlier}))


def _is_gone(file: Path) -> bool:
    try:
        return not file.exists()
    except OSError:  # such as a folder that we may not enter
        return False


def _as_id(place: Path | str) -> str:
    return os.fspath(place).replace(SEPARATOR, "-")


def _repository_of(file: Path) -> tuple[Path | None, str]:
    """The root of the Git checkout that has the file, and the URL of its origin, or of its only remote."""
    root = next((parent for parent in file.parents if (parent / ".git").exists()), None)
    if root is None:
        return None, ""
    from dulwich.errors import NotGitRepository
    from dulwich.repo import Repo

    try:
        with Repo(str(root)) as repository:
            settings = repository.get_config()
    except (NotGitRepository, FileNotFoundError):  # such as a worktree that is mounted without its repository
        return None, ""
    except Exception:  # the library raises many kinds, none of which says what to do
        raise ConfigError(
            f"Git's settings in {root} cannot be read, and they tell this config from others. Give {file.name} an id."
        ) from None
    remotes = {
        section[1]: url
        for section in settings.sections()
        if len(section) == 2 and section[0] == b"remote" and (url := settings[section].get(b"url"))
    }
    chosen = next(iter(remotes.values())) if len(remotes) == 1 else remotes.get(b"origin", b"")
    return root, os.fsdecode(chosen).removeprefix("file://")


def _repository_name(url: str) -> str:
    """The end of the URL's path, which is the same over SSH and HTTPS, and never holds a credential."""
    path = re.sub(r"^[\w+.-]+://[^/]*|^[^/]*:", "", url).partition("?")[0].lower()
    parts = [part for part in path.split("/") if part not in ("", "_git")]  # Azure DevOps adds _git
    return "/".join(parts[-2:]).removesuffix(".git")
