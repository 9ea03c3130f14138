"""GET requests whose credentials go to one origin only."""

import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from outpub.model.errors import SourceError, TransientError
from outpub.remote.deadlines import DOWNLOAD_DEADLINE, DeadlineError, within_deadline
from outpub.remote.statuses import error_for
from outpub.sources.backends.remote import CONNECT_TIMEOUT, RANGE, READ_TIMEOUT

_MOST_REDIRECTS = 5


def origin_of(address: str) -> tuple[str, str, int]:
    """The address's scheme, host and port as urllib3 sees them, since that is what connects. Raises ValueError."""
    url = urllib3.util.parse_url(address)
    return url.scheme or "", url.host or "", url.port or (443 if url.scheme == "https" else 80)


def resolve(address: str, target: str) -> str:
    """Where a redirect or a link in a reply leads."""
    try:
        target = urljoin(address, target)
    except ValueError:
        raise SourceError(
            "the server points to an address that is not valid. Check its URL setting."
        ) from None
    if urlsplit(address).scheme == "https" != urlsplit(target).scheme:
        raise SourceError("the server points to an address without TLS. Check its URL setting.")
    return target


@dataclass(frozen=True, slots=True, repr=False)
class WebAccess:
    home: str  # an address at the origin that may see the credentials
    authorization: str | None
    tls: ssl.SSLContext | None = None  # may hold a client certificate


@dataclass(frozen=True, slots=True, repr=False)
class Reply:
    status: int
    _raw: Any

    def read(self, size: int, /) -> bytes:
        read = partial(self._raw.read, min(size, RANGE), decode_content=True)
        return bytes(within_deadline(read, "the server", DOWNLOAD_DEADLINE))

    def check(self, remedy: str) -> None:
        """Raises an error unless the status is 200. `remedy` is for credentials that were refused."""
        if self.status == 200:
            return
        denied = f"the server denied the request ({self.status}). {remedy}"
        raise error_for(
            self.status,
            not_signed_in=denied,
            denied=denied,
            temporary=f"the server answered {self.status}. Run again later.",
            otherwise=f"the server answered {self.status}. Check the address.",
        )


@contextmanager
def get(address: str, access: WebAccess) -> Iterator[Reply]:
    """Gets an address, and follows its redirects.

    No error quotes an address or a reply: either may hold a signature.
    """
    try:
        with ExitStack() as stack:
            for _ in range(_MOST_REDIRECTS + 1):
                response = _send(stack, address, access)
                if not response.is_redirect:
                    try:
                        yield Reply(response.status_code, response.raw)
                    except DeadlineError:
                        stack.pop_all()  # closing would wait for the read that was left behind
                        raise
                    return
                address = resolve(address, response.headers["Location"])
            raise SourceError("the server keeps redirecting, perhaps to a sign-in page. Check the address.")
    except requests.exceptions.SSLError:
        raise SourceError(
            "the TLS connection failed. For a private certificate authority, set SSL_CERT_FILE."
        ) from None
    except (requests.ConnectionError, requests.Timeout):
        raise TransientError(
            "no reply from the server. Check the address, the network and any proxy."
        ) from None
    except ValueError:
        raise SourceError("an address or a credential has characters that HTTP does not allow.") from None
    except (urllib3.exceptions.HTTPError, requests.RequestException):
        raise TransientError("the download broke off. Check the network, and run again.") from None
    except OSError:
        raise SourceError("the CA bundle cannot be read. Check REQUESTS_CA_BUNDLE.") from None


def _send(stack: ExitStack, address: str, access: WebAccess) -> requests.Response:
    at_home = origin_of(address) == origin_of(access.home)

    def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
        if at_home and access.authorization:
            request.headers["Authorization"] = access.authorization
        return request

    session = stack.enter_context(requests.Session())
    session.mount("https://", _Adapter((access.tls if at_home else None) or ssl.create_default_context()))
    # With `auth` given, requests leaves ~/.netrc alone.
    timeout = (CONNECT_TIMEOUT, READ_TIMEOUT)
    send = partial(session.get, address, auth=sign, stream=True, allow_redirects=False, timeout=timeout)
    return stack.enter_context(within_deadline(send, "the server"))


class _Adapter(HTTPAdapter):
    """Trusts the system's authorities, as Terraform does, besides those that come with requests."""

    def __init__(self, tls: ssl.SSLContext) -> None:
        self._tls = tls
        super().__init__()

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**pool, "ssl_context": self._tls}
