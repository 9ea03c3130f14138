"""The deployers in the values of a chart that is not rendered, such as Argo CD's own `argocd-apps`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from outpub.estate.deployers.registry import HAS_DEPLOYERS, is_deployer
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at

# Under these keys a chart takes the specs, by name or in a list. Each has a part that shows it to be one.
_LISTS = {
    "applications": ("Application", ("source", "sources")),
    "additionalApplications": ("Application", ("source", "sources")),
    "applicationsets": ("ApplicationSet", ("generators",)),
    "applicationSets": ("ApplicationSet", ("generators",)),
}
# A chart or its values, if it has none of these, gives no deployer.
MAY_DEPLOY = re.compile(rf"{HAS_DEPLOYERS.pattern}|(?m:^ *(?:{'|'.join(_LISTS)}): *$)")


@dataclass(frozen=True, slots=True, repr=False)
class Embedded:
    data: Fields  # the object that the chart makes
    written: Fields  # the part of the values that it is made from
    is_whole: bool = True  # False if the chart must add defaults of its own


def deployers_in(values: object) -> Iterator[Embedded]:
    """Those at any depth, but not in a part that is switched off or is another object."""
    waiting, seen = [values], set[int]()
    while waiting:
        data = waiting.pop()
        if id(data) in seen or not isinstance(data, dict | list) or text_at(data, "enabled") == "false":
            continue
        seen.add(id(data))
        if isinstance(data, list):
            waiting += reversed(data)
        elif "apiVersion" not in data:
            listed = [each for key in data if key in _LISTS for each in _listed(data[key], *_LISTS[key])]
            seen.update(id(each.written) for each in listed)
            yield from listed
            waiting += reversed(data.values())
        elif is_deployer(data) and text_at(data, "metadata", "name"):
            yield Embedded(data, data)


def _listed(items: object, kind: str, signs: tuple[str, ...]) -> Iterator[Embedded]:
    named = items.items() if isinstance(items, dict) else (("", item) for item in mappings_in(items))
    for key, item in named:
        spec = mapping_at(item)
        name = text_at(spec, "name") or key
        if name and any(spec.get(sign) for sign in signs) and text_at(spec, "enabled") != "false":
            metadata = {"name": name, "namespace": text_at(spec, "namespace")}
            data = {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
            yield Embedded(data, spec, "project" in spec or "template" in spec)
