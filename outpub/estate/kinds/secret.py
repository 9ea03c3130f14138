"""Secrets and ConfigMaps in Git. Of a Secret, only the keys are kept."""

from base64 import b64decode
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from outpub.estate.facts import Copies, Fact, Intake, Plain, Provides, TemplateUse
from outpub.estate.kinds import argocd_settings
from outpub.estate.kinds.objects import KubeObject, plain_of, texts_in
from outpub.estate.kinds.plugin_placeholders import needs_in
from outpub.estate.places import SECRET, ObjectName, Part
from outpub.manifests.argocd_clusters import SECRET_TYPE
from outpub.manifests.argocd_secret import ARGOCD_SECRET
from outpub.manifests.external_secret_spec import Fields, mapping_at, text_at
from outpub.model.links import UNFILLED

# What an ApplicationSet gets of a cluster Secret's data, and so no secret.
CLUSTER_KEYS = ("name", "server", "project")
# Controllers that add keys to an object which bears their annotation or label.
_FILLED_BY_OTHERS = (
    "secret-generator.",
    "replicator.",
    "reflector.",
    "inject-",
    "service-account.name",
    "sealedsecrets.",
)


def facts(obj: KubeObject) -> Iterator[Fact]:
    origin, metadata = obj.origin, mapping_at(obj.data, "metadata")
    is_secret = origin.kind == SECRET
    texts = _texts(obj.data) if is_secret else texts_in(mapping_at(obj.data, "data"))
    keys = dict.fromkeys([*texts, *mapping_at(obj.data, "binaryData")])
    if text_at(obj.data, "type") == "kubernetes.io/service-account-token":
        keys |= dict.fromkeys(("token", "ca.crt", "namespace"))  # Kubernetes adds them
    is_cluster = text_at(metadata, "labels", SECRET_TYPE) == "cluster"
    shown = {key: texts[key] for key in CLUSTER_KEYS if is_cluster and key in texts} if is_secret else texts
    plain = plain_of(metadata, shown)
    made = provided(obj, obj.beside(origin.kind, origin.name), keys, plain)
    if is_secret and origin.name == ARGOCD_SECRET:
        yield from argocd_settings.pointers(obj, texts)
    intakes = tuple(_placeholders(obj, texts)) if is_secret else ()
    if intakes:
        templates = _templates(intakes, keys)
        yield Copies(
            origin,
            SECRET,
            origin.name,
            obj.namespaces,
            intakes,
            templates,
            passes_keys=False,
            has_other_keys=made.has_other_keys,
            plain=plain,
        )
    else:
        yield made


def provided(obj: KubeObject, name: ObjectName, keys: Collection[str], plain: Plain) -> Provides:
    """An object whose keys Git shows. One with none is there for something else to fill."""
    is_open = not keys or is_filled_by_others(name, plain) or any(map(UNFILLED.search, keys))
    return Provides(obj.origin, name, dict.fromkeys(keys), is_open, plain)


def is_filled_by_others(name: ObjectName, plain: Plain) -> bool:
    """Whether a controller adds keys to the object, as Argo CD does to argocd-secret."""
    marks = " ".join([*plain.annotations, *plain.labels])
    return name.name == ARGOCD_SECRET or any(sign in marks for sign in _FILLED_BY_OTHERS)


def _texts(secret: Fields) -> dict[str, str]:
    texts = dict.fromkeys(mapping_at(secret, "data"), "")
    for key, text in texts_in(mapping_at(secret, "data")).items():
        texts[key] = text  # a placeholder may stand in place of the Base64
        with suppress(ValueError):
            texts[key] = b64decode(text, validate=True).decode()
    return texts | texts_in(mapping_at(secret, "stringData"))


def _placeholders(obj: KubeObject, texts: dict[str, str]) -> Iterator[Intake]:
    for key, text in texts.items():
        part = "stringData" if key in mapping_at(obj.data, "stringData") else "data"
        for number, need in enumerate(needs_in(obj, mapping_at(obj.data, part), key, text)):
            yield Intake(replace(need, slot=key), f"{key} {number}")


def _templates(
    intakes: Sequence[Intake], keys: Iterable[str]
) -> dict[tuple[Part, str], tuple[TemplateUse, ...]]:
    """Each key is a text with its placeholders filled in."""
    templates: dict[tuple[Part, str], tuple[TemplateUse, ...]] = {(Part.DATA, key): () for key in keys}
    for intake in intakes:
        templates[Part.DATA, intake.need.slot] += (TemplateUse(intake.key, is_needed=True),)
    return templates
