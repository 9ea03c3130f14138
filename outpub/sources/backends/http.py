"""The http backend, which GitLab's managed state also uses."""

import base64
import os
import re
import ssl
import tempfile
from pathlib import Path

from outpub.model.errors import ConfigError, SourceError
from outpub.model.outputs import Snapshot
from outpub.model.urls import Url
from outpub.sources.backends import remote
from outpub.sources.formats.parse import MissingStateError, parse
from outpub.sources.formats.resources import Reducer


class HttpState:
    def __init__(self, location: str) -> None:
        if not re.fullmatch(r"\w+://([\w.-]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?([/?]\S*)?", location):
            raise ConfigError("the URL must have the form https://HOST/PATH, with any space written as %20.")
        if "workspace" in Url.parse(location).options:
            raise ConfigError("the http backend has no workspaces. Give each state's own address.")
        self._address = location

    def read(self, reducer: Reducer | None) -> Snapshot:
        from outpub.sources.backends import web

        # Where Terraform is told which server the credentials are for, no other gets them.
        home = os.environ.get("TF_HTTP_ADDRESS") or self._address
        access = web.WebAccess(home, _authorization(), _tls())

        def attempt() -> Snapshot | None:
            with web.get(self._address, access) as reply:
                if reply.status in (204, 404):
                    return None
                reply.check("Check TF_HTTP_USERNAME, TF_HTTP_PASSWORD and any TF_HTTP_ADDRESS.")
                return parse(reply, reducer)

        snapshot = remote.retrying(attempt)
        if snapshot is None:
            raise MissingStateError(
                "the server has no state there, or hides it from this user. Check the address, or apply first."
            )
        return snapshot


def _authorization() -> str | None:
    user, password = (os.environ.get(f"TF_HTTP_{name}", "") for name in ("USERNAME", "PASSWORD"))
    return "Basic " + base64.b64encode(os.fsencode(f"{user}:{password}")).decode() if user else None


def _tls() -> ssl.SSLContext | None:
    """The TLS settings from Terraform's variables. These variables hold PEM text, not paths."""
    authority, certificate, key = (
        os.environ.get(f"TF_HTTP_CLIENT_{name}_PEM", "")
        for name in ("CA_CERTIFICATE", "CERTIFICATE", "PRIVATE_KEY")
    )
    if not (authority or certificate or key):
        return None
    try:
        context = ssl.create_default_context(cadata=authority or None)
        if certificate or key:
            # OpenSSL takes a key only from a file. The folder is private, and lasts a moment.
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "client.pem")
                path.write_text(f"{certificate}\n{key}\n")
                context.load_cert_chain(path, password="")
    except (OSError, ValueError, TypeError):
        raise SourceError(
            "the TF_HTTP_CLIENT_*_PEM variables must hold PEM text, and a certificate needs its key."
        ) from None
    return context
