"""From the places that a user names to the readers in them."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from outpub.model.errors import ConfigError, OutpubError
from outpub.readers import kustomize
from outpub.readers.documents import LARGEST_FILE, decoded
from outpub.readers.files import Tree, readers_in_file, readers_in_stream, readers_in_text, shown, walk
from outpub.readers.found import CLUSTER, Found, Unread
from outpub.readers.helm import readers_in_chart
from outpub.readers.inputs import STDIN, Chart, Overlay, ReaderInputs, ReaderPath
from outpub.remote.threads import run_each

Job: TypeAlias = Callable[[], Found]
# Takes the number of steps, and gives the function to call after each.
Progress: TypeAlias = Callable[[int], AbstractContextManager[Callable[[int], None]]]
_FETCHES = re.compile(rb"remoteRef|dataFrom")


def no_progress(_total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda _: None)


def gather(inputs: ReaderInputs, progress: Progress = no_progress, *, with_originals: bool = False) -> Found:
    """`with_originals` also reads, as they are, the files that an overlay in a folder is made from."""
    jobs = _Jobs(with_originals)
    for path in dict.fromkeys(inputs.paths):
        jobs.add(path)
    if inputs.cluster:
        jobs.programs.append(partial(_in_cluster, inputs.context))
    with progress(len(jobs.files) + len(jobs.programs)) as advance:

        def run(job: Job) -> Found:
            try:
                return job()
            finally:
                advance(1)

        results = [*map(run, jobs.files.values()), *run_each(run, jobs.programs, os.cpu_count() or 2)]
    found = Found(unread=jobs.unread)
    for result in results:
        found.add(result)
    found.unread = list(dict.fromkeys(found.unread))
    return found


def gather_for_guard(inputs: ReaderInputs, out_folders: Sequence[Path]) -> Found:
    """All that a cluster may have now or soon: the declared readers, and the out folders on disk and in Git."""
    found = gather(inputs, with_originals=True)
    for read in (in_out_folder, at_head):
        for folder in out_folders:
            found.add(read(folder))
    return found


def in_out_folder(folder: Path) -> Found:
    """Every file as it is. One that is not valid counts as unread only if it seems to fetch something."""
    found = Found()
    for path in walk(folder, into_charts=True).files if folder.is_dir() else ():
        readers = readers_in_file(path)
        if readers.unread and _is_harmless(path):
            readers.unread = [replace(unread, hides_readers=False) for unread in readers.unread]
        found.add(readers)
    return found


def at_head(folder: Path) -> Found:
    """The folder's files as they are committed, which is what a cluster has until the next commit."""
    from outpub.readers.git import committed_files

    found = Found()
    for place in dict.fromkeys([folder, *(walk(folder).linked_folders if folder.is_dir() else ())]):
        try:
            for path, content in committed_files(place):
                found.add(_committed(path, content))
        except ConfigError as error:
            found.unread.append(Unread(shown(place), error.problems[0]))
    return found


def _committed(path: Path, content: bytes) -> Found:
    found = readers_in_text(decoded(content), shown(path), note="at Git's HEAD")
    hides = bool(_FETCHES.search(content.replace(b"\0", b"")))
    found.unread = [replace(u, place=f"{u.place} (at Git's HEAD)", hides_readers=hides) for u in found.unread]
    return found


def _is_harmless(path: Path) -> bool:
    try:
        return not _FETCHES.search(path.read_bytes().replace(b"\0", b""))
    except OSError:
        return False


class _Jobs:
    def __init__(self, with_originals: bool) -> None:
        self.files: dict[str, Job] = {}  # by real path, so that a file in two named folders is read once
        self.programs: list[Job] = []
        self.unread: list[Unread] = []
        self._with_originals = with_originals
        self._rendered: set[str] = set()

    def add(self, path: ReaderPath) -> None:
        if isinstance(path, Chart):
            self.programs.append(partial(_named, partial(readers_in_chart, path)))
        elif isinstance(path, Overlay):
            self.programs.append(partial(_declared_overlay, path.path))
        elif path == STDIN:
            self.files["-"] = _in_stdin
        elif path.is_dir():
            self._add_folder(path, walk(path))
        else:
            self.files[os.path.realpath(path)] = partial(_named, partial(readers_in_file, path))

    def _add_folder(self, root: Path, tree: Tree) -> None:
        self.unread += tree.unread
        for chart in self._new(tree.charts):
            job = partial(readers_in_chart, Chart(chart))
            self.programs.append(partial(_named, job) if chart == root else job)
        overlays = {overlay.folder: overlay for overlay in _overlays_to_render(tree.files)}
        self.programs += [partial(_found_overlay, overlays[folder]) for folder in self._new(overlays)]
        covered = {os.path.realpath(path) for overlay in overlays.values() for path in overlay.texts}
        for path in tree.files:
            if self._with_originals or os.path.realpath(path) not in covered:
                self.files.setdefault(os.path.realpath(path), partial(_in_walked_file, path))

    def _new(self, folders: Iterable[Path]) -> Iterator[Path]:
        for folder in folders:
            if os.path.realpath(folder) not in self._rendered:
                self._rendered.add(os.path.realpath(folder))
                yield folder


def _overlays_to_render(files: Sequence[Path]) -> Iterator[kustomize.Kustomization]:
    """The outermost kustomizations whose readers differ from those of the folder's files as they are."""
    traced = [kustomize.trace(path.parent) for path in files if path.name in kustomize.NAMES]
    bases = {base for overlay in traced for base in overlay.bases}
    walked = set(map(os.path.realpath, files)) if traced else set()
    for overlay in traced:
        if os.path.realpath(overlay.folder) in bases or overlay.is_component or not overlay.has_readers:
            continue
        if overlay.changes_objects or not walked.issuperset(map(os.path.realpath, overlay.texts)):
            yield overlay


def _in_walked_file(path: Path) -> Found:
    """Opening a pipe that happens to lie in a folder would wait for ever."""
    if path.exists() and not path.is_file():
        return Found()
    return readers_in_file(path)


def _found_overlay(overlay: kustomize.Kustomization) -> Found:
    """An overlay that cannot be rendered, or not without the network, is read file by file."""
    reason = "it has remote bases or charts, which are fetched only for a reader that is declared as {kustomize: PATH}."
    if not overlay.needs_network:
        try:
            return kustomize.readers_in_overlay(overlay)
        except ConfigError as error:
            reason = error.problems[0]
    found = Found(
        unread=[Unread(shown(overlay.folder), f"{reason} Its files were read as they are.", False, False)]
    )
    for path in overlay.texts:
        found.add(readers_in_file(path, is_final=False))
    return found


def _declared_overlay(folder: Path) -> Found:
    try:
        return _named(partial(kustomize.readers_in_overlay, kustomize.trace(folder)))
    except ConfigError as error:
        return Found(unread=[Unread(shown(folder), error.problems[0], is_named=True)])


def _named(job: Job) -> Found:
    found = job()
    found.unread = [replace(unread, is_named=True) for unread in found.unread]
    return found


def _in_stdin() -> Found:
    try:
        text = (
            ""
            if sys.stdin is None or sys.stdin.isatty()
            else decoded(sys.stdin.buffer.read(LARGEST_FILE + 1))
        )
    except ConfigError as error:
        return Found(unread=[Unread("stdin", error.problems[0], is_named=True)])
    if not text.strip():
        reason = "nothing arrived, so the command before the pipe failed or rendered nothing."
        return Found(unread=[Unread("stdin", reason, is_named=True)])
    return readers_in_stream(text, "stdin")


def _in_cluster(context: str | None) -> Found:
    from outpub.readers.cluster import readers_in_cluster

    try:
        return readers_in_cluster(context)
    except OutpubError as error:
        return Found(unread=[Unread(CLUSTER, error.problems[0], is_named=True)])
