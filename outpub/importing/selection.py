"""Which of a state's entries outpub can take over, and why the others stay with Terraform."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from outpub.importing.addresses import without_indexes
from outpub.importing.state import State, Written
from outpub.importing.store_urls import is_outside_kv, located
from outpub.model.links import EntryName
from outpub.sources.resource_types import Role, StoreResource
from outpub.sources.resources import current_versions


@dataclass(frozen=True, slots=True)
class ManagedEntry:
    """One entry, with every resource that Terraform has for it."""

    entry: EntryName
    resources: tuple[StoreResource, ...]  # the secret first, then its versions

    @property
    def addresses(self) -> list[str]:
        return [resource.address for resource in self.resources]

    @property
    def current(self) -> list[StoreResource]:
        """The resources that may hold the value that readers get."""
        return current_versions([resource for resource in self.resources if resource.has_value])


def selected(state: State) -> tuple[list[ManagedEntry], list[str]]:
    """The entries to take over, and a message for each of the others."""
    taken: dict[str, ManagedEntry] = {}
    left: list[tuple[ManagedEntry, str]] = []
    for candidate in _candidates(state):
        name = candidate.entry.below_mount
        why = _why_not(candidate, state)
        if why is None and name in taken:
            why = "another resource has an entry of the same name. Give this one a config of its own"
        if why is None:
            taken[name] = candidate
        else:
            left.append((candidate, why))
    left += _sharing_a_block(list(taken.values()), [candidate for candidate, _ in left])
    staying = {candidate.addresses[0] for candidate, _ in left}
    messages = [f"{candidate.addresses[0]} is left to Terraform: {why}." for candidate, why in left]
    return [candidate for candidate in taken.values() if candidate.addresses[0] not in staying], messages


def _candidates(state: State) -> Iterator[ManagedEntry]:
    groups: dict[tuple[str, str], list[list[StoreResource]]] = defaultdict(list)
    writers = [found for found in state.store_resources if found.role in (Role.ENTRY, Role.VERSION)]
    for resource in sorted(writers, key=lambda found: found.role is Role.VERSION):
        named_alike = groups[resource.entry.key]
        group = next((group for group in named_alike if group[0].entry.may_be(resource.entry)), None)
        if group is None:
            named_alike.append([resource])
        else:
            group.append(resource)
    for named_alike in groups.values():
        for group in named_alike:
            yield ManagedEntry(located(group[0].entry, state), tuple(group))


def _why_not(candidate: ManagedEntry, state: State) -> str | None:
    entry, current = candidate.entry, candidate.current
    if entry.key in state.rotated:
        return "Secrets Manager rotates it"
    if not any(resource.has_value for resource in candidate.resources):
        return "its value does not come from Terraform"
    if sum(resource.role is Role.ENTRY for resource in candidate.resources) > 1:
        return "several resources have an entry of this name. Give each a config of its own"
    if not current:
        return "its current version was not written by Terraform"
    if len(current) > 1:
        return "the state does not say which version is current. Run: terraform apply -refresh-only"
    if entry.store in ("gcp", "azure") and not entry.account:
        return "the state does not name its project or vault"
    if is_outside_kv(entry, state):
        return "its path is not in a KV mount"
    return _why_not_its_value(state.written[current[0].address])


def _why_not_its_value(written: Written) -> str | None:
    if written.is_disabled:
        return "its latest version is disabled"
    return "its value is binary, and outpub writes text" if written.is_binary else None


def _sharing_a_block(
    taken: Sequence[ManagedEntry], left: Sequence[ManagedEntry]
) -> list[tuple[ManagedEntry, str]]:
    """Those that must stay as well, since a `removed` block takes every instance of a resource."""
    by_block: dict[str, list[ManagedEntry]] = defaultdict(list)
    for candidate in taken:
        for address in candidate.addresses:
            by_block[without_indexes(address)].append(candidate)
    found: dict[str, tuple[ManagedEntry, str]] = {}
    waiting = [(address, candidate.addresses[0]) for candidate in left for address in candidate.addresses]
    while waiting:
        address, cause = waiting.pop()
        for candidate in by_block.pop(without_indexes(address), ()):
            why = (
                f"a removed block takes every instance, and {cause} stays. Give that one resources of its own "
                "with moved blocks, apply, and run import again"
            )
            found.setdefault(candidate.addresses[0], (candidate, why))
            waiting += [(other, cause) for other in candidate.addresses]
    return list(found.values())
