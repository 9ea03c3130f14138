"""The values that a change to source loses, although their entries stay."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from outpub.estate.facts import Provides
from outpub.estate.origins import Doubt
from outpub.model.links import Loss
from outpub.sources.hcl.refactoring import Refactorings


@dataclass(frozen=True, slots=True)
class Filling:
    """How a resource gives an entry its value."""

    is_stand_in: bool = False
    is_sure_stand_in: bool = False  # it surely exists, and is one whatever overrides a default
    is_once: bool = False  # the value is under `ignore_changes`
    is_spelled_out: bool = False  # the source holds the whole value, so it can be made again
    is_disabled: bool = False
    stays: bool = False  # destroying the resource leaves what it made
    home: str | None = None  # its provider's AWS region or GCP project. None for one that is replicated.


NO_FILLING = Filling()


@dataclass(frozen=True, slots=True)
class Losses:
    """Those of one root. The fillings are by address, as it is after the root's `moved` blocks."""

    before: Mapping[str, Filling]
    after: Mapping[str, Filling]
    refactorings: Refactorings

    def marked(self, old: Provides, new: Provides) -> Provides:
        """The later writer of an entry, with what it loses."""
        was, now = self.before.get(_filler(old), NO_FILLING), self.after.get(_filler(new), NO_FILLING)
        is_by_hand = not old.has_value or (was.is_stand_in and was.is_once)
        is_replaced = self._is_replaced(old.origin.name, new.origin.name)
        is_refilled = old.has_value and new.has_value and self._is_replaced(_filler(old), _filler(new))
        if is_replaced and is_by_hand and (now.is_sure_stand_in or not new.has_value):
            loss = Loss.REPLACED
        elif now.is_sure_stand_in and self._writes_over(old, new, was, now, is_refilled=is_refilled):
            loss = Loss.STAND_IN
        elif new.entry.store == "gcp" and not is_by_hand and self._leaves_no_version(old, new, was, now):
            loss = Loss.NO_VERSION
        else:
            return new
        doubt = Doubt.MOVED_IN_STATE if is_replaced or is_refilled else None
        return replace(new, loss=loss, origin=replace(new.origin, doubt=doubt or new.origin.doubt))

    def _writes_over(
        self, old: Provides, new: Provides, was: Filling, now: Filling, *, is_refilled: bool
    ) -> bool:
        is_created = is_refilled or not (old.has_value or self.refactorings.imports(_filler(new)))
        return (is_created or not now.is_once) and (
            was.is_once or not (was.is_stand_in or was.is_spelled_out)
        )

    def _leaves_no_version(self, old: Provides, new: Provides, was: Filling, now: Filling) -> bool:
        is_kept = was.stays or self.refactorings.forgets(_filler(old))
        return not was.is_disabled and (now.is_disabled or not (new.has_value or is_kept))

    def _is_replaced(self, old: str, new: str) -> bool:
        # Terraform itself moves a resource that gains or loses a `count`.
        is_same = old.replace("[0]", "") == new.replace("[0]", "")
        return not (is_same or self.refactorings.forgets(old) or self.refactorings.imports(new))


def _filler(writer: Provides) -> str:
    return (writer.value_origin or writer.origin).name
