"""The keys that a generated file gives its readers, so that a plan can name those that come and go."""

from collections.abc import Iterator

from outpub.manifests.external_secret_spec import ExternalSecretSpec, mapping_at, text_at
from outpub.manifests.generated import origin_of
from outpub.manifests.objects import MANAGED_BY, NO_FLUX_SUBSTITUTION
from outpub.manifests.template import PLACEHOLDER_KEY
from outpub.manifests.values_file import data_in
from outpub.model.references import Chosen, Steps, format_steps
from outpub.model.values import Json

_OWN_METADATA = MANAGED_BY | NO_FLUX_SUBSTITUTION


def gained_and_lost(old: str | None, new: str | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The keys that only the new text has, and those that only the old has. Both are empty for a new file."""
    if old is None or old == new or origin_of(old) is None:
        return (), ()
    before, after = _keys(old), _keys(new)
    return _only_in(after, before), _only_in(before, after)


def _only_in(ours: set[Steps], theirs: set[Steps]) -> tuple[str, ...]:
    """The keys that only one side has.

    Leaves out a key that is a mapping on the other side, and so is still there.
    """
    holders = {steps[:depth] for steps in theirs for depth in range(len(steps) + 1)}
    return tuple(sorted(_shown(steps) for steps in ours - holders))


def _shown(steps: Steps) -> str:
    return str(steps[0]) if len(steps) == 1 else format_steps(steps)


def _keys(text: str | None) -> set[Steps]:
    document = data_in(text, ())
    kind, group = text_at(document, "kind"), text_at(document, "apiVersion").partition("/")[0]
    if group == "external-secrets.io":
        return set(_secret_keys(ExternalSecretSpec.of(document)))
    if (kind, group) == ("ConfigMap", "v1"):
        return {*((key,) for key in mapping_at(document, "data")), *_metadata_keys(document)}
    if group == "kustomize.config.k8s.io":
        return set()
    return set(_paths(document, ())) - {(), ("//",)}


def _secret_keys(spec: ExternalSecretSpec) -> Iterator[Steps]:
    template = mapping_at(spec.target, "template")
    keys = {key for key, text in spec.templates.items() if (key, text) != (PLACEHOLDER_KEY, "managed")}
    # Templates that replace what is fetched are all that the Secret has.
    if not spec.templates or template.get("mergePolicy") == "Merge":
        keys.update(spec.fetched)
    yield from ((key,) for key in keys)
    yield from _metadata_keys(template)


def _metadata_keys(holder: object) -> Iterator[Steps]:
    for part in ("labels", "annotations"):
        yield from ((part, key) for key in mapping_at(holder, "metadata", part) if key not in _OWN_METADATA)


def _paths(data: Json, steps: Steps) -> Iterator[Steps]:
    """The path of each value. A list of plain items is one value, and an item with a name goes by it."""
    if isinstance(data, dict) and data:
        for key, member in data.items():
            yield from _paths(member, (*steps, key))
    elif isinstance(data, list) and any(isinstance(item, dict) for item in data):
        for index, item in enumerate(data):
            name = text_at(item, "name")
            yield from _paths(item, (*steps, Chosen(f"name={name}") if name else index))
    else:
        yield steps
