"""`outpub links --format html`: one file that needs no network and no server."""

import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from importlib.resources import files
from string import Template

from outpub.check import summary
from outpub.check.findings import Check, Link
from outpub.check.report import as_data

# The scripts share one scope, and each needs only earlier ones while it loads.
_SCRIPTS = (
    "elements",
    "model",
    "address",
    "badges",
    "filters",
    "list",
    "chain",
    "picture",
    "detail",
    "notes",
    "main",
)
_STYLES = ("page", "list", "detail", "picture")


def as_page(found: Check) -> str:
    style = "\n".join(_text(f"style/{name}.css") for name in _STYLES)
    script = "\n".join(_text(f"script/{name}.js") for name in _SCRIPTS)
    policy = f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'"
    additions = {
        "headline": summary.headline(found),
        "change": summary.change_of(found),
        "title_without_reader": summary.title_without_reader(found),
        "link_ids": list(_ids(found.links)),
    }
    # The script shows names only as text, and no name can end the element that holds them.
    data = json.dumps(as_data(found) | additions, separators=(",", ":")).replace("<", "\\u003c")
    return Template(_text("page.html")).substitute(policy=policy, style=style, script=script, data=data)


def _ids(links: Iterable[Link]) -> Iterator[str]:
    """A short name for each link in the page's address. It holds in a later page, whatever the verdict."""
    seen: Counter[object] = Counter()
    for link in links:
        reader = (link.env, link.deployer, link.kind, link.reader, link.location)
        identity = (*reader, link.entry, link.field, link.secret, link.key)
        seen[identity] += 1
        yield sha256(json.dumps([identity, seen[identity]]).encode()).hexdigest()[:12]


def _text(path: str) -> str:
    return (files(__name__) / path).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()
