"""An ApplicationSet's use of the annotations and labels of the clusters that its generators select."""

import re
from collections.abc import Iterator

from outpub.estate.facts import Need
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.origins import Doubt
from outpub.estate.places import Clusters, Part
from outpub.estate.rendering.documents import texts_below
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in
from outpub.manifests.template_syntax import Use, paths_used

_KEY = re.compile(r"metadata\.(annotations|labels)\.(.+)", re.DOTALL)
_PARTS = {"annotations": Part.ANNOTATIONS, "labels": Part.LABELS}


def facts(obj: KubeObject) -> Iterator[Need]:
    generators = list(_generators(obj.spec, is_override=False))
    # Only the first generator of a merge adds Applications. The others change some of them.
    selectors = tuple(
        mapping_at(each, "clusters", "selector")
        for each, is_override in generators
        if "clusters" in each and not is_override
    )
    if not selectors:
        return
    # A selector on the generator itself may leave out a cluster, by any of its parameters.
    doubt = Doubt.MAY_NOT_EXIST if any("selector" in each for each, _ in generators) else None
    overrides = {id(each) for each, is_override in generators if is_override}
    needs: dict[tuple[Part, str], Need] = {}
    for holder, name, text in texts_below(obj.spec, lambda mapping: id(mapping) not in overrides):
        for part, key, use in _keys_in(text):
            if (part, key) not in needs or needs[part, key].is_optional:
                location = obj.locate_in_text(holder, name, use.line, key)
                needs[part, key] = Need(
                    obj.origin,
                    location,
                    Clusters(selectors),
                    key,
                    is_optional=use.has_fallback,
                    doubt=doubt,
                    part=part,
                )
    yield from needs.values()


def _keys_in(text: str) -> Iterator[tuple[Part, str, Use]]:
    for use in paths_used(text) if "metadata." in text else []:
        if match := _KEY.fullmatch(use.path):
            yield _PARTS[match[1]], match[2], use


def _generators(
    holder: Fields, *, is_override: bool, is_merge: bool = False, depth: int = 0
) -> Iterator[tuple[Fields, bool]]:
    """Each generator, and whether it only overrides another. Argo CD lets a matrix or a merge be nested once."""
    for number, generator in enumerate(mappings_in(holder.get("generators")) if depth < 3 else []):
        overrides = is_override or (is_merge and number > 0)
        yield generator, overrides
        for kind in ("matrix", "merge"):
            yield from _generators(
                mapping_at(generator, kind), is_override=overrides, is_merge=kind == "merge", depth=depth + 1
            )
