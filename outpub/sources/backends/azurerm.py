"""The azurerm backend."""

import logging
import os
import re
from functools import partial
from typing import Any

from outpub.model.errors import ConfigError, OutpubError, SourceError, TransientError, needs_extra
from outpub.model.outputs import Snapshot
from outpub.model.urls import Url
from outpub.remote import azure_sign_in as credentials
from outpub.remote.endpoint import checked_endpoint, is_loopback
from outpub.remote.statuses import error_for
from outpub.sources.backends import remote
from outpub.sources.formats.resources import Reducer

# Each cloud's domain for storage, and its sign-in host.
_CLOUDS = {
    "public": ("windows.net", None),
    "usgovernment": ("usgovcloudapi.net", "login.microsoftonline.us"),
    "china": ("chinacloudapi.cn", "login.chinacloudapi.cn"),
}


class AzureState:
    def __init__(self, location: str) -> None:
        url = Url.parse(location)
        url.allow(["workspace", "credential", "endpoint"])
        self._account, self._container, self._key = remote.parts_of(
            url, r"([a-z0-9]{3,24})/([a-z0-9$-]+)/(.*[^/])", "ACCOUNT/CONTAINER/KEY"
        )
        if workspace := remote.workspace_of(url):
            self._key += f"env:{workspace}"
        self._kind = url.choice("credential", *credentials.KINDS)
        self._kind_is_chosen = "credential" in url.options
        cloud = os.environ.get("ARM_ENVIRONMENT", "").lower() or "public"
        if cloud not in _CLOUDS and "endpoint" not in url.options:
            raise ConfigError(
                f"ARM_ENVIRONMENT is none of {', '.join(_CLOUDS)}. Correct it, or add endpoint=."
            )
        domain, self._authority = _CLOUDS.get(cloud, _CLOUDS["public"])
        self._endpoint = checked_endpoint(url) or f"https://{self._account}.blob.core.{domain}"
        if is_loopback(self._endpoint):  # an emulator has the account in its path
            self._endpoint += f"/{self._account}"

    def read(self, reducer: Reducer | None) -> Snapshot:
        with needs_extra("azure", "Reading from Azure Blob Storage"):
            from azure.storage.blob import BlobClient

        logging.getLogger("azure").setLevel(logging.CRITICAL + 1)
        try:
            blob = BlobClient(
                self._endpoint,
                self._container,
                self._key,
                credential=self._credential(),
                retry_total=0,
                permit_redirects=False,
                connection_timeout=remote.CONNECT_TIMEOUT,
                read_timeout=remote.READ_TIMEOUT,
            )
        except ValueError:
            raise SourceError("an http:// endpoint needs ARM_ACCESS_KEY or ARM_SAS_TOKEN.") from None
        with blob:
            return remote.read_object(f"the blob {self._key}", partial(self._fetch, blob), reducer)

    def _credential(self) -> Any:
        from azure.core.credentials import AzureNamedKeyCredential, AzureSasCredential

        if not self._kind_is_chosen:
            if key := os.environ.get("ARM_ACCESS_KEY"):
                return AzureNamedKeyCredential(self._account, key)
            if signature := os.environ.get("ARM_SAS_TOKEN"):
                return AzureSasCredential(signature)
        return credentials.credential(self._kind, self._authority)

    def _fetch(self, blob: Any, first: int, last: int) -> remote.ObjectRange:
        try:
            download = blob.download_blob(first, last - first + 1, decompress=False)
            size = int(download.properties.content_range.rpartition("/")[2])
            return remote.ObjectRange(download.readall(), size, download.properties.etag)
        except Exception as error:  # the SDK's errors quote the URL, with any signature in it
            if getattr(error, "status_code", None) == 416:  # a blob of no bytes, which locking leaves
                return remote.ObjectRange(b"", 0, None)
            raise self._explain(error) from None

    def _explain(self, error: Exception) -> OutpubError:
        from azure.core import exceptions as sdk

        status = getattr(error, "status_code", None) or 0
        code = getattr(error, "error_code", "")
        code = getattr(code, "value", code)
        cause = code if re.fullmatch("[A-Za-z]{1,60}", str(code or "")) else status or type(error).__name__
        if cause == "ContainerNotFound":
            return SourceError(f"there is no container {self._container}. Check its name.")
        if status == 404:
            return remote.missing(f"the blob {self._key}")
        if isinstance(error, sdk.ServiceRequestError | sdk.ServiceResponseError | sdk.IncompleteReadError):
            return TransientError(
                f"no reply from {self._endpoint}. Check the account's name and the network."
            )
        if isinstance(error, sdk.ClientAuthenticationError) and status not in (401, 403):
            return SourceError(credentials.sign_in_problem(self._kind, error))
        denied = (
            f"Azure denied the request ({cause}). Check ARM_ACCESS_KEY or ARM_SAS_TOKEN, "
            "or grant the role Storage Blob Data Reader."
        )
        return error_for(
            status,
            not_signed_in=denied,
            denied=denied,
            temporary=f"Azure answered {status}. Run again later.",
            otherwise=f"the request to Azure failed ({cause}). Check the endpoint and the credentials.",
        )
