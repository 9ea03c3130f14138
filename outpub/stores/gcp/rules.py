"""GCP Secret Manager: gcp://PROJECT/SCOPE."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from outpub.model.errors import ConfigError
from outpub.model.identity import Identity, PolicyRole
from outpub.model.urls import Url
from outpub.remote.endpoint import checked_endpoint
from outpub.stores.base import Rules
from outpub.stores.flat import flat_name, policy_names
from outpub.stores.gcp.placement import Placement
from outpub.stores.gcp.policy import MOST_SCOPES, role_and_condition
from outpub.stores.limits import Limits
from outpub.stores.paths import checked_path
from outpub.stores.service_account import service_account_ref
from outpub.stores.starter import WORKLOAD_IDENTITY_ADVICE, StarterStore

# The annotation that holds the mark, and the label that lets a listing find it. Both are stored formats.
MARK_KEY = "outpub"
LABEL_VALUE = "managed"
MOST_LABELS = 64
_FORBIDDEN = r"[^A-Za-z0-9_-]"
# An id, which may start with a domain, or a number.
_PROJECT = re.compile(r"([a-z0-9.-]+:)?[a-z0-9][a-z0-9-]*")


class GcpRules(Rules):
    title = "GCP Secret Manager"
    options = frozenset({"endpoint", "location", "replication", "kms-key", "keep", "tag."})
    setting_options = frozenset({"replication", "kms-key", "keep"})
    limits = Limits(
        service="GCP",
        example_url="gcp://my-project/prod/eks",
        longest_name=255,
        forbidden_in_name=_FORBIDDEN,
        allowed_in_name="letters, digits, _ and -",
        largest_value=64 * 1024,
        largest_mark=16 * 1024 - len(MARK_KEY) - 1,
        mark_place="annotation",
    )
    accepts_empty = False
    writes_mark_apart = True
    quotas: ClassVar[Mapping[str, float]] = {"access": 1500, "read": 10, "write": 10}

    def __init__(self, url: Url) -> None:
        super().__init__(url)
        self.project, _, path = url.path.partition("/")
        if not _PROJECT.fullmatch(self.project):
            raise ConfigError(f"{url} must start with a project's id, as in gcp://my-project/prod/eks.")
        self.prefix = checked_path(url, "/" + path)
        self.placement = Placement.of(url)
        self.keep = url.count("keep", 1, 10_000)
        self.labels = {**self._checked_tags(), MARK_KEY: LABEL_VALUE}
        self.parent, host = f"projects/{self.project}", "secretmanager"
        if location := self.placement.location:
            self.parent, host = f"{self.parent}/locations/{location}", f"{host}.{location}.rep"
        self.endpoint = checked_endpoint(url) or f"https://{host}.googleapis.com"

    def name(self, segments: Sequence[str]) -> str:
        return flat_name(segments, _FORBIDDEN)

    def is_below(self, name: str, path: str) -> bool:
        return name.startswith(path)

    def eso_provider(self, identity: Identity) -> dict[str, object]:
        if identity.auth not in (None, "gke"):
            raise ConfigError(f"{self.url}: ESO reaches GCP with auth: gke, not {identity.auth}.")
        if identity.role or identity.mount or identity.server:
            raise ConfigError(f"{self.url}: role, mount and server do not apply to GCP. Leave them out.")
        provider: dict[str, object] = {"projectID": self.project}
        if self.placement.location:
            provider["location"] = self.placement.location
        if account := service_account_ref(self.url, identity):
            cluster = {"clusterProjectID": identity.cluster_project} if identity.cluster_project else {}
            provider["auth"] = {"workloadIdentity": {**cluster, "serviceAccountRef": account}}
        return {"gcpsm": provider}

    def policy(self, role: PolicyRole, scopes: Sequence[str], names: Sequence[str] = ()) -> str:
        whole, prefixes = policy_names(scopes, names, _FORBIDDEN, bundled=self.bundled, most=MOST_SCOPES)
        return role_and_condition(role, whole, prefixes, trims_versions=self.keep is not None)

    def starter(self) -> StarterStore:
        return StarterStore(self.url, WORKLOAD_IDENTITY_ADVICE, {"auth": "gke"})

    def _checked_tags(self) -> dict[str, str]:
        for name, value in self.tags.items():
            if name == MARK_KEY:
                raise ConfigError(f"{self.url}: tag.{name} is outpub's own. Choose another name.")
            if not (name[0].isalpha() and _is_label_text(name) and _is_label_text(value)):
                raise ConfigError(
                    f"{self.url}: tag.{name} is not a GCP label. Use up to 63 lower-case letters, digits, "
                    "_ and - in its name and value, and start the name with a letter."
                )
        if len(self.tags) >= MOST_LABELS:
            raise ConfigError(f"{self.url}: GCP has room for {MOST_LABELS - 1} tags. Remove some.")
        return self.tags


def _is_label_text(text: str) -> bool:
    fits = len(text) <= 63 and len(text.encode()) <= 128
    return fits and text == text.lower() and bool(re.fullmatch(r"[\w-]*", text))
