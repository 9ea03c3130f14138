"""Whether a file, or an object in a cluster, says what the config says of one reference."""

from dataclasses import dataclass, replace
from functools import cached_property

from outpub.manifests.values_file import data_in, values_file
from outpub.model.consumers import ExternalSecret, FluxConfigMap, ResolvedConsumer
from outpub.model.values import Json, compact_json, member
from outpub.verify.findings import OK, Status, Verdict
from outpub.verify.links import Link

COMMIT = "Run outpub apply, and commit the result."
# What decides the value that ESO fetches, with each default.
_REMOTE_FIELDS = {"key": None, "property": None, "version": None, "decodingStrategy": "None"}


@dataclass(frozen=True, repr=False)
class Spec:
    """An ExternalSecret's or a ClusterExternalSecret's. It may be damaged in any way."""

    whole: Json

    @staticmethod
    def of(manifest: str | None) -> "Spec":
        return Spec(data_in(manifest, ("spec",)))

    @cached_property
    def inner(self) -> Json:
        return member(self.whole, "externalSecretSpec") or self.whole

    @cached_property
    def fetched(self) -> dict[str, list[Json]]:
        items = member(self.inner, "data")
        return {
            str(member(item, "secretKey")): [
                member(item, "remoteRef", name) or default for name, default in _REMOTE_FIELDS.items()
            ]
            for item in (items if isinstance(items, list) else ())
        }

    @cached_property
    def settings(self) -> dict[str, Json]:
        return {
            "secretStoreRef": member(self.inner, "secretStoreRef"),
            "target": member(self.inner, "target"),
            "namespaceSelectors": member(self.whole, "namespaceSelectors"),
        }

    def difference(self, found: "Spec", link: Link) -> str | None:
        """Completes a sentence about `found`, and quotes nothing of it."""
        key = link.input_key
        if key not in found.fetched:
            return f"does not fetch {key}"
        if found.fetched[key] != self.fetched.get(key):
            return f"fetches {key} from another entry, or in another way"
        differing = (name for name, part in self.settings.items() if not _within(part, found.settings[name]))
        return next((f"has another {name} than the config gives" for name in differing), None)


def _within(wanted: Json, found: Json) -> bool:
    """The API adds defaults."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        return all(_within(part, found.get(name)) for name, part in wanted.items())
    return wanted == found


@dataclass(frozen=True, repr=False)
class Declared:
    """One consumer's file: as it is, and as apply would write it."""

    resolved: ResolvedConsumer
    path: str | None  # None if there is no out folder
    text: str | None
    wanted_text: str

    @cached_property
    def wanted(self) -> Spec:
        return Spec.of(self.wanted_text)

    @cached_property
    def found(self) -> Spec:
        return Spec.of(self.text)

    @property
    def surplus_keys(self) -> list[str]:
        if self.text == self.wanted_text or not isinstance(self.resolved.consumer, ExternalSecret):
            return []
        return sorted(self.found.fetched.keys() - self.wanted.fetched.keys())

    def verdict(self, link: Link) -> Verdict:
        if self.text is None:
            return Verdict(Status.MISSING, f"{self.path} does not exist.", COMMIT)
        if self.text != self.wanted_text and (difference := self._difference(link)):
            return Verdict(Status.STALE, f"{self.path} {difference}.", COMMIT)
        return OK

    def _difference(self, link: Link) -> str | None:
        consumer, assignment, value = self.resolved.consumer, link.filled.assignment, link.filled.value
        if isinstance(consumer, ExternalSecret):
            return self.wanted.difference(self.found, link)
        assert value is not None
        if isinstance(consumer, FluxConfigMap):
            same = data_in(self.text, ("data", assignment.key)) == value.text
        elif consumer.patch:
            alone = replace(self.resolved, filled=(link.filled,))
            same = values_file(alone, consumer).render("", self.text) == self.text
        else:
            same = compact_json(data_in(self.text, assignment.steps)) == compact_json(value.data)
        return None if same else f"has another value for {assignment.key} than the state"
