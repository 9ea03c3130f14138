"""The ownership check that every client makes just before it writes or deletes an entry."""

from collections.abc import Callable
from typing import TypeVar

from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError, ThrottledError
from outpub.model.marks import Mark
from outpub.remote.pacing import Pacer
from outpub.remote.statuses import UnavailableError

T = TypeVar("T")


def look_then_change(pacer: Pacer, lane: str, look: Callable[[], Callable[[], T]]) -> T:
    """Reads an entry and changes it, and retries the two together.

    `look` reads the entry and returns the change to make, so that a retry notices a lost reply's work.

    A change that was turned away gets one more try without a look, which would only add to the load.
    """
    turned_away: list[Callable[[], T]] = []

    def attempt() -> T:
        if turned_away:
            return turned_away.pop()()
        change = look()
        try:
            return change()
        except (ThrottledError, UnavailableError):
            turned_away.append(change)
            raise

    return pacer.call(lane, attempt)


def changed_meanwhile(name: str) -> StoreError:
    return StoreError(f"{name} was changed by somebody else during this run. Run again.")


def overwrote(name: str) -> StoreError:
    return StoreError(
        f"{name} was written by somebody else at the same moment, and their value may be lost. "
        "Run again from the newest state."
    )


def check_writable(
    found: Mark | None, entry: Entry, previous: Stored | None, *, value_changed: bool = False
) -> None:
    """Refuses a write to an entry whose mark has changed since the plan.

    Passes the mark that the plan saw, and one of our own that a lost reply or a stale read hid from it.

    `value_changed` says that the value is neither the one that the plan saw nor the one to write. Such a value may
    be replaced only if an older run left it, and never in a bundle, where it holds other fields too.
    """
    is_as_planned = previous is not None and found == previous.mark
    if is_as_planned and not value_changed:
        return
    if is_as_planned or found is None or not _may_follow(found, entry.mark):
        raise changed_meanwhile(entry.name)
    if value_changed and not (found.output and (found.owner.serial or 0) < (entry.mark.owner.serial or 0)):
        raise changed_meanwhile(entry.name)


def check_deletable(found: Mark | None, seen: Stored) -> None:
    if found != seen.mark:
        raise changed_meanwhile(seen.name)


def check_not_newer(current: Stored, expected: Mark | None) -> None:
    """Refuses to remove fields from an entry that a later run has written, since that run may want them."""
    found = current.mark
    if found is None or expected is None or not found.owner.same_as(expected.owner):
        raise changed_meanwhile(current.name)
    is_newer = (found.owner.serial or 0) > (expected.owner.serial or 0)
    if is_newer or (found.scope, found.env) != (expected.scope, expected.env):
        raise changed_meanwhile(current.name)


def _may_follow(found: Mark, wanted: Mark) -> bool:
    return (
        (found.version, found.scope, found.output, found.env)
        == (wanted.version, wanted.scope, wanted.output, wanted.env)
        and found.owner.same_as(wanted.owner)
        and (found.owner.serial or 0) <= (wanted.owner.serial or 0)
        and (wanted.sensitive or not found.sensitive)
    )


def text_of(stored: Stored | None) -> str | None:
    return stored.value.text if stored and stored.value else None
