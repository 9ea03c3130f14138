"""One SSM parameter, put together from the reply that has its value and the one that has its description."""

from dataclasses import dataclass, field

from outpub.model.marks import Mark


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: str
    version: int
    modified: object = None  # tells apart a parameter that was deleted and made again
    text: str | None = field(default=None, repr=False)  # None if it was only listed, or not decrypted
    unreadable: str | None = None  # why it could not be decrypted
    description: str = ""
    key: str | None = None
    is_advanced: bool = False

    @property
    def is_secure(self) -> bool:
        return self.type == "SecureString"

    @property
    def mark(self) -> Mark | None:
        return Mark.decode(self.description)

    def is_same_version(self, other: "Parameter") -> bool:
        return (self.version, self.modified) == (other.version, other.modified)


def with_slash(name: str) -> str:
    """The name with its leading slash.

    For SSM, `db` and `/db` are one name. Its replies may spell it either way.
    """
    return "/" + name.removeprefix("/")
