"""Setting paths in a hand-written YAML or JSON file. Errors start with the line and quote no content."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from outpub.model.errors import ConfigError, LineError
from outpub.model.references import Steps, format_steps
from outpub.model.values import Json
from outpub.yaml_files.nesting import PathTree
from outpub.yaml_files.splice import Splicer
from outpub.yaml_files.tree import Node, parse_documents

BOM = "\ufeff"


def patch_yaml(text: str, values: Mapping[Steps, Json], document: int | None = None) -> str:
    """The text with these paths set and every other byte kept. `document` counts from 0."""
    bom = BOM if text.startswith(BOM) else ""
    text = text.removeprefix(BOM)
    roots = parse_documents(text) or [Node("scalar", 1, len(text), len(text))]
    if document is not None and not 0 <= document < len(roots):
        raise LineError(1, f"there is no document {document}. Choose from 0 to {len(roots) - 1}.")
    shares: list[dict[Steps, Json]] = [{} for _ in roots]
    for steps, value in values.items():
        shares[_choose_document(roots, steps) if document is None else document][steps] = value
    wanted = [PathTree.of(share) for share in shares]
    changing = [(root, want) for root, want in zip(roots, wanted, strict=True) if not _is_met(root, want)]
    if not changing:
        return bom + text
    # A literal block would swallow an indented comment below it; quotes never do.
    for literal_blocks in (True, False):
        splicer = Splicer(text, literal_blocks=literal_blocks)
        for root, want in changing:
            _patch(splicer, root, want, None)
        with suppress(ConfigError):
            patched = parse_documents(splicer.result())
            if len(patched) == len(roots) and all(map(_changed_only, roots, patched, wanted)):
                return bom + splicer.result()
    raise LineError(
        changing[0][0].line,
        "this document cannot be patched without changing something else. "
        "End the file with a line break, and add each path by hand with any value.",
    )


def _choose_document(roots: list[Node], steps: Steps) -> int:
    depths = {index: _depth(root, steps) for index, root in enumerate(roots) if not root.is_null} or {0: 0}
    deepest = max(depths.values())
    first, *others = (index for index, depth in depths.items() if depth == deepest)
    if others:
        raise LineError(
            roots[others[0]].line,
            f"{format_steps(steps)} suits this document as well as the one at "
            f"line {roots[first].line}. Choose one with `document`, counting from 0.",
        )
    return first


def _depth(node: Node, steps: Steps) -> int:
    child = node.child(steps[0]) if steps else None
    return 1 + _depth(child, steps[1:]) if child else 0


def _is_met(node: Node | None, want: PathTree) -> bool:
    if node is None:
        return False
    if want.is_set:
        with _at(node):
            return node.holds(want.over())
    if want.below:
        _refuse_repeats(node.resolved, want)
    return all(_is_met(node.child(step), place) for step, place in want.below.items())


def _patch(splicer: Splicer, node: Node, want: PathTree, assignment: tuple[Node, int] | None) -> None:
    if _is_met(node, want):
        return
    _refuse_shared(node, want)
    members = _as_members(node, want) if want.is_set else want if node.values else None
    if members:
        _patch_members(splicer, node, members)
        return
    for inner in node.walk():
        _refuse_shared(inner, want)
    with _at(node):
        if node.kind == "alias" and not want.is_set:
            raise _through_alias(want)
        empty: dict[str, Json] = {"mapping": {}, "list": [], "scalar": None if node.is_null else ""}
        data = want.over(empty.get(node.kind))
    if assignment:
        splicer.replace(*assignment, data)
    else:
        splicer.replace_root(node, data)


def _as_members(node: Node, want: PathTree) -> PathTree | None:
    """A whole collection that loses no member is set member by member, which keeps its comments."""
    data = want.over()
    members: dict[str | int, Json] = {}
    if node.kind == "list" and isinstance(data, list) and 0 < len(node.values) <= len(data):
        members.update(enumerate(data))
    elif node.keys and isinstance(data, dict) and node.members().keys() <= data.keys():
        members.update(data.items())
    below = {step: PathTree((*want.steps, step), True, value) for step, value in members.items()}
    return PathTree(want.steps, below=below) if below else None


def _patch_members(splicer: Splicer, node: Node, want: PathTree) -> None:
    _refuse_repeats(node, want)
    positions: dict[str | int, int] = {index: index for index in range(len(node.values))}
    if node.keys:
        positions = {key.resolved.text: i for i, key in enumerate(node.keys) if not key.is_merge_key}
    added: dict[str, Json] = {}
    with _at(node):
        for step, place in want.keys() if node.keys else want.indexes(len(node.values)):
            if step not in positions and not _is_met(merged := node.child(step), place):
                if merged and not place.is_set:
                    raise _through_alias(place)
                added[str(step)] = place.over()
    for index, place in sorted((positions[s], p) for s, p in want.below.items() if s in positions):
        _patch(splicer, node.values[index], place, (node, index))
    if added:
        splicer.append(node, added if node.keys else list(added.values()))


def _changed_only(old: Node | None, new: Node, want: PathTree) -> bool:
    """Whether `new` has what is wanted, and is otherwise `old`."""
    if want.is_set or old is None or (want.below and old.is_null):
        return new.holds(want.over())
    if not want.below or _is_met(old, want):
        return _shape(old) == _shape(new)
    before, after = _children(old), _children(new)
    kept = len(before)
    return (
        old.kind == new.kind
        and _is_met(new, want)
        and [step for step, _ in before] == [step for step, _ in after[:kept]]
        and all(
            _changed_only(was, now, want.below.get(step, PathTree()))
            for (step, was), (_, now) in zip(before, after, strict=False)
        )
        and all(
            step in want.below and _changed_only(None, now, want.below[step]) for step, now in after[kept:]
        )
    )


def _children(node: Node) -> list[tuple[str | int, Node]]:
    return [(node.keys[i].resolved.text if node.keys else i, value) for i, value in enumerate(node.values)]


def _shape(root: Node) -> list[object]:
    return [
        (node.kind, node.text, node.style, node.tag, node.anchor, len(node.values)) for node in root.walk()
    ]


def _refuse_repeats(node: Node, want: PathTree) -> None:
    seen = set()
    for key in node.keys:
        name = key.resolved.text
        if name in seen and name in want.below:
            raise LineError(key.line, f"{want.below[name]} appears twice. Remove one.")
        if not key.is_merge_key:
            seen.add(name)


def _refuse_shared(node: Node, want: PathTree) -> None:
    if node.is_shared:
        raise LineError(
            node.line,
            f"a change in {want} would also reach the aliases of the anchor here. "
            "Write those aliases out in full.",
        )


def _through_alias(want: PathTree) -> ConfigError:
    return ConfigError(f"{want} comes from an alias, which others may share. Write it out in full.")


@contextmanager
def _at(node: Node) -> Iterator[None]:
    try:
        yield
    except LineError:
        raise
    except ConfigError as error:
        raise LineError(node.line, str(error)) from None
