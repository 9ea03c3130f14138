"""The store entries that a state's or a plan's resources write and read. No value is kept.

snapshot = read_source(location, base, reducer=STORE_RESOURCES)
found = store_use(snapshot.scan)
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from outpub.model.scans import Scan
from outpub.sources.formats.resources import Reducer
from outpub.sources.losses import with_losses
from outpub.sources.resource_types import TYPES, Role, StoreResource, store_resources

STORE_RESOURCES = Reducer(store_resources, TYPES)
StoreScan: TypeAlias = Scan[list[StoreResource]]
_References: TypeAlias = Mapping[str, Mapping[str, Sequence[str]]]
_INDEX = re.compile(r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]')


@dataclass(frozen=True, slots=True)
class StoreUse:
    """A secret and its version are one writer. A version whose secret is elsewhere is a writer of its own."""

    writers: tuple[StoreResource, ...] = ()
    data_blocks: tuple[StoreResource, ...] = ()
    # Writers that a plan takes out of the state with `destroy = false`, so that their entries stay.
    forgotten: tuple[StoreResource, ...] = ()


def store_use(scan: StoreScan) -> StoreUse | None:
    """What the state has or, for a plan, had before. Returns None if the input shows no resources."""
    if scan.resources is None and not scan.changes:
        return None
    changed = (found for change in scan.changes for found in change.before or ())
    return joined([*_untouched(scan), *changed], {})


def planned_store_use(scan: StoreScan) -> StoreUse:
    """What the state will have once the plan is applied."""
    resources, forgotten = _untouched(scan), list[StoreResource]()
    for change in scan.changes:
        is_gone = change.after is None or "forget" in change.actions
        left = (
            found for found in change.before or () if "forget" in change.actions or (is_gone and found.stays)
        )
        forgotten += (found for found in left if found.role is Role.ENTRY)
        if change.actions != ("forget",):
            resources += change.after or ()
    use = joined(resources, scan.references)
    writers = with_losses(use.writers, (store_use(scan) or StoreUse()).writers, scan.changes)
    return StoreUse(writers, () if _destroys_all(scan) else use.data_blocks, tuple(forgotten))


def _destroys_all(scan: StoreScan) -> bool:
    """Whether it is a destroy plan, which drops its data blocks without listing them."""
    only_deletes = all(change.actions == ("delete",) for change in scan.changes)
    return only_deletes and any(
        _INDEX.sub("", change.addresses[0]) in scan.references for change in scan.changes
    )


def _untouched(scan: StoreScan) -> list[StoreResource]:
    """The resources that no change mentions: all of a state, and data blocks or what -target leaves out."""
    planned = {address for change in scan.changes if not change.is_deposed for address in change.addresses}
    return [found for each in scan.resources or () for found in each if found.address not in planned]


def joined(resources: Sequence[StoreResource], references: _References) -> StoreUse:
    """Makes one writer of each secret and its versions."""
    entries = [found for found in resources if found.role is Role.ENTRY]
    secrets = _Secrets((found for found in entries if not found.has_value), references)
    versions: dict[str, list[StoreResource]] = defaultdict(list)
    loose = []
    for found in resources:
        if found.role in (Role.VERSION, Role.ROTATION):
            if secret := secrets.of(found):
                versions[secret.address].append(found)
            else:
                loose.append(found)
    writers = [_with_versions(entry, versions.get(entry.address, [])) for entry in entries]
    data_blocks = tuple(found for found in resources if found.role in (Role.DATA, Role.SEARCH))
    return StoreUse((*writers, *loose), data_blocks)


def current_versions(versions: Sequence[StoreResource]) -> list[StoreResource]:
    """Those of one secret's versions that may be the one that readers get."""
    highest = max((version.version_number or 0 for version in versions), default=0)
    return [
        version
        for version in versions
        if not version.is_superseded and version.version_number in (None, highest)
    ]


def _with_versions(secret: StoreResource, versions: Sequence[StoreResource]) -> StoreResource:
    if not versions:
        return secret
    current = current_versions(versions)
    # With several that may be current, or a rotation, the state does not say what readers get.
    fields = current[0].fields if len(current) == 1 else None
    address = next((version.address for version in [*current, *versions] if version.has_value), None)
    changes = any(version.changes_value for version in versions)
    return replace(
        secret,
        fields=fields,
        has_value=bool(address),
        changes_value=changes,
        version_address=address,
        is_stand_in=bool(current) and all(version.is_stand_in for version in current),
        is_write_only=len(current) == 1 and current[0].is_write_only,
        is_superseded=not current,
        is_disabled=bool(current) and all(version.is_disabled for version in current),
    )


class _Secrets:
    """Finds a version's secret: by name or, while a plan does not know its id, by the configuration."""

    def __init__(self, secrets: Iterable[StoreResource], references: _References) -> None:
        self._references = references
        self._by_name: dict[tuple[str, str], list[StoreResource]] = defaultdict(list)
        self._by_address: dict[str, StoreResource] = {}
        for secret in secrets:
            self._by_name[secret.entry.key].append(secret)
            self._by_address[secret.address] = secret

    def of(self, version: StoreResource) -> StoreResource | None:
        if version.entry.name:
            named = self._by_name.get(version.entry.key, ())
            return next((secret for secret in named if secret.entry.may_be(version.entry)), None)
        arguments = self._references.get(_INDEX.sub("", version.address), {})
        targets = [*arguments.get("secret_id", ()), *arguments.get("secret", ())]
        if any(target.endswith("each.value") for target in targets):
            targets += arguments.get("for_each", ())
        found = {secret.address: secret for target in targets if (secret := self._at(version, target))}
        return next(iter(found.values())) if len(found) == 1 else None

    def _at(self, version: StoreResource, target: str) -> StoreResource | None:
        """The secret at a reference: the only instance, the one that it names, or the one of the same index."""
        address = version.module + target.removeprefix(_INDEX.sub("", version.module))
        indexes = _INDEX.findall(version.address.removeprefix(version.module))
        return self._by_address.get(address) or self._by_address.get(address + "".join(indexes))
