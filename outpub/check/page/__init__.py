"""`outpub links --format html`: one file that needs no network and no server."""

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template

from outpub.check import summary
from outpub.check.findings import Check
from outpub.check.report import as_data


def as_page(found: Check) -> str:
    page, style, script = (
        (files(__name__) / name).read_text() for name in ("page.html", "page.css", "page.js")
    )
    # The script shows names only as text, and no name can end the element that holds them.
    data = json.dumps(as_data(found) | {"headline": summary.headline(found)}, separators=(",", ":"))
    policy = f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'"
    return Template(page).substitute(
        policy=policy, style=style, script=script, data=data.replace("<", "\\u003c")
    )


def _digest(text: str) -> str:
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()
