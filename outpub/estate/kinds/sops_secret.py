"""The SOPS operator's SopsSecret, which holds several Secrets."""

from collections.abc import Iterator

from outpub.estate.facts import Provides
from outpub.estate.kinds.objects import KubeObject, plain_of, unless_encrypted
from outpub.estate.kinds.secret import provided
from outpub.estate.places import SECRET
from outpub.manifests.external_secret_spec import mapping_at, mappings_in, text_at


def facts(obj: KubeObject) -> Iterator[Provides]:
    for template in mappings_in(obj.spec.get("secretTemplates")):
        if name := unless_encrypted(text_at(template, "name")):
            keys = [*mapping_at(template, "data"), *mapping_at(template, "stringData")]
            yield provided(obj, obj.beside(SECRET, name), keys, plain_of(template))
