"""Values committed to Git, in a generated file or at given paths of a hand-written one."""

from collections.abc import Collection, Mapping
from functools import cache, partial

from outpub.manifests.generated import Generated
from outpub.model.consumers import ResolvedConsumer, ValuesFile
from outpub.model.errors import ConfigError, LineError
from outpub.model.references import Steps, format_steps
from outpub.model.values import Json, as_text, compact_json, member
from outpub.yaml_files.kubernetes_text import with_texts
from outpub.yaml_files.locating import PathFinder, readings
from outpub.yaml_files.nesting import nest
from outpub.yaml_files.patch import Patched, patch_yaml, refuse_sops
from outpub.yaml_files.text import dump_yaml, flow_text
from outpub.yaml_files.tree import Node, documents_or_blank


def values_file(resolved: ResolvedConsumer, file: ValuesFile) -> Generated:
    values = {key.assignment.steps: _sorted(key.value.data) for key in resolved.keys if key.value}
    folder, name = file.path.parent, file.path.name
    if not file.patch:
        changes = partial(_new_generated_values, values)
        return Generated(folder, name, file.label, partial(_generated, resolved, file), new_values=changes)
    patched = cache(partial(_patched, values, file))
    return Generated(
        folder,
        name,
        file.label,
        lambda _, text: patched(text).text,
        is_patched=True,
        new_values=lambda text: _as_diff(patched(text).changed),
        warnings=lambda text: [f"{file.path}:{line}: {warning}" for line, warning in patched(text).warnings],
    )


def new_values(values: Mapping[Steps, Json], text: str | None) -> list[str]:
    """As lines of a diff, those that the file does not have yet."""
    root = _root(text)
    return _as_diff(
        {s: data for s, data in values.items() if not ((node := root.at(s)) and node.holds(data))}
    )


def _new_generated_values(values: Mapping[Steps, Json], text: str | None) -> list[str]:
    locations = PathFinder(_root(text), values).locate_all()
    return new_values({at.steps: at.typed(values[path]) for path, at in locations.items()}, text)


def _as_diff(values: Mapping[Steps, Json]) -> list[str]:
    return [f"+{format_steps(steps)}: {compact_json(data)}" for steps, data in values.items()]


def generated_data(values: Mapping[Steps, Json], lacking: Collection[Steps] = ()) -> Json:
    """The data that holds just these paths. Those in `lacking` only keep their place in a list."""
    locator = PathFinder(_root(None), values)
    try:
        locations = locator.locate_all()
    except LineError as error:
        raise ConfigError(error.problem) from None
    located: dict[Steps, Json] = {}
    for path, location in locations.items():
        steps = location.steps
        if path not in lacking:
            located[steps] = values[path]
        elif indexes := [depth for depth, step in enumerate(steps) if isinstance(step, int)]:
            located.setdefault(steps[: indexes[-1] + 1], None)
    data = nest(locator.names | located)
    return with_texts(as_text(member(data, "kind")), (), data)


def data_in(text: str | None, steps: Steps) -> Json:
    """What a generated file has at the path; None if nothing, or if the file is damaged."""
    node = _root(text).at(steps)
    return _data(node) if node else None


def _root(text: str | None) -> Node:
    try:
        return documents_or_blank(text or "")[0]
    except ConfigError:
        return _root(None)


def _data(node: Node) -> Json:
    if node.kind == "mapping":
        return {key: _data(member) for key, member in node.members().items()}
    return [_data(item) for item in node.values] if node.kind == "list" else node.scalar()


def _patched(values: Mapping[Steps, Json], file: ValuesFile, existing: str | None) -> Patched:
    if existing is None:
        raise ConfigError("mode patch needs the file to exist. Create it, or remove mode to generate it.")
    return patch_yaml(existing, values, file.document)


def _generated(resolved: ResolvedConsumer, file: ValuesFile, notice: str, existing: str | None) -> str:
    root = _root(existing)
    refuse_sops([root])
    values: dict[Steps, Json] = {}
    lacking = set()
    for key in resolved.keys:
        steps = key.assignment.steps
        if key.value is not None:
            values[steps] = _sorted(key.value.data)
            continue
        # Its source is not part of this run, and may not have run yet.
        earlier = readings(root, steps)[0]
        values[steps] = None if earlier.rest else _data(earlier.nodes[-1])
        if values[steps] is None:
            lacking.add(steps)
    data = generated_data(values, lacking)
    if file.path.suffix.lower() != ".json":
        return f"# {notice}\n{dump_yaml(data)}"
    if not isinstance(data, dict):
        raise ConfigError("a generated JSON file needs an object for its header. Put the list under a key.")
    return flow_text({"//": notice} | data, as_json=True, indent="  ") + "\n"


def _sorted(data: Json) -> Json:
    """The data with its keys sorted, so that the bytes are the same whatever order the source had."""
    if isinstance(data, dict):
        return {key: _sorted(data[key]) for key in sorted(data)}
    return list(map(_sorted, data)) if isinstance(data, list) else data
