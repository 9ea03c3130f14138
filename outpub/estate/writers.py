"""Those who provide entries, indexed by the names that a reader may use."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from outpub.estate.facts import Provides, Standing
from outpub.estate.meanings import Meaning, says_little
from outpub.model.links import UNFILLED, EntryName
from outpub.stores.spelling import ANY_MOUNT

_WRITING = (Standing.MAKES, Standing.FILLS)


class Writers:
    def __init__(self, providers: Iterable[Provides]) -> None:
        self.all: list[Provides] = []  # those that Terraform or outpub writes, and whose names are known
        self._by_key: dict[tuple[str, str], list[Provides]] = defaultdict(list)
        self._by_origin: dict[tuple[str, str], Provides] = {}
        self._patterns: list[tuple[str, Provides]] = []
        self._unnamed: dict[str, Provides] = {}  # one for each store
        self._stores: set[str] = set()
        for each in providers:
            self._add(each)

    def _add(self, provider: Provides) -> None:
        entry = provider.entry
        self._stores.add(entry.store)
        if provider.standing in _WRITING:
            self._by_origin[provider.origin.deployment.source, provider.origin.name] = provider
        if UNFILLED.search(entry.name):
            self._patterns.append((UNFILLED.sub("*", entry.name).replace("[", "[[]"), provider))
        elif entry.name:
            if provider.standing in _WRITING:
                self.all.append(provider)
            self._by_key[entry.key].append(provider)
            if entry.store == "vault" and not entry.name.startswith(ANY_MOUNT):
                self._by_key["vault", ANY_MOUNT + entry.below_mount].append(provider)
        # A name that is made from a prefix is new each time, so it cannot be one that is read today.
        if provider.standing is Standing.MAKES and not provider.name_start and is_unnamed(entry):
            self._unnamed[entry.store] = provider

    def of(self, entry: EntryName, *standings: Standing) -> list[Provides]:
        """Those with this name and one of these standings. By default, those who write it."""
        named = self._by_key.get(entry.key) if entry.store in self._stores else None
        if not named:
            return []
        wanted = standings or _WRITING
        return [each for each in named if each.standing in wanted and each.entry.may_lie_beside(entry)]

    def meant_by(self, meaning: Meaning) -> list[Provides]:
        """Those whose entries a need reads or, with a variable in its name, may read."""
        if meaning.search:
            return [each for each in self.all if meaning.found_as(each.entry)]
        if meaning.glob:
            return [each for each in self.all if meaning.may_match(each.entry)]
        return [each for target in meaning.targets for each in self.of(target.entry)]

    def by_pattern(self, entry: EntryName) -> Iterator[Provides]:
        """Those whose names have unknown parts, and may turn out to be this one."""
        for glob, provider in self._patterns:
            if entry.name.startswith(ANY_MOUNT):
                glob = ANY_MOUNT + glob.partition("/")[2] if not glob.startswith("*") else glob
            is_telling = not says_little(glob) and provider.standing in _WRITING
            if is_telling and provider.entry.may_lie_beside(entry) and fnmatchcase(entry.name, glob):
                yield provider

    def successor_of(self, earlier: Provides) -> Provides | None:
        """The same resource, after a change."""
        origin = earlier.origin
        if origin.deployment.is_generated:
            return None
        return self._by_origin.get((origin.deployment.source, origin.name))

    def unnamed_in(self, store: str) -> Provides | None:
        """A writer of whose name next to nothing is known."""
        return self._unnamed.get(store)

    def has_unnamed_in(self, store: str) -> bool:
        return store in self._unnamed


def is_unnamed(entry: EntryName) -> bool:
    """Whether next to nothing is known of the name before apply."""
    return not entry.name or bool(UNFILLED.search(entry.name) and says_little(UNFILLED.sub("", entry.name)))
