"""ExternalSecrets and ClusterExternalSecrets."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from outpub.manifests.argocd_config import needs_encoding
from outpub.manifests.external_secret_spec import ExternalSecretSpec, Fields, mapping_at
from outpub.manifests.generated import Generated, file_name
from outpub.manifests.objects import NO_FLUX_SUBSTITUTION, SYNC_WAVE, document, without_blanks
from outpub.manifests.template import encodes, input_keys, is_fetched, target_template
from outpub.model.consumers import Assignment, Eso, ExternalSecret, ResolvedConsumer, ResolvedKey, Section
from outpub.model.entries import RemoteRef
from outpub.model.references import Fixed, Reference, Text, references_in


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
        if key.carried
        and is_fetched(key.assignment)
        and not (name in earlier.fetched or _default_in(earlier, key))
    ]


def _default_in(earlier: ExternalSecretSpec, key: ResolvedKey) -> Fixed | None:
    """The key's default, if the manifest already fills the key without fetching it."""
    binding = key.assignment.binding
    return (
        binding.default if isinstance(binding, Reference) and _is_templated(earlier, key.assignment) else None
    )


def _is_templated(spec: ExternalSecretSpec, assignment: Assignment) -> bool:
    if assignment.section in (Section.LABEL, Section.ANNOTATION):
        return assignment.key in mapping_at(spec.target, "template", "metadata", f"{assignment.section}s")
    return ("config" if assignment.section is Section.CONFIG else assignment.key) in spec.templates


def _lacks_a_part(assignment: Assignment, absent: Iterable[ResolvedKey]) -> bool:
    lacking = {key.assignment.key for key in absent if key.assignment.section is Section.PART}
    return isinstance(assignment.binding, Text) and not lacking.isdisjoint(
        map(str, references_in(assignment.binding))
    )


def _would_be_half_changed(
    resolved: ResolvedConsumer, secret: ExternalSecret, earlier: ExternalSecretSpec
) -> bool:
    if not (earlier.fetched and earlier.store_ref):
        return False
    if earlier.store_ref != _store_ref(secret):
        return True
    absent = _absent_keys(resolved, earlier)
    names = input_keys([key.assignment for key in resolved.keys])
    loses_keys = not resolved.carries_all and bool(earlier.fetched.keys() - set(names))
    loses_texts = any(_lacks_a_part(a, absent) and _is_templated(earlier, a) for a in secret.assignments)
    same_templates = secret.templates.items() <= earlier.templates.items()
    return bool(absent) and (loses_keys or loses_texts or not same_templates)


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


def _inputs(
    resolved: ResolvedConsumer, eso: Eso, earlier: ExternalSecretSpec
) -> tuple[dict[str, Fields], list[tuple[str, Assignment]]]:
    """Returns the `remoteRef`s by `secretKey`, and each assignment that can be filled, with its `secretKey`."""
    names, absent = input_keys([key.assignment for key in resolved.keys]), _absent_keys(resolved, earlier)
    fetched = {
        name: ref for name, ref in earlier.fetched.items() if resolved.carries_all and name not in names
    }
    assignments = []
    for name, key in zip(names, resolved.keys, strict=True):
        assignment = key.assignment
        if not is_fetched(assignment):
            if not _lacks_a_part(assignment, absent):
                assignments.append((name, assignment))
        elif remote := (earlier.fetched.get(name) if key.carried else _remote_ref(key, eso)):
            fetched[name] = remote
            assignments.append((name, assignment))
        elif default := _default_in(earlier, key):
            assignments.append((name, replace(assignment, binding=default)))
    return fetched, assignments


def _new_spec(
    resolved: ResolvedConsumer, secret: ExternalSecret, eso: Eso, earlier: ExternalSecretSpec
) -> ExternalSecretSpec:
    fetched, assignments = _inputs(resolved, eso, earlier)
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
    """The key's `remoteRef`.

    Defaults that the API would add inside a list are written out, or Argo CD stays OutOfSync.
    """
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
