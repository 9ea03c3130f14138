"""What an ExternalSecret fetches, and which keys its Secret gets."""

from collections.abc import Iterator

from outpub.manifests.external_secret_spec import ExternalSecretSpec, Fields, mapping_at, mappings_in, text_at
from outpub.readers.found import ExternalSecretReader, Fetch, Location, Manifest, Method
from outpub.readers.locating import Locator

KINDS = ("ExternalSecret", "ClusterExternalSecret")
_NEWEST = ("", "AWSCURRENT", "latest")


def external_secret(manifest: Manifest, spec: ExternalSecretSpec, locate: Locator) -> ExternalSecretReader:
    template = mapping_at(spec.target, "template")
    has_templates = bool(spec.templates or template.get("templateFrom"))
    has_generator = any(mapping_at(item, "sourceRef", "generatorRef") for item in spec.data_from)
    is_merged = "Merge" in text_at(spec.target, "creationPolicy")
    makes_secret = text_at(spec.target, "creationPolicy") != "None" and "manifest" not in spec.target
    name = text_at(spec.target, "name") or text_at(spec.whole, "externalSecretName") or manifest.name
    return ExternalSecretReader(
        manifest=manifest,
        fetches=tuple(_fetches(manifest, spec, locate)),
        secret=name if makes_secret and manifest.kind in KINDS else "",
        templates=_texts(spec.templates),
        other_templates=tuple(text_at(item, "literal") for item in mappings_in(template.get("templateFrom"))),
        labels=_texts(mapping_at(template, "metadata", "labels")),
        annotations=_texts(mapping_at(template, "metadata", "annotations")),
        passes_keys=not has_templates or text_at(template, "mergePolicy") == "Merge",
        has_other_keys=is_merged or has_generator or bool(template.get("templateFrom")),
        has_other_inputs=has_generator,
        namespaces=_namespaces(spec.whole) if manifest.kind == "ClusterExternalSecret" else None,
    )


def _fetches(manifest: Manifest, spec: ExternalSecretSpec, locate: Locator) -> Iterator[Fetch]:
    for item in spec.data:
        if "key" in (remote := mapping_at(item, "remoteRef")):
            yield _by_name(Method.DATA, item, remote, spec, locate(remote, "key", manifest.name))
    for item in spec.data_from:
        if "key" in (remote := mapping_at(item, "extract")):
            yield _by_name(Method.EXTRACT, item, remote, spec, locate(remote, "key", manifest.name))
        elif find := mapping_at(item, "find"):
            holder, key = (find, "path") if "path" in find else (mapping_at(find, "name") or find, "regexp")
            yield Fetch(
                method=Method.FIND,
                location=locate(holder, key, manifest.name),
                store_ref=_store_ref(item, spec),
                key=text_at(find, "path"),
                regexp=text_at(find, "name", "regexp"),
                has_tags=bool(find.get("tags")),
                rewrites=tuple(mappings_in(item.get("rewrite"))),
                conversion=text_at(find, "conversionStrategy"),
            )


def _by_name(
    method: Method, item: Fields, remote: Fields, spec: ExternalSecretSpec, location: Location
) -> Fetch:
    is_other = text_at(remote, "version") not in _NEWEST or text_at(remote, "metadataPolicy") == "Fetch"
    return Fetch(
        method=method,
        location=location,
        store_ref=_store_ref(item, spec),
        key=text_at(remote, "key"),
        property=text_at(remote, "property") or None,
        secret_key=text_at(item, "secretKey"),
        reads_other_content=is_other,
        rewrites=tuple(mappings_in(item.get("rewrite"))),
        conversion=text_at(remote, "conversionStrategy"),
    )


def _store_ref(item: Fields, spec: ExternalSecretSpec) -> tuple[str, str]:
    reference = mapping_at(item, "sourceRef", "storeRef") or spec.store_ref
    return text_at(reference, "kind") or "SecretStore", text_at(reference, "name")


def _namespaces(spec: Fields) -> tuple[str, ...]:
    names = spec.get("namespaces")
    if spec.get("namespaceSelector") or spec.get("namespaceSelectors") or not isinstance(names, list):
        return ()
    return tuple(name for name in names if isinstance(name, str))


def _texts(mapping: Fields) -> dict[str, str]:
    return {key: text if isinstance(text, str) else "" for key, text in mapping.items()}
