"""Where a path leads in a document: through dotted keys, to list items by name, and into inline YAML."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from outpub.model.errors import LineError
from outpub.model.references import Chosen, Steps, format_steps
from outpub.model.spelling import folded, is_within_edits
from outpub.model.values import Json
from outpub.yaml_files.kubernetes_text import is_metadata, is_text_mapping, with_texts
from outpub.yaml_files.tree import Node


@dataclass(frozen=True, slots=True)
class PathMatch:
    """The part of a path that a document has."""

    found: Steps  # as keys and indexes
    nodes: tuple[Node, ...]  # from the root down, so one more than `found`
    rest: Steps  # as written


@dataclass(frozen=True, slots=True)
class PathEnd:
    steps: Steps  # keys and indexes only
    node: Node | None  # None if the document lacks it
    inner: Steps  # the rest of the path, if the node is text that holds YAML
    kind: str  # of the nearest Kubernetes object around it, if any
    top: int  # the number of steps to that object

    def typed(self, data: Json) -> Json:
        return with_texts(self.kind, self.steps[self.top :], data)


def readings(root: Node, steps: Steps) -> list[PathMatch]:
    """The ways to match the path that reach furthest, most nested first. a.b may be a key of its own."""
    by_rest: dict[int, dict[Node, PathMatch]] = defaultdict(dict)
    by_rest[len(steps)][root] = PathMatch((), (root,), steps)
    for length in range(len(steps), 0, -1):
        for reading in by_rest.get(length, {}).values():
            for step, child, rest in _next_steps(reading.nodes[-1].resolved, reading.rest):
                longer = PathMatch((*reading.found, step), (*reading.nodes, child), rest)
                by_rest[len(rest)].setdefault(child, longer)
    return sorted(by_rest[min(by_rest)].values(), key=lambda reading: -len(reading.found))


def _next_steps(node: Node, steps: Steps) -> Iterator[tuple[str | int, Node, Steps]]:
    first = steps[0]
    if isinstance(first, Chosen):
        indexes = node.indexes_by(first.member).get(first.text, [])
        if len(indexes) > 1:
            raise LineError(
                node.values[indexes[1]].line,
                f"a second item has {first}. Remove one, or choose by index, as in [{indexes[0]}].",
            )
        yield from ((index, node.values[index], steps[1:]) for index in indexes)
        return
    keys = [".".join(map(str, steps[:count])) for count in range(1, _keys_in_a_row(steps) + 1)]
    for count, step in enumerate(keys or steps[:1], 1):
        if child := node.child(step):
            yield step, child, steps[count:]


def _keys_in_a_row(steps: Steps) -> int:
    return next((i for i, step in enumerate(steps) if isinstance(step, int | Chosen)), len(steps))


@dataclass(slots=True)
class PathFinder:
    """Locates all the paths for one document, since those that add the same list item must agree on it."""

    root: Node
    paths: Collection[Steps]
    names: dict[Steps, Json] = field(default_factory=dict)  # what makes each new item the chosen one
    warnings: list[tuple[int, str]] = field(default_factory=list)  # each with its line
    _added: dict[Steps, dict[Chosen, int]] = field(default_factory=lambda: defaultdict(dict))
    _declared: dict[Steps, set[str | int]] = field(default_factory=lambda: defaultdict(set))

    def __post_init__(self) -> None:
        for steps in self.paths:
            for depth, step in enumerate(steps):
                self._declared[steps[:depth]].add(step)

    def locate_all(self) -> dict[Steps, PathEnd]:
        locations = {path: self._locate(path) for path in self.paths}
        firsts: dict[tuple[Steps, Steps], Steps] = {}
        for path, location in locations.items():
            if (first := firsts.setdefault((location.steps, location.inner), path)) != path:
                raise LineError(
                    (location.node or self.root).line,
                    f"{format_steps(first)} and {format_steps(path)} lead to the same place. Keep one.",
                )
        return locations

    def _locate(self, path: Steps) -> PathEnd:
        reading, *others = readings(self.root, path)
        last = reading.nodes[-1].resolved
        for other in others:
            self._warn(
                last, f"{format_steps(path)} could also mean {format_steps(other.found)}. If so, write that."
            )
        kind, top = _nearest_object(reading)
        steps, rest = reading.found, reading.rest
        if rest and _holds_yaml(steps, last):
            return PathEnd(steps, last, rest, kind, top)
        if rest:
            self._warn_of_a_slip(path, reading)
        node: Node | None = last
        while rest and not (_is_inline_values(kind, steps) and (node is None or node.is_null)):
            if _is_one_key(kind, steps[top:], rest):
                rest = (".".join(map(str, rest)),)
            step = (
                self._new_item(steps, rest[0], node, path[: -len(rest)])
                if isinstance(rest[0], Chosen)
                else rest[0]
            )
            steps, rest, node = (*steps, step), rest[1:], None
        return PathEnd(steps, node, rest, kind, top)

    def _new_item(self, steps: Steps, chosen: Chosen, node: Node | None, written: Steps) -> int:
        if node and node.kind == "mapping" and node.keys:
            raise LineError(
                node.line,
                f"{format_steps(steps)} is a mapping, so it has no items to choose from. Use a key.",
            )
        added = self._added[steps]
        if chosen not in added:
            by_index = [step + 1 for step in self._declared[written] if isinstance(step, int)]
            added[chosen] = max([len(node.values) if node else 0, *by_index]) + len(added)
            self.names[(*steps, added[chosen], chosen.member)] = chosen.text
        return added[chosen]

    def _warn_of_a_slip(self, path: Steps, reading: PathMatch) -> None:
        node, step = reading.nodes[-1].resolved, reading.rest[0]
        declared = self._declared[path[: -len(reading.rest)]]
        if isinstance(step, Chosen):
            existing: list[str] = [Chosen(f"{step.member}={text}") for text in node.indexes_by(step.member)]
        else:
            existing = list(node.members())
        # The file may have the rest of the path as one dotted key.
        spellings = {str(step), ".".join(map(str, reading.rest))}
        for name in existing:
            if name not in declared and any(_is_a_slip(spelling, name) for spelling in spellings):
                self._warn(
                    node,
                    f"{format_steps((*reading.found, step))} is new, and the file has "
                    f"{format_steps((*reading.found, name))}. If you meant that, correct the path.",
                )

    def _warn(self, node: Node, warning: str) -> None:
        self.warnings.append((node.line, warning))


def _is_a_slip(new: str, old: str) -> bool:
    """Whether a new key looks like a misspelling of one that exists. subnet2 beside subnet1 does not."""
    if folded(new) == folded(old):
        return True
    if abs(len(new) - len(old)) > 1 or len(old) < 4 or re.sub(r"\d", "", new) == re.sub(r"\d", "", old):
        return False
    return is_within_edits(folded(new), folded(old), 1)


def _nearest_object(reading: PathMatch) -> tuple[str, int]:
    for depth, node in reversed(list(enumerate(reading.nodes))):
        if (kind := node.child("kind")) and (depth == 0 or node.child("apiVersion")):
            return kind.resolved.text, depth
    return "", 0


def _is_inline_values(kind: str, steps: Steps) -> bool:
    return kind in ("Application", "ApplicationSet") and steps[-2:] == ("helm", "values")


def _holds_yaml(steps: Steps, node: Node) -> bool:
    is_text = node.kind == "scalar" and isinstance(node.scalar(), str)
    return is_text and bool(steps) and bool(re.search(r"^values(Content)?$|\.(ya?ml|json)$", str(steps[-1])))


def _is_one_key(kind: str, steps: Steps, rest: Steps) -> bool:
    """Whether the rest of the path is one key.

    Nothing nests below an annotation or a ConfigMap's key, so dots there are part of the key.
    """
    if not steps or _keys_in_a_row(rest) < len(rest):
        return False
    return is_text_mapping(kind, steps) or (is_metadata(steps[-1]) and any("/" in str(s) for s in rest[1:]))
