"""Tells apart the configs that read one state. A mark's holder names each config that publishes the entry."""

from dataclasses import dataclass, replace

from outpub.model.marks import Mark
from outpub.planning.entries import DesiredScope

SEPARATOR = "|"
UNNAMED = "kept: its mark does not say which config wrote it; if this one did, --adopt --prune removes it"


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
        holder = SEPARATOR.join(sorted({self.name, *self.others_in(earlier)} - {""})) or None
        return (
            mark if holder == mark.owner.holder else replace(mark, owner=replace(mark.owner, holder=holder))
        )

    def removed_from(self, mark: Mark) -> Mark:
        holder = SEPARATOR.join(sorted(self.others_in(mark)))
        return replace(mark, owner=replace(mark.owner, holder=holder or None))


def why_another_configs(config: ConfigId, desired: DesiredScope, mark: Mark, *, adopt: bool) -> str:
    """The note for a leftover entry that is, or may be, another config's. Empty if this run may remove it."""
    others, is_output_gone = config.others_in(mark), is_gone(desired, mark)
    if not holders_of(mark):
        return "" if mark.owner.anchor or not config.name or is_output_gone or adopt else UNNAMED
    if not config.is_in(mark):
        return "" if is_output_gone and not config.name else f"kept: it belongs to {described(others)}"
    if others and not adopt:
        return f"kept: {described(others)} published it too; if that has ended, --adopt --prune removes it"
    return ""


def is_gone(desired: DesiredScope, mark: Mark) -> bool:
    """Whether the state lacks the output that the entry is named after, so that no config can publish it."""
    layout, key = desired.store.layout, mark.output
    dot = "-" if layout.bundled else "."
    # Any other derived key may be a name that `as` chose.
    starts_with_its_output = not mark.derived or key.endswith((f"{dot}base64", f"{dot}joined"))
    if mark.is_exact or mark.renamed or not starts_with_its_output:
        return False
    starts = [key[:index] for index, character in enumerate(key) if mark.derived and character == dot]
    names = (layout.fold(layout.name(desired.scope, output)) for output in (key, *starts))
    return desired.output_names.isdisjoint(names)
