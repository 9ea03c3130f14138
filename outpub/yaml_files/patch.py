"""Patches a hand-written YAML or JSON file. Errors start with the line and quote no value."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from outpub.model.errors import LineError
from outpub.model.references import Steps, format_steps
from outpub.model.values import Json
from outpub.yaml_files.anchors import is_overridden, untangled
from outpub.yaml_files.locating import PathEnd, PathFinder, readings
from outpub.yaml_files.setting import set_paths
from outpub.yaml_files.splice import InlineYaml
from outpub.yaml_files.tree import Node, documents_or_blank


@dataclass(slots=True, repr=False)
class Patched:
    text: str
    changed: dict[Steps, Json] = field(default_factory=dict)  # by the paths as they were given
    warnings: list[tuple[int, str]] = field(default_factory=list)  # each with its line


def patch_yaml(text: str, values: Mapping[Steps, Json], document: int | None = None) -> Patched:
    """The text with these paths set and every other byte kept. `document` counts from 0."""
    patched = Patched(text)
    roots = documents_or_blank(patched.text)
    refuse_sops(roots)
    by_document = _paths_by_document(roots, values, document)
    wanted = [_located(root, paths, patched) for root, paths in zip(roots, by_document, strict=True)]
    # Anchored values go first, since their aliases may then need no change.
    anchored = [
        {steps: data for steps, data in paths.items() if any(n.is_shared for n in root.own_nodes(steps))}
        for root, paths in zip(roots, wanted, strict=True)
    ]
    for paths in (anchored, wanted):
        if any(paths):
            patched.text = set_paths(untangled(patched.text, paths), paths)
    return patched


def refuse_sops(roots: list[Node]) -> None:
    for root in roots:
        if (sops := root.child("sops")) and sops.child("mac"):
            raise LineError(
                sops.line,
                "this file is encrypted with SOPS, whose checksum any edit would break. Put these values in a "
                "file of their own, and list that after this one.",
            )


def _paths_by_document(
    roots: list[Node], values: Mapping[Steps, Json], document: int | None
) -> list[dict[Steps, Json]]:
    if document is not None and not 0 <= document < len(roots):
        raise LineError(1, f"there is no document {document}. Choose from 0 to {len(roots) - 1}.")
    by_document: list[dict[Steps, Json]] = [{} for _ in roots]
    for steps, value in values.items():
        by_document[_choose_document(roots, steps) if document is None else document][steps] = value
    return by_document


def _choose_document(roots: list[Node], steps: Steps) -> int:
    lacking = {i: len(readings(root, steps)[0].rest) for i, root in enumerate(roots) if not root.is_null}
    fewest = min(lacking.values(), default=0)
    first, *others = [index for index, count in lacking.items() if count == fewest] or [0]
    if others:
        raise LineError(
            roots[others[0]].line,
            f"{format_steps(steps)} suits this document as well as the one at "
            f"line {roots[first].line}. Choose one with `document`, counting from 0.",
        )
    return first


def _located(root: Node, values: Mapping[Steps, Json], patched: Patched) -> dict[Steps, Json]:
    """The values by their keys and indexes in this document. Notes the changes and warnings in `patched`."""
    locator = PathFinder(root, values)
    wanted: dict[Steps, Json] = {}
    inline: dict[Steps, dict[Steps, PathEnd]] = defaultdict(dict)
    for path, location in locator.locate_all().items():
        if location.inner:
            inline[location.steps][path] = location
            continue
        data = wanted[location.steps] = location.typed(values[path])
        if not (location.node and location.node.holds(data)) or is_overridden(root, location.steps):
            patched.changed[path] = data
            patched.warnings += _shared_warnings(root, location.steps)
    for steps, locations in inline.items():
        wanted[steps] = _patched_inline(locations, values, patched)
        patched.warnings += _ignored_warnings(root, steps)
    patched.warnings += locator.warnings
    return locator.names | wanted


def _patched_inline(
    locations: Mapping[Steps, PathEnd], values: Mapping[Steps, Json], patched: Patched
) -> str:
    first = next(iter(locations.values()))
    node = first.node.resolved if first.node else None
    text = node.text if node and not node.is_null else ""

    def outer_line(line: int) -> int:
        return node.line + line * (node.style == "|") if node else 1

    try:
        inner = patch_yaml(text, {location.inner: values[path] for path, location in locations.items()})
    except LineError as error:
        raise LineError(
            outer_line(error.line), f"inside {format_steps(first.steps)}, {error.problem}"
        ) from None
    patched.changed |= {
        p: inner.changed[at.inner] for p, at in locations.items() if at.inner in inner.changed
    }
    patched.warnings += [(outer_line(line), warning) for line, warning in inner.warnings]
    return InlineYaml(inner.text)


def _shared_warnings(root: Node, steps: Steps) -> Iterator[tuple[int, str]]:
    """Warns of a change that aliases will follow.

    A scalar is anchored so that its uses follow it. With a mapping, that is easier to overlook.
    """
    for node in root.own_nodes(steps):
        if node.is_shared and node.kind != "scalar":
            yield node.line, f"{format_steps(steps)} changes for each use of *{node.anchor} too."


def _ignored_warnings(root: Node, steps: Steps) -> Iterator[tuple[int, str]]:
    if steps[-2:] == ("helm", "values") and (rival := root.at((*steps[:-1], "valuesObject"))):
        yield rival.line, "Argo CD ignores values where there is a valuesObject. Set the path in that."
