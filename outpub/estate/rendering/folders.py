"""The files, overlays and charts in the folders that a user names, and what to do with those that no root reaches."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from outpub.estate.facts import Unread
from outpub.estate.inputs import Chart
from outpub.estate.kinds.registry import HAS_FACTS, READS_ENTRIES
from outpub.estate.origins import Doubt, Environment
from outpub.estate.rendering import charts
from outpub.estate.rendering.documents import TEMPLATE_SIGN, first_fault
from outpub.estate.rendering.files import KUSTOMIZATIONS, walk
from outpub.estate.rendering.following import Outcome, Task
from outpub.estate.rendering.jobs import ChartJob, Destination, FilesJob, OverlayJob
from outpub.estate.rendering.kustomizations import Trace, kustomization_in, trace
from outpub.estate.rendering.repositories import real_path
from outpub.estate.rendering.roots import Roots, cluster_folder
from outpub.estate.rendering.submodules import empty_folders
from outpub.estate.rendering.workshop import Workshop
from outpub.model.errors import ConfigError

# A template may load a values file itself.
_READS_VALUES = re.compile(r"Files\.Get.*values")
_READS_OUTSIDE_COMMENTS = re.compile(rf"(?m)^(?! *#).*?(?:{READS_ENTRIES.pattern})")


class Folders:
    def __init__(self, paths: Sequence[Path], workshop: Workshop) -> None:
        self._workshop, self._shown = workshop, workshop.repositories.shown
        self.unread: list[Unread] = []
        self.charts: list[Path] = []
        self.named_charts: list[Chart] = []
        self._named_files: list[Path] = []
        self._files: dict[Path, None] = {}
        self._overlays: dict[Path, None] = {}
        for path in paths:
            self._add(path)
        self.charts = list(dict.fromkeys(self.charts))
        self._charts = set(self.charts)
        self._traces = list(self._traced())
        bases = {folder for each in self._traces for folder in each.settings if folder != each.folder}
        # In a cycle each is another's base, and building one of them says so.
        self.outermost_overlays = [
            each
            for each in self._traces
            if (each.folder not in bases or each.includes_itself) and not each.is_component
        ]
        self._in_overlays = {path for each in self.outermost_overlays for path in each.files}
        others = (
            path
            for path in self._files
            if path not in self._in_overlays and not _is_of_a_chart(path, self._charts)
        )
        self.loose_files = list(dict.fromkeys([*self._named_files, *others]))

    def _add(self, path: Path) -> None:
        real = real_path(path)
        if not real.is_dir():
            # A pipe has no real path that could be opened.
            self._named_files.append(real if real.is_file() else path.absolute())
            return
        tree = walk(real, self._workshop.repositories)
        self._workshop.repositories.folders += tree.folders
        self.unread += tree.unread
        if real in tree.charts and not charts.variants_of(real):
            self.named_charts.append(Chart(real))
        self.charts += tree.charts
        self._files.update(dict.fromkeys(tree.files))
        self._overlays.update(dict.fromkeys(tree.overlays))
        for each in (
            each
            for template in tree.templates
            for each in self._workshop.originals_with(_READS_OUTSIDE_COMMENTS, template)
        ):
            self.unread.append(
                Unread(
                    each.file, "it is a template that outpub cannot render. Pipe its result to --readers -"
                )
            )
        for folder in empty_folders(real, tree.folders):
            self.unread.append(
                Unread(self._shown(folder), "it is empty. If it is a submodule, check it out.")
            )

    def _traced(self) -> Iterator[Trace]:
        for folder in self._overlays:
            try:
                yield trace(folder, self._workshop)
            except ConfigError as error:
                # Another tool makes a kustomization of a template. A deployer that names it says what is wrong.
                own = self._workshop.originals_with(TEMPLATE_SIGN, kustomization_in(folder) or folder)
                if own and first_fault(own[0].text):
                    continue
                self.unread.append(
                    Unread(self._shown(folder), error.problems[0], hides_readers=False, is_fault=True)
                )

    def leftovers(self, roots: Roots, *, with_originals: bool) -> list[Task]:
        """What no root reaches is still read. Where deployers decide what is deployed, it gets a doubt."""
        reached, rest = roots.reached(), Outcome()
        done = {*reached, *roots.starts(), *(each.path for each in self.named_charts)}
        doubt = Doubt.UNREACHED if roots.deploys_files() else None
        by_default = Destination(doubt=doubt or Doubt.DEFAULT_VALUES)
        tasks = [Task(ChartJob(chart), by_default, rest) for chart in self.charts if chart not in done]
        for overlay in self.outermost_overlays:
            if overlay.folder not in done and self._is_worth_building(overlay):
                tasks.append(Task(OverlayJob(overlay.folder), Destination(doubt=doubt), rest))
                done.update(overlay.files)
        done.update(chart / name for chart in self.charts for name in ("Chart.yaml", "values.yaml"))
        named = dict.fromkeys(path for path in self._named_files if path not in reached)
        tasks += (Task(FilesJob((path,)), Destination(), rest, is_named=True) for path in named)
        tasks += self._loose(
            [path for path in self._files if path not in done and path not in named], doubt, roots, rest
        )
        return tasks + (self._originals(done, rest) if with_originals else [])

    def _originals(self, done: set[Path], rest: Outcome) -> list[Task]:
        files = (path for path in self._files if path in done and path in self._in_overlays)
        return [Task(FilesJob((path,)), Destination(doubt=Doubt.UNREACHED), rest) for path in files]

    def _loose(
        self, files: Sequence[Path], doubt: Doubt | None, roots: Roots, rest: Outcome
    ) -> Iterator[Task]:
        # What lies in a root's own file is applied with it.
        beside_roots = {each.path for each in roots.kept if not each.doubt}
        for path in files:
            destination = self._destination(path, None if path in beside_roots else doubt, roots, rest)
            yield Task(FilesJob((path,)), destination, rest)

    def _is_worth_building(self, overlay: Trace) -> bool:
        has_facts = any(self._workshop.originals_with(HAS_FACTS, path) for path in overlay.files)
        return has_facts or overlay.includes_itself or bool(overlay.charts)

    def _destination(self, path: Path, doubt: Doubt | None, roots: Roots, rest: Outcome) -> Destination:
        folder, shown = path.parent, self._shown(path)
        is_left_out = (
            folder in self._overlays and path not in self._in_overlays and path.name not in KUSTOMIZATIONS
        )
        is_values = folder in self._charts and "values" in path.name and path.suffix != ".json"
        if (
            is_values
            and not roots.passed_over  # the environments that nobody asked for may render it
            and self._workshop.originals_with(HAS_FACTS, path)
            and not charts.mentions(folder, _READS_VALUES, self._workshop)
        ):
            rest.unread.append(
                Unread(shown, "no deployer renders the chart with these values.", hides_readers=False)
            )
        if is_left_out or (self._charts and not self._charts.isdisjoint(path.parents)):
            return Destination(doubt=Doubt.UNREACHED)
        name = cluster_folder(shown)
        if name and any(each.env.name == name and not each.doubt for each in roots.kept):
            return Destination(Environment(name, name))
        return Destination(doubt=doubt)


def _is_of_a_chart(path: Path, charts: set[Path]) -> bool:
    return path.parent in charts and (path.name == "Chart.yaml" or "values" in path.name)
