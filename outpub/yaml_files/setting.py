"""Sets keys and indexes in YAML text, and checks that nothing else changed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from outpub.model.errors import ConfigError, LineError
from outpub.model.references import Steps
from outpub.model.values import Json
from outpub.yaml_files.nesting import PathTree
from outpub.yaml_files.splice import Splicer
from outpub.yaml_files.tree import Node, documents_or_blank, parse_documents


def set_paths(text: str, by_document: Sequence[Mapping[Steps, Json]]) -> str:
    roots = documents_or_blank(text)
    trees = list(map(PathTree.of, by_document))
    changing = [(root, tree) for root, tree in zip(roots, trees, strict=True) if not _already_has(root, tree)]
    if not changing:
        return text
    # A literal block would swallow an indented comment below it; quotes never do.
    for literal_blocks in (True, False):
        splicer = Splicer(text, literal_blocks=literal_blocks)
        for root, wanted in changing:
            _patch(splicer, root, wanted, None)
        with suppress(ConfigError):
            patched = parse_documents(splicer.result())
            if len(patched) == len(roots) and all(map(_changed_only, roots, patched, trees)):
                return splicer.result()
    raise LineError(
        changing[0][0].line,
        "this document cannot be patched without changing something else. "
        "End the file with a line break, and add each path by hand with any value.",
    )


def _already_has(node: Node | None, wanted: PathTree) -> bool:
    if node is None:
        return False
    if wanted.is_set:
        with _at(node):
            return node.holds(wanted.over())
    if wanted.below:
        _refuse_repeats(node.resolved, wanted)
    return all(_already_has(node.child(step), branch) for step, branch in wanted.below.items())


def _patch(splicer: Splicer, node: Node, wanted: PathTree, assignment: tuple[Node, int] | None) -> None:
    if _already_has(node, wanted):
        return
    members = _as_members(node, wanted) if wanted.is_set else wanted
    if members and node.values:
        _patch_members(splicer, node, members)
        return
    # The node's own anchor stays, but a << can merge only a mapping.
    for inner in node.walk():
        if inner is not node or (node.keys and not isinstance(wanted.over(), dict)):
            _refuse_shared(inner, wanted)
    with _at(node):
        if node.kind == "alias" and not wanted.is_set:
            raise _through_alias(wanted)
        empty: dict[str, Json] = {"mapping": {}, "list": [], "scalar": None if node.is_null else ""}
        data = wanted.over(empty.get(node.kind))
    if assignment:
        splicer.replace(*assignment, data)
    else:
        splicer.replace_root(node, data)


def _as_members(node: Node, wanted: PathTree) -> PathTree | None:
    """A whole collection that loses no member is set member by member, which keeps its comments."""
    data = wanted.over()
    members: dict[str | int, Json] = {}
    if node.kind == "list" and isinstance(data, list) and 0 < len(node.values) <= len(data):
        members.update(enumerate(data))
    elif node.keys and isinstance(data, dict) and node.members().keys() <= data.keys():
        members.update(data.items())
    below = {step: PathTree((*wanted.steps, step), True, value) for step, value in members.items()}
    return PathTree(wanted.steps, below=below) if below else None


def _patch_members(splicer: Splicer, node: Node, wanted: PathTree) -> None:
    _refuse_repeats(node, wanted)
    positions = node.positions()
    added: dict[str, Json] = {}
    with _at(node):
        for step, branch in wanted.keys() if node.keys else wanted.indexes(len(node.values)):
            if step not in positions and not _already_has(merged := node.child(step), branch):
                if merged and not branch.is_set:
                    raise _through_alias(branch)
                added[str(step)] = branch.over()
    for index, branch in sorted((positions[s], p) for s, p in wanted.below.items() if s in positions):
        _patch(splicer, node.values[index], branch, (node, index))
    if added:
        splicer.append(node, added if node.keys else list(added.values()))


def _changed_only(old: Node | None, new: Node, wanted: PathTree) -> bool:
    """Whether `new` has what is wanted, and is otherwise `old`."""
    if wanted.is_set or old is None or (wanted.below and old.is_null):
        return new.holds(wanted.over())
    if not wanted.below or _already_has(old, wanted):
        return _outline(old) == _outline(new)
    return old.kind == new.kind and _already_has(new, wanted) and _members_changed_only(old, new, wanted)


def _members_changed_only(old: Node, new: Node, wanted: PathTree) -> bool:
    before, after = _children(old), _children(new)
    kept = len(before)
    return (
        [step for step, _ in before] == [step for step, _ in after[:kept]]
        and all(
            _changed_only(was, now, wanted.below.get(step, PathTree()))
            for (step, was), (_, now) in zip(before, after, strict=False)
        )
        and all(
            step in wanted.below and _changed_only(None, now, wanted.below[step])
            for step, now in after[kept:]
        )
    )


def _children(node: Node) -> list[tuple[str | int, Node]]:
    return [(node.keys[i].resolved.text if node.keys else i, value) for i, value in enumerate(node.values)]


def _outline(root: Node) -> list[object]:
    return [
        (node.kind, node.text, node.style, node.tag, node.anchor, len(node.values)) for node in root.walk()
    ]


def _refuse_repeats(node: Node, wanted: PathTree) -> None:
    seen = set()
    for key in node.keys:
        name = key.resolved.text
        if name in seen and name in wanted.below:
            raise LineError(key.line, f"{wanted.below[name]} appears twice. Remove one.")
        if not key.is_merge_key:
            seen.add(name)


def _refuse_shared(node: Node, wanted: PathTree) -> None:
    if node.is_shared:
        raise LineError(
            node.line,
            f"setting {wanted} would remove what an alias refers to. Write that alias out in full.",
        )


def _through_alias(wanted: PathTree) -> ConfigError:
    return ConfigError(f"{wanted} comes from an alias, which others may share. Write it out in full.")


@contextmanager
def _at(node: Node) -> Iterator[None]:
    try:
        yield
    except LineError:
        raise
    except ConfigError as error:
        raise LineError(node.line, str(error)) from None
