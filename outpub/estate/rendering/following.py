"""The worklist: render a job, find the deployers in the result, and add what they deploy."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from outpub.estate.deployers import terraform
from outpub.estate.deployers.base import Deploys, Elsewhere, Generates, Lookups, Step
from outpub.estate.deployers.registry import DEPLOYERS, FLUX_SOURCES, group_and_kind
from outpub.estate.deployers.terraform import DeployingResource
from outpub.estate.environments import stage_in
from outpub.estate.facts import Fact, Unread
from outpub.estate.kinds.objects import KubeObject, known
from outpub.estate.kinds.registry import kind_of
from outpub.estate.origins import Doubt, Environment, Origin, stronger
from outpub.estate.rendering.jobs import (
    ChartJob,
    Destination,
    FilesJob,
    Job,
    OverlayJob,
    Piece,
    Rendered,
    TextJob,
)
from outpub.estate.rendering.known import Known
from outpub.estate.rendering.locating import Original
from outpub.estate.rendering.programs import PROGRAMS
from outpub.estate.rendering.reading import Reading, read, render
from outpub.estate.rendering.workshop import Workshop, digest_of
from outpub.manifests.external_secret_spec import text_at
from outpub.remote.threads import run_each

DEEPEST_DEPLOYER = 12
MOST_RENDERS = 5_000
_MOST_REPEATS = 3  # of one folder in one chain of deployers
# Takes the number of steps, and gives the function to call after each.
Progress: TypeAlias = Callable[[int], AbstractContextManager[Callable[[int], None]]]
Readings: TypeAlias = dict[object, Reading]


def no_progress(_total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda _: None)


@dataclass(slots=True, eq=False, repr=False)
class Outcome:
    """All that comes of one start: a root, or a file that no root reaches."""

    near: Path | None = None  # the file or folder that it starts from
    facts: list[Fact] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    remote: list[str] = field(default_factory=list)
    reached: dict[Path, bool] = field(default_factory=dict)  # through a deployer; true if with no doubt
    own: set[Path] = field(default_factory=set)  # what it is made of itself
    deploys_files: bool = False  # whether Argo CD or Flux deploys something that is here
    renders: int = 0
    followed: set[object] = field(default_factory=set)


@dataclass(frozen=True, slots=True, repr=False)
class Task:
    job: Job
    destination: Destination
    outcome: Outcome
    chain: tuple[tuple[Origin, Path | None], ...] = ()  # the deployers that lead to it, each with its folder
    is_named: bool = False  # by the user


@dataclass(frozen=True, slots=True, repr=False)
class Pending:
    """A deployer that is yet to be followed."""

    deployer: KubeObject | DeployingResource
    outcome: Outcome
    originals: tuple[Original, ...] = ()
    chain: tuple[tuple[Origin, Path | None], ...] = ()


@dataclass(frozen=True, slots=True)
class Follower:
    workshop: Workshop
    readings: Readings  # by text and destination, so that a second tree parses only what differs
    known: Known
    progress: Progress

    def run(self, tasks: Sequence[Task], pending: Sequence[Pending] = ()) -> None:
        """Does the tasks, and all that follows from them, into their outcomes."""
        tasks = [*tasks, *self.tasks_of(pending)]
        while tasks:
            found = [
                each
                for task, result in zip(tasks, self._results(tasks), strict=True)
                for each in self._note(task, *result)
            ]
            tasks = self.tasks_of(found)

    def _results(self, tasks: Sequence[Task]) -> list[tuple[Rendered, list[Reading]]]:
        with self.progress(len(tasks)) as advance:

            def do(task: Task) -> tuple[Rendered, list[Reading]]:
                rendered = render(task.job, task.destination, self.workshop)
                readings = [self.read(piece, task.destination) for piece in rendered.pieces]
                advance(1)
                return replace(rendered, pieces=[]), readings

            # Threads help only while a program runs.
            plain = {id(task): do(task) for task in tasks if isinstance(task.job, FilesJob | TextJob)}
            others = iter(
                run_each(do, [task for task in tasks if id(task) not in plain], os.cpu_count() or 2)
            )
            return [plain.get(id(task)) or next(others) for task in tasks]

    def read(self, piece: Piece, destination: Destination) -> Reading:
        key = (
            digest_of(piece.text),
            piece.file,
            piece.unit,
            piece.doubt,
            piece.namespace,
            piece.values_of,
            destination,
        )
        if key not in self.readings:
            self.readings[key] = read(piece, destination)
        return self.readings[key]

    def _note(self, task: Task, rendered: Rendered, readings: Sequence[Reading]) -> Iterator[Pending | Task]:
        outcome, destination = task.outcome, task.destination
        if own := self._deployer_of_itself(task, readings):
            outcome.own.update(rendered.reached)
            yield own
            return
        failures = (_as_failure_of(task, each) for each in rendered.unread)
        said = [*failures, *(fact for reading in readings for fact in reading.facts)]
        for fact in said:
            if not isinstance(fact, Unread):
                outcome.facts.append(fact)
            else:
                outcome.unread.append(
                    replace(fact, is_named=True) if task.is_named and fact.is_fault else fact
                )
        outcome.remote += rendered.remote
        if task.chain:
            for path in rendered.reached:
                outcome.reached[path] = outcome.reached.get(path, False) or destination.doubt is None
        else:
            outcome.own.update(rendered.reached)
        for job, namespace in rendered.charts:
            yield replace(
                task, job=job, destination=replace(destination, namespace=namespace or destination.namespace)
            )
        for obj, originals in (each for reading in readings for each in reading.deployers):
            if group_and_kind(obj.data)[0] == FLUX_SOURCES:
                self.known.note_source(obj)
            elif task.chain or not isinstance(task.job, FilesJob):  # a loose file's were all tried as roots
                yield Pending(obj, outcome, originals, task.chain)

    def _deployer_of_itself(self, task: Task, readings: Sequence[Reading]) -> Pending | None:
        """The Kustomization with which Flux applies a root overlay, if that patches it or fills in variables."""
        if task.chain or not (isinstance(task.job, OverlayJob) and task.destination.env):
            return None
        for obj, originals in (each for reading in readings for each in reading.deployers):
            if obj.origin.kind == "Kustomization" and obj.spec.keys() & {"postBuild", "patches"}:
                pending = Pending(obj, task.outcome, originals)
                jobs = (step.job for _, _, step in self.steps_of(pending) if isinstance(step, Deploys))
                if task.job.folder in map(folder_of, jobs):
                    return pending
        return None

    def tasks_of(self, waiting: Iterable[Pending | Task]) -> list[Task]:
        waiting = list(waiting)
        new = [each for each in waiting if isinstance(each, Pending) and self._is_new(each)]
        tasks = [each for each in waiting if isinstance(each, Task)]
        for pending, steps in zip(new, run_each(self.steps_of, new, os.cpu_count() or 2), strict=True):
            for origin, originals, step in steps:
                tasks += self._take(pending, origin, originals, step)
        return tasks

    def _is_new(self, pending: Pending) -> bool:
        origin, outcome = pending.deployer.origin, pending.outcome
        key = origin.identity, origin.deployment.env
        if key not in outcome.followed:
            outcome.followed.add(key)
            return True
        # It is usual for a root to deploy itself.
        names = [str(each) for each, _ in pending.chain]
        if str(origin) in names[:-1]:
            cycle = " deploys ".join([*names[names.index(str(origin)) :], str(origin)])
            outcome.unread.append(
                Unread(str(origin.location), f"{cycle}. This cycle is followed once.", hides_readers=False)
            )
        return False

    def steps_of(self, pending: Pending) -> list[tuple[Origin, tuple[Original, ...], Step]]:
        """What the deployer says, with those that it generates followed too."""
        deployer, env = pending.deployer, pending.deployer.origin.deployment.env
        known_now = self.known
        lookups = Lookups(
            self.workshop,
            pending.outcome.near,
            partial(known_now.makers_of, env),
            partial(known_now.clusters, env),
            known_now.source_named,
        )
        if isinstance(deployer, DeployingResource):
            return [
                (deployer.origin, pending.originals, step) for step in terraform.follow(deployer, lookups)
            ]
        kind = kind_of(text_at(deployer.data, "apiVersion"), deployer.origin.kind)
        steps = []
        for step in (
            *(kind.facts(deployer) if kind else ()),
            *DEPLOYERS[group_and_kind(deployer.data)](deployer, lookups),
        ):
            if isinstance(step, Generates):
                originals = (*self.workshop.originals(*step.files), *pending.originals)
                pending.outcome.reached.update(dict.fromkeys(step.files, True))
                for each in self.steps_of(replace(pending, deployer=step.obj, originals=originals)):
                    if not (step.is_guess and isinstance(each[2], Unread) and each[2].is_fault):
                        steps.append(each)
            else:
                steps.append((deployer.origin, pending.originals, step))
        return steps

    def _take(
        self, pending: Pending, origin: Origin, originals: tuple[Original, ...], step: Step
    ) -> Iterator[Task]:
        outcome = pending.outcome
        if isinstance(step, Elsewhere):
            outcome.remote.append(step.name)
        elif isinstance(step, Unread):
            if origin.doubt is not Doubt.UNREACHED:
                outcome.unread.append(replace(step, stops=frozenset({(origin.deployment.env, str(origin))})))
            elif step.hides_readers or step.place in PROGRAMS:
                outcome.unread.append(step)
        elif isinstance(step, Deploys):
            folder = folder_of(step.job)
            if excess := _excess(pending, folder):
                outcome.unread.append(Unread(str(pending.deployer.origin.location), excess))
                return
            outcome.renders += 1
            outcome.deploys_files |= bool(folder) and origin.kind != "Terraform"
            yield Task(
                step.job,
                _destination(origin, originals, step),
                outcome,
                (*pending.chain, (pending.deployer.origin, folder)),
            )
        elif not isinstance(step, Generates):
            outcome.facts.append(step)


def _as_failure_of(task: Task, unread: Unread) -> Unread:
    """Notes whose objects are missing for it. A chart or an overlay that nothing deploys need not render."""
    destination = task.destination
    if destination.doubt is Doubt.UNREACHED:
        return unread if isinstance(task.job, FilesJob) else replace(unread, is_fault=False)
    if task.chain or destination.env:
        return replace(unread, stops=frozenset({(destination.env, destination.deployer)}))
    return unread


def folder_of(job: Job) -> Path | None:
    """The folder that the job renders, if that is here."""
    if isinstance(job, FilesJob):
        return job.files[0].parent if job.files else None
    place = job.chart if isinstance(job, ChartJob) else job.folder if isinstance(job, OverlayJob) else None
    return place if isinstance(place, Path) else None


def _excess(pending: Pending, folder: Path | None) -> str | None:
    """Which limit one more render would pass."""
    if pending.outcome.renders >= MOST_RENDERS:
        return f"its root leads to more than the limit of {MOST_RENDERS:,} renders. Split the root."
    if len(pending.chain) >= DEEPEST_DEPLOYER:
        return f"it lies more than the limit of {DEEPEST_DEPLOYER} deployers below its root, so it is not followed."
    if folder and [each for _, each in pending.chain].count(folder) >= _MOST_REPEATS:
        return f"its folder deploys itself again and again. This cycle is followed {_MOST_REPEATS} times. Break it."
    return None


def _destination(origin: Origin, originals: tuple[Original, ...], step: Deploys) -> Destination:
    env = origin.deployment.env
    if env and known(step.cluster):
        env = Environment(env.name, env.stage or stage_in(step.cluster, origin.name), step.cluster)
    is_terraform = origin.kind == "Terraform"
    return Destination(
        env,
        origin.name if is_terraform else str(origin),
        step.namespace,
        stronger(origin.doubt, step.doubt),
        step.variables,
        origin.deployment.source if is_terraform and isinstance(step.job, TextJob) else "",
        originals[:8],
    )
