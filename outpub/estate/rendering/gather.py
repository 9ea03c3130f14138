"""From the places that a user names to the facts of all that they deploy."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from outpub.estate.deployers.terraform import DeployingResource
from outpub.estate.environments import is_same_stage
from outpub.estate.facts import Fact, Unread
from outpub.estate.inputs import STDIN, Chart, Overlay, ReaderInputs
from outpub.estate.origins import CLUSTER, Environment
from outpub.estate.rendering.documents import LARGEST_FILE, decoded
from outpub.estate.rendering.folders import Folders
from outpub.estate.rendering.following import (
    Follower,
    Outcome,
    Pending,
    Progress,
    Readings,
    Task,
    no_progress,
)
from outpub.estate.rendering.helm import stream_pieces
from outpub.estate.rendering.jobs import ChartJob, Destination, OverlayJob
from outpub.estate.rendering.known import Known
from outpub.estate.rendering.reading import read
from outpub.estate.rendering.repositories import Repositories, Repository, real_path
from outpub.estate.rendering.roots import Roots
from outpub.estate.rendering.workshop import Renders, Workshop
from outpub.model.errors import ConfigError, OutpubError
from outpub.sources.hcl.files import ParseCache

_MOST_ROUNDS = 4


@dataclass(slots=True)
class Survey:
    """What the manifests say."""

    facts: list[Fact] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    remote: list[str] = field(default_factory=list)  # the charts, bases and folders that are not here
    environments: list[str] = field(default_factory=list)
    roots: dict[Path, set[Path]] = field(default_factory=dict)  # each with what it is made of and deploys

    def add(self, said: Iterable[Fact | Unread]) -> None:
        for each in said:
            if isinstance(each, Unread):
                self.unread.append(each)
            else:
                self.facts.append(each)


@dataclass(frozen=True, slots=True)
class Memo:
    """What was rendered and parsed, so that a second environment or commit does only what differs."""

    renders: Renders = field(default_factory=Renders)
    readings: Readings = field(default_factory=dict)
    terraform: ParseCache = field(default_factory=dict)


class Gatherer:
    """Reads one tree of manifests. It may be asked twice, since a plan can change what the tree deploys."""

    def __init__(
        self,
        inputs: ReaderInputs,
        progress: Progress = no_progress,
        memo: Memo | None = None,
        repositories: Sequence[Repository] = (),
    ) -> None:
        """`repositories` take the place of those that hold the same paths, as for a copy of another commit."""
        self._inputs, self._progress, self._memo = inputs, progress, memo or Memo()
        self._paths = [
            path for path in dict.fromkeys(inputs.paths) if isinstance(path, Path) and path != STDIN
        ]
        self._declared = [path for path in dict.fromkeys(inputs.paths) if not isinstance(path, Path)]
        named = [*inputs.repos, *self._paths, *(each.path for each in self._declared)]
        around = map(Repository.around, named)
        self.dropped: set[Path] = set()  # what a change takes out of its root, so that it is no root itself
        self._workshop = Workshop(Repositories([*around, *repositories]), self._memo.renders, inputs.fetch)

    @property
    def repositories(self) -> Repositories:
        return self._workshop.repositories

    def at_base(self, inputs: ReaderInputs, repositories: Sequence[Repository]) -> "Gatherer":
        """One for a copy of another commit. It shares the renders, and what stdin and the cluster said."""
        other = Gatherer(inputs, self._progress, self._memo, repositories)
        other._from_stdin_and_cluster = self._from_stdin_and_cluster
        return other

    def survey(
        self,
        given: Sequence[Fact] = (),
        resources: Sequence[DeployingResource] = (),
        *,
        with_originals: bool = False,
    ) -> Survey:
        """`given` is what Terraform and the config provide, which deployers may look up.

        `with_originals` also reads, as they are, the files that overlays are made from.
        """
        known = Known(given)
        for _ in range(_MOST_ROUNDS):
            survey = self._round(known, resources, with_originals)
            earlier, known = known, Known([*given, *survey.facts], known.sources)
            if not earlier.differs_from(known):
                break
        survey.add(self._from_stdin_and_cluster)
        survey.unread = _once(survey.unread)
        return survey

    def _round(self, known: Known, resources: Sequence[DeployingResource], with_originals: bool) -> Survey:
        follower = Follower(self._workshop, self._memo.readings, known, self._progress)
        roots, folders = Roots(follower, self._is_wanted, self.dropped), self._folders
        declared = [self._task_of(each) for each in (*self._declared, *folders.named_charts)]
        pending = [
            Pending(each, Outcome(each.folder), self._workshop.originals(*each.files)) for each in resources
        ]
        follower.run(declared, pending)
        roots.others += [each.outcome for each in declared] + [each.outcome for each in pending]
        roots.add(folders.loose_files, folders.outermost_overlays, folders.charts)
        rest = folders.leftovers(roots, with_originals=with_originals)
        follower.run(rest)
        survey = Survey(unread=list(folders.unread), roots=roots.parts())
        for outcome in dict.fromkeys([*roots.outcomes(), *(task.outcome for task in rest)]):
            survey.facts += outcome.facts
            survey.unread += outcome.unread
            survey.remote += outcome.remote
        # A chart that is rendered as it is deployed has been read, though it fails with values that nobody deploys.
        sure = [*roots.others, *(each.outcome for each in roots.kept if not each.doubt)]
        rendered = {
            self._workshop.repositories.shown(path) for each in sure for path in (*each.own, *each.reached)
        }
        failures = {unread for each in sure for unread in each.unread}
        survey.unread = [each for each in survey.unread if each.place not in rendered or each in failures]
        survey.remote = list(dict.fromkeys(survey.remote))
        names = (env.name for fact in survey.facts if (env := fact.origin.deployment.env))
        survey.environments = sorted(
            {*names, *(each.env.name for each in roots.kept if not each.doubt), *roots.names}
        )
        return survey

    def _is_wanted(self, env: Environment) -> bool:
        wanted = self._inputs.envs
        return not wanted or any(is_same_stage(name, env.name) for name in wanted)

    def _task_of(self, declared: Chart | Overlay) -> Task:
        folder = real_path(declared.path)
        if isinstance(declared, Overlay):
            return Task(
                OverlayJob(folder, is_trusted=self._inputs.is_reviewed),
                Destination(),
                Outcome(folder),
                is_named=True,
            )
        job = ChartJob(
            folder,
            declared.release or "",
            tuple(map(real_path, declared.values)),
            is_trusted=self._inputs.is_reviewed,
        )
        return Task(job, Destination(namespace=declared.namespace), Outcome(folder), is_named=True)

    @cached_property
    def _folders(self) -> Folders:
        return Folders(self._paths, self._workshop)

    @cached_property
    def _from_stdin_and_cluster(self) -> list[Fact | Unread]:
        said = _in_stdin() if STDIN in self._inputs.paths else []
        return said + (_in_cluster(self._inputs.context) if self._inputs.cluster else [])


def _once(unread: Sequence[Unread]) -> list[Unread]:
    """A missing program, for one, is said once."""
    found: dict[tuple[str, str], Unread] = {}
    for each in unread:
        first = found.get(key := (each.place, each.reason), each)
        found[key] = replace(
            first,
            is_named=first.is_named or each.is_named,
            hides_readers=first.hides_readers or each.hides_readers,
            is_fault=first.is_fault or each.is_fault,
            stops=first.stops | each.stops,
        )
    return list(found.values())


def _in_stdin() -> list[Fact | Unread]:
    try:
        text = (
            ""
            if sys.stdin is None or sys.stdin.isatty()
            else decoded(sys.stdin.buffer.read(LARGEST_FILE + 1))
        )
    except ConfigError as error:
        return [Unread("stdin", error.problems[0], is_named=True)]
    if not text.strip():
        reason = "nothing arrived, so the command before the pipe failed or rendered nothing."
        return [Unread("stdin", reason, is_named=True)]
    said = (
        each
        for piece in stream_pieces(text, "stdin")
        for each in read(piece, Destination(), follows=False).facts
    )
    return [
        replace(each, is_named=True) if isinstance(each, Unread) and each.is_fault else each for each in said
    ]


def _in_cluster(context: str | None) -> list[Fact | Unread]:
    from outpub.estate.rendering.cluster import facts_in_cluster

    try:
        return facts_in_cluster(context)
    except OutpubError as error:
        return [Unread(CLUSTER, error.problems[0], is_named=True)]
