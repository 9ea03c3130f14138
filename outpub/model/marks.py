"""The mark that says whose an entry is. Its encoding is a stored format: see docs/reference/formats.md."""

import json
from dataclasses import dataclass, field
from typing import Any

# An entry that is named by its scope has version 1, which every release reads. An exact name needs version 2.
BY_SCOPE, EXACT = 1, 2
_START = '{"outpub":'


@dataclass(frozen=True, slots=True)
class Owner:
    """A state's lineage and serial, or a module's anchor, or nobody in particular (`output -json`)."""

    lineage: str | None = None
    serial: int | None = None
    anchor: str | None = None
    # Tells apart writers that have one lineage or anchor: two configs, or two instances of a provider's resource.
    holder: str | None = None

    def same_as(self, other: "Owner") -> bool:
        """Whether both are one state or anchor, whatever their serials and holders."""
        return (self.lineage, self.anchor) == (other.lineage, other.anchor)

    def has_other_holder_than(self, other: "Owner") -> bool:
        """Whether both name a holder, and not the same one. Releases before 0.3.0 named none."""
        return bool(self.holder and other.holder and self.holder != other.holder)

    def __str__(self) -> str:
        if self.anchor:
            return f"the Terraform module or resource with the owner {self.anchor}"
        return f"the state with lineage {self.lineage}" if self.lineage else "an input with no lineage"


@dataclass(frozen=True, slots=True)
class Mark:
    scope: str
    output: str  # empty for a bundle; in version 2, the entry's exact name
    sensitive: bool
    derived: bool = False
    owner: Owner = field(default_factory=Owner)
    version: int = BY_SCOPE
    # In a bundle with `derived` set: which fields are. Empty when they were too many to list.
    derived_fields: tuple[str, ...] = ()
    # In a bundle: the fields that it had before it was adopted. None when they were too many to list.
    foreign_fields: tuple[str, ...] | None = ()
    # In version 2: the config's environment, and the fields that outpub wrote, or None if they were too many.
    env: str = ""
    fields: tuple[str, ...] | None = ()
    renamed: bool = False  # by the config's `rename`; in a bundle, whether any field is
    # In a bundle: the digests of the names of outpub's fields. None if it has no room, or is from before 0.3.0.
    own_fields: str | None = None
    digest: str | None = None  # of a plain value, as outpub wrote it
    # In version 1: the digests of the keys here whose outputs also fill a config's exact entries.
    fills: str | None = None
    # In version 2: the outputs or members that its value is made from, as in `db.pass`. Empty if that is not known.
    made_from: tuple[str, ...] = ()

    @property
    def is_named_by_config(self) -> bool:
        """Whether a run without the config has no output of this name, though its source is as it was."""
        return self.derived or self.renamed

    @property
    def is_exact(self) -> bool:
        return self.version == EXACT

    @property
    def from_newer_release(self) -> bool:
        return self.version > EXACT

    def encode(self) -> str:
        """One line of ASCII JSON."""
        return _compact(self._keys())

    def in_description(self, text: str) -> str:
        """The mark together with the user's own description, for a store that has one place for both."""
        if not text:
            return self.encode()
        if self.is_exact:
            return f"{text} {self.encode()}"
        # The first release sees a mark only in a description that is one JSON object.
        return _compact(self._keys() | {"description": text}, ascii_only=False)

    @staticmethod
    def decode(text: object) -> "Mark | None":
        """The mark in the text, or None if it holds none, as with somebody's own description."""
        return split_description(text)[0]

    def _keys(self) -> dict[str, object]:
        keys: dict[str, object] = {"outpub": self.version, "scope": self.scope}
        if self.is_exact:
            keys |= {"name": self.output, "env": self.env or None, "sensitive": self.sensitive}
            keys["fields"] = _listed(self.fields)
        else:
            keys |= {"output": self.output, "sensitive": self.sensitive, "derived": self.derived}
            keys |= {"fields": " ".join(self.derived_fields) or None, "foreign": _listed(self.foreign_fields)}
            keys["renamed"] = self.renamed or None
        keys |= {"lineage": self.owner.lineage, "serial": self.owner.serial, "anchor": self.owner.anchor}
        keys |= {"holder": self.owner.holder, "own": self.own_fields, "digest": self.digest}
        keys |= {"fills": self.fills, "from": _listed(self.made_from)}
        return {key: value for key, value in keys.items() if value is not None}


def split_description(description: object) -> tuple[Mark | None, str]:
    """Returns the mark in a description, and the user's own text around it."""
    if not isinstance(description, str):
        return None, ""
    for start in dict.fromkeys([description.find("{"), description.rfind(_START)]):
        try:
            keys, end = json.JSONDecoder().raw_decode(description, start)
        except (ValueError, RecursionError):
            continue
        if mark := _mark_of(keys):
            around = description[:start].removesuffix(" ") + description[end:]
            return mark, around if around.strip() else str(keys.get("description", ""))
    return None, description


def _mark_of(keys: Any) -> Mark | None:
    match keys:
        case {"outpub": 1, "scope": str(scope), "output": str(output), "sensitive": bool(sensitive)}:
            if owner := _owner_of(keys):
                derived = tuple(str(keys.get("fields", "")).split())
                foreign = _names(keys.get("foreign"))
                return Mark(
                    scope,
                    output,
                    sensitive,
                    keys.get("derived") is True,
                    owner,
                    BY_SCOPE,
                    derived,
                    foreign,
                    renamed=keys.get("renamed") is True,
                    **_shared_parts(keys),
                )
        case {"outpub": 2, "scope": str(scope), "name": str(name), "sensitive": bool(sensitive)}:
            if owner := _owner_of(keys):
                env, fields = str(keys.get("env", "")), _names(keys.get("fields"))
                return Mark(
                    scope,
                    name,
                    sensitive,
                    owner=owner,
                    version=EXACT,
                    env=env,
                    fields=fields,
                    **_shared_parts(keys),
                )
        case {"outpub": int(version)} if version > BY_SCOPE:
            return Mark(scope="", output="", sensitive=True, version=max(version, EXACT + 1))
    return None


def _shared_parts(keys: dict[str, Any]) -> dict[str, Any]:
    """Those that both versions may have."""
    return {
        "own_fields": _text(keys.get("own")),
        "digest": _text(keys.get("digest")),
        "fills": _text(keys.get("fills")),
        "made_from": _names(keys.get("from")) or (),
    }


def _owner_of(keys: dict[str, Any]) -> Owner | None:
    match [keys.get(key) for key in ("lineage", "serial", "anchor", "holder")]:
        case [
            str() | None as lineage,
            int() | None as serial,
            str() | None as anchor,
            str() | None as holder,
        ]:
            return Owner(lineage, serial, anchor, holder)
    return None


def _text(found: object) -> str | None:
    return found if isinstance(found, str) else None


def _listed(names: tuple[str, ...] | None) -> object:
    """`true` stands for names that there is no room for."""
    return True if names is None else list(names) or None


def _names(listed: object) -> tuple[str, ...] | None:
    if listed is None:
        return ()
    return tuple(map(str, listed)) if isinstance(listed, list) else None


def _compact(keys: dict[str, object], *, ascii_only: bool = True) -> str:
    return json.dumps(keys, separators=(",", ":"), ensure_ascii=ascii_only)
