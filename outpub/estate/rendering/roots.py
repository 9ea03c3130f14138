"""Finds the roots of some folders: the deployers that nothing else deploys. Each root is an environment."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from posixpath import dirname
from typing import TypeAlias

from outpub.estate.deployers.base import Deploys
from outpub.estate.deployers.in_values import MAY_DEPLOY, deployers_in
from outpub.estate.deployers.registry import FLUX_SOURCES, HAS_DEPLOYERS, group_and_kind
from outpub.estate.environments import stage_in
from outpub.estate.kinds.objects import KubeObject, texts_of
from outpub.estate.origins import Deployment, Doubt, Environment
from outpub.estate.rendering import charts
from outpub.estate.rendering.documents import as_yaml, texts_below
from outpub.estate.rendering.following import Follower, Outcome, Pending, Task
from outpub.estate.rendering.jobs import ChartJob, Destination, FilesJob, Job, OverlayJob, Piece
from outpub.estate.rendering.kustomizations import Trace
from outpub.estate.rendering.locating import Original, in_file
from outpub.estate.rendering.unused import looks_unused
from outpub.estate.rendering.values import merged_values
from outpub.manifests.external_secret_spec import text_at
from outpub.model.errors import ConfigError


@dataclass(slots=True, eq=False, repr=False)
class Candidate:
    """What is a root unless something else deploys it: a deployer in a file, an overlay or a chart."""

    path: Path
    env: Environment
    job: Job | None = None  # for an overlay or a chart
    deployers: list[tuple[KubeObject, Original]] = field(default_factory=list)  # as its files have them
    doubt: Doubt | None = None
    outcome: Outcome = field(default_factory=Outcome)

    @property
    def kinds(self) -> set[str]:
        return {obj.origin.kind for obj, _ in self.deployers}


Covers: TypeAlias = dict[Candidate, list[Candidate]]


class Roots:
    """Follows candidates, the outermost first, and keeps those that no other one reaches."""

    def __init__(
        self, follower: Follower, wanted: Callable[[Environment], bool], dropped: Container[Path] = ()
    ) -> None:
        """`dropped` would be roots, but are known not to be applied."""
        self._dropped = dropped
        self._follower, self._workshop, self._is_wanted = follower, follower.workshop, wanted
        self.kept: list[Candidate] = []
        self.others: list[Outcome] = []  # of Terraform's resources, and of what the user declared
        self.passed_over: set[Path] = set()  # the values files of environments that nobody asked for
        self.names: set[str] = set()  # of those environments

    def reached(self) -> dict[Path, bool]:
        """All that a deployer reaches, and whether one does with no doubt."""
        found: dict[Path, bool] = {}
        for outcome in self.outcomes():
            found.update(
                {path: is_sure or found.get(path, False) for path, is_sure in outcome.reached.items()}
            )
        return found

    def starts(self) -> set[Path]:
        """What the roots are made of themselves, and what belongs to an environment that nobody asked for."""
        own = (path for each in self.outcomes() for path in each.own)
        return {*own, *(each.path for each in self.kept if each.job), *self.passed_over}

    def parts(self) -> dict[Path, set[Path]]:
        """By each root, all that it is made of and deploys."""
        found: dict[Path, set[Path]] = defaultdict(set)
        in_use = (each.outcome for each in self.kept if each.doubt is not Doubt.UNREACHED)
        for outcome in (*self.others, *in_use):
            found[outcome.near or Path()].update(outcome.own, outcome.reached)
        return found

    def outcomes(self) -> list[Outcome]:
        return [*self.others, *(each.outcome for each in self.kept)]

    def add(self, files: Iterable[Path], overlays: Iterable[Trace], folders: Sequence[Path]) -> None:
        """Finds the roots among loose files, overlays and the charts in `folders`, the likeliest first."""
        candidates = self._candidates(files, overlays)
        # An overlay of HelmReleases is a part, and is a root only where nothing deploys folders.
        parts = [each for each in candidates if each.job and each.kinds == {"HelmRelease"}]
        whole = [each for each in candidates if each not in parts]
        covers = self._covers(whole)
        aside = self._set_aside(whole, covers)
        deploying = [chart for chart in folders if charts.mentions(chart, MAY_DEPLOY, self._workshop)]
        self._add([each for each in whole if each not in aside], covers, None)
        self._add_variants(deploying)
        self._add_with_defaults(deploying)
        doubt = Doubt.UNREACHED if self.deploys_files() else None
        self._add([each for each in whole if each in aside], covers, doubt)
        if not self.deploys_files():
            self._run(self._unreached(parts))
        self._add_variants([chart for chart in folders if chart not in deploying])

    def _candidates(self, files: Iterable[Path], overlays: Iterable[Trace]) -> list[Candidate]:
        candidates = [
            Candidate(path, self._environment(path, obj.origin.name, obj), deployers=[(obj, original)])
            for path in files
            for obj, original in self._deployers_in(path)
        ]
        for overlay in overlays:
            if deployers := [each for path in overlay.manifests for each in self._deployers_in(path)]:
                env = self._environment(
                    overlay.folder / "kustomization", overlay.folder.name, deployers[0][0]
                )
                candidates.append(Candidate(overlay.folder, env, OverlayJob(overlay.folder), deployers))
            elif self._has_deploying_values(overlay):
                env = self._environment(overlay.folder / "kustomization", overlay.folder.name, None)
                candidates.append(Candidate(overlay.folder, env, OverlayJob(overlay.folder)))
        return candidates

    def deploys_files(self) -> bool:
        """Whether Argo CD or Flux deploys something that is here, so that the rest may not be deployed."""
        return any(each.outcome.deploys_files and not each.doubt for each in self.kept)

    def _add(self, candidates: Sequence[Candidate], covers: Covers, doubt: Doubt | None) -> None:
        waiting = self._unreached(candidates)
        while waiting:
            still = set(waiting)
            followed = set(candidates) - still
            batch = [each for each in waiting if still.isdisjoint(covers[each])] or waiting[:1]
            for each in batch:
                # A root deploys the folder that it lies in, and leaves it out.
                each.doubt = doubt if followed.isdisjoint(covers[each]) else Doubt.UNREACHED
            self._run(batch)
            still.difference_update(batch)
            waiting = self._unreached([each for each in waiting if each in still])

    def _set_aside(self, candidates: Sequence[Candidate], covers: Covers) -> set[Candidate]:
        """Those that look as if nobody applies them. They are roots only where nothing else is."""
        shown = self._workshop.repositories.shown
        aside = {each for each in candidates if looks_unused(each.path, self._workshop)}
        aside |= self._outside_clusters([each for each in candidates if each not in aside], covers)
        # A kustomization lists the deployers beside it, and leaves it out.
        listed = {dirname(own.file) for each in candidates if each.job for _, own in each.deployers}
        aside |= {each for each in candidates if not each.job and shown(each.path.parent) in listed}
        releases = {each for each in candidates if each.kinds == {"HelmRelease"}}
        aside.difference_update(*[covers[each] for each in set(candidates) - aside - releases])
        return aside | {each for each in releases if covers[each] and aside.issuperset(covers[each])}

    def _outside_clusters(self, candidates: Sequence[Candidate], covers: Covers) -> set[Candidate]:
        """Flux applies only what a cluster's folder leads to, or a Kustomization that deploys others."""
        shown = self._workshop.repositories.shown
        of_flux = {each for each in candidates if "Kustomization" in each.kinds}
        inside = {each for each in of_flux if cluster_folder(shown(each.path) + ("/" if each.job else ""))}
        return of_flux.difference(inside, *(covers[each] for each in of_flux)) if inside else set()

    def _has_deploying_values(self, overlay: Trace) -> bool:
        for folder, item, _ in overlay.charts:
            names = [text_at(item, "valuesFile"), *texts_of(item.get("additionalValuesFiles"))]
            with suppress(ConfigError):
                files = [self._workshop.repositories.inside(folder / name) for name in names if name]
                layers: list[Path | str] = [*files, as_yaml(item.get("valuesInline"))]
                if any(deployers_in(merged_values(layers, (), self._workshop))):
                    return True
        return False

    def _add_variants(self, folders: Sequence[Path]) -> None:
        """A chart is a root for each values file that is named after an environment."""
        batch = [each for chart in folders for each in self._variants(chart, charts.variants_of(chart))]
        self._run(self._unreached(batch))

    def _add_with_defaults(self, folders: Sequence[Path]) -> None:
        batch = [
            Candidate(
                chart,
                Environment(chart.name, stage_in(chart.name)),
                ChartJob(chart),
                doubt=Doubt.DEFAULT_VALUES,
            )
            for chart in folders
            if not charts.variants_of(chart)
        ]
        self._run(self._unreached(batch))

    def _variants(self, chart: Path, variants: dict[str, Path]) -> Iterator[Candidate]:
        for name, file in variants.items():
            env = Environment(name, name)
            self.names.add(name)
            if self._is_wanted(env):
                yield Candidate(chart, env, ChartJob(chart, values=(file,)))
            else:
                self.passed_over.update((chart, file, chart / "values.yaml"))

    def _deployers_in(self, path: Path) -> Iterator[tuple[KubeObject, Original]]:
        for original in self._workshop.originals_with(HAS_DEPLOYERS, path):
            piece = Piece(original.text, original.file, in_file(original.file))
            for obj, _ in self._follower.read(piece, Destination()).deployers:
                if group_and_kind(obj.data)[0] == FLUX_SOURCES:
                    self._follower.known.note_source(obj)
                else:
                    yield obj, original

    def _environment(self, file: Path, name: str, deployer: KubeObject | None) -> Environment:
        shown = self._workshop.repositories.shown(file)
        if cluster := cluster_folder(shown):
            return Environment(cluster, cluster)
        spec = deployer.spec if deployer else {}
        texts = (text for _, key, text in texts_below(spec) if key in ("path", "valueFiles"))
        holding = self._workshop.repositories.holding(file)
        own = file.relative_to(holding.root).as_posix() if holding else file.name
        return Environment(name, stage_in(name, own, " ".join(texts)))

    def _covers(self, candidates: Sequence[Candidate]) -> Covers:
        """For each candidate, the others that deploy its file or a folder above it. Nothing is rendered for this."""
        by_target: dict[Path, list[Candidate]] = defaultdict(list)
        for each in candidates if len(candidates) > 1 else []:
            for obj, _ in each.deployers:
                for _, _, step in self._follower.steps_of(Pending(obj, Outcome(each.path))):
                    for target in _targets(step.job) if isinstance(step, Deploys) else []:
                        by_target[target].append(each)
        return {
            each: [
                other
                for path in (each.path, *each.path.parents)
                for other in by_target.get(path, ())
                if other is not each
            ]
            for each in candidates
        }

    def _unreached(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        reached = self.reached() if candidates else {}
        return [each for each in candidates if not _is_in(each, reached)]

    def _run(self, batch: Sequence[Candidate]) -> None:
        tasks, pending = [], []
        for each in batch:
            each.doubt = Doubt.UNREACHED if each.path in self._dropped else each.doubt
            outcome, env = each.outcome, None if each.doubt is Doubt.UNREACHED else each.env
            outcome.near = each.path
            if each.job:
                tasks.append(Task(each.job, Destination(env, doubt=each.doubt), outcome))
            for obj, original in [] if each.job else each.deployers:
                origin = replace(
                    obj.origin, deployment=Deployment(env=env), doubt=each.doubt or obj.origin.doubt
                )
                pending.append(Pending(replace(obj, origin=origin), outcome, (original,)))
        self._follower.run(tasks, pending)
        self.kept += batch
        if batch:
            self._drop_deployed()

    def _drop_deployed(self) -> None:
        """Drops each root that another one turned out to deploy. Of two that deploy each other, the first stays."""
        reachers: dict[Path, list[Candidate]] = defaultdict(list)
        paths = {each.path for each in self.kept}
        for each in self.kept:
            for path in paths.intersection(each.outcome.reached):
                reachers[path].append(each)
        dropped: set[Candidate] = set()
        for each in reversed(self.kept):
            others = (other for other in reachers[each.path] if other is not each and other not in dropped)
            if any(
                _is_in(each, other.outcome.reached) and other.doubt is not Doubt.UNREACHED for other in others
            ):
                dropped.add(each)
        self.kept = [each for each in self.kept if each not in dropped]


def cluster_folder(file: str) -> str | None:
    """NAME, if the file lies below a folder `clusters/NAME`."""
    folders = file.split("/")[:-1]
    return next((name for above, name in reversed(list(pairwise(folders))) if above == "clusters"), None)


def _is_in(candidate: Candidate, reached: dict[Path, bool]) -> bool:
    """A deployer whose own values are in doubt does not show which of a chart's environments are deployed."""
    has_values = isinstance(candidate.job, ChartJob) and candidate.job.values
    return reached.get(candidate.path, False) if has_values else candidate.path in reached


def _targets(job: Job) -> Sequence[Path]:
    if isinstance(job, FilesJob):
        return job.files
    return [job.folder] if isinstance(job, OverlayJob) else []
