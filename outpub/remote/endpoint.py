"""Checks a URL's `endpoint` option, and explains an endpoint that does not answer."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from outpub.model.errors import ConfigError, StoreError, UnreachableError
from outpub.model.urls import Url

# Strict, so that no HTTP library can find another host in it than `is_loopback` does.
_ADDRESS = re.compile(r"https?://([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?")


def is_loopback(address: str) -> bool:
    try:
        host = urlsplit(address).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def checked_endpoint(url: Url) -> str | None:
    if "endpoint" not in url.options:
        return None
    address = url.options["endpoint"].removesuffix("/")
    try:
        valid = _ADDRESS.fullmatch(address) and urlsplit(address).port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ConfigError(f"{url}: endpoint must be https://HOST or https://HOST:PORT, with no path.")
    if address.startswith("http://") and not is_loopback(address):
        raise ConfigError(f"{url}: endpoint would carry secrets unencrypted. Use https://.")
    return address


def no_reply(error: Exception, address: str, problem: str) -> StoreError:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return StoreError(f"the certificate of {address} is not trusted. Set REQUESTS_CA_BUNDLE.")
    return UnreachableError(problem)


def empty_reply(request: str, service: str) -> StoreError:
    """The error for a reply that reports success but lacks what the service always sends."""
    return UnreachableError(f"the reply to {request} is not {service}'s. Check endpoint and any proxy.")
