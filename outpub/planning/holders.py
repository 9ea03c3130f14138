"""Tells apart the configs that read one state. A mark's holder names each config that publishes the entry."""

from dataclasses import dataclass, replace

from outpub.model.marks import Mark

SEPARATOR = "|"


def holders_of(mark: Mark | None) -> set[str]:
    """The ids of the configs in the mark. Beside an anchor, the holder is a Terraform resource instead."""
    if mark is None or mark.owner.anchor or not mark.owner.holder:
        return set()
    return set(mark.owner.holder.split(SEPARATOR))


def described(holders: set[str]) -> str:
    return f"the config{'s' if len(holders) > 1 else ''} {' and '.join(sorted(holders))}"


@dataclass(frozen=True, slots=True)
class ConfigId:
    name: str = ""  # empty in a run without a config
    aliases: frozenset[str] = frozenset()  # what it was called before it moved, or was given an id

    def others_in(self, mark: Mark | None) -> set[str]:
        return holders_of(mark) - self.aliases - {self.name}

    def is_in(self, mark: Mark | None) -> bool:
        return self.others_in(mark) != holders_of(mark)

    def added_to(self, mark: Mark, earlier: Mark | None) -> Mark:
        """The mark, with this config and the others that `earlier` names as its holders."""
        if mark.owner.anchor:
            return mark
        holder = SEPARATOR.join(sorted({self.name, *self.others_in(earlier)} - {""}))
        return replace(mark, owner=replace(mark.owner, holder=holder or None))
