"""Notices a secret that one resource leaves, while its successor in another place does not get it.

Terraform plans the two in either order, so the one that comes second fails.
"""

import threading
from collections.abc import Iterable
from dataclasses import dataclass

from outpub.model.errors import ConfigError


@dataclass(frozen=True, slots=True)
class _Copy:
    owner: str
    is_destroyed: bool
    version: str


@dataclass(frozen=True, slots=True)
class _Lack:
    owner: str
    is_new: bool
    # Set if the resource was given a value. Under the same version, the stored one still counts.
    version: str | None = None

    def needs(self, copy: _Copy) -> bool:
        """Whether the two resources look like one that was renamed or tainted."""
        if self.version is not None:
            return copy.is_destroyed and (self.owner, self.version) == (copy.owner, copy.version)
        if self.owner == copy.owner:
            return self.is_new or copy.is_destroyed
        return self.is_new and copy.is_destroyed


class OnlyCopies:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._copies: dict[str, set[_Copy]] = {}  # by key
        self._lacks: dict[str, set[_Lack]] = {}

    def note_stored(self, owner: str, keys: Iterable[str], version: str, *, is_destroyed: bool) -> None:
        """Records a resource's versioned secrets. For a destroy, raises ConfigError if another one needs them."""
        with self._lock:
            for key in sorted(keys):
                self._copies.setdefault(key, set()).add(_Copy(owner, is_destroyed, version))
                if is_destroyed:
                    self._check(key)

    def note_lacking(self, owner: str, keys: Iterable[str], *, is_new: bool) -> None:
        """Records the secrets that a resource neither was given nor finds. Raises ConfigError if another has them."""
        with self._lock:
            for key in sorted(keys):
                self._lacks.setdefault(key, set()).add(_Lack(owner, is_new))
                self._check(key)

    def note_given(self, owner: str, keys: Iterable[str], version: str) -> None:
        """Records the secrets that a new resource was given, and does not find. Raises as `note_lacking` does."""
        with self._lock:
            for key in sorted(keys):
                self._lacks.setdefault(key, set()).add(_Lack(owner, True, version))
                self._check(key)

    def _check(self, key: str) -> None:
        lacks = [lack for lack in self._lacks.get(key, ()) if any(map(lack.needs, self._copies.get(key, ())))]
        if any(lack.version is not None for lack in lacks):
            raise ConfigError(
                f"this plan renames a resource and moves secrets.{key}, whose stored value may be the only copy. "
                "To carry it over, add a moved block. To write a new value, change secrets_version."
            )
        if lacks:
            raise ConfigError(
                f"secrets.{key} is null or empty, and an earlier resource has what may be the only copy. Give the "
                f"value, or drop {key} from secrets. To carry it over, add a moved block for a renamed resource, or "
                "untaint a tainted one."
            )
