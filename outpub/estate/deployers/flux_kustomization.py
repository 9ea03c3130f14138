"""Flux's Kustomization: it builds a folder, and then fills in its variables."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from outpub.estate.deployers.base import Deploys, Lookups, Step
from outpub.estate.facts import Copies, Maker, Plain, Provides, Unread
from outpub.estate.kinds.objects import KubeObject, is_true, known, texts_in
from outpub.estate.origins import Doubt
from outpub.estate.places import AnyOf, Part
from outpub.estate.rendering.jobs import OverlayJob
from outpub.estate.rendering.variables import Variables
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.model.errors import ConfigError
from outpub.model.links import UNFILLED

_EDITS = {
    "targetNamespace": "namespace",
    **{key: key for key in ("namePrefix", "nameSuffix", "patches", "components", "patchesStrategicMerge")},
}


def follow(obj: KubeObject, lookups: Lookups) -> Iterator[Step]:
    spec, path = obj.spec, text_at(obj.spec, "path")
    url = source_url(lookups, mapping_at(spec, "sourceRef"))
    for reference in mappings_in(mapping_at(spec, "postBuild").get("substituteFrom")):
        yield obj.need_of(reference, kind=text_at(reference, "kind"), slot="substituteFrom")
    try:
        folder = _folder(obj, url, path, lookups)
    except ConfigError as error:
        yield Unread(str(obj.origin.location), f"{obj.origin}: {error.problems[0]}", hides_readers=False)
        return
    if folder is None:
        yield lookups.not_found(obj, url, path)
        return
    own = texts_in(mapping_at(spec, "postBuild", "substitute"))
    yield Provides(
        obj.origin, obj.beside("Kustomization", obj.origin.name), dict.fromkeys(own), plain=Plain()
    )
    edits = {name: spec[key] for key, name in _EDITS.items() if spec.get(key)}
    if is_true(spec.get("ignoreMissingComponents")) and isinstance(edits.get("components"), list):
        edits["components"] = [
            name for name in edits["components"] if isinstance(name, str) and (folder / name).is_dir()
        ]
    cluster = text_at(spec, "kubeConfig", "secretRef", "name")
    yield Deploys(
        OverlayJob(folder, edits),
        known(spec.get("targetNamespace")),
        _variables(obj, lookups, own),
        Doubt.MAY_NOT_EXIST if UNFILLED.search(path) else None,
        cluster,
    )


def _folder(obj: KubeObject, url: str, path: str, lookups: Lookups) -> Path | None:
    """A variable that nothing here gives is taken for the cluster's name, or else for the path's start."""
    find, env = lookups.workshop.repositories.find, obj.origin.deployment.env
    if not UNFILLED.search(path):
        return find(url, path, lookups.near)
    named = find(url, UNFILLED.sub(lambda _: env.name, path), lookups.near) if env else None
    return named or (lookups.folder_ending(path) if UNFILLED.match(path.removeprefix("./")) else None)


def source_url(lookups: Lookups, reference: Fields) -> str:
    """The address of one of Flux's sources. It is empty for the repository that Flux itself is installed from."""
    kind, name = text_at(reference, "kind"), text_at(reference, "name")
    if name == "flux-system":
        return ""
    return text_at(lookups.source_named(kind, name), "url") or ("" if kind == "GitRepository" else name)


def _variables(obj: KubeObject, lookups: Lookups, own: dict[str, str]) -> Variables:
    post_build = mapping_at(obj.spec, "postBuild")
    references = mappings_in(post_build.get("substituteFrom"))
    if not (own or references or text_at(post_build, "substituteStrategy") == "Always"):
        return Variables(AnyOf(()), (), is_whole=True, are_filled_in=False)
    sources = [obj.beside(text_at(each, "kind"), text_at(each, "name")) for each in references]
    values: dict[str, str | None] = {}
    is_whole = True
    for source in sources:
        makers = lookups.makers_of(source)
        is_whole &= any(not each.is_merged for each in makers) and all(map(_is_closed, makers))
        values |= _values_in(makers, is_secret=source.kind == "Secret")
    values |= {name: None if UNFILLED.search(text) else text for name, text in own.items()}
    return Variables(
        AnyOf((*sources, obj.beside("Kustomization", obj.origin.name))), tuple(values.items()), is_whole
    )


def _is_closed(maker: Maker) -> bool:
    if isinstance(maker, Provides):
        return maker.keys is not None and not maker.has_other_keys
    return not (maker.has_other_keys or (maker.passes_keys and any(each.key_for for each in maker.intakes)))


def _values_in(makers: Sequence[Maker], *, is_secret: bool) -> dict[str, str | None]:
    """Each known key, with its value if that is plain and all its makers agree."""
    values: dict[str, str | None] = {}
    for maker in makers:
        if isinstance(maker, Copies):
            keys = [
                *(each.key for each in maker.intakes if maker.passes_keys),
                *(name for part, name in maker.templates if part is Part.DATA),
            ]
        else:
            keys = list(maker.keys or ())
        for key in keys:
            value = None if is_secret else maker.plain.data.get(key)
            values[key] = value if values.get(key, value) == value else None
    return values
