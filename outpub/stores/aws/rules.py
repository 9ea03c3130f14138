"""What the URLs, tags and SecretStores of both AWS stores have in common."""

import re
from typing import ClassVar

from outpub.model.errors import ConfigError
from outpub.model.identity import Identity
from outpub.model.urls import Url
from outpub.remote.endpoint import checked_endpoint
from outpub.stores.base import Rules
from outpub.stores.paths import checked_path, segments_of
from outpub.stores.service_account import service_account_ref

# Each option's pattern, and how to describe it.
_SHAPES = {
    "region": (r"[a-z]+(-[a-z]+)+-[0-9]+", "a region such as eu-west-1"),
    "account": (r"[0-9]{12}", "an account id of 12 digits"),
    "role": (r"arn:aws[a-z-]*:iam::[0-9]{12}:role/\S+", "an ARN such as arn:aws:iam::111122223333:role/NAME"),
    "external-id": (r"[\w+=,.@:/-]{2,1224}", "2 to 1224 letters, digits or +=,.@:/_-"),
    "kms-key": (
        r"(arn:aws[a-z-]*:kms:[a-z0-9-]+:[0-9]{12}:(key|alias)/|alias/)[\w/-]+|(mrk-)?[0-9a-f-]{32,36}",
        "alias/NAME, a key's id, or the ARN of either",
    ),
}
_TAG_TEXT = re.compile(r"[\w .:/=+@-]*")
_PARTITIONS = {"cn-": "aws-cn", "us-gov-": "aws-us-gov", "eusc-": "aws-eusc", "us-iso": "*", "eu-iso": "*"}
MOST_TAGS = 50


class AwsRules(Rules):
    options = frozenset({*_SHAPES, "endpoint", "profile", "tag."})
    accepts_empty = False

    service: ClassVar[str]  # as the SDK and IAM name it
    eso_service: ClassVar[str]
    forbidden: ClassVar[re.Pattern[str]]  # in one segment of a name

    def __init__(self, url: Url) -> None:
        super().__init__(url)
        self.prefix = checked_path(url, url.path)
        for name, (pattern, shape) in _SHAPES.items():
            if name in url.options and not re.fullmatch(pattern, url.options[name], re.ASCII):
                raise ConfigError(f"{url}: {name} must be {shape}.")
        self.region = url.options.get("region")
        self.account = url.options.get("account")
        self.role = url.options.get("role")
        self.endpoint = checked_endpoint(url)
        self.kms_key = url.options.get("kms-key")
        if "external-id" in url.options and not self.role:
            raise ConfigError(f"{url}: external-id is for assuming a role. Add role=ARN, or leave it out.")
        self._check_tags()

    def scope_name(self, scope: str) -> str:
        """The name of the scope's bundle, with which its entries' names begin."""
        return self.name(segments_of(scope))

    def arn(self, service: str, resource: str) -> str:
        """For a policy: what the URL does not say is a wildcard."""
        region = self.region or "*"
        partition = next((name for start, name in _PARTITIONS.items() if region.startswith(start)), "aws")
        account = self.account or (self.role.split(":")[4] if self.role else "*")
        return f"arn:{partition}:{service}:{region}:{account}:{resource}"

    def eso_provider(self, identity: Identity) -> dict[str, object]:
        if not self.region:
            raise ConfigError(f"{self.url}: a SecretStore names its region. Add ?region=REGION to the URL.")
        if identity.mount or identity.server or identity.cluster_project:
            raise ConfigError(
                f"{self.url}: mount, server and a cluster's project are not for AWS. Remove them."
            )
        provider: dict[str, object] = {"service": self.eso_service, "region": self.region}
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


def utf8_size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))
