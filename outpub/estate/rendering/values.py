"""A chart's values, merged as helm would, for a chart that is not rendered."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from outpub.estate.rendering.documents import first_mapping
from outpub.estate.rendering.workshop import Workshop
from outpub.manifests.external_secret_spec import Fields

_STEP = re.compile(r"((?:[^.\[\\]|\\.)+)|\[(\d{1,3})\]")
_MOST_STEPS = 30


def merged_values(
    layers: Sequence[Path | str], settings: Sequence[tuple[str, str, str]], workshop: Workshop
) -> Fields:
    """All the files, texts and `--set` values together."""
    values: Fields = {}
    for layer in layers:
        text = layer if isinstance(layer, str) else "".join(each.text for each in workshop.originals(layer))
        values = merged(values, first_mapping(text))
    for _, name, value in settings:
        steps = [int(index) if index else key.replace("\\", "") for key, index in _STEP.findall(name)]
        values = _with(values, steps[:_MOST_STEPS], value)
    return values


def merged(base: Any, over: Any) -> Any:
    """Mappings are merged, and anything else is replaced."""
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return {**base, **{key: merged(base.get(key), member) for key, member in over.items()}}


def _with(data: Any, steps: Sequence[str | int], value: str) -> Any:
    if not steps:
        return value
    if isinstance(step := steps[0], str):
        mapping = dict(data) if isinstance(data, dict) else {}
        return mapping | {step: _with(mapping.get(step), steps[1:], value)}
    items = list(data) if isinstance(data, list) else []
    items += [""] * (step + 1 - len(items))
    items[step] = _with(items[step], steps[1:], value)
    return items
