"""One call's view of a resource: what it was, what it is to be, and the run around it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from outpub.model.marks import Owner
from outpub.provider.claims import Claim, Removal
from outpub.provider.holding import Instance
from outpub.provider.memory import Memory
from outpub.provider.settings import Settings
from outpub.provider.values import Attributes
from outpub.publishing.connections import Connections


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class EntriesChange:
    """`settings` is None for a destroy, and `prior` for a create."""

    settings: Settings | None
    prior: Attributes | None
    memory: Memory
    instance: Instance
    connect: Callable[[], Connections]
    # Gives the claims of the run's other resources, after waiting for those that may concern a removal.
    claims_on: Callable[[Removal], Sequence[Claim]]
    is_applying: bool = False
    # Leaves each mark's version as it is, until the values of the new one are in the store.
    defers_version: bool = False

    @property
    def was_applied(self) -> bool:
        """False after an import or a move too, when the state's names were found and not published."""
        return self.prior is not None and self.prior["revision"] is not None

    @property
    def is_create(self) -> bool:
        """True for a failed create too, which `terraform untaint` turns into an update."""
        return self.prior is None or self.prior["revision"] == 0

    @property
    def has_same_version(self) -> bool:
        """Whether the state shows that the stored secrets are those of this secrets_version."""
        if self.settings is None or self.prior is None:
            return False
        version = self.settings.secrets_version
        # An import or a move changes no value, though its state has no version yet.
        is_same = version is not None and (self.prior["secrets_version"] == version or not self.was_applied)
        return (is_same and not self.is_create) or self.memory.ignores_secrets

    @property
    def earlier_owner(self) -> Owner | None:
        return self.memory.earlier_owner or (Owner(anchor=self.prior["owner"]) if self.prior else None)

    def published(self) -> dict[str, set[str]]:
        """By URL, the names that this resource may remove."""
        names = {url: set(leftovers) for url, leftovers in self.memory.leftovers.items()}
        if self.prior and (self.was_applied or self.settings is None):
            names.setdefault(self.prior["to"], set()).update((self.prior["names"] or {}).values())
        return names


@dataclass(frozen=True, slots=True, repr=False)
class NextState:
    state: Attributes | None
    memory: Memory
    warnings: list[str] = field(default_factory=list)
    errors: tuple[str, ...] = ()
