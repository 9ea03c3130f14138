"""Rewrites aliases and merge keys on a path, so that a value set there is what Helm reads."""

from collections.abc import Iterator, Mapping, Sequence

from outpub.model.errors import LineError
from outpub.model.references import Steps, format_steps
from outpub.model.values import Json
from outpub.yaml_files.splice import Splicer
from outpub.yaml_files.text import Verbatim
from outpub.yaml_files.tree import Node, documents_or_blank


def untangled(text: str, by_document: Sequence[Mapping[Steps, Json]]) -> str:
    splicer = Splicer(text, literal_blocks=True)
    merges: set[tuple[Node, int]] = set()
    moves: set[tuple[Node, int]] = set()
    for root, values in zip(documents_or_blank(text), by_document, strict=True):
        for steps, data in values.items():
            for depth, parent, index in _pairs_on(root, steps):
                child, is_last = parent.values[index], depth == len(steps) - 1
                if _merge_that_overrides(parent, index) is not None:
                    _require_movable(parent, index, steps[: depth + 1], is_last)
                    moves.add((parent, index))
                elif child.resolved.keys and child.target and not (is_last or _has(root, steps, data)):
                    merges.add((parent, index))
    for parent, index in sorted(moves, key=lambda pair: pair[1]):
        splicer.move_to_end(parent, index)
    for parent, index in merges:
        splicer.replace(parent, index, {Verbatim("<<"): Verbatim(f"*{parent.values[index].text}")})
    return splicer.result()


def is_overridden(root: Node, steps: Steps) -> bool:
    return any(
        _merge_that_overrides(parent, index) is not None for _, parent, index in _pairs_on(root, steps)
    )


def _pairs_on(root: Node, steps: Steps) -> Iterator[tuple[int, Node, int]]:
    """Each step that is written out in the text: its depth, its collection and its position there."""
    for depth, (parent, step) in enumerate(zip(root.own_nodes(steps), steps, strict=False)):
        if (index := parent.positions().get(step)) is not None:
            yield depth, parent, index


def _merge_that_overrides(parent: Node, index: int) -> Node | None:
    """The `<<` that overrides a key, or None.

    In Helm and kubectl a `<<` wins over the keys above it, though YAML says otherwise.
    """
    for position in parent.merge_positions():
        merged = parent.values[position].resolved
        sources = merged.values if merged.kind == "list" else [merged]
        if position > index and any(source.child(parent.keys[index].resolved.text) for source in sources):
            return parent.keys[position]
    return None


def _require_movable(parent: Node, index: int, steps: Steps, is_last: bool) -> None:
    """Refuses a key that cannot be moved safely.

    Moving more than the value itself would bring keys to life that Helm ignores today.
    """
    if parent.style or not is_last or any(node.is_shared for node in parent.values[index].walk()):
        raise LineError(
            parent.keys[index].line,
            f"Helm ignores {format_steps(steps)}, since the merge key << below it sets that too. "
            "Move the << above it.",
        )


def _has(root: Node, steps: Steps, data: Json) -> bool:
    node = root.at(steps)
    return node is not None and node.holds(data)
