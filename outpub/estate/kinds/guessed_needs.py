"""Keys such as `existingSecret`, in an unknown kind or the values of a chart that is not rendered.

Each is a need with a doubt.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from outpub.estate.facts import Fact, Need, Provides, Unread
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.likeness import reads_as_a_name
from outpub.estate.origins import Doubt
from outpub.estate.places import SECRET, ObjectName
from outpub.manifests.external_secret_spec import Fields, text_at

# An issuer makes its `privateKeySecretRef` itself.
_NAMES_A_SECRET = re.compile(r"(?!privateKeySecretRef)\w*[sS]ecret(Name|Ref)?|\w*[eE]nvFromSecrets")
# Beside such a key, these name the Secret's keys. `secretKey` and `apiKey` may hold a secret.
_NAMES_A_KEY = re.compile(r"(existing\w*|\w*[pP]assword|\w*[uU]ser(name)?)Key")
# Any other text under such a key could be the secret itself.
_OBJECT_NAME = re.compile(r"[a-z][-a-z0-9.]{0,252}")


def guessed_needs(
    obj: KubeObject, found: Sequence[Fact | Unread], skipped: Sequence[Fields] = ()
) -> Iterator[Need]:
    """Those that the standard forms in `found` do not already say."""
    # What an object makes itself, it does not need.
    places = [fact.place for fact in found if isinstance(fact, Provides) and fact.origin is obj.origin]
    needed = [fact.place for fact in found if isinstance(fact, Need)]
    said = {
        place.name for place in (*places, *needed) if isinstance(place, ObjectName) and place.kind == SECRET
    }
    for path, holder, key in _keys(obj.data, skipped):
        value = holder[key]
        if text_at(value, "kind") not in ("", SECRET) or "true" in (
            text_at(value, "optional"),
            text_at(value, "generate"),
        ):
            continue
        holder, key = (value, "name") if isinstance(value, dict) else (holder, key)
        name = text_at(holder, key)
        if _OBJECT_NAME.fullmatch(name) and name not in said and name not in ("true", "false"):
            need = Need(
                obj.origin,
                obj.locate(holder, key),
                obj.beside(SECRET, name, text_at(value, "namespace")),
                text_at(value, "key") or None,
                slot=path,
                doubt=Doubt.GUESSED,
            )
            yield need
            for other in filter(_NAMES_A_KEY.fullmatch, holder):
                if reads_as_a_name(wanted := text_at(holder, other)):
                    yield replace(
                        need, location=obj.locate(holder, other), key=wanted, slot=f"{path} {other}"
                    )


def _is_of_app_template(data: Fields, key: str) -> bool:
    """bjw-s' app-template, on which many charts are built, mounts a Secret in a form of its own."""
    return key == "name" and data.get("type") == "secret"


def _keys(values: Fields, skipped: Sequence[Fields]) -> Iterator[tuple[str, Fields, str]]:
    """Each such key with its path, but not in a part that is switched off or is an object of its own."""
    waiting: list[tuple[str, object]] = [("", values)]
    seen = set(map(id, skipped))
    while waiting:
        path, data = waiting.pop()
        if id(data) in seen:
            continue
        seen.add(id(data))
        if isinstance(data, list):
            waiting += ((path, item) for item in data)
        # A Secret under `tls` is usually one that cert-manager makes for the Ingress.
        elif (
            isinstance(data, dict)
            and text_at(data, "enabled") != "false"
            and "apiVersion" not in data
            and "hosts" not in data
        ):
            for key, member in data.items():
                if key.endswith("nvFromSecrets") and isinstance(member, list):
                    yield from ((f"{path}.{key}", {key: item}, key) for item in member)
                elif _NAMES_A_SECRET.fullmatch(key) or _is_of_app_template(data, key):
                    yield f"{path}.{key}", data, key
                waiting.append((f"{path}.{key}", member))
