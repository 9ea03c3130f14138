"""Carries a plan out: values, then files, then deletes. Nothing follows a failed step."""

import logging
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from outpub.disk import write_problem
from outpub.model.entries import Entry, Stored
from outpub.model.errors import ConfigError, OutpubError, StoreError
from outpub.model.report import IncompleteError, RefusedError, Report
from outpub.planning.changes import ScopePlan
from outpub.planning.holders import ConfigId
from outpub.publishing.connections import Connections, naming
from outpub.publishing.plan import Plan
from outpub.remote.threads import StoppedError, run_each
from outpub.stores.base import Client
from outpub.stores.layout import Layout, send
from outpub.stores.ownership import changed_meanwhile
from outpub.stores.store import Store

log = logging.getLogger(__name__)
# Given the number of entries to write, gives what to call with each number done.
Progress: TypeAlias = Callable[[int], AbstractContextManager[Callable[[int], None]]]


def no_progress(_: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda _: None)


@dataclass(frozen=True, slots=True)
class _Job:
    store: Store
    names: Sequence[str]
    work: Callable[[Client], None]


def carry_out(
    plan: Plan,
    connections: Connections,
    progress: Progress = no_progress,
    check_not_overtaken: Callable[[], None] = lambda: None,
) -> Report:
    if plan.report.refusals:
        raise RefusedError(plan.report)
    _require_readable(plan)
    _require_writable(plan)
    # A run without the config takes an unchanged output to mean that what is derived from it is current.
    derived, writes = list(_writes(plan, derived=True)), list(_writes(plan, derived=False))
    deletes = [job for scope in plan.scopes for job in (*_departures(scope), *_deletions(scope))]
    changes_files = any(file.action.is_change for file in plan.report.files)
    with progress(sum(len(job.names) for job in derived + writes + deletes)) as advance:
        writer = _Writer(connections, advance)
        try:
            writer.run(derived)
            writer.run(writes)
            check_not_overtaken()
            if changes_files:
                writer.write_files(plan)
            writer.run(deletes)
            if changes_files or deletes:
                check_not_overtaken()
        except OutpubError as error:
            raise IncompleteError(writer.report(plan.report, error.problems)) from None
        except KeyboardInterrupt:
            raise IncompleteError(writer.report(plan.report, ["interrupted."])) from None
    return writer.report(plan.report, [])


def _require_readable(plan: Plan) -> None:
    """Raises an error that names one entry for each cause."""
    problems = {}
    for scope in plan.scopes:
        for step in scope.steps:
            if step.entry and step.stored and (cause := step.stored.unreadable):
                problems[cause] = f"{scope.store.name}: {step.change.name}: {cause}"
    if problems:
        raise StoreError(*problems.values())


def _require_writable(plan: Plan) -> None:
    """Refuses a plan whose files cannot be written.

    Values are written before files, so a file that cannot be written must show now.
    """
    paths = (Path(file.path) for file in plan.report.files if file.action.is_change)
    if problems := list(filter(None, map(write_problem, paths))):
        raise ConfigError(*dict.fromkeys(problems))


def _writes(plan: Plan, *, derived: bool) -> Iterator[_Job]:
    for scope in plan.scopes:
        writes = [write for write in scope.writes if write.entry.mark.is_named_by_config == derived]
        size = scope.store.rules.write_batch
        for start in range(0, len(writes), size):
            batch = writes[start : start + size]
            yield _Job(scope.store, [name for write in batch for name in write.covers], partial(send, batch))


def _departures(scope: ScopePlan) -> Iterator[_Job]:
    for step in scope.steps:
        if step.leaving and step.stored:
            leave = partial(_leave, scope.store.layout, step.stored, step.leaving)
            yield _Job(scope.store, [step.stored.name], leave)


def _leave(layout: Layout, seen: Stored, config: ConfigId, client: Client) -> None:
    """Takes the config's name off the entry's mark. The plan may only have listed the entry, so it is read now."""
    current = layout.read_again(client, seen, None)
    if current is None:
        return
    if not (current.mark and current.value and config.others_in(current.mark)):
        raise changed_meanwhile(seen.name)
    entry = Entry(current.name, current.value, config.removed_from(current.mark), current.description)
    client.write(entry, current)


def _deletions(scope: ScopePlan) -> Iterator[_Job]:
    layout = scope.store.layout
    written = {write.entry.name: write.entry for write in scope.writes} if scope.deletes else {}
    for batch in layout.batches(scope.deletes):
        remove = partial(layout.remove, batch=batch, written=written)
        if scope.last_serial is not None:
            remove = partial(_remove_last, layout, batch, scope.last_serial)
        yield _Job(scope.store, [stored.name for stored in batch], remove)


def _remove_last(layout: Layout, batch: Sequence[Stored], serial: int, client: Client) -> None:
    """Records the serial on an entry, and removes it. A store that keeps deleted entries takes one at a time."""
    (seen,) = layout.wholes(batch)
    current = layout.read_again(client, seen, None)
    if current is None or current.mark is None or current.value is None:
        layout.remove(client, batch, {})
        return
    mark = replace(current.mark, owner=replace(current.mark.owner, serial=serial))
    entry = Entry(current.name, current.value, mark, current.description)
    client.write(entry, current)
    layout.remove(client, [replace(stored, mark=mark) for stored in batch], {entry.name: entry})


class _Writer:
    def __init__(self, connections: Connections, advance: Callable[[int], None]) -> None:
        self._connections = connections
        self._advance = advance
        self._entries: set[tuple[str, str]] = set()
        self._files: set[str] = set()
        self._destinations: dict[str, str] = {}
        self._counting = threading.Lock()

    def run(self, jobs: Iterable[_Job]) -> None:
        queues: dict[str, list[_Job]] = defaultdict(list)
        for job in jobs:
            queues[job.store.name].append(job)
        run_each(self._run_queue, queues.values(), max(len(queues), 1), self._connections.stop)

    def write_files(self, plan: Plan) -> None:
        for folder in plan.folders:
            folder.write(lambda edit: self._files.add(os.path.normpath(edit.path)))

    def report(self, planned: Report, problems: Sequence[str]) -> Report:
        changes = [
            replace(c, done=c.action.is_change and (c.store, c.name) in self._entries)
            for c in planned.changes
        ]
        files = [replace(f, done=f.action.is_change and f.path in self._files) for f in planned.files]
        errors = [*problems, "the run stopped before the end. Run it again to finish."] if problems else []
        return replace(
            planned,
            changes=tuple(changes),
            files=tuple(files),
            errors=tuple(errors),
            written_to=self._destinations,
            applied=True,
        )

    def _run_queue(self, jobs: Sequence[_Job]) -> None:
        store = jobs[0].store
        self._destinations[store.name] = self._connections.destination(store)
        with self._connections.pacer(store).finishing():
            run_each(self._run_job, jobs, store.rules.concurrency)

    def _run_job(self, job: _Job) -> None:
        if self._connections.stop.is_set():
            raise StoppedError("stopped")
        with naming(job.store):
            job.work(self._connections.client(job.store))
        with self._counting:
            log.info("%s: done with %s", job.store.name, ", ".join(job.names))
            self._entries.update((job.store.name, name) for name in job.names)
            self._advance(len(job.names))
