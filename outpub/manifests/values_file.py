"""Values committed to Git, in a generated file or at given paths of a hand-written one."""

from collections.abc import Mapping
from functools import partial

from outpub.manifests.generated import Generated
from outpub.model.consumers import ResolvedConsumer, ValuesFile
from outpub.model.errors import ConfigError
from outpub.model.references import Steps, format_steps
from outpub.model.values import Json, compact_json
from outpub.yaml_files.nesting import nest
from outpub.yaml_files.patch import patch_yaml
from outpub.yaml_files.text import dump_yaml, flow_text
from outpub.yaml_files.tree import Node, parse_documents


def values_file(resolved: ResolvedConsumer, file: ValuesFile) -> Generated:
    render = partial(_patched if file.patch else _generated, resolved, file)
    values = {key.assignment.steps: key.value.data for key in resolved.keys if key.value}
    return Generated(
        file.path.parent, file.path.name, file.label, render, file.patch, partial(new_values, values)
    )


def new_values(values: Mapping[Steps, Json], text: str | None) -> list[str]:
    """As lines of a diff, those that the file does not have yet."""
    roots = _roots(text)
    return [
        f"+{format_steps(steps)}: {compact_json(data)}"
        for steps, data in values.items()
        if not any(node.holds(data) for root in roots if (node := _node_at(root, steps)))
    ]


def data_in(text: str | None, steps: Steps) -> Json:
    """What a generated file has at the path; None if nothing, or if the file is damaged."""
    return _data_at(_first_root(text), steps)


def _first_root(text: str | None) -> Node | None:
    return next(iter(_roots(text)), None)


def _data_at(root: Node | None, steps: Steps) -> Json:
    node = _node_at(root, steps)
    return _data(node) if node else None


def _roots(text: str | None) -> list[Node]:
    try:
        return parse_documents((text or "").removeprefix("\ufeff"))
    except ConfigError:
        return []


def _node_at(node: Node | None, steps: Steps) -> Node | None:
    for step in steps:
        node = node and node.child(step)
    return node


def _data(node: Node) -> Json:
    if node.kind == "mapping":
        return {key: _data(member) for key, member in node.members().items()}
    return [_data(item) for item in node.values] if node.kind == "list" else node.scalar()


def _patched(resolved: ResolvedConsumer, file: ValuesFile, _: str, existing: str | None) -> str:
    if existing is None:
        raise ConfigError("mode patch needs the file to exist. Create it, or remove mode to generate it.")
    values = {key.assignment.steps: _sorted(key.value.data) for key in resolved.keys if key.value}
    return patch_yaml(existing, values, file.document)


def _generated(resolved: ResolvedConsumer, file: ValuesFile, notice: str, existing: str | None) -> str:
    values: dict[Steps, Json] = {}
    root = _first_root(existing) if any(key.value is None for key in resolved.keys) else None
    for key in resolved.keys:
        steps = key.assignment.steps
        if key.value is not None:
            values[steps] = _sorted(key.value.data)
        elif (earlier := _data_at(root, steps)) is not None:
            values[steps] = earlier
        elif indexes := [depth for depth, step in enumerate(steps) if isinstance(step, int)]:
            # Its source has not run yet; a null holds its place in the list.
            values.setdefault(steps[: indexes[-1] + 1], None)
    data = nest(values)
    if file.path.suffix.lower() != ".json":
        return f"# {notice}\n{dump_yaml(data)}"
    if not isinstance(data, dict):
        raise ConfigError("a generated JSON file needs an object for its header. Put the list under a key.")
    return flow_text({"//": notice} | data, as_json=True, indent="  ") + "\n"


def _sorted(data: Json) -> Json:
    """The same bytes whatever order the source had."""
    if isinstance(data, dict):
        return {key: _sorted(data[key]) for key in sorted(data)}
    return list(map(_sorted, data)) if isinstance(data, list) else data
