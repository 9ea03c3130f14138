"""What `moved`, `removed` and `import` blocks say of the addresses that a root had before."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from outpub.sources.hcl.expressions import HclBlock, path_of
from outpub.sources.hcl.modules import ModuleTree

_INDEX = re.compile(r'\[(?:\d+|\*|"(?:[^"\\]|\\.)*")\]')


def without_indexes(address: str) -> str:
    return _INDEX.sub("", address)


@dataclass(frozen=True, slots=True)
class Refactorings:
    moves: tuple[tuple[re.Pattern[str], str], ...]
    forgotten: tuple[str, ...]  # the blocks that leave the state, and whose objects stay
    imported: tuple[str, ...]  # the blocks that take over objects which exist

    @staticmethod
    def of(tree: ModuleTree) -> "Refactorings":
        moves, forgotten, imported = [], [], []
        for calls, block in _blocks(tree, ()):
            old, new = _address(block, "from"), _address(block, "to")
            if old and block.kind == "moved" and new:
                above = "".join(rf"module\.{re.escape(name)}(?:{_INDEX.pattern})?\." for name in calls)
                moves.append((re.compile(rf"({above}){re.escape(old)}(?=$|[.\[])"), new))
            elif old and any(each.literal("destroy") is False for each in block.blocks_of("lifecycle")):
                forgotten.append("".join(f"module.{name}." for name in calls) + old)
            elif block.kind == "import":
                imported.append(without_indexes(new))
        return Refactorings(tuple(moves), tuple(forgotten), tuple(imported))

    def since(self, earlier: "Refactorings") -> "Refactorings":
        """Without the moves that the earlier source had, and whose addresses already follow them."""
        return replace(self, moves=tuple(each for each in self.moves if each not in earlier.moves))

    def moved(self, address: str) -> str:
        """The address that a resource has now."""
        unused = list(self.moves)
        while move := next((each for each in unused if each[0].match(address)), None):
            unused.remove(move)
            found = move[0].match(address)
            assert found
            rest = address[found.end() :]
            # A move to one instance is not for an address that has an index already.
            if not (move[1].endswith("]") and rest.startswith("[")):
                address = found[1] + move[1] + rest
        return address

    def forgets(self, address: str) -> bool:
        return any(f"{without_indexes(address)}.".startswith(f"{each}.") for each in self.forgotten)

    def imports(self, address: str) -> bool:
        """An `import` whose address is not plain, as with `for_each`, may be of any resource."""
        return any(each in ("", without_indexes(address)) for each in self.imported)


def _blocks(tree: ModuleTree, calls: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], HclBlock]]:
    kinds = ("moved", "removed", "import")
    yield from ((calls, each.block) for each in tree.module.others if each.block.kind in kinds)
    for name, called in tree.calls.items():
        yield from _blocks(called, (*calls, name))


def _address(block: HclBlock, argument: str) -> str:
    parts = path_of(block.arguments[argument].expression) if argument in block.arguments else []
    address = ""
    # Each step is two names, and perhaps an index. Only a module has further steps.
    while len(parts) > 1:
        kind, name, *parts = parts
        address += f".{kind}.{name}"
        if len(parts) == 1 or (parts and not _starts_a_step(parts[0])):
            address += f"[{json.dumps(parts.pop(0), ensure_ascii=False, default=str)}]"
    return address[1:]


def _starts_a_step(part: object) -> bool:
    return isinstance(part, str) and bool(re.fullmatch(r"module|[a-z0-9]+_[a-z0-9_]+", part))
