"""The options by which a URL picks an AWS identity, region and endpoint. Needs no SDK."""

import os
import re
from dataclasses import dataclass

from outpub.model.errors import ConfigError
from outpub.model.urls import Url
from outpub.remote.endpoint import checked_endpoint

# Each option's pattern, and how to describe it.
_FORMS = {
    "region": (r"[a-z]+(-[a-z]+)+-[0-9]+", "a region such as eu-west-1"),
    "account": (r"[0-9]{12}", "an account id of 12 digits"),
    "role": (r"arn:aws[a-z-]*:iam::[0-9]{12}:role/\S+", "an ARN such as arn:aws:iam::111122223333:role/NAME"),
    "external-id": (r"[\w+=,.@:/-]{2,1224}", "2 to 1224 letters, digits or +=,.@:/_-"),
}
OPTIONS = frozenset({*_FORMS, "endpoint", "profile"})


@dataclass(frozen=True, slots=True)
class Access:
    place: str  # the URL, for messages
    region: str | None
    profile: str | None
    role: str | None
    external_id: str | None
    account: str | None
    endpoint: str | None

    @staticmethod
    def of(url: Url) -> "Access":
        options = url.options
        # Other services speak S3 too, and name their regions as they like.
        forms = _FORMS | {"region": (r"[\w-]+", "a region's name")} if url.scheme == "s3" else _FORMS
        for name, (pattern, form) in forms.items():
            if name in options and not re.fullmatch(pattern, options[name], re.ASCII):
                raise ConfigError(f"{url}: {name} must be {form}.")
        if "external-id" in options and "role" not in options:
            raise ConfigError(f"{url}: external-id is for assuming a role. Add role=ARN, or leave it out.")
        return Access(
            place=str(url),
            region=options.get("region"),
            profile=options.get("profile"),
            role=options.get("role"),
            external_id=options.get("external-id"),
            account=options.get("account"),
            endpoint=checked_endpoint(url),
        )


def configured_region(profile: str | None) -> str | None:
    """The region that the environment or the profile names. The AWS CLI reads AWS_REGION, but botocore does not."""
    from botocore.exceptions import BotoCoreError
    from botocore.session import Session

    try:
        return os.environ.get("AWS_REGION") or Session(profile=profile).get_config_variable("region")
    except BotoCoreError:
        return None
