"""Finds the readers in parsed documents, at any depth: in objects, lists of them, patches and charts' values."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from outpub.manifests.external_secret_spec import ExternalSecretSpec, Fields, mapping_at, text_at
from outpub.readers import argocd, external_secrets, other_teams, secret_stores, workloads
from outpub.readers.documents import documents_in
from outpub.readers.found import CLUSTER, UNFILLED, DirectRead, Found, Location, Manifest, OtherSecret
from outpub.readers.locating import Locator, always, in_file
from outpub.readers.names import placeholder_targets
from outpub.readers.placeholders import Defaults, Placeholder, split_text

# A file with none of these words holds nothing that this module looks for.
HAS_READERS = re.compile(
    r"[Ss]ecret|remoteRef|dataFrom|<\s*path:|avp\.kubernetes|Certificate|ApplicationSet|\.config|sources"
)
_AVP = "avp.kubernetes.io/"


@dataclass(frozen=True, slots=True)
class Origin:
    """What all the objects of one file, chart or overlay have in common."""

    locate: Locator
    unit: str = ""
    namespace: str | None = None  # for those that name none
    is_final: bool = True
    is_generated: bool = False


def add_readers(found: Found, document: object, origin: Origin) -> None:
    if not isinstance(document, dict | list):
        return
    location = origin.locate(mapping_at(document), "")
    outside = Manifest("", None, PurePath(location.file).name, location, origin.unit, is_final=False)
    if other_teams.is_config(mapping_at(document)):
        found.direct_reads += other_teams.scope_reads(
            mapping_at(document), replace(outside, kind="config"), origin.locate
        )
    else:
        _Walk(found, origin).visit(document, outside, is_top=True)


@dataclass(slots=True)
class _Walk:
    found: Found
    origin: Origin
    seen: set[int] = field(default_factory=set)
    annotations: Fields = field(default_factory=dict)  # of the object that is being walked

    def visit(self, data: object, manifest: Manifest, *, is_top: bool = False) -> None:
        if not isinstance(data, dict | list) or id(data) in self.seen:
            return
        self.seen.add(id(data))
        if isinstance(data, list):
            for item in data:
                self.visit(item, manifest, is_top=is_top)
        elif text_at(data, "kind").endswith("List") and "items" in data:
            self.visit(data["items"], manifest, is_top=is_top)
        elif text_at(data, "kind") and text_at(data, "metadata", "name"):
            self._object(data, self._manifest(data, manifest, is_top=is_top))
        else:
            self._part(data, manifest)

    def _manifest(self, data: Fields, outer: Manifest, *, is_top: bool) -> Manifest:
        origin, metadata = self.origin, mapping_at(data, "metadata")
        name, namespace = text_at(metadata, "name"), text_at(metadata, "namespace") or origin.namespace
        if not is_top and outer.kind and data["kind"] == "PersistentVolumeClaim":
            return outer
        is_final = is_top and origin.is_final and not UNFILLED.search(name)
        namespace = None if not namespace or UNFILLED.search(namespace) else namespace
        location = origin.locate(metadata, "name")
        return Manifest(data["kind"], namespace, name, location, origin.unit, is_final, origin.is_generated)

    def _object(self, data: Fields, manifest: Manifest) -> None:
        kind, locate, found = manifest.kind, self.origin.locate, self.found
        if kind in external_secrets.KINDS:
            reader = external_secrets.external_secret(manifest, ExternalSecretSpec.of(data), locate)
            if text_at(data, "apiVersion").startswith("kubernetes-client.io"):
                found.other_secrets.append(OtherSecret(manifest, manifest.name, None))
            else:
                found.external_secrets.append(reader)
        elif kind in secret_stores.KINDS:
            if store := secret_stores.secret_store(manifest, mapping_at(data, "spec", "provider")):
                found.secret_stores.append(store)
        elif kind != "CustomResourceDefinition":
            self._other_object(data, manifest)

    def _other_object(self, data: Fields, manifest: Manifest) -> None:
        kind, locate, found = manifest.kind, self.origin.locate, self.found
        found.other_secrets += _other_secrets(data, manifest)
        if kind == "ApplicationSet":
            found.annotation_uses += argocd.annotation_uses(manifest, mapping_at(data, "spec"), locate)
        if kind == "Secret" and manifest.name == argocd.OWN_SECRET:
            found.secret_uses += argocd.pointer_uses(manifest, data, locate)
        outer, self.annotations = self.annotations, mapping_at(data, "metadata", "annotations")
        for key, text in mapping_at(data, "data").items() if kind == "Secret" else ():
            with suppress(ValueError, TypeError):
                self._placeholders(data["data"], key, b64decode(text, validate=True).decode(), manifest)
        self._part(data, manifest)
        self.annotations = outer

    def _part(self, data: Fields, manifest: Manifest) -> None:
        locate = self.origin.locate
        if "remoteRef" in data or "extract" in data or "find" in data:
            self._loose_item(data, manifest)
        if not workloads.KEYS.isdisjoint(data):
            self.found.secret_uses += workloads.secret_uses(manifest, data, locate)
        if not argocd.SETTINGS.isdisjoint(data):
            is_argocd_cm = (manifest.kind, manifest.name) == ("ConfigMap", "argocd-cm")
            holder = manifest if is_argocd_cm else replace(manifest, is_final=False)
            self.found.secret_uses += argocd.settings_uses(holder, data, locate)
        for key, member in data.items():
            for item in member if isinstance(member, list) else [member]:
                if isinstance(item, str):
                    self._text(data, key, item, manifest)
                else:
                    self.visit(item, manifest)

    def _loose_item(self, item: Fields, manifest: Manifest) -> None:
        """An item of `data` or `dataFrom` outside an ExternalSecret, from which a chart or a patch makes one."""
        if "find" in item and not mapping_at(item, "find").keys() & {"name", "tags", "path"}:
            return
        spec = ExternalSecretSpec({"data": [item], "dataFrom": [item]})
        reader = external_secrets.external_secret(replace(manifest, is_final=False), spec, self.origin.locate)
        if reader.fetches:
            self.found.external_secrets.append(reader)

    def _text(self, holder: Fields, key: str, text: str, manifest: Manifest) -> None:
        if "<" in text:
            self._placeholders(holder, key, text, manifest)
        # YAML within YAML, such as an Application's Helm values or a kustomization's patch.
        if "\n" in text and ("remoteRef:" in text or "dataFrom:" in text):
            start = self.origin.locate(holder, key)
            is_in_file = start.line and not self.origin.unit
            locate = in_file(start.file, start.note, start.line or 0) if is_in_file else always(start)
            walk = _Walk(
                self.found, replace(self.origin, locate=locate), annotations={_AVP + "ignore": "true"}
            )
            for document in list(documents_in(text)):
                walk.visit(document, manifest)

    def _placeholders(self, holder: Fields, key: str, text: str, manifest: Manifest) -> None:
        settings = {name: text_at(self.annotations, _AVP + name) for name in _AVP_SETTINGS}
        if settings["ignore"].lower() == "true" or self.origin.unit == CLUSTER:
            return
        defaults = Defaults(settings["path"] or None, settings["secret-version"] or None, None)
        for part in split_text(text, defaults):
            if isinstance(part, Placeholder):
                is_optional = settings["remove-missing"].lower() == "true"
                self.found.direct_reads.append(
                    _read_of(part, manifest, self.origin.locate(holder, key), is_optional)
                )


_AVP_SETTINGS = ("path", "secret-version", "ignore", "remove-missing")


def _read_of(
    placeholder: Placeholder, manifest: Manifest, location: Location, is_optional: bool
) -> DirectRead:
    request = placeholder.request
    targets = tuple(placeholder_targets(request))
    is_old = request.version not in (None, "AWSCURRENT", "latest")
    return DirectRead(manifest, location, request.path, request.key, targets, is_optional, is_old)


def _other_secrets(data: Fields, manifest: Manifest) -> Iterator[OtherSecret]:
    """Secrets in Git, and those that the common controllers make."""
    if manifest.kind == "Secret":
        keys = frozenset([*mapping_at(data, "data"), *mapping_at(data, "stringData")])
        yield OtherSecret(manifest, manifest.name, keys or None)
    elif name := text_at(data, "spec", "secretName") or text_at(data, "spec", "destination", "name"):
        yield OtherSecret(manifest, name, None)
    elif "Secret" in manifest.kind or manifest.kind == "OnePasswordItem":
        yield OtherSecret(manifest, manifest.name, None)
