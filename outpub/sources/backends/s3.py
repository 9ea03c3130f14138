"""The s3 backend."""

import os
from base64 import b64decode
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from outpub.model.errors import SourceError, TransientError
from outpub.model.outputs import Snapshot
from outpub.model.urls import Url
from outpub.remote.aws.access import OPTIONS, Access
from outpub.remote.statuses import RejectedError
from outpub.sources.backends import remote
from outpub.sources.formats.resources import Reducer

if TYPE_CHECKING:
    from outpub.remote.aws.session import Session


class S3State:
    def __init__(self, location: str) -> None:
        url = Url.parse(location)
        url.allow([*OPTIONS, "workspace", "workspace-key-prefix"])
        self._bucket, self._key = remote.parts_of(url, r"([\w.-]+)/(.*[^/])", "BUCKET/KEY")
        if workspace := remote.workspace_of(url):
            prefix = url.options.get("workspace-key-prefix", "env:").strip("/")
            self._key = "/".join(filter(None, [prefix, workspace, self._key]))
        self._access = Access.of(replace(url, path=self._bucket))

    def read(self, reducer: Reducer | None) -> Snapshot:
        from outpub.remote.aws.session import Session

        session = remote.retrying(lambda: Session(self._access, "s3"))
        return remote.read_object(f"the key {self._key}", partial(self._fetch, session), reducer)

    def _fetch(self, session: "Session", first: int, last: int) -> remote.ObjectRange:
        from outpub.remote.aws.errors import DENIED

        try:
            reply = session.call(
                "s3:GetObject",
                Bucket=self._bucket,
                Key=self._key,
                Range=f"bytes={first}-{last}",
                **_customer_key(),
            )
        except RejectedError as error:
            if error.code == "InvalidRange":  # an object of no bytes
                return remote.ObjectRange(b"", 0, None)
            if error.code == "NoSuchKey":
                raise remote.missing(f"the key {self._key}") from None
            if error.code == "InvalidRequest":
                raise SourceError(
                    "S3 refused the request (InvalidRequest). For a state with a key of your own (SSE-C), set "
                    "AWS_SSE_CUSTOMER_KEY; for any other, unset it."
                ) from None
            if error.code == "NoSuchBucket":
                raise SourceError(f"there is no bucket {self._bucket}. Check its name.") from None
            if error.code in DENIED:
                raise SourceError(
                    f"permission denied. Allow s3:GetObject on {self._key}, and kms:Decrypt if it has a KMS "
                    "key. Without s3:ListBucket, a missing state is denied too."
                ) from None
            raise
        data = _body(reply)
        # A server that ignores Range sends everything.
        total = str(reply.get("ContentRange")).rpartition("/")[2]
        return remote.ObjectRange(data, int(total) if total.isdecimal() else len(data), reply.get("ETag"))


def _customer_key() -> dict[str, object]:
    if not (key := os.environ.get("AWS_SSE_CUSTOMER_KEY", "").strip()):
        return {}
    try:
        return {"SSECustomerAlgorithm": "AES256", "SSECustomerKey": b64decode(key, validate=True)}
    except ValueError:
        raise SourceError("AWS_SSE_CUSTOMER_KEY is not base64. Set it as for Terraform.") from None


def _body(reply: dict[str, Any]) -> bytes:
    from botocore.exceptions import BotoCoreError
    from urllib3.exceptions import HTTPError

    try:
        return bytes(reply["Body"].read())
    except (BotoCoreError, HTTPError, OSError):
        raise TransientError("the download broke off. Check the network, and run again.") from None
