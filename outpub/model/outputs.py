"""What a source holds at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from outpub.model.links import EntryName
from outpub.model.marks import Owner
from outpub.model.scans import Scan
from outpub.model.values import Value


@dataclass(frozen=True, slots=True)
class Writer:
    """A Terraform resource that writes a store entry itself."""

    address: str
    entry: EntryName
    writes_value: bool  # False for a secret whose value would be in a resource of its own


@dataclass(frozen=True, slots=True)
class Snapshot:
    outputs: Mapping[str, Value]  # null outputs are left out
    owner: Owner = field(default_factory=Owner)
    warnings: tuple[str, ...] = ()
    # A unit of a Terragrunt tree with no state. It is passed over, unless a store has entries of it.
    never_applied: bool = False
    workspace: str | None = None  # one that the source's path does not name
    is_units_own_workspace: bool = False  # its extra_arguments set it
    # Set when `outputs` come from a Terraform plan: what is applied today.
    applied: Mapping[str, Value] | None = None
    # The outputs that such a plan still declares, with a null value.
    nulls: frozenset[str] = frozenset()
    # Those that it is known to turn sensitive. Both their values are then hidden.
    turning_sensitive: frozenset[str] = frozenset()
    left_out: frozenset[str] = frozenset()  # by the source's include, exclude or rename
    scan: Scan[Any] = field(default_factory=Scan)  # empty unless the read was given a Reducer
    writers: tuple[Writer, ...] = ()  # looked for only when the run might take over their entries
    # For a published scope: its derived entries by key, and the keys that are stored as base64.
    derived: Mapping[str, Value] = field(default_factory=dict)
    encoded: Mapping[str, str] = field(default_factory=dict)
