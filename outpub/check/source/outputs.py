"""A config's sources, answered by the `output` blocks of their roots."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from outpub.check.source.reading import RootReading
from outpub.config.types import Config
from outpub.disk import with_home
from outpub.estate.rendering.repositories import real_path
from outpub.model.outputs import Snapshot
from outpub.model.sources import Source
from outpub.model.values import UNKNOWN, Value
from outpub.planning.outputs import with_options
from outpub.sources.hcl.roots import Root

# By the kind of backend: the scheme of its state's URL, and the argument that follows the bucket.
_BUCKETS = {"s3": ("s3", "key"), "gcs": ("gs", "prefix")}


def local_path(source: Source, config: Config) -> Path | None:
    location = source.location
    is_path = isinstance(location, str) and "://" not in location and location != "-"
    return real_path(config.base / with_home(str(location).partition("?")[0])) if is_path else None


def readings_of(source: Source, config: Config, readings: Sequence[RootReading]) -> list[RootReading]:
    """Those of the root whose folder, state or plan the source names."""
    if path := local_path(source, config):
        places = (
            (path,)
            if path.is_dir()
            else (path.parent, *(each.parent for each in path.parents if each.name == "terraform.tfstate.d"))
        )
        return [each for each in readings if each.root.folder in places]
    url = str(source.location).partition("?")[0].removesuffix("/default.tfstate").rstrip("/")
    return [each for each in readings if _state_url(each.root) == url]


def _state_url(root: Root) -> str | None:
    for settings in root.tree.module.blocks_of("terraform"):
        for backend in settings.block.blocks_of("backend"):
            if found := _BUCKETS.get("".join(backend.labels)):
                return f"{found[0]}://{backend.literal('bucket')}/{backend.literal(found[1])}".rstrip("/")
    return None


def outputs_of(readings: Sequence[RootReading]) -> dict[str, Value] | None:
    """Returns None if a block may be hidden. An output counts if any of the environments has it."""
    if not readings or any(
        each.root.tree.module.gaps or not each.root.tree.module.files or each.root.tree.module.is_stand_in
        for each in readings
    ):
        return None
    found: dict[str, Value] = {}
    for name, value in (pair for each in readings for pair in each.run.outputs().items()):
        is_same = name not in found or found[name].data == value.data
        found[name] = value if is_same else Value(UNKNOWN, value.sensitive)
    return found


def snapshot_of(source: Source, now: dict[str, Value], before: dict[str, Value] | None) -> Snapshot:
    return with_options(source, Snapshot(now, applied=before))


def without_removed(
    snapshot: Snapshot, source: Source, now: dict[str, Value], before: dict[str, Value]
) -> Snapshot:
    """A state's outputs as they will be once the change is applied."""
    declared = snapshot_of(source, now, before)
    earlier = declared.applied or {}
    kept = {
        name: value
        for name, value in snapshot.outputs.items()
        if name in declared.outputs or name not in earlier
    }
    added = {name: value for name, value in declared.outputs.items() if name not in earlier}
    return replace(snapshot, outputs=added | kept, applied=snapshot.outputs)
