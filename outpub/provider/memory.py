"""What a resource keeps in Terraform's private state. It is a stored format, and holds no value."""

import json
from dataclasses import asdict, dataclass, field

from outpub.model.marks import Owner


@dataclass(frozen=True, slots=True)
class Memory:
    # By URL: names that it published and no longer wants, but has not removed yet.
    leftovers: dict[str, list[str]] = field(default_factory=dict)
    # After an import or a move: whose mark the entries still have.
    earlier_owner: Owner | None = None
    # Whether a refresh came after the last apply.
    is_refreshed: bool = False

    @staticmethod
    def decode(private: bytes) -> "Memory":
        keys = json.loads(private or b"{}") or {}
        owner = keys.get("earlier_owner")
        return Memory(keys.get("leftovers", {}), owner and Owner(**owner), keys.get("is_refreshed", False))

    def encode(self) -> bytes:
        return json.dumps(asdict(self), sort_keys=True).encode()
