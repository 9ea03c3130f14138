"""The gcs backend."""

import os
from functools import partial
from importlib import import_module
from typing import Any

from outpub.model.errors import OutpubError, TransientError, needs_extra
from outpub.model.outputs import Snapshot
from outpub.model.urls import Url
from outpub.remote import google_sign_in
from outpub.remote.statuses import error_for
from outpub.sources.backends import remote
from outpub.sources.formats.parse import MissingStateError
from outpub.sources.formats.resources import Reducer


class GcsState:
    def __init__(self, location: str) -> None:
        url = Url.parse(location)
        url.allow(["workspace"])
        self._bucket, self._prefix = remote.parts_of(url, r"([\w.-]+)(?:/(.*?))?/?", "BUCKET/PREFIX")
        self._workspace = remote.workspace_of(url)

    def read(self, reducer: Reducer | None) -> Snapshot:
        bucket = _client().bucket(self._bucket)
        name = f"{self._prefix}/{self._workspace or 'default'}.tfstate".removeprefix("/")
        try:
            return remote.read_object(f"the object {name}", partial(_fetch, bucket, name), reducer)
        except MissingStateError:
            # People paste the object's own name. It comes second, since a prefix may end in .tfstate too.
            if self._workspace or not self._prefix.endswith(".tfstate"):
                raise
        return remote.read_object(
            f"the object {self._prefix}", partial(_fetch, bucket, self._prefix), reducer
        )


def _client() -> Any:
    with needs_extra("gcp", "Reading from Cloud Storage"):
        storage = import_module("google.cloud.storage")
    # An emulator takes no credentials.
    is_emulated = os.environ.get("STORAGE_EMULATOR_HOST") and not os.environ.get("GOOGLE_OAUTH_ACCESS_TOKEN")
    return storage.Client(
        project=None, credentials=None if is_emulated else google_sign_in.credentials(for_state=True)
    )


def _fetch(bucket: Any, name: str, first: int, last: int) -> remote.ObjectRange:
    options = {"retry": None, "timeout": (remote.CONNECT_TIMEOUT, remote.READ_TIMEOUT)}
    blob = bucket.blob(name)
    try:
        blob.reload(**options)
        size, generation = int(blob.size), blob.generation
    except Exception as error:
        raise _explain(error, name) from None
    if first >= size:
        return remote.ObjectRange(b"", size, generation)
    try:
        # A new Blob, since the loaded one would send the token wherever its mediaLink points.
        # Raw, since Google ignores the range of an object that it decompresses.
        data = bucket.blob(name, generation=generation).download_as_bytes(
            start=first, end=min(last, size - 1), raw_download=True, checksum=None, **options
        )
    except Exception as error:
        problem = _explain(error, name)
        if isinstance(problem, MissingStateError):
            problem = TransientError("the state keeps changing while it is read. Run again after the apply.")
        raise problem from None
    return remote.ObjectRange(data[first : last + 1] if len(data) == size else data, size, generation)


def _explain(error: Exception, name: str) -> OutpubError:
    from google.api_core.exceptions import GoogleAPICallError
    from google.auth.exceptions import GoogleAuthError, TransportError
    from urllib3.exceptions import HTTPError

    status = int(error.code or 0) if isinstance(error, GoogleAPICallError) else 0
    if status == 404:
        return remote.missing(f"the object {name}")
    if isinstance(error, OSError | HTTPError | TransportError):
        return TransientError("no reply from Cloud Storage. Check the network and any proxy.")
    return error_for(
        401 if isinstance(error, GoogleAuthError) else status,
        not_signed_in=google_sign_in.refusal(error),
        denied=f"permission denied. Grant storage.objects.get on {name}.",
        temporary=f"Cloud Storage answered {status}. Run again later.",
        otherwise=f"Cloud Storage refused the request ({status or type(error).__name__}). "
        "For a state with its own encryption key, give outpub the configuration's folder.",
    )
