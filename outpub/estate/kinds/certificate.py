"""cert-manager's Certificate, which makes a Secret of fixed keys."""

from collections.abc import Iterator

from outpub.estate.facts import Provides
from outpub.estate.kinds.objects import KubeObject, plain_of
from outpub.estate.places import SECRET
from outpub.manifests.external_secret_spec import mapping_at, mappings_in, text_at

# Only the issuer can tell whether ca.crt and a trust store are there, so both are taken to be.
_KEYS = ("tls.crt", "tls.key", "ca.crt")
_KEYSTORES = {"jks": ("keystore.jks", "truststore.jks"), "pkcs12": ("keystore.p12", "truststore.p12")}
_FORMATS = {"DER": "key.der", "CombinedPEM": "tls-combined.pem"}


def facts(obj: KubeObject) -> Iterator[Provides]:
    spec, keys = obj.spec, list(_KEYS)
    for name, own_keys in _KEYSTORES.items():
        if text_at(spec, "keystores", name, "create") not in ("", "false"):
            keys += own_keys
    formats = [text_at(each, "type") for each in mappings_in(spec.get("additionalOutputFormats"))]
    keys += (_FORMATS[each] for each in formats if each in _FORMATS)
    if name := text_at(spec, "secretName"):
        yield Provides(
            obj.origin,
            obj.beside(SECRET, name),
            dict.fromkeys(keys),
            has_other_keys=not _FORMATS.keys() >= set(formats),
            plain=plain_of(mapping_at(spec, "secretTemplate"), is_whole=False),
        )
