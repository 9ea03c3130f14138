"""Finds the objects and the known forms in a parsed document, at any depth, and gives each to its kind."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from outpub.estate.facts import Fact, Unread
from outpub.estate.kinds import outpub_config
from outpub.estate.kinds.guessed_needs import guessed_needs
from outpub.estate.kinds.objects import KubeObject, known, unless_encrypted
from outpub.estate.kinds.plugin_placeholders import needs_in
from outpub.estate.kinds.registry import OTHER_KINDS, form_under, kind_of
from outpub.estate.origins import Deployment, Doubt, Origin
from outpub.estate.rendering.documents import documents_in
from outpub.estate.rendering.locating import Locator, always, in_file
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.model.links import UNFILLED

_EMBEDDED = re.compile(r"remoteRef:|dataFrom:")


@dataclass(frozen=True, slots=True)
class Setting:
    """What all the objects of one file, chart or overlay have in common."""

    locator: Locator
    deployment: Deployment = field(default_factory=Deployment)
    namespace: str | None = None  # for those that name none
    doubt: Doubt | None = None
    overrides_namespace: bool = False  # whether that is also for those that name one


def facts_in(document: object, setting: Setting) -> list[Fact | Unread]:
    if not isinstance(document, dict | list):
        return []
    top = mapping_at(document)
    location = setting.locator(top, "")
    doubt = _inside(setting.doubt)
    origin = Origin("", setting.namespace, PurePath(location.file).name, location, setting.deployment, doubt)
    if outpub_config.is_config(top):
        return [
            *outpub_config.facts(KubeObject(top, replace(origin, kind="config", doubt=None), setting.locator))
        ]
    walk = _Walk(setting)
    walk.visit(document, KubeObject({}, origin, setting.locator), is_top=True)
    return walk.found


def facts_in_values(
    values: object, owner: Origin, setting: Setting, followed: Sequence[Fields] = ()
) -> list[Fact | Unread]:
    """The facts in the values of a chart that is not rendered. Its deployer stands for its workloads.

    `followed` are the parts that are deployers of their own.
    """
    origin = replace(
        owner, namespace=setting.namespace, deployment=setting.deployment, doubt=_inside(setting.doubt)
    )
    obj, walk = KubeObject(mapping_at(values), origin, setting.locator), _Walk(setting)
    walk.seen.update(map(id, followed))
    walk.visit(values, obj)
    return [*walk.found, *guessed_needs(obj, walk.found, followed)]


def objects_in(document: object) -> Iterator[Fields]:
    """The document itself or, if it is a list of objects, its items."""
    if isinstance(document, dict) and text_at(document, "kind").endswith("List") and "items" in document:
        document = document["items"]
    items = mappings_in(document if isinstance(document, list) else [document])
    return (item for item in items if text_at(item, "kind") and text_at(item, "metadata", "name"))


def object_of(data: Fields, setting: Setting) -> KubeObject:
    metadata, kind = mapping_at(data, "metadata"), data["kind"]
    name, own = (unless_encrypted(text_at(metadata, key)) for key in ("name", "namespace"))
    namespace = own if own and not setting.overrides_namespace else setting.namespace
    doubt = setting.doubt or (Doubt.VARIABLE if UNFILLED.search(name) else None)
    is_namespaced = not kind.startswith("Cluster") or kind == "Cluster"
    origin = Origin(
        kind,
        known(namespace) if is_namespaced else None,
        name,
        setting.locator(metadata, "name"),
        setting.deployment,
        doubt,
    )
    return KubeObject(data, origin, setting.locator)


def _inside(doubt: Doubt | None) -> Doubt:
    """The doubt on something that is not an object of its own, but a part of another or of a values file."""
    return doubt or Doubt.NOT_RENDERED


@dataclass(slots=True)
class _Walk:
    setting: Setting
    found: list[Fact | Unread] = field(default_factory=list)
    seen: set[int] = field(default_factory=set)

    def visit(self, data: object, outer: KubeObject, *, is_top: bool = False) -> None:
        if not isinstance(data, dict | list) or id(data) in self.seen:
            return
        self.seen.add(id(data))
        if isinstance(data, list):
            for item in data:
                self.visit(item, outer, is_top=is_top)
        elif not isinstance(kind := data.get("kind"), str):
            self._part(data, outer)
        elif kind.endswith("List") and "items" in data:
            self.visit(data["items"], outer, is_top=is_top)
        elif text_at(data, "metadata", "name") and (is_top or kind != "PersistentVolumeClaim"):
            self._object(
                object_of(
                    data,
                    self.setting
                    if is_top
                    else replace(self.setting, doubt=_inside(self.setting.doubt), overrides_namespace=False),
                )
            )
        else:
            self._part(data, outer)

    def _object(self, obj: KubeObject) -> None:
        if obj.origin.kind == "CustomResourceDefinition":
            return
        kind = kind_of(text_at(obj.data, "apiVersion"), obj.origin.kind)
        start = len(self.found)
        self.found += kind.facts(obj) if kind else OTHER_KINDS(obj)
        if not (kind and kind.says_all):
            self._part(obj.data, obj)
        if not kind and (spec := obj.spec):
            self.found += list(guessed_needs(replace(obj, data=spec), self.found[start:]))

    def _part(self, data: Fields, obj: KubeObject) -> None:
        for facts in dict.fromkeys(filter(None, map(form_under, data))):
            self.found += facts(obj, data)
        for key, member in data.items():
            if isinstance(member, str):
                self._text(data, key, member, obj)
            elif key != "valueFrom":  # the variable that holds it has said all
                for item in member if isinstance(member, list) else [member]:
                    if isinstance(item, str):
                        self._text(data, key, item, obj)
                    else:
                        self.visit(item, obj)

    def _text(self, holder: Fields, key: str, text: str, obj: KubeObject) -> None:
        # YAML within YAML, such as a kustomization's patch.
        if "\n" in text and _EMBEDDED.search(text):
            locator = text_locator(obj, holder, key)
            walk = _Walk(replace(self.setting, locator=locator), self.found)
            for document in list(documents_in(text)):
                walk.visit(document, replace(obj, locator=locator))
        elif "<" in text:
            self.found += needs_in(obj, holder, key, text)


def text_locator(obj: KubeObject, holder: Fields, key: str) -> Locator:
    """Locates the parts of YAML that the object holds as text under this key."""
    if obj.origin.deployment.unit:
        return obj.locator
    start = obj.locate(holder, key)
    return in_file(start.file, start.note, start.line) if start.line else always(start)
