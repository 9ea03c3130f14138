"""Which clusters an ApplicationSet serves when their Secrets are not here: those that it has files for.

With the path `overlays/{{name}}`, the folders `overlays/east` and `overlays/west` tell of two clusters.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from outpub.estate.deployers.base import Lookups
from outpub.estate.deployers.generators import Generators, Parameters
from outpub.estate.kinds.objects import texts_of
from outpub.estate.rendering.charts import NOT_ENVIRONMENTS
from outpub.estate.rendering.documents import texts_below
from outpub.estate.rendering.values import merged
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.manifests.template_syntax import paths_used
from outpub.model.links import UNFILLED

_NAMES = ("name", "nameNormalized")
_OF_A_CLUSTER = re.compile(r"metadata\.(labels|annotations)\..+")
# Stands for a parameter in a filled template. Functions such as `lower` leave it as it is.
_MARK = re.compile(r"outpub0(\d+)0mark")
_MOST_MARKS = 3  # in one path


def with_clusters_from_files(
    sets: Sequence[Parameters], template: Fields, generators: Generators
) -> Iterator[Parameters]:
    """The sets, but in place of one whose cluster is not known, one for each that the template's paths fit."""
    spec = mapping_at(template, "spec")
    sources = [
        {"repoURL": each.get("repoURL"), "path": each.get("path"), "files": _value_files(each)}
        for each in mappings_in(spec.get("sources")) or mappings_in([spec.get("source")])
    ]
    texts = [text for _, _, text in texts_below({"": sources}) if "{{" in text]
    used = (use.path for text in texts for use in paths_used(text))
    names = sorted({*_NAMES, *filter(_OF_A_CLUSTER.fullmatch, used)}) if texts else []
    unseen = {id(each): _nameless(each) for each in sets if names and (each.lacks_cluster or each.stand_in)}
    marks = {name: f"outpub0{number}0mark" for number, name in enumerate(names)}
    filled = dict(
        zip(unseen, generators.filled(sources, [_with(each, marks) for each in unseen.values()]), strict=True)
    )
    for each in sets:
        fits = _fits(filled.get(id(each), ()), generators.lookups)
        yield from _named(each, [{names[number]: text for number, text in fit.items()} for fit in fits]) or [
            each
        ]


def _nameless(parameters: Parameters) -> Parameters:
    dropped = _NAMES if parameters.stand_in else ()
    return replace(
        parameters, values={key: each for key, each in parameters.values.items() if key not in dropped}
    )


def _named(parameters: Parameters, fits: Sequence[dict[str, str]]) -> list[Parameters]:
    if not parameters.stand_in:
        return [replace(_with(parameters, fit), cluster="-".join(fit.values())) for fit in fits]
    # The Secret `cluster-east` is that of the cluster `east`.
    names = (text for fit in fits for key, text in fit.items() if key in _NAMES)
    name = max((each for each in names if f"-{each}-" in f"-{parameters.stand_in}-"), key=len, default="")
    return [_with(_nameless(parameters), dict.fromkeys(_NAMES, name))] if name else []


def _value_files(source: Fields) -> list[str]:
    return texts_of(mapping_at(source, "helm").get("valueFiles"))


def _with(parameters: Parameters, more: dict[str, str]) -> Parameters:
    """The set with those of these parameters that it lacks."""
    values = dict(parameters.values)
    for name, text in more.items():
        nested: Any = text
        for step in reversed(name.split(".", 2)):
            nested = {step: nested}
        values = merged(nested, values)
    return replace(parameters, values=values)


def _fits(sources: Sequence[Fields], lookups: Lookups) -> list[dict[int, str]]:
    """The marks' values for each folder that fits a source's path or, failing that, each values file."""
    paths = [(text_at(each, "repoURL"), text_at(each, "path"), False) for each in sources]
    for each in sources:
        for name in texts_of(each.get("files")):
            is_from_root = name.startswith(("$", "/"))
            path = name.partition("/")[2] if is_from_root else f"{text_at(each, 'path')}/{name}"
            paths.append(("", path, True))
    return next(filter(None, (list(_matches(*each, lookups)) for each in paths)), [])


def _matches(url: str, path: str, is_file: bool, lookups: Lookups) -> Iterator[dict[int, str]]:
    # A parameter at the start is where the layout lies in the repository, and `find` does without that.
    path = re.sub(rf"^(?:{_MARK.pattern}/?)+(?=.*{_MARK.pattern})", "", path).strip("/")
    start = _MARK.split(path)[0].rpartition("/")[0]
    rest = path.removeprefix(start).lstrip("/")
    marks = [int(number) for number in _MARK.findall(rest)]
    is_plain = not (UNFILLED.search(path) or re.search(r"[*?\[]|\.\.", rest))
    if not (start and is_plain and 0 < len(marks) <= _MOST_MARKS):
        return
    folder = lookups.workshop.repositories.find(url, start, lookups.near)
    pattern = re.compile("([^/]+)".join(map(re.escape, _MARK.split(rest)[::2])))
    for found in sorted(folder.glob(re.sub(r"\*+", "*", _MARK.sub("*", rest)))) if folder else []:
        match = pattern.fullmatch(found.relative_to(folder or Path()).as_posix())
        pairs = set(zip(marks, match.groups(), strict=True)) if match else set()
        is_shared = any(NOT_ENVIRONMENTS.fullmatch(text) or text.startswith((".", "_")) for _, text in pairs)
        if found.is_file() == is_file and len(pairs) == len(set(marks)) and not is_shared:
            yield dict(sorted(pairs))
