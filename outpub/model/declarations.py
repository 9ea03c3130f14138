"""An entry that the config declares under a name of the user's own."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from outpub.model.references import Binding, Reference, references_in

KEY = "{key}"


@dataclass(frozen=True, slots=True, kw_only=True)
class EntryDeclaration:
    """Exactly one of `value`, `fields` and `each` is set."""

    name: str  # with `each`, it holds {key}
    store: str
    source: str
    place: str
    value: Binding | None = None
    fields: Mapping[str, Binding] | None = None
    each: Reference | None = None

    @property
    def references(self) -> list[Reference]:
        bindings = [self.value, self.each, *(self.fields or {}).values()]
        return [reference for binding in bindings if binding for reference in references_in(binding)]

    def could_name(self, name: str, fold: Callable[[str], str]) -> bool:
        """Whether the entry, or one of those that `each` makes, may have this name."""
        if self.each is None:
            return fold(self.name) == fold(name)
        return bool(
            re.fullmatch(".+".join(map(re.escape, fold(self.name).split(KEY))), fold(name), re.DOTALL)
        )


def name_matcher(
    declarations: Sequence[EntryDeclaration], fold: Callable[[str], str]
) -> Callable[[str], bool]:
    """Tells whether any of the declarations may have a name."""
    names = {fold(declaration.name) for declaration in declarations if declaration.each is None}
    patterns = [declaration for declaration in declarations if declaration.each is not None]
    return lambda name: fold(name) in names or any(pattern.could_name(name, fold) for pattern in patterns)
