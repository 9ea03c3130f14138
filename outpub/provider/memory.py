"""What a resource keeps in Terraform's private state. It is a stored format, and holds no value."""

import json
from dataclasses import asdict, dataclass, field, replace

from outpub.model.marks import Owner
from outpub.provider.claims import Claim


@dataclass(frozen=True, slots=True)
class Memory:
    # By URL: names that it published and no longer wants, but has not removed yet.
    leftovers: dict[str, list[str]] = field(default_factory=dict)
    # After an import or a move: whose mark the entries still have.
    earlier_owner: Owner | None = None
    # Whether a refresh came after the last apply.
    is_refreshed: bool = False
    # Whether some of its entries may still have a mark with no holder, though it has an id now.
    was_unnamed: bool = False
    # Pairs of URLs, each sorted, that have shown themselves to be two places.
    apart: list[list[str]] = field(default_factory=list)

    # Only from a plan to the next call for the same resource.
    claims: list[Claim] = field(
        default_factory=list
    )  # its own or, for a destroy, those that take its entries
    ignores_secrets: bool = False
    carries_secrets: bool = False  # from their old names or URL to the new
    # Why its apply will fail, and a replacement must not start.
    lacks: list[str] = field(default_factory=list)

    @staticmethod
    def decode(private: bytes) -> "Memory":
        keys = json.loads(private or b"{}") or {}
        owner = keys.pop("earlier_owner", None)
        claims = [Claim(**claim) for claim in keys.pop("claims", ())]
        return Memory(**keys, earlier_owner=owner and Owner(**owner), claims=claims)

    def encode(self) -> bytes:
        return json.dumps(asdict(self), sort_keys=True).encode()

    def without_plan(self) -> "Memory":
        return replace(self, claims=[], ignores_secrets=False, carries_secrets=False, lacks=[])
