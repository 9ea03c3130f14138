"""`--base`: a copy of the current repository as it was before the change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from outpub.config.types import Config
from outpub.estate.inputs import STDIN, Chart, Overlay, ReaderPath
from outpub.estate.rendering.repositories import Repository, git_root, real_path
from outpub.estate.rendering.workshop import scratch_folder
from outpub.model.errors import ConfigError, OutpubError


@dataclass(frozen=True, slots=True)
class Base:
    commit: str  # all zeros, as in Git, for the empty tree before the first commit
    checkout: Path  # the real path of the working tree
    copy: Path

    def path_of(self, path: Path) -> Path:
        """Where a path of the checkout is in the copy. One outside the checkout stays as it is."""
        real = real_path(path)
        if path == STDIN or not real.is_relative_to(self.checkout):
            return path
        return self.copy / real.relative_to(self.checkout)

    def repositories(self, checked_out: Sequence[Repository]) -> list[Repository]:
        """The copies of these, which reports show as if they lay where the checkout does."""
        return [replace(each, root=self.path_of(each.root)) for each in checked_out]

    def moved(self, config: Config) -> Config:
        """The config with its folders in the copy, and without those that the change adds."""
        paths = (self._reader(each) for each in config.readers.paths)
        repos = map(self.path_of, config.readers.repos)
        readers = replace(
            config.readers,
            paths=tuple(each for each in paths if self._has(each if isinstance(each, Path) else each.path)),
            repos=tuple(filter(self._has, repos)),
        )
        return replace(config, readers=readers)

    def _reader(self, reader: ReaderPath) -> ReaderPath:
        if isinstance(reader, Chart):
            values = tuple(filter(self._has, map(self.path_of, reader.values)))
            return replace(reader, path=self.path_of(reader.path), values=values)
        return Overlay(self.path_of(reader.path)) if isinstance(reader, Overlay) else self.path_of(reader)

    def _has(self, path: Path) -> bool:
        return not path.is_relative_to(self.copy) or path.exists()


@contextmanager
def exported_base(ref: str) -> Iterator[Base]:
    """The merge base of the ref and HEAD, in a temporary folder."""
    from dulwich.repo import Repo

    from outpub.check.export import export
    from outpub.check.merge_base import merge_base

    checkout = git_root(real_path(Path()))
    if checkout is None:
        raise ConfigError("--base compares commits, and this folder is in no Git repository. Run it in one.")
    with scratch_folder() as scratch:
        # A chart or an overlay at the root is named after its folder.
        copy = scratch / (checkout.name or "root")
        try:
            with Repo(str(checkout)) as repository:
                if commit := merge_base(repository, ref):
                    export(repository, commit, copy)
        except OutpubError:
            raise
        except OSError as error:
            raise ConfigError(
                f"--base: the base commit cannot be copied to {scratch}: {error.strerror}."
            ) from None
        except Exception:  # the library raises many kinds, none of which says what to do
            raise ConfigError(
                f"--base: Git's history in {checkout} cannot be read. Check the repository with: git fsck"
            ) from None
        yield Base(commit.id.decode() if commit else "0" * 40, checkout, copy)
