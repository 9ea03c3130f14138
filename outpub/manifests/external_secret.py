"""ExternalSecrets and ClusterExternalSecrets."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import yaml

from outpub.manifests.generated import Generated, file_name
from outpub.manifests.objects import SYNC_WAVE, document, without_blanks
from outpub.manifests.template import input_keys, target_template
from outpub.model.consumers import Eso, ExternalSecret, ResolvedConsumer, ResolvedKey
from outpub.model.entries import RemoteRef
from outpub.model.references import Fixed

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DAMAGED = (yaml.YAMLError, TypeError, KeyError, AttributeError, ValueError)
NO_FLUX_SUBSTITUTION = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}


def external_secret_file(resolved: ResolvedConsumer, secret: ExternalSecret, eso: Eso) -> Generated:
    place = secret.namespace if secret.namespace_selector is None else "ClusterExternalSecret"
    return Generated(
        secret.out, file_name(place, secret.name), secret.label, partial(_render, resolved, secret, eso)
    )


def remote_refs_in(text: str) -> Iterator[RemoteRef]:
    """All that a manifest fetches by name, whoever wrote it. Raises yaml.YAMLError."""
    documents = list(yaml.load_all(text, _LOADER))
    waiting, seen = documents.copy(), set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict | list) and id(node) not in seen:
            seen.add(id(node))
            waiting.extend(node.values() if isinstance(node, dict) else node)
            for remote in (node.get("remoteRef"), node.get("extract")) if isinstance(node, dict) else ():
                if isinstance(remote, dict) and isinstance(remote.get("key"), str):
                    yield RemoteRef(remote["key"], str(remote.get("property") or "") or None)


def fetched_in(text: str | None) -> dict[str, dict[str, str]]:
    """A generated manifest's remoteRefs by secretKey; none if it is absent or damaged."""
    try:
        return {item["secretKey"]: dict(item["remoteRef"]) for item in _spec_in(text)["data"]}
    except _DAMAGED:
        return {}


def not_yet_fetched(resolved: ResolvedConsumer, text: str | None) -> list[ResolvedKey]:
    """The slots of sources outside this run that the manifest does not have."""
    fetched, keys = fetched_in(text), input_keys([filled.assignment for filled in resolved.filled])
    return [f for f, key in zip(resolved.filled, keys, strict=True) if f.carried and key not in fetched]


def must_stay(resolved: ResolvedConsumer, secret: ExternalSecret, existing: str | None) -> bool:
    """Whether a run of only some sources would leave a working manifest half changed."""
    if not (resolved.partial and (fetched := fetched_in(existing))):
        return False
    try:
        spec = _spec_in(existing)
        moves = spec["secretStoreRef"] != {"kind": secret.route.kind, "name": secret.route.secret_store}
        same_templates = secret.templates.items() <= spec["target"]["template"].get("data", {}).items()
    except _DAMAGED:
        return False
    keys = input_keys([filled.assignment for filled in resolved.filled])
    loses_keys = not resolved.carries_all and bool(fetched.keys() - set(keys))
    return moves or (bool(not_yet_fetched(resolved, existing)) and (loses_keys or not same_templates))


def _spec_in(text: str | None) -> Any:
    spec = yaml.load(text or "", _LOADER)["spec"]
    return spec.get("externalSecretSpec", spec)


def dropped_refs(old: str, new: str | None) -> set[RemoteRef]:
    """What a generated manifest stops fetching."""
    before, after = (
        {RemoteRef(str(ref.get("key")), ref.get("property")) for ref in fetched_in(text).values()}
        for text in (old, new)
    )
    return before - after


def _render(
    resolved: ResolvedConsumer, secret: ExternalSecret, eso: Eso, notice: str, existing: str | None
) -> str:
    if existing and must_stay(resolved, secret, existing):
        return existing
    earlier = fetched_in(existing) if resolved.partial else {}
    keys = input_keys([filled.assignment for filled in resolved.filled])
    fetched = {key: ref for key, ref in earlier.items() if resolved.carries_all and key not in keys}
    assignments = []
    for key, filled in zip(keys, resolved.filled, strict=True):
        if remote := (earlier.get(key) if filled.carried else _remote_ref(filled, eso)):
            fetched[key] = remote
        if remote or isinstance(filled.assignment.binding, Fixed):
            assignments.append((key, filled.assignment))
    spec = {
        "refreshInterval": eso.refresh_interval,
        "secretStoreRef": {"kind": secret.route.kind, "name": secret.route.secret_store},
        "target": {
            "name": secret.target,
            "creationPolicy": secret.creation_policy,
            "deletionPolicy": secret.deletion_policy,
            "template": target_template(secret, assignments, list(fetched)),
        },
        "data": [{"secretKey": key, "remoteRef": fetched[key]} for key in sorted(fetched)],
    }
    # Before the workloads that mount it; but a Merge comes after its target.
    annotations = {SYNC_WAVE: "1" if secret.creation_policy == "Merge" else "-1"}
    annotations |= NO_FLUX_SUBSTITUTION if secret.for_flux else {}
    namespace, body = secret.namespace, dict[str, object](spec)
    if secret.namespace_selector is not None:
        selectors = [secret.namespace_selector]
        namespace = None
        body = {
            "externalSecretName": secret.name,
            "namespaceSelectors": selectors,
            "externalSecretSpec": spec,
        }
    return document(
        notice, eso.api_version, secret.kind, namespace, secret.name, {"spec": body}, annotations=annotations
    )


def _remote_ref(filled: ResolvedKey, eso: Eso) -> dict[str, str] | None:
    """Defaults that the API would add inside a list are written out, or Argo CD stays OutOfSync."""
    if filled.remote is None:
        return None
    fields = without_blanks(
        key=filled.remote.key,
        property=filled.remote.property,
        conversionStrategy="Default",
        decodingStrategy="Base64" if filled.encoded else "None",
        metadataPolicy="None",
        nullBytePolicy="Ignore" if (2, 3) <= eso.version <= (2, 6) else None,
    )
    return {name: str(value) for name, value in fields.items()}
