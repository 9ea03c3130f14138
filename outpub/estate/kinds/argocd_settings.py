"""`$secret:key` in Argo CD's settings: in argocd-cm, in a chart's values that become it, and in argocd-secret."""

import re
from collections.abc import Iterator, Mapping

from outpub.estate.facts import Need
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.origins import Doubt, Location
from outpub.estate.places import SECRET
from outpub.manifests.argocd_references import SETTINGS, SecretReference, references_in
from outpub.manifests.argocd_secret import ARGOCD_SECRET, PART_OF
from outpub.manifests.external_secret_spec import Fields, mapping_at

KEYS = "|".join(map(re.escape, sorted(SETTINGS)))


def facts(obj: KubeObject, settings: Fields) -> Iterator[Need]:
    is_argocd_cm = (obj.origin.kind, obj.origin.name) == ("ConfigMap", "argocd-cm")
    for name, text in settings.items():
        if name in SETTINGS and isinstance(text, str):
            for reference in references_in(text):
                location = obj.locate_in_text(settings, name, reference.line, reference.key)
                yield _need(obj, location, name, reference, None if is_argocd_cm else Doubt.NOT_RENDERED)


def pointers(obj: KubeObject, texts: Mapping[str, str]) -> Iterator[Need]:
    """The webhook keys of argocd-secret that point at another Secret."""
    for name, text in texts.items():
        part = "stringData" if name in mapping_at(obj.data, "stringData") else "data"
        for reference in references_in(text) if name.startswith("webhook.") else []:
            if reference.secret != ARGOCD_SECRET:
                yield _need(obj, obj.locate(mapping_at(obj.data, part), name), name, reference, None)


def _need(
    obj: KubeObject, location: Location, slot: str, reference: SecretReference, doubt: Doubt | None
) -> Need:
    return Need(
        obj.origin,
        location,
        obj.beside(SECRET, reference.secret),
        reference.key,
        slot=slot,
        doubt=doubt,
        label=None if reference.secret == ARGOCD_SECRET else (PART_OF, "argocd"),
        consequence="Argo CD then takes that very text as the secret.",
    )
