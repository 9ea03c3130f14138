"""A `...SecretRef` with a name and a key, in an object of any kind."""

from collections.abc import Iterator

from outpub.estate.facts import Need
from outpub.estate.kinds.objects import KubeObject, is_true
from outpub.estate.places import SECRET
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at

KEYS = r"secretRef|\w+Secret(Key)?Ref"
_ENDS = ("secretRef", "SecretRef", "SecretKeyRef")


def facts(obj: KubeObject, holder: Fields) -> Iterator[Need]:
    # A chart's values may hold one that is never used, and are searched with more doubt.
    if "kind" not in obj.data:
        return
    for name in (name for name in holder if name.endswith(_ENDS) and not _is_output(obj, name)):
        outer = mapping_at(holder, name)
        # ESO's stores group several under one name, as in `authSecretRef: {clientId: ..., clientSecret: ...}`.
        inner = {key: each for key, each in outer.items() if not key.endswith((*_ENDS, "secretKeyRef"))}
        for slot, data in {**inner, name: outer}.items():
            for reference in filter(_names_a_key, mappings_in([data])):
                key, location = text_at(reference, "key"), obj.locate(reference, "key")
                yield obj.need_of(reference, key=key, slot=slot, location=location)


def _is_output(obj: KubeObject, name: str) -> bool:
    """cert-manager makes the key of an issuer's ACME account itself."""
    return name == "privateKeySecretRef" and obj.origin.kind in ("Issuer", "ClusterIssuer")


def _names_a_key(reference: Fields) -> bool:
    is_of_a_secret = text_at(reference, "kind") in ("", SECRET)
    is_generated = is_true(reference.get("generate"))
    return (
        bool(text_at(reference, "name") and text_at(reference, "key")) and is_of_a_secret and not is_generated
    )
