"""Whether a consumer's file, or its object in a cluster, says what the config says of one reference."""

from dataclasses import dataclass
from functools import cached_property

from outpub.manifests.config_map import path_of
from outpub.manifests.external_secret_spec import ExternalSecretSpec, Fields
from outpub.manifests.values_file import data_in, values_file
from outpub.model.consumers import ConfigMap, ExternalSecret, ResolvedConsumer
from outpub.model.values import compact_json
from outpub.verify.findings import OK, HopVerdict, Status
from outpub.verify.links import DeclaredLink

COMMIT = "Run outpub apply, and commit the result."
# What decides the value that ESO fetches, with each default.
_REMOTE_FIELDS = {"key": None, "property": None, "version": None, "decodingStrategy": "None"}


def spec_difference(desired: ExternalSecretSpec, found: ExternalSecretSpec, link: DeclaredLink) -> str | None:
    """Returns the end of a sentence about `found`, which quotes nothing of it, or None if they agree."""
    key = link.input_key
    if key not in found.fetched:
        return f"does not fetch {key}"
    if not fetches_the_same(found.fetched[key], desired.fetched.get(key, {})):
        return f"fetches {key} from another entry, or in another way"
    found_settings = _settings(found)
    for name, setting in _settings(desired).items():
        if not _is_contained(setting, found_settings[name]):
            return f"has another {name} than the config gives"
    return None


def fetches_the_same(one: Fields, other: Fields) -> bool:
    """Whether two `remoteRef`s give the same value."""
    return all(
        (one.get(name) or default) == (other.get(name) or default) for name, default in _REMOTE_FIELDS.items()
    )


def _settings(spec: ExternalSecretSpec) -> dict[str, object]:
    selectors = spec.whole.get("namespaceSelectors")
    return {"secretStoreRef": spec.store_ref, "target": spec.target, "namespaceSelectors": selectors}


def _is_contained(desired: object, found: object) -> bool:
    """Whether `found` has all that is wanted. `found` may have more keys, since the API adds defaults."""
    if isinstance(desired, dict) and isinstance(found, dict):
        return all(_is_contained(part, found.get(name)) for name, part in desired.items())
    return desired == found


@dataclass(frozen=True, repr=False)
class ConsumerFile:
    """One consumer's file: as it is, and as apply would write it."""

    resolved: ResolvedConsumer
    path: str | None  # None if there is no out folder
    text: str | None
    desired_text: str
    desired_spec: ExternalSecretSpec  # empty unless the consumer is an ExternalSecret

    @cached_property
    def _found_spec(self) -> ExternalSecretSpec:
        return ExternalSecretSpec.in_file(self.text)

    @property
    def surplus_keys(self) -> list[str]:
        """The keys that the file fetches and the config does not."""
        if self.text == self.desired_text or not isinstance(self.resolved.consumer, ExternalSecret):
            return []
        return sorted(self._found_spec.fetched.keys() - self.desired_spec.fetched.keys())

    def verdict(self, link: DeclaredLink) -> HopVerdict:
        if self.text is None:
            return HopVerdict(Status.MISSING, f"{self.path} does not exist.", COMMIT)
        if self.text != self.desired_text and (difference := self._difference(link)):
            return HopVerdict(Status.STALE, f"{self.path} {difference}.", COMMIT)
        return OK

    def _difference(self, link: DeclaredLink) -> str | None:
        consumer, assignment, value = self.resolved.consumer, link.resolved.assignment, link.resolved.value
        if isinstance(consumer, ExternalSecret):
            return spec_difference(self.desired_spec, self._found_spec, link)
        assert value is not None
        if isinstance(consumer, ConfigMap):
            same = data_in(self.text, path_of(assignment)) == value.text
        elif consumer.patch:
            alone = ResolvedConsumer(consumer, (link.resolved,), self.resolved.carries_all)
            same = values_file(alone, consumer).render("", self.text) == self.text
        else:
            same = compact_json(data_in(self.text, assignment.steps)) == compact_json(value.data)
        return None if same else f"has another value for {assignment.key} than the state"
