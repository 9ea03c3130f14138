"""Generated files on disk: what differs, and putting it right."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from outpub.config.types import Config
from outpub.disk import encoded_like, locked, read_text, write_atomically, yaml_files
from outpub.manifests.generated import KUSTOMIZATION, Generated, is_resource, notice, origin_of
from outpub.manifests.keys import gained_and_lost
from outpub.manifests.kustomization import kustomization
from outpub.model.entries import RemoteRef
from outpub.model.errors import ConfigError, OutpubError, in_file
from outpub.model.passwords import without_passwords
from outpub.model.report import Action, FileChange
from outpub.yaml_files.line_diff import line_diff

# Runs of any origin may share a folder, and all keep the same kustomization.
_KUSTOMIZATION_ORIGIN = "the manifests in this folder"


@dataclass(frozen=True, slots=True, repr=False)
class Edit:
    path: Path
    old: str | None
    new: str | None
    label: str = ""  # its consumer's
    new_values: list[str] | None = None
    dropped_refs: frozenset[RemoteRef] = frozenset()  # what an ExternalSecret will no longer fetch
    warnings: tuple[str, ...] = ()
    is_patch: bool = False

    def content(self) -> bytes:
        """The bytes to write. A hand-written file keeps its encoding."""
        original = self.path.read_bytes() if self.is_patch and self.old is not None else b""
        return encoded_like(original, self.new or "")

    @property
    def action(self) -> Action:
        if self.old is None or self.new is None:
            return Action.CREATE if self.old is None else Action.DELETE
        return Action.UNCHANGED if self.old == self.new else Action.UPDATE

    def described(self) -> FileChange:
        diff = self.new_values
        if diff is None and self.old is not None and self.new is not None and self.old != self.new:
            diff = line_diff(self.old, self.new)
        gained, lost = gained_and_lost(self.old, self.new)
        return FileChange(
            path=os.path.normpath(self.path),
            action=self.action,
            diff=tuple(map(without_passwords, diff or ())),
            gained_keys=gained,
            lost_keys=lost,
        )


@dataclass(slots=True)
class Folder:
    path: Path
    origin: str
    files: list[Generated] = field(default_factory=list)
    is_out: bool = False
    # Only a run that knows every declared file may remove the others.
    tidies: bool = False
    # Runs with --only each keep their own keys of a file, so another's write to it is no conflict.
    is_shared: bool = False
    _planned_from: dict[Path, str | None] = field(default_factory=dict, init=False, repr=False)

    def edits(self) -> list[Edit]:
        """The folder's edits in the order of writing, so that the kustomization never names a file that is not
        there.
        """
        problems: list[str] = []
        edits = []
        for file in self.files:
            try:
                edits.append(self._edit(file))
            except ConfigError as error:
                problems += error.problems
        if problems:
            raise ConfigError(*problems)
        return edits + self._listing(edits) if self.is_out else edits

    def write(self, done: Callable[[Edit], None]) -> None:
        try:
            with locked(self.path):
                # Compared again, since parallel runs with --only share files.
                edits = self.edits()
                self._require_as_planned(edits)
                for edit in edits:
                    if edit.action is Action.DELETE:
                        edit.path.unlink(missing_ok=True)
                    elif edit.action.is_change and edit.new is not None:
                        write_atomically(edit.path, edit.content())
                    done(edit)
        except OSError as error:
            raise OutpubError(f"cannot write in {self.path}: {error.strerror}. Check the folder.") from None

    def _require_as_planned(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            has_changed = edit.old != self._planned_from.get(edit.path, edit.old)
            if has_changed and edit.action.is_change and not self.is_shared:
                raise OutpubError(f"{edit.path} was changed by somebody else during this run. Run again.")

    def _edit(self, file: Generated) -> Edit:
        path = self.path / file.name
        old = read_text(path, exact=True) if file.is_patched else _own_text(path)
        self._planned_from.setdefault(path, old)
        with in_file(path):
            new = file.render(notice(self.origin), old)
            new_values = file.new_values(old) if file.new_values and new != old else None
        dropped = file.dropped_refs(old) if file.dropped_refs and old and new != old else ()
        warnings = tuple(file.warnings(old)) if file.warnings else ()
        return Edit(path, old, new, file.label, new_values, frozenset(dropped), warnings, file.is_patched)

    def _listing(self, edits: Sequence[Edit]) -> list[Edit]:
        texts = {edit.path.name: edit.new or "" for edit in edits}
        removals = []
        for path, text in yaml_files(self.path, skip={*texts, KUSTOMIZATION}):
            if self.tidies and origin_of(text) == self.origin:
                removals.append(Edit(path, text, None))
            else:
                texts[path.name] = text
        resources = [name for name, text in texts.items() if is_resource(name, text)]
        path = self.path / KUSTOMIZATION
        if not resources and not (path.exists() and origin_of(read_text(path) or "")):
            return removals
        return [
            Edit(path, _own_text(path), kustomization(notice(_KUSTOMIZATION_ORIGIN), resources)),
            *removals,
        ]


def folders_for(config: Config, files: Iterable[Generated], *, tidy: bool) -> list[Folder]:
    folders: dict[str, Folder] = {}
    for path in config.out_folders:
        folders.setdefault(
            os.path.realpath(path), Folder(path, config.origin(path), is_out=True, tidies=tidy)
        )
    labels: dict[str, list[str]] = defaultdict(list)
    for key in folders:
        labels[os.path.realpath(Path(key, KUSTOMIZATION))].append("the out folder")
    for file in files:
        if file.folder is not None:
            key = os.path.realpath(file.folder)
            folders.setdefault(key, Folder(file.folder, config.origin(file.folder))).files.append(file)
            labels[os.path.realpath(file.folder / file.name)].append(file.label)
    shared = [
        f"{' and '.join(rivals)} would both write {os.path.relpath(real)}. Rename one."
        for real, rivals in labels.items()
        if len(rivals) > 1
    ]
    if shared:
        raise ConfigError(*shared)
    for folder in folders.values():
        folder.is_shared = not config.is_whole
    return list(folders.values())


def _own_text(path: Path) -> str | None:
    text = read_text(path)
    if text and origin_of(text) is None:
        remedy = (
            "Give outpub an out folder of its own, and list that folder under this file's resources."
            if path.name == KUSTOMIZATION
            else "Move it away or, to set only some paths of a values file, use mode: patch."
        )
        raise ConfigError(f"{path} was not generated by outpub, so it will not be overwritten. {remedy}")
    return text
