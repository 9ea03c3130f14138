"""What the URLs, tags and SecretStores of both AWS stores have in common."""

import re
from functools import cached_property
from typing import ClassVar

from outpub.model.errors import ConfigError
from outpub.model.identity import Identity
from outpub.model.urls import Url
from outpub.remote.aws.access import OPTIONS, Access, configured_region
from outpub.stores.base import Rules
from outpub.stores.paths import checked_path, segments_of
from outpub.stores.service_account import service_account_ref
from outpub.stores.starter import StarterStore, with_option

_KMS_KEY = re.compile(
    r"(arn:aws[a-z-]*:kms:[a-z0-9-]+:[0-9]{12}:(key|alias)/|alias/)[\w/-]+|(mrk-)?[0-9a-f-]{32,36}", re.ASCII
)
_TAG_TEXT = re.compile(r"[\w .:/=+@-]*")
_PARTITIONS = {"cn-": "aws-cn", "us-gov-": "aws-us-gov", "eusc-": "aws-eusc", "us-iso": "*", "eu-iso": "*"}
MOST_TAGS = 50


class AwsRules(Rules):
    options = OPTIONS | {"kms-key", "tag."}
    setting_options = frozenset({"kms-key"})
    accepts_empty = False

    service: ClassVar[str]  # as the SDK and IAM name it
    eso_service: ClassVar[str]
    forbidden: ClassVar[re.Pattern[str]]  # in one segment of a name

    def __init__(self, url: Url) -> None:
        super().__init__(url)
        self.prefix = checked_path(url, url.path)
        self.access = Access.of(url)
        self.kms_key = url.options.get("kms-key")
        if self.kms_key and not _KMS_KEY.fullmatch(self.kms_key):
            raise ConfigError(f"{url}: kms-key must be alias/NAME, a key's id, or the ARN of either.")
        self._check_tags()

    def scope_name(self, scope: str) -> str:
        """The name of the scope's bundle, with which its entries' names begin."""
        return self.name(segments_of(scope))

    def arn(self, service: str, resource: str) -> str:
        """The ARN for a policy, in which what the URL does not say is a wildcard."""
        region = self.access.region or "*"
        account = self.access.account or (self.access.role.split(":")[4] if self.access.role else "*")
        return f"arn:{self._partition}:{service}:{region}:{account}:{resource}"

    @cached_property
    def _partition(self) -> str:
        if self.access.role:
            return self.access.role.split(":")[1]
        region = self.access.region or configured_region(self.access.profile) or ""
        return next((name for start, name in _PARTITIONS.items() if region.startswith(start)), "aws")

    def eso_provider(self, identity: Identity) -> dict[str, object]:
        if not self.access.region:
            raise ConfigError(f"{self.url}: a SecretStore names its region. Add ?region=REGION to the URL.")
        if identity.mount or identity.server or identity.cluster_project:
            raise ConfigError(
                f"{self.url}: mount, server and a cluster's project are not for AWS. Remove them."
            )
        provider: dict[str, object] = {"service": self.eso_service, "region": self.access.region}
        if identity.role:
            provider["role"] = identity.role
        if identity.auth in (None, "irsa"):
            if not identity.service_account:
                raise ConfigError(
                    f"{self.url}: irsa needs the serviceAccount that is annotated with the role. "
                    "Name it, or use auth: pod-identity."
                )
            provider["auth"] = {"jwt": {"serviceAccountRef": service_account_ref(self.url, identity)}}
        elif identity.auth != "pod-identity":
            raise ConfigError(f"{self.url}: auth {identity.auth} is not for AWS. Use irsa or pod-identity.")
        elif identity.service_account or identity.audiences:
            raise ConfigError(
                f"{self.url}: with pod-identity ESO uses its own pod's role. "
                "Remove serviceAccount and audiences, or use irsa."
            )
        return {"aws": provider}

    def starter(self) -> StarterStore:
        advice = (
            "ESO reads with its own pod's IAM role.",
            "For a service account of your own, use auth: irsa and serviceAccount: NAMESPACE/NAME.",
        )
        region = self.access.region or configured_region(self.access.profile)
        return StarterStore(with_option(self.url, "region", region), advice, {"auth": "pod-identity"})

    def _check_tags(self) -> None:
        if len(self.tags) > MOST_TAGS:
            raise ConfigError(
                f"{self.url} sets {len(self.tags)} tags, and AWS allows {MOST_TAGS}. Remove some."
            )
        for key, value in self.tags.items():
            if key.lower().startswith("aws:"):
                raise ConfigError(f"{self.url}: tag.{key} begins with aws:, which AWS reserves. Rename it.")
            if len(key) > 128 or len(value) > 256 or not _TAG_TEXT.fullmatch(key + value):
                raise ConfigError(
                    f"{self.url}: AWS would refuse tag.{key}. Use letters, digits, spaces and _.:/=+-@, "
                    "at most 128 in the name and 256 in the value."
                )
