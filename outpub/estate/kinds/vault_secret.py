"""The VaultSecret of ricoberger's Vault Secrets Operator: it copies an entry's fields into a Secret of its name."""

from collections.abc import Iterator

from outpub.estate.facts import Copies, Fact, Intake, Need, Provides, Taking, TemplateUse
from outpub.estate.kinds.direct_reads import in_vault
from outpub.estate.kinds.objects import KubeObject, plain_of, texts_in, texts_of
from outpub.estate.kinds.vault_agent import HAS_FALLBACK
from outpub.estate.kinds.vault_static_secret import fields_in
from outpub.estate.places import SECRET, Part
from outpub.manifests.external_secret_spec import mapping_at, text_at


def facts(obj: KubeObject) -> Iterator[Fact]:
    spec, origin = obj.spec, obj.origin
    if text_at(spec, "secretEngine") == "pki" or not text_at(spec, "path"):
        yield Provides(origin, obj.beside(SECRET, origin.name), None)
        return
    whole = Need(
        origin,
        obj.locate(spec, "path"),
        in_vault(text_at(spec, "path"), text_at(spec, "vaultNamespace")),
        taking=Taking.EVERY_KEY,
        version=text_at(spec, "version").lstrip("0"),
    )
    # These are a filter: the operator passes over one that the entry lacks.
    keys, texts = texts_of(spec.get("keys")), texts_in(mapping_at(spec, "templates"))
    intake = Intake(
        whole, key_for=lambda field: field if field in keys or not keys else "", keeps_names=not keys
    )
    yield Copies(
        origin,
        SECRET,
        origin.name,
        obj.namespaces,
        (intake,),
        templates={(Part.DATA, key): _uses(text) for key, text in texts.items()},
        passes_keys=not texts,
        has_other_keys=text_at(spec, "reconcileStrategy") == "Merge",
        plain=plain_of(mapping_at(obj.data, "metadata")),
    )


def _uses(template: str) -> tuple[TemplateUse, ...]:
    return tuple(TemplateUse(field, not HAS_FALLBACK.search(template)) for field in fields_in(template))
