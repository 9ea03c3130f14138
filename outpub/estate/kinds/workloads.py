"""A pod template's uses of Secrets and ConfigMaps, in an object of any kind."""

from collections.abc import Iterator

from outpub.estate.facts import Need, Taking
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.places import CONFIG_MAP, SECRET
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at

KEYS = "valueFrom|secretKeyRef|envFrom|volumes|imagePullSecrets"


def facts(obj: KubeObject, holder: Fields) -> Iterator[Need]:
    """The uses that this one mapping declares, under any of `KEYS`."""
    needs = [*_variables(obj, holder), *_whole_objects(obj, holder), *_volumes(obj, holder)]
    return (need for need in needs if getattr(need.place, "name", ""))


def _variables(obj: KubeObject, holder: Fields) -> Iterator[Need]:
    # Some charts and operators leave `valueFrom` out.
    source = mapping_at(holder, "valueFrom") or holder
    for key, kind in (("secretKeyRef", SECRET), ("configMapKeyRef", CONFIG_MAP)):
        if reference := mapping_at(source, key):
            yield obj.need_of(
                reference,
                kind=kind,
                key=text_at(reference, "key") or None,
                slot=text_at(holder, "name"),
                location=obj.locate(reference, "key"),
            )


def _whole_objects(obj: KubeObject, holder: Fields) -> Iterator[Need]:
    for source in mappings_in(holder.get("envFrom")):
        for key, kind in (("secretRef", SECRET), ("configMapRef", CONFIG_MAP)):
            if reference := mapping_at(source, key):
                yield obj.need_of(reference, kind=kind, taking=Taking.EVERY_KEY, slot="envFrom")
    for reference in mappings_in(holder.get("imagePullSecrets")):
        yield obj.need_of(reference, slot="imagePullSecrets")


def _volumes(obj: KubeObject, holder: Fields) -> Iterator[Need]:
    for volume in mappings_in(holder.get("volumes")):
        slot = f"volume {text_at(volume, 'name')}"
        yield from _mounted(obj, mapping_at(volume, "secret"), "secretName", SECRET, slot)
        yield from _of_driver(obj, mapping_at(volume, "csi"), slot)
        for source in [volume, *mappings_in(mapping_at(volume, "projected").get("sources"))]:
            yield from _mounted(obj, mapping_at(source, "configMap"), "name", CONFIG_MAP, slot)
            if source is not volume:
                yield from _mounted(obj, mapping_at(source, "secret"), "name", SECRET, slot)


def _of_driver(obj: KubeObject, csi: Fields, slot: str) -> Iterator[Need]:
    attributes = mapping_at(csi, "volumeAttributes")
    if "secretProviderClass" in attributes:
        yield obj.need_of(attributes, "secretProviderClass", "SecretProviderClass", slot=slot)
    if reference := mapping_at(csi, "nodePublishSecretRef"):
        yield obj.need_of(reference, slot=slot)


def _mounted(obj: KubeObject, reference: Fields, name_key: str, kind: str, slot: str) -> Iterator[Need]:
    items = mappings_in(reference.get("items"))
    for item in items:
        key, location = text_at(item, "key") or None, obj.locate(item, "key")
        yield obj.need_of(
            reference, name_key, kind, key=key, slot=f"{slot} {text_at(item, 'path')}", location=location
        )
    if reference and not items:
        yield obj.need_of(reference, name_key, kind, taking=Taking.EVERY_KEY, slot=slot)
