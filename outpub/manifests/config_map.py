"""Committed ConfigMaps of plain values."""

from collections.abc import Iterator
from functools import partial

from outpub.manifests import objects
from outpub.manifests.generated import Generated, file_name
from outpub.manifests.values_file import data_in, new_values
from outpub.model.consumers import Assignment, ConfigMap, ResolvedConsumer, Section
from outpub.model.references import Steps
from outpub.model.values import Json, as_text

_PATHS: dict[Section, Steps] = {
    Section.DATA: ("data",),
    Section.LABEL: ("metadata", "labels"),
    Section.ANNOTATION: ("metadata", "annotations"),
}


def path_of(assignment: Assignment) -> Steps:
    return (*_PATHS[assignment.section], assignment.key)


def declaration_problems(config_map: ConfigMap) -> Iterator[str]:
    checks = [objects.name_problem(config_map.name), objects.namespace_problem(config_map.namespace)]
    for assignment in config_map.assignments:
        if assignment.section is not Section.DATA:
            checks.append(objects.metadata_key_problem(assignment.key))
        elif not config_map.for_flux:
            checks.append(objects.data_key_problem(assignment.key, "ConfigMap"))
    return filter(None, checks)


def config_map_file(resolved: ResolvedConsumer, config_map: ConfigMap) -> Generated:
    name = file_name("ConfigMap", config_map.namespace, config_map.name)
    values: dict[Steps, Json] = {
        path_of(key.assignment): key.value.text
        for key in resolved.keys
        if key.value and (key.assignment.section is Section.DATA or not config_map.for_flux)
    }
    render = partial(_render, resolved, config_map)
    return Generated(config_map.out, name, config_map.label, render, new_values=partial(new_values, values))


def _render(resolved: ResolvedConsumer, config_map: ConfigMap, notice: str, existing: str | None) -> str:
    labels, annotations, data = (
        _section(resolved, section, existing) for section in (Section.LABEL, Section.ANNOTATION, Section.DATA)
    )
    if config_map.for_flux:
        annotations |= objects.NO_FLUX_SUBSTITUTION
    return objects.document(
        notice,
        "v1",
        "ConfigMap",
        config_map.namespace,
        config_map.name,
        {"data": data},
        labels=objects.MANAGED_BY | labels,
        annotations=annotations,
    )


def _section(resolved: ResolvedConsumer, section: Section, existing: str | None) -> dict[str, str]:
    """The keys and texts of one section of the ConfigMap.

    Keys of sources outside this run stay as the file has them.
    """
    earlier = data_in(existing, _PATHS[section]) if resolved.partial else None
    earlier = earlier if isinstance(earlier, dict) else {}
    texts = {}
    if resolved.carries_all and section is Section.DATA:
        texts = {name: as_text(data) for name, data in earlier.items()}
    for key in (key for key in resolved.keys if key.assignment.section is section):
        name = key.assignment.key
        if key.value is not None:
            texts[name] = key.value.text
        elif name in earlier:
            texts[name] = as_text(earlier[name])
    return dict(sorted(texts.items()))
