"""ESO's ExternalSecret and ClusterExternalSecret: they copy entries into a Secret."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from outpub.estate.facts import Copies, Fact, Intake, Need, Taking, TemplateUse
from outpub.estate.kinds import generator
from outpub.estate.kinds.external_secret_flaws import flaws
from outpub.estate.kinds.objects import KubeObject, plain_of, texts_in
from outpub.estate.origins import Doubt
from outpub.estate.places import CONFIG_MAP, SECRET, ObjectName, Part, Search, StoreRef, ThroughStore
from outpub.manifests.external_secret_spec import ExternalSecretSpec, Fields, mapping_at, mappings_in, text_at
from outpub.manifests.template_syntax import parse_template
from outpub.model import go_regexp
from outpub.model.errors import ConfigError

ITEM_KEYS = "remoteRef|extract|find"
_NOT_IN_A_KEY = re.compile(r"[^\w.-]")


def facts(obj: KubeObject) -> Iterator[Fact]:
    spec, origin = ExternalSecretSpec.of(obj.data), obj.origin
    target, template = spec.target, mapping_at(spec.target, "template")
    template_from = mappings_in(template.get("templateFrom"))
    is_merged = "Merge" in text_at(target, "creationPolicy")
    name = text_at(target, "name") or text_at(spec.whole, "externalSecretName") or origin.name
    # With no template, ESO gives the Secret the ExternalSecret's own labels and annotations.
    metadata = mapping_at(template, "metadata") if template else _own_metadata(obj, spec)
    parts = {
        Part.DATA: spec.templates,
        Part.ANNOTATIONS: mapping_at(metadata, "annotations"),
        Part.LABELS: mapping_at(metadata, "labels"),
    }
    copy = Copies(
        origin,
        text_at(target, "manifest", "kind") or SECRET,
        "" if text_at(target, "creationPolicy") == "None" else name,
        _namespaces(obj),
        tuple(_intakes(obj, spec)),
        templates={
            (part, key): _uses(text) if template else ()
            for part, texts in parts.items()
            for key, text in texts_in(texts).items()
        },
        other_uses=tuple(use for item in template_from for use in _uses(text_at(item, "literal"))),
        passes_keys=not (spec.templates or template_from) or text_at(template, "mergePolicy") == "Merge",
        has_other_keys=bool(template_from),
        is_merged=is_merged,
        plain=plain_of(metadata, _cluster_keys(spec), is_whole=not template_from),
    )
    yield copy
    yield from (each.need for each in copy.intakes if isinstance(each.need.place, ObjectName))
    yield from _template_sources(obj, template_from)
    if not origin.deployment.is_generated:
        yield from flaws(obj, spec, copy)


def facts_of_item(obj: KubeObject, item: Fields) -> Iterator[Fact]:
    """An item of `data` or `dataFrom` outside an ExternalSecret, from which a chart or a patch makes one."""
    if "find" in item and not mapping_at(item, "find").keys() & {"name", "tags", "path"}:
        return
    origin = replace(obj.origin, doubt=obj.origin.doubt or Doubt.NOT_RENDERED)
    spec = ExternalSecretSpec({"data": [item], "dataFrom": [item]})
    if intakes := tuple(_intakes(replace(obj, origin=origin), spec)):
        yield Copies(origin, SECRET, "", (), intakes, has_other_keys=True)


def _own_metadata(obj: KubeObject, spec: ExternalSecretSpec) -> Fields:
    is_wrapped = obj.origin.kind == "ClusterExternalSecret"
    return (
        mapping_at(spec.whole, "externalSecretMetadata") if is_wrapped else mapping_at(obj.data, "metadata")
    )


def _cluster_keys(spec: ExternalSecretSpec) -> Fields:
    return {key: text for key, text in spec.templates.items() if key in ("name", "server", "project")}


def _namespaces(obj: KubeObject) -> tuple[str, ...]:
    if obj.origin.kind != "ClusterExternalSecret":
        return obj.namespaces
    names = obj.spec.get("namespaces")
    if obj.spec.get("namespaceSelector") or obj.spec.get("namespaceSelectors") or not isinstance(names, list):
        return ()
    return tuple(name for name in names if isinstance(name, str))


def _intakes(obj: KubeObject, spec: ExternalSecretSpec) -> Iterator[Intake]:
    """In ESO's order: a key under `data` takes the place of one that `dataFrom` brings."""
    for item in spec.data_from:
        rewrites = mappings_in(item.get("rewrite"))
        # In v1alpha1 the item is the reference itself.
        remote = mapping_at(item, "extract") or mapping_at(item, "find") or item
        key_for = partial(_key_for, rewrites, text_at(remote, "conversionStrategy"))
        if reference := mapping_at(item, "sourceRef", "generatorRef"):
            yield Intake(generator.need_of(obj, reference), key_for=key_for)
        elif "key" in remote:
            need = _by_name(obj, remote, _store_ref(item, spec), Taking.EVERY_KEY)
            yield Intake(need, key_for=key_for, keeps_names=not rewrites)
        elif mapping_at(item, "find"):
            yield Intake(_by_search(obj, remote, _store_ref(item, spec)), key_for=key_for)
    for item in spec.data:
        if "key" in (remote := mapping_at(item, "remoteRef")):
            key = text_at(item, "secretKey")
            yield Intake(_by_name(obj, remote, _store_ref(item, spec), Taking.VALUE, key), key)


def _by_name(obj: KubeObject, remote: Fields, store: StoreRef, taking: Taking, slot: str = "") -> Need:
    return Need(
        obj.origin,
        obj.locate(remote, "key"),
        ThroughStore(store, text_at(remote, "key")),
        text_at(remote, "property") or None,
        taking,
        slot,
        version=text_at(remote, "version"),
        reads_tags=text_at(remote, "metadataPolicy") == "Fetch",
        is_base64=text_at(remote, "decodingStrategy") in ("Base64", "Base64URL"),
    )


def _by_search(obj: KubeObject, find: Fields, store: StoreRef) -> Need:
    holder, key = (find, "path") if "path" in find else (mapping_at(find, "name") or find, "regexp")
    regexp = text_at(find, "name", "regexp") or (".*" if isinstance(find.get("name"), dict) else "")
    search = Search(store, text_at(find, "path"), regexp, bool(find.get("tags")))
    return Need(obj.origin, obj.locate(holder, key), search, taking=Taking.EVERY_KEY)


def _store_ref(item: Fields, spec: ExternalSecretSpec) -> StoreRef:
    reference = mapping_at(item, "sourceRef", "storeRef") or spec.store_ref
    return StoreRef(text_at(reference, "kind") or "SecretStore", text_at(reference, "name"))


def _key_for(rewrites: Sequence[Fields], conversion: str, name: str) -> str | None:
    """The key that `dataFrom` gives a field or a found entry, or None if that cannot be told."""
    if not rewrites:
        is_unicode = conversion == "Unicode"
        return _NOT_IN_A_KEY.sub(lambda odd: f"_U{ord(odd[0]):04x}_" if is_unicode else "_", name)
    key: str | None = name
    for rewrite in rewrites:
        rule = mapping_at(rewrite, "regexp")
        if key is None or not rule:
            return None
        key = go_regexp.replaced(text_at(rule, "source"), text_at(rule, "target"), key)
    return key


def _uses(text: str) -> tuple[TemplateUse, ...]:
    try:
        template = parse_template(text)
    except ConfigError:
        return ()  # a flaw says so
    uses = [TemplateUse(key, is_needed) for key, is_needed in template.inputs.items()]
    return (*uses, *(TemplateUse(key, True, field) for key, field in template.json_fields))


def _template_sources(obj: KubeObject, template_from: Sequence[Fields]) -> Iterator[Need]:
    for item in template_from:
        for key, kind in (("configMap", CONFIG_MAP), ("secret", SECRET)):
            reference = mapping_at(item, key)
            for wanted in mappings_in(reference.get("items")):
                yield obj.need_of(
                    reference, kind=kind, key=text_at(wanted, "key") or None, slot="templateFrom"
                )
