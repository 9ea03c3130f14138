"""A SealedSecret. Its values are encrypted, and its keys are in clear."""

from collections.abc import Iterator

from outpub.estate.facts import Provides
from outpub.estate.kinds.objects import KubeObject, plain_of
from outpub.estate.kinds.secret import provided
from outpub.estate.places import SECRET
from outpub.manifests.external_secret_spec import mapping_at


def facts(obj: KubeObject) -> Iterator[Provides]:
    template = mapping_at(obj.spec, "template")
    keys = [*mapping_at(obj.spec, "encryptedData"), *mapping_at(template, "data")]
    # The Secret has the SealedSecret's name, whatever the template says.
    yield provided(obj, obj.beside(SECRET, obj.origin.name), keys, plain_of(mapping_at(template, "metadata")))
