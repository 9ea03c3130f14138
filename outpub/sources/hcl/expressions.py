"""An expression, and the blocks that hold it, whichever syntax they were written in."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from outpub.sources.hcl.values import Term


@dataclass(slots=True, repr=False)
class Literal:
    value: Term


@dataclass(slots=True, repr=False)
class Name:
    name: str


@dataclass(slots=True, repr=False)
class Splat:
    steps: "Sequence[Expression | Splat]"  # taken on each item


@dataclass(slots=True, repr=False)
class Traversal:
    start: "Expression"
    steps: "Sequence[Expression | Splat]"  # `.name` and `["name"]` are the same step


@dataclass(slots=True, repr=False)
class FunctionCall:
    name: str
    arguments: "Sequence[Expression]"
    spreads_last: bool = False


@dataclass(slots=True, repr=False)
class Operation:
    operator: str
    operands: "Sequence[Expression]"


@dataclass(slots=True, repr=False)
class Choice:
    condition: "Expression"
    if_true: "Expression"
    if_false: "Expression"


@dataclass(slots=True, repr=False)
class TupleOf:
    items: "Sequence[Expression]"


@dataclass(slots=True, repr=False)
class ObjectOf:
    pairs: "Sequence[tuple[Expression, Expression]]"


@dataclass(slots=True, repr=False)
class Loop:
    names: Sequence[str]  # the value's, or the key's and the value's
    collection: "Expression"
    value: "Expression"
    key: "Expression | None" = None  # None if it makes a tuple
    condition: "Expression | None" = None
    groups: bool = False


@dataclass(slots=True, repr=False)
class Joined:
    """A template: the text of each item of a tuple, one after the other."""

    parts: "Expression"


Expression: TypeAlias = (
    Literal | Name | Traversal | FunctionCall | Operation | Choice | TupleOf | ObjectOf | Loop | Joined
)
TOO_DEEP = Name("")  # stands for an expression that nests too deep to be put together


class Argument:
    """Most arguments are never asked for, so each is put together when it first is."""

    def __init__(self, line: int, build: Callable[[], Expression]) -> None:
        self.line, self._build = line, build
        self._built: Expression | None = None

    @property
    def expression(self) -> Expression:
        try:
            self._built = self._built or self._build()
        except RecursionError:
            return TOO_DEEP
        return self._built


Content: TypeAlias = "tuple[Mapping[str, Argument], Sequence[HclBlock]]"


class HclBlock:
    """A block, or a whole file. It does not know its file, since files of one content share it."""

    def __init__(self, kind: str, labels: Sequence[str], line: int, build: Callable[[], Content]) -> None:
        self.kind, self.labels, self.line, self._build = kind, labels, line, build

    @cached_property
    def _content(self) -> Content:
        return self._build()

    @property
    def arguments(self) -> Mapping[str, Argument]:
        return self._content[0]

    @property
    def blocks(self) -> "Sequence[HclBlock]":
        return self._content[1]

    def blocks_of(self, kind: str) -> "Iterator[HclBlock]":
        return (block for block in self.blocks if block.kind == kind)

    def literal(self, name: str) -> Term:
        """The value of an argument that is written as a constant, or else None."""
        expression = self.arguments[name].expression if name in self.arguments else None
        return expression.value if isinstance(expression, Literal) else None


@dataclass(frozen=True, slots=True, repr=False)
class ParsedFile:
    body: HclBlock  # all that could be parsed
    error_line: int | None = None


def path_of(expression: Expression) -> list[Term]:
    """The parts of a reference such as module.a["b"].c, or nothing for any other expression."""
    if isinstance(expression, Name):
        return [expression.name]
    if isinstance(expression, Traversal) and isinstance(expression.start, Name):
        keys = [step.value for step in expression.steps if isinstance(step, Literal)]
        return [expression.start.name, *keys] if len(keys) == len(expression.steps) else []
    return []
