"""ExternalSecrets and ClusterExternalSecrets."""

from functools import partial

from outpub.manifests.argocd_config import needs_encoding
from outpub.manifests.external_secret_spec import ExternalSecretSpec
from outpub.manifests.generated import Generated, file_name
from outpub.manifests.objects import SYNC_WAVE, document, without_blanks
from outpub.manifests.template import encodes, input_keys, target_template
from outpub.model.consumers import Eso, ExternalSecret, ResolvedConsumer, ResolvedKey
from outpub.model.entries import RemoteRef
from outpub.model.references import Fixed

NO_FLUX_SUBSTITUTION = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}


def external_secret_file(resolved: ResolvedConsumer, secret: ExternalSecret, eso: Eso) -> Generated:
    place = secret.namespace if secret.namespace_selector is None else "ClusterExternalSecret"
    return Generated(
        secret.out,
        file_name(place, secret.name),
        secret.label,
        partial(_render, resolved, secret, eso),
        dropped_refs=partial(_dropped_refs, resolved, secret, eso),
    )


def desired_spec(
    resolved: ResolvedConsumer, secret: ExternalSecret, eso: Eso, existing: str | None
) -> ExternalSecretSpec:
    """The spec that the file should have. Keys of sources outside this run stay as `existing` has them."""
    earlier = ExternalSecretSpec.in_file(existing if resolved.partial else None)
    if _would_be_half_changed(resolved, secret, earlier):
        return earlier
    return _new_spec(resolved, secret, eso, earlier)


def not_yet_fetched(resolved: ResolvedConsumer, existing: str | None) -> list[ResolvedKey]:
    """The keys of sources outside this run that the manifest does not have."""
    return _absent_keys(resolved, ExternalSecretSpec.in_file(existing))


def must_stay(resolved: ResolvedConsumer, secret: ExternalSecret, existing: str | None) -> bool:
    """Whether a run of only some sources would leave a working manifest half changed."""
    return resolved.partial and _would_be_half_changed(resolved, secret, ExternalSecretSpec.in_file(existing))


def _absent_keys(resolved: ResolvedConsumer, earlier: ExternalSecretSpec) -> list[ResolvedKey]:
    names = input_keys([key.assignment for key in resolved.keys])
    return [
        key
        for key, name in zip(resolved.keys, names, strict=True)
        if key.carried and name not in earlier.fetched
    ]


def _would_be_half_changed(
    resolved: ResolvedConsumer, secret: ExternalSecret, earlier: ExternalSecretSpec
) -> bool:
    if not (earlier.fetched and earlier.store_ref):
        return False
    if earlier.store_ref != _store_ref(secret):
        return True
    names = input_keys([key.assignment for key in resolved.keys])
    loses_keys = not resolved.carries_all and bool(earlier.fetched.keys() - set(names))
    same_templates = secret.templates.items() <= earlier.templates.items()
    return bool(_absent_keys(resolved, earlier)) and (loses_keys or not same_templates)


def _dropped_refs(resolved: ResolvedConsumer, secret: ExternalSecret, eso: Eso, old: str) -> set[RemoteRef]:
    return ExternalSecretSpec.in_file(old).remote_refs - desired_spec(resolved, secret, eso, old).remote_refs


def _render(
    resolved: ResolvedConsumer, secret: ExternalSecret, eso: Eso, notice: str, existing: str | None
) -> str:
    earlier = ExternalSecretSpec.in_file(existing if resolved.partial else None)
    if existing and _would_be_half_changed(resolved, secret, earlier):
        return existing
    # Before the workloads that mount it; but a Merge comes after its target.
    annotations = {SYNC_WAVE: "1" if secret.creation_policy == "Merge" else "-1"}
    if secret.for_flux:
        annotations |= NO_FLUX_SUBSTITUTION
    namespace = secret.namespace if secret.namespace_selector is None else None
    body = {"spec": _new_spec(resolved, secret, eso, earlier).whole}
    return document(
        notice, eso.api_version, secret.kind, namespace, secret.name, body, annotations=annotations
    )


def _new_spec(
    resolved: ResolvedConsumer, secret: ExternalSecret, eso: Eso, earlier: ExternalSecretSpec
) -> ExternalSecretSpec:
    names = input_keys([key.assignment for key in resolved.keys])
    fetched = {
        name: ref for name, ref in earlier.fetched.items() if resolved.carries_all and name not in names
    }
    assignments = []
    for name, key in zip(names, resolved.keys, strict=True):
        if remote := (earlier.fetched.get(name) if key.carried else _remote_ref(key, eso)):
            fetched[name] = remote
        if remote or isinstance(key.assignment.binding, Fixed):
            assignments.append((name, key.assignment))
    spec = {
        "refreshInterval": eso.refresh_interval,
        "secretStoreRef": _store_ref(secret),
        "target": {
            "name": secret.target,
            "creationPolicy": secret.creation_policy,
            "deletionPolicy": secret.deletion_policy,
            "template": target_template(secret, assignments, list(fetched), _to_encode(resolved, earlier)),
        },
        "data": [{"secretKey": key, "remoteRef": dict(fetched[key])} for key in sorted(fetched)],
    }
    if secret.namespace_selector is None:
        return ExternalSecretSpec(spec)
    selectors = [secret.namespace_selector]
    return ExternalSecretSpec(
        {"externalSecretName": secret.name, "namespaceSelectors": selectors, "externalSecretSpec": spec}
    )


def _to_encode(resolved: ResolvedConsumer, earlier: ExternalSecretSpec) -> set[str]:
    names, config = (
        input_keys([key.assignment for key in resolved.keys]),
        str(earlier.templates.get("config")),
    )
    return {
        name
        for name, key in zip(names, resolved.keys, strict=True)
        if (encodes(config, name) if key.carried else needs_encoding(key))
    }


def _store_ref(secret: ExternalSecret) -> dict[str, str]:
    return {"kind": secret.route.kind, "name": secret.route.secret_store}


def _remote_ref(key: ResolvedKey, eso: Eso) -> dict[str, str] | None:
    """Defaults that the API would add inside a list are written out, or Argo CD stays OutOfSync."""
    if key.remote is None:
        return None
    fields = without_blanks(
        key=key.remote.key,
        property=key.remote.property,
        conversionStrategy="Default",
        decodingStrategy="Base64" if key.encoded else "None",
        metadataPolicy="None",
        nullBytePolicy="Ignore" if (2, 3) <= eso.version <= (2, 6) else None,
    )
    return {name: str(value) for name, value in fields.items()}
