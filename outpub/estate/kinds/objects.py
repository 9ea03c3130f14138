"""A Kubernetes object, as a kind gets it."""

from dataclasses import dataclass, replace
from typing import Any

from outpub.estate.facts import Flaw, Need, Plain
from outpub.estate.origins import Location, Origin
from outpub.estate.places import SECRET, ObjectName
from outpub.estate.rendering.locating import Locator
from outpub.manifests.external_secret_spec import Fields, mapping_at, text_at
from outpub.model.links import UNFILLED

# This annotation repeats the whole object, and so a Secret's values.
WHOLE_COPY = "kubectl.kubernetes.io/last-applied-configuration"


@dataclass(frozen=True, slots=True, repr=False)
class KubeObject:
    """`data` has every scalar as text. Anybody may have written it, so any part may be of any type."""

    data: Fields
    origin: Origin
    locator: Locator

    @property
    def spec(self) -> Fields:
        return mapping_at(self.data, "spec")

    @property
    def namespaces(self) -> tuple[str, ...]:
        """Its own namespace, if that is known."""
        return (self.origin.namespace,) if self.origin.namespace else ()

    def locate(self, holder: Fields, key: str) -> Location:
        """The file and line that a person would edit to change this key."""
        return self.locator(holder, key, self.origin.name)

    def locate_in_text(self, holder: Fields, key: str, line: int, word: str) -> Location:
        """The same for a word in a line, counted from 1, of the text under this key."""
        if self.origin.deployment.unit:
            return self.locate({key: word}, key)
        start = self.locate(holder, key)
        if not start.line or "\n" not in text_at(holder, key):
            return start
        return replace(start, line=start.line + line)

    def beside(self, kind: str, name: str, namespace: str = "") -> ObjectName:
        """An object in this one's namespace, or in the given one."""
        if namespace:
            return ObjectName(kind, known(namespace), name)
        return ObjectName(kind, self.origin.namespace, name)

    def need_of(self, reference: Fields, name_key: str = "name", kind: str = SECRET, **more: Any) -> Need:
        """The need that a mapping such as `{name: db, namespace: shop, optional: true}` states."""
        place = self.beside(kind, text_at(reference, name_key), text_at(reference, "namespace"))
        more.setdefault("is_optional", is_true(reference.get("optional")))
        return Need(
            self.origin, more.pop("location", None) or self.locate(reference, name_key), place, **more
        )

    def flaw(self, location: Location, problem: str, remedy: str, **more: Any) -> Flaw:
        return Flaw(self.origin, location, problem, remedy, **more)


def is_true(data: object) -> bool:
    return data is True or (isinstance(data, str) and data.lower() in ("true", "yes", "on"))


def known(text: object) -> str | None:
    """The text, or None if it is empty or still holds a variable."""
    return text if isinstance(text, str) and text and not UNFILLED.search(text) else None


def texts_in(mapping: Fields) -> dict[str, str]:
    return {key: text if isinstance(text, str) else "" for key, text in mapping.items()}


def texts_of(items: object) -> list[str]:
    return [item for item in items if isinstance(item, str)] if isinstance(items, list) else []


def unless_encrypted(text: str) -> str:
    """The text, or a variable in place of one that SOPS has encrypted."""
    return "$(unknown)" if text.startswith("ENC[") else text


def plain_of(metadata: Fields, data: Fields | None = None, *, is_whole: bool = True) -> Plain:
    """The labels and annotations of `metadata`, and `data` that is no secret."""

    def values(mapping: Fields) -> dict[str, str | None]:
        return {
            key: None if key == WHOLE_COPY or UNFILLED.search(unless_encrypted(text)) else text
            for key, text in texts_in(mapping).items()
        }

    labels, annotations = values(mapping_at(metadata, "labels")), values(mapping_at(metadata, "annotations"))
    is_whole &= not any(map(UNFILLED.search, [*labels, *annotations]))
    # A whole file, such as a chart's values, says much even with a variable in it.
    files = {key: text for key, text in texts_in(data or {}).items() if "\n" in text.strip()}
    return Plain(labels, annotations, values(data or {}) | files, is_whole)
