"""The s3 backend."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from outpub.model.errors import SourceError, TransientError
from outpub.model.outputs import Snapshot
from outpub.model.urls import Url
from outpub.sources.backends import remote
from outpub.stores.ssm.rules import SsmRules

if TYPE_CHECKING:
    from outpub.stores.aws.api import Api

T = TypeVar("T")
Item = TypeVar("Item")

_SIGN_IN = ("region", "profile", "role", "external-id", "account", "endpoint")


class _Access(SsmRules):
    """Api signs in from a store's rules. Only their options for that are used here, so any AWS store's do."""

    service = "s3"


class S3State:
    def __init__(self, location: str) -> None:
        url = Url.parse(location)
        url.allow([*_SIGN_IN, "workspace", "workspace-key-prefix"])
        self._bucket, self._key = remote.parts_of(url, r"([\w.-]+)/(.*[^/])", "BUCKET/KEY")
        if workspace := remote.workspace_of(url):
            self._key = (
                f"{url.options.get('workspace-key-prefix', 'env:').strip('/')}/{workspace}/{self._key}"
            )
        options = {name: value for name, value in url.options.items() if name in _SIGN_IN}
        self._access = _Access(Url(url.scheme, self._bucket, options))

    def read(self) -> Snapshot:
        from outpub.stores.aws.api import Api

        api = remote.retrying(lambda: Api(self._access, _Unpaced()))
        return remote.read_object(f"the key {self._key}", partial(self._fetch, api))

    def _fetch(self, api: "Api", first: int, last: int) -> remote.Piece:
        from outpub.stores.aws.errors import DENIED, RefusedError

        try:
            reply = api.call(
                "s3:GetObject", Bucket=self._bucket, Key=self._key, Range=f"bytes={first}-{last}"
            )
        except RefusedError as error:
            if error.code == "InvalidRange":  # an object of no bytes
                return remote.Piece(b"", 0, None)
            if error.code == "NoSuchKey":
                raise remote.missing(f"the key {self._key}") from None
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
        return remote.Piece(data, int(total) if total.isdecimal() else len(data), reply.get("ETag"))


class _Unpaced:
    def call(self, lane: str, request: Callable[[], T]) -> T:
        return request()

    def each(self, work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
        return [work(item) for item in items]


def _body(reply: dict[str, Any]) -> bytes:
    from botocore.exceptions import BotoCoreError
    from urllib3.exceptions import HTTPError

    try:
        return bytes(reply["Body"].read())
    except (BotoCoreError, HTTPError, OSError):
        raise TransientError("the download broke off. Check the network, and run again.") from None
