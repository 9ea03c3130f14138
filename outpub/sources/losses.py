"""The values that a plan loses for good, although their entries stay in the configuration."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from outpub.model.links import Loss
from outpub.model.scans import ResourceChange
from outpub.sources.resource_types import Role, StoreResource

_Changes: TypeAlias = Sequence[ResourceChange[list[StoreResource]]]
# These let a resource be created over an entry that exists. Elsewhere that fails, and nothing is deleted.
_OVERWRITING = ("ssm", "vault")


def with_losses(
    after: Sequence[StoreResource], before: Sequence[StoreResource], changes: _Changes
) -> tuple[StoreResource, ...]:
    """The writers after the plan, each with what it loses."""
    earlier = {writer.address: writer for writer in before if writer.address}
    actions = {change.addresses[0]: change.actions for change in changes if not change.is_deposed}
    stays = {
        each.address
        for change in changes
        for each in change.before or ()
        if each.stays or "forget" in change.actions
    }
    deleted: dict[object, list[StoreResource]] = defaultdict(list)
    for change in changes:
        if change.actions == ("delete",):
            for each in (each for each in change.before or () if each.role is Role.ENTRY and not each.stays):
                deleted[each.entry.key].append(each)

    def loss_of(writer: StoreResource) -> Loss | None:
        # The provider's resources tell each other apart, and keep what another still publishes.
        if ".outpub_entries." in f".{writer.address}" or not writer.entry.name:
            return None
        own, old = actions.get(writer.address, ()), earlier.get(writer.address)
        if (
            writer.role is Role.ENTRY
            and own != ("create",)
            and any(each.entry.may_be(writer.entry) for each in deleted[writer.entry.key])
        ):
            return Loss.DELETED_LAST
        return (
            _loss(old, writer, own, is_kept=old.version_address in stays)
            if old and old.entry.may_be(writer.entry)
            else None
        )

    return tuple(replace(writer, loss=loss) if (loss := loss_of(writer)) else writer for writer in after)


def _loss(old: StoreResource, new: StoreResource, actions: tuple[str, ...], *, is_kept: bool) -> Loss | None:
    """What a writer's change loses, if anything. `is_kept` says that the old version outlives its resource."""
    is_replaced = new.role is Role.ENTRY and "delete" in actions and not old.stays
    if is_replaced and actions[0] == "create" and new.entry.store in _OVERWRITING:
        return Loss.DELETED_LAST
    # Terraform has no value, only a stand-in, or one that somebody has since written over.
    is_by_hand = not old.has_value or old.is_superseded or old.is_stand_in
    if is_replaced and is_by_hand and (not new.has_value or new.is_stand_in):
        return Loss.REPLACED
    if _covers_a_real_value(old, new):
        return Loss.STAND_IN
    if _leaves_no_version(old, new, is_kept=is_kept):
        return Loss.NO_VERSION
    return None


def _covers_a_real_value(old: StoreResource, new: StoreResource) -> bool:
    """Whether the plan writes a stand-in where the store has something else."""
    is_written = new.changes_value or not old.has_value
    return new.is_stand_in and is_written and (not old.is_stand_in or old.is_superseded)


def _leaves_no_version(old: StoreResource, new: StoreResource, *, is_kept: bool) -> bool:
    """Whether a GCP secret loses its only version. Secrets Manager keeps one whose resource is destroyed."""
    had_version = old.has_value and not old.is_disabled
    return new.entry.store == "gcp" and had_version and (new.is_disabled or not (new.has_value or is_kept))
