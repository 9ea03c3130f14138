"""What the files of a Terragrunt unit declare, as far as reading its state depends on that."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from outpub.disk import decoded
from outpub.sources.hcl.expressions import (
    Choice,
    Expression,
    FunctionCall,
    HclBlock,
    Joined,
    Literal,
    Loop,
    ObjectOf,
    TupleOf,
)


@dataclass(frozen=True, slots=True, repr=False)
class UnitDeclarations:
    text: str
    names: frozenset[str]  # of the blocks and the arguments at the top
    backends: frozenset[str]  # those that are written out, also in the text for a `generate` block


def declarations_in(paths: Iterable[Path]) -> UnitDeclarations:
    """Passes over the paths that are no files. Raises OSError."""
    texts, names, backends = [], set[str](), set[str]()
    for path in filter(Path.is_file, paths):
        texts.append(decoded(path.read_bytes()))
        body = _body(texts[-1], is_json=path.suffix == ".json")
        names.update(body.arguments, (block.kind for block in body.blocks))
        backends.update(_backends(body))
    return UnitDeclarations("\n".join(texts), frozenset(names), frozenset(backends))


def _body(text: str, *, is_json: bool = False) -> HclBlock:
    from outpub.sources.hcl.json_syntax import parse_json_file
    from outpub.sources.hcl.syntax import parse_file

    return (parse_json_file(text) if is_json else parse_file(text)).body


def _backends(body: HclBlock) -> Iterator[str]:
    for block in body.blocks_of("terraform"):
        yield from ("".join(backend.labels) for backend in block.blocks_of("backend"))
    for name, expression in _settings(body):
        texts = list(_texts(expression))
        if name == "backend" and isinstance(expression, Literal):
            yield from texts
        elif any("backend" in text for text in texts):
            # Each line stands by itself, so that a part which cannot be parsed hides no backend.
            lines = "".join(texts).replace("{", "{}\n").splitlines()
            heads = "\n".join(line.strip() for line in lines if line.lstrip().startswith("backend"))
            labels = ("".join(block.labels) for block in _body(heads).blocks_of("backend"))
            yield from (label for label in labels if label != "null")


def _settings(body: HclBlock) -> Iterator[tuple[object, Expression]]:
    """The arguments of each block, and the members of each object, which Terragrunt takes in place of a block."""
    waiting: list[tuple[object, Expression]] = [
        (name, argument.expression)
        for holder in (
            body,
            *(block for block in body.blocks if block.kind in ("locals", "remote_state", "generate")),
        )
        for name, argument in holder.arguments.items()
        if name != "inputs"
    ]
    while waiting:
        yield (setting := waiting.pop())
        if isinstance(setting[1], ObjectOf):
            waiting += ((key.value, member) for key, member in setting[1].pairs if isinstance(key, Literal))


def _texts(expression: Expression) -> Iterator[str]:
    """The written parts of a template, from every branch, with `null` in place of each value."""
    match expression:
        case Literal(str(text)):
            yield text
        case Joined(inner) | Loop(value=inner):
            yield from _texts(inner)
        case TupleOf(items) | FunctionCall(arguments=items):
            yield from (text for item in items for text in _texts(item))
        case Choice(_, if_true, if_false):
            yield from (*_texts(if_true), *_texts(if_false))
        case _:
            yield "null"
