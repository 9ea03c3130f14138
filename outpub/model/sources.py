"""A declared source of outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from outpub.model.outputs import Snapshot


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    name: str
    # A path or URL; the outputs themselves, from the Terraform module; or None if `external`.
    location: str | Snapshot | None
    stores: tuple[str, ...]
    # With a config, the source's name ends its scope. With flags, the URL is the whole scope.
    named_scope: bool = True
    in_tree: bool = False  # a Terragrunt unit that was discovered, and shares its options with the others
    # Whether the location is a scope that somebody else publishes. `stores` then names the store that has it.
    published: bool = False
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    base64: tuple[str, ...] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    only_exact: frozenset[str] = frozenset()  # outputs that have an exact name, and none in the scope
    tfplan: Path | None = None  # a Terraform plan, whose outputs count in place of the state's

    @property
    def external(self) -> bool:
        return self.location is None
