"""Notices another run that published to the same scope while this one was writing.

A client guards each entry that it writes. But two runs may each write entries that the other found unchanged.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from outpub.model.entries import Stored
from outpub.model.errors import StoreError
from outpub.planning.changes import ScopePlan, Step, differs, newest_serial
from outpub.planning.entries import DesiredScope
from outpub.publishing.connections import Connections
from outpub.publishing.desired import DesiredState
from outpub.stores.ownership import changed_meanwhile


def check_not_overtaken(desired: DesiredState, plans: Sequence[ScopePlan], connections: Connections) -> None:
    """Reads again each scope whose entries or files the run changes."""
    groups: dict[tuple[str, bool], list[tuple[DesiredScope, ScopePlan]]] = defaultdict(list)
    for scope, plan in zip(desired.scopes, plans, strict=True):
        has_changes = any(step.change.action.is_change for step in plan.steps)
        changes_files = scope.source.name in desired.edits_by_source and bool(plan.steps)
        # Without a serial, the marks of two runs are alike.
        if (has_changes or changes_files) and scope.owner.serial is not None:
            groups[scope.store.name, scope.store.layout.exact].append((scope, plan))

    def check(group: list[tuple[DesiredScope, ScopePlan]]) -> None:
        store, keys = group[0][0].store, {scope.scope: scope.keys for scope, _ in group}
        if store.layout.exact:
            names = [name for scope_keys in keys.values() for name in scope_keys]
            found = store.layout.unpack(keys, connections.read_named(store, names))
        else:
            found = connections.read(store, keys)
        problems = [
            problem for scope, plan in group for problem in _problems(scope, plan, found[scope.scope])
        ]
        if problems:
            raise StoreError(*(f"{store.name}: {problem}" for problem in problems))

    connections.gather(check, groups.values())


def _problems(scope: DesiredScope, plan: ScopePlan, found: Sequence[Stored]) -> Iterator[str]:
    # With --allow-stale, the plan itself saw a higher serial.
    known = max(scope.owner.serial or 0, newest_serial(scope, (step.stored for step in plan.steps)))
    if (newest := newest_serial(scope, found)) > known:
        yield (
            f"another run published serial {newest} to {scope.scope} while this one published serial "
            f"{scope.owner.serial}. Run again from the newest state."
        )
        return
    fold = scope.store.layout.fold
    by_name = {fold(stored.name): stored for stored in found}
    for step in plan.steps:
        if _is_undone(step, by_name.get(fold(step.change.name))):
            yield str(changed_meanwhile(step.change.name))


def _is_undone(step: Step, now: Stored | None) -> bool:
    """Whether another run has undone this run's change.

    A read that lags shows what the plan saw, which is no sign of another run.
    """
    if step.entry is None or (now and now.unreadable):
        return False
    if now is None or now.value is None:
        return step.stored is not None and step.stored.value is not None
    seen = step.stored.mark.owner if step.stored and step.stored.mark else None
    owner = now.mark.owner if now.mark else None
    return owner not in (seen, step.entry.mark.owner) and differs(step.entry, now)
