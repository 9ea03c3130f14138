"""An object of no known kind. It may make a Secret and, if it belongs to a secrets API, read an entry."""

import re
from collections.abc import Iterator

from outpub.estate.facts import Fact, Need, Provides, Unread
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.origins import Doubt
from outpub.estate.places import SECRET, StoreRef, ThroughStore
from outpub.estate.rendering.documents import texts_below
from outpub.manifests.external_secret_spec import Fields, text_at

_READS_A_STORE = re.compile(
    r"(ExternalSecret|SecretProviderClass|(Vault|KeyVault|SecretsManager|SSM)\w*Secret)(?!s)"
)
_NAMES_AN_ENTRY = re.compile(r"(?i)key|path|name|secretId|arn")


def facts(obj: KubeObject) -> Iterator[Fact | Unread]:
    origin, spec = obj.origin, obj.spec
    group = text_at(obj.data, "apiVersion").rpartition("/")[0]
    if origin.kind.endswith(("PushSecret", "SecretStore")) or group.startswith("generators."):
        return
    targets = [("secretName",), ("destination", "name"), ("target", "name"), ("output", "secret", "name")]
    name = next(filter(None, (text_at(spec, *path) for path in targets)), "")
    is_about_secrets = "Secret" in origin.kind or origin.kind == "OnePasswordItem"
    if is_about_secrets or text_at(spec, "secretName"):
        yield Provides(origin, obj.beside(SECRET, name or origin.name), None)
    if _READS_A_STORE.search(origin.kind) or group == "external-secrets.io":
        reason = f"{origin} is of {group or 'no API'}, and outpub does not know what that kind reads."
        yield Unread(str(origin.location), reason, hides_readers=False)
        yield from mentions(obj, spec)


def mentions(obj: KubeObject, data: Fields) -> Iterator[Need]:
    """A doubtful need for each text that may be an entry's name, so that a prune spares it."""
    for holder, key, text in texts_below(data):
        if text and _NAMES_AN_ENTRY.search(key):
            place = ThroughStore(StoreRef("", ""), text)
            yield Need(obj.origin, obj.locate(holder, key), place, doubt=Doubt.MENTIONED)
