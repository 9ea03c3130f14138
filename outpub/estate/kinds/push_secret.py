"""ESO's PushSecret and ClusterPushSecret: they copy a Secret's keys into entries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from outpub.estate.facts import Fact, Need, Provides, Standing
from outpub.estate.kinds import generator
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.places import SECRET, StoreRef, ThroughStore
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at


def facts(obj: KubeObject) -> Iterator[Fact]:
    spec = mapping_at(obj.spec, "pushSecretSpec") or obj.spec
    yield from _needs(obj, spec)
    stores = mappings_in(spec.get("secretStoreRefs"))
    fields: dict[ThroughStore, list[str]] = defaultdict(list)
    for item in mappings_in(spec.get("data")):
        remote = mapping_at(item, "match", "remoteRef")
        for place in _places(stores, text_at(remote, "remoteKey")):
            fields[place].append(text_at(remote, "property"))
    for item in mappings_in(spec.get("dataTo")):
        for place in _places(mappings_in([item.get("storeRef")]) or stores, text_at(item, "remoteKey")):
            fields[place].append("")
    # By default an entry outlives its PushSecret.
    standing = Standing.MAKES if text_at(spec, "deletionPolicy") == "Delete" else Standing.FILLS
    for place, names in fields.items():
        # With a property, ESO adds that field to whatever the entry has.
        keys = dict.fromkeys(names) if all(names) else None
        yield Provides(obj.origin, place, keys, all(names), is_merged=all(names), standing=standing)


def _places(stores: Sequence[Fields], name: str) -> list[ThroughStore]:
    references = (StoreRef(text_at(each, "kind") or "SecretStore", text_at(each, "name")) for each in stores)
    return [ThroughStore(each, name) for each in references if each.name and name]


def _needs(obj: KubeObject, spec: Fields) -> Iterator[Need]:
    if reference := mapping_at(spec, "selector", "generatorRef"):
        yield generator.need_of(obj, reference)
    source = mapping_at(spec, "selector", "secret")
    if not text_at(source, "name"):
        return
    place, items = obj.beside(SECRET, text_at(source, "name")), mappings_in(spec.get("data"))
    # A template or a conversion makes keys that the Secret does not have.
    as_they_are = [
        mapping_at(item, "match")
        for item in items
        if text_at(item, "match", "secretKey")
        and not spec.get("template")
        and text_at(item, "conversionStrategy") in ("", "None")
    ]
    for match in as_they_are:
        slot = " ".join(text_at(match, "remoteRef", part) for part in ("remoteKey", "property"))
        yield Need(obj.origin, obj.locate(match, "secretKey"), place, text_at(match, "secretKey"), slot=slot)
    if len(as_they_are) < len(items) or spec.get("dataTo"):
        yield Need(obj.origin, obj.locate(source, "name"), place, slot="selector")
