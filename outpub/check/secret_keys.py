"""How ESO turns what it fetches into a Secret's keys."""

import re
from collections.abc import Mapping

from outpub.manifests.template_syntax import parse_template
from outpub.model.errors import ConfigError
from outpub.readers import go_regexp
from outpub.readers.found import Fetch

_INDEXED = re.compile(r"""\bindex\s+\$?\.\s+["`]([^"`]+)["`]""")
_FORGIVING = frozenset({"default", "or", "and", "coalesce", "empty", "hasKey", "ternary"})
_NOT_IN_A_KEY = re.compile(r"[^\w.-]")


def key_for(fetch: Fetch, name: str) -> str | None:
    """The key that `dataFrom` gives a field or a found entry. Returns None if that cannot be told."""
    if not fetch.rewrites:
        is_unicode = fetch.conversion == "Unicode"
        return _NOT_IN_A_KEY.sub(lambda odd: f"_U{ord(odd[0]):04x}_" if is_unicode else "_", name)
    key: str | None = name
    for rewrite in fetch.rewrites:
        rule = rewrite.get("regexp")
        if key is None or not isinstance(rule, Mapping):
            return None
        key = go_regexp.replaced(str(rule.get("source", "")), str(rule.get("target", "")), key)
    return key


def inputs_of(template: str) -> dict[str, bool]:
    """The fetched keys that a template names, and whether it surely needs each.

    ESO fails on a `.key` that is missing, even under `default`. `index` gives an empty text instead.
    """
    try:
        parsed = parse_template(template)
    except ConfigError:
        return {}
    has_no_fallback = not (parsed.has_branches or parsed.functions & _FORGIVING)
    names = dict.fromkeys((path.partition(".")[0] for path in sorted(parsed.fields)), False)
    return (
        names
        | dict.fromkeys(_INDEXED.findall(template), has_no_fallback)
        | dict.fromkeys(sorted(parsed.needed), True)
    )
