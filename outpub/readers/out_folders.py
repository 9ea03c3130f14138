"""Which entries the manifests in the out folders name. The cluster may still read those."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import yaml

from outpub.disk import yaml_files
from outpub.manifests.external_secret_spec import specs_in
from outpub.manifests.generated import origin_of
from outpub.model.entries import RemoteRef
from outpub.model.errors import ConfigError


class Usage:
    def __init__(self, out_folders: Sequence[Path], *, must_know: bool) -> None:
        self._texts = [found for folder in out_folders for found in yaml_files(folder, deep=True)]
        self._must_know = must_know

    def is_in_use(self, remote: RemoteRef, *, bundled: bool) -> bool:
        # A hand-written key may leave its first parts to the SecretStore's prefix or mount.
        parts = remote.key.strip("/").split("/")
        tails = ((False, "/".join(parts[start:])) for start in range(len(parts)))
        properties = {p for key in ((True, remote.key), *tails) for p in self._properties.get(key, ())}
        return bool(properties & {None, remote.property} if bundled else properties)

    @cached_property
    def _properties(self) -> dict[tuple[bool, str], set[str | None]]:
        """By whether the manifest is generated, and the key."""
        found: dict[tuple[bool, str], set[str | None]] = defaultdict(set)
        for path, text in self._texts:
            generated = origin_of(text) is not None
            try:
                specs = specs_in(text) if "remoteRef" in text or "extract" in text else ()
                for remote in (remote for spec in specs for remote in spec.remote_refs):
                    found[generated, remote.key if generated else remote.key.strip("/")].add(remote.property)
            except (yaml.YAMLError, RecursionError):
                if self._must_know:
                    raise ConfigError(
                        f"{path} is not valid YAML, so what it reads cannot be kept from the prune. Fix or remove it."
                    ) from None
        return found
