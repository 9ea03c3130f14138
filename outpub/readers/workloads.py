"""A pod template's uses of Secrets."""

from collections.abc import Iterator

from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.readers.found import Manifest, SecretUse
from outpub.readers.locating import Locator

KEYS = frozenset({"secretKeyRef", "envFrom", "volumes", "imagePullSecrets"})


def secret_uses(manifest: Manifest, holder: Fields, locate: Locator) -> Iterator[SecretUse]:
    """The uses that this one mapping declares, under any of `KEYS`."""
    for reference, name_key, item in _references(holder):
        if name := text_at(reference, name_key):
            location = locate(item or reference, "key" if item else name_key, manifest.name)
            namespace = text_at(reference, "namespace") or manifest.namespace
            is_optional = reference.get("optional") in (True, "true", "True", "yes")
            yield SecretUse(manifest, location, namespace, name, text_at(item, "key") or None, is_optional)


def _references(holder: Fields) -> Iterator[tuple[Fields, str, Fields]]:
    """Yields the reference, the key under which it has the Secret's name, and the mapping that has `key`."""
    reference = mapping_at(holder, "secretKeyRef")
    yield reference, "name", reference
    for source in mappings_in(holder.get("envFrom")):
        yield mapping_at(source, "secretRef"), "name", {}
    for reference in mappings_in(holder.get("imagePullSecrets")):
        yield reference, "name", {}
    for volume in mappings_in(holder.get("volumes")):
        projected = mappings_in(mapping_at(volume, "projected").get("sources"))
        for source, name_key in [(volume, "secretName"), *((source, "name") for source in projected)]:
            reference = mapping_at(source, "secret")
            for item in mappings_in(reference.get("items")) or [{}]:
                yield reference, name_key, item
