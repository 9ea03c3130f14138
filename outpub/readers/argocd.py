"""Argo CD's readers: `$secret:key` in its settings, and an ApplicationSet's use of cluster annotations."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in
from outpub.readers.found import AnnotationUse, Location, Manifest, SecretUse, Use
from outpub.readers.locating import Locator

# Settings whose text is YAML, in which Argo CD replaces each value that starts with a dollar sign.
SETTINGS = frozenset({"dex.config", "oidc.config", "extension.config"})
OWN_SECRET = "argocd-secret"
_REFERENCE = r"\$(?:([a-z0-9][-a-z0-9.]*):)?([-\w.]+)"
_AS_VALUE = re.compile(rf"""(?m)^[^#\n]*?(?::|-)[ ]+["']?{_REFERENCE}["']?[ ]*(?:[,}}#].*)?$""")
_ACTION = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_ANNOTATION = re.compile(
    r'^\s*metadata\.annotations\.(\S+)\s*$|\.metadata\.annotations\.(\w+)|\.metadata\.annotations\s+"([^"]+)"'
)
_GUARD = re.compile(r"\b(if|with|range|default|or|and|coalesce|ternary|hasKey|empty)\b")


def settings_uses(manifest: Manifest, settings: Fields, locate: Locator) -> Iterator[SecretUse]:
    """`settings` is argocd-cm's data, or the part of a chart's values that becomes it."""
    for name, text in settings.items():
        if name in SETTINGS and isinstance(text, str):
            start = locate(settings, name)
            for match in _AS_VALUE.finditer(text):
                line = start.line and start.line + 1 + text.count("\n", 0, match.start())
                location = replace(start, line=line) if not manifest.unit else start
                yield _use(manifest, location, match)


def pointer_uses(manifest: Manifest, secret: Fields, locate: Locator) -> Iterator[SecretUse]:
    """The webhook keys of argocd-secret that point at another Secret."""
    for part in ("data", "stringData"):
        for name, text in mapping_at(secret, part).items():
            if name.startswith("webhook.") and isinstance(text, str):
                with suppress(ValueError):
                    match = re.fullmatch(_REFERENCE, b64decode(text).decode() if part == "data" else text)
                    if match and match[1]:
                        yield _use(manifest, locate(secret[part], name), match)


def _use(manifest: Manifest, location: Location, match: re.Match[str]) -> SecretUse:
    return SecretUse(manifest, location, manifest.namespace, match[1] or OWN_SECRET, match[2], use=Use.ARGOCD)


def annotation_uses(manifest: Manifest, spec: Fields, locate: Locator) -> Iterator[AnnotationUse]:
    generators = list(_generators(spec))
    selectors = tuple(
        mapping_at(found, "clusters", "selector") for found in generators if "clusters" in found
    )
    # Another generator may bring parameters of the same name, or leave clusters out.
    is_filtered = any("selector" in found or "merge" in found for found in generators)
    uses: dict[str, AnnotationUse] = {}
    for holder, name, text in _texts(spec) if selectors else ():
        is_guarded = any(_GUARD.search(action) for action in _ACTION.findall(text))
        for action in _ACTION.findall(text):
            for groups in _ANNOTATION.findall(action):
                key = "".join(groups)
                if key not in uses or uses[key].is_optional:
                    uses[key] = AnnotationUse(
                        manifest, locate(holder, name), key, selectors, is_guarded or is_filtered
                    )
    yield from uses.values()


def _generators(holder: Fields, depth: int = 0) -> Iterator[Fields]:
    """Argo CD lets a matrix or a merge be nested once."""
    for generator in mappings_in(holder.get("generators")) if depth < 3 else ():
        yield generator
        for kind in ("matrix", "merge"):
            yield from _generators(mapping_at(generator, kind), depth + 1)


def _texts(spec: Fields) -> Iterator[tuple[Fields, str, str]]:
    """Each text with the annotations in it, and the mapping and key that it is under."""
    waiting: list[tuple[Fields, str, object]] = [
        (spec, name, data) for name, data in reversed(list(spec.items()))
    ]
    seen = set()
    while waiting:
        holder, name, data = waiting.pop()
        if isinstance(data, str) and "metadata.annotations" in data:
            yield holder, name, data
        elif isinstance(data, dict | list) and id(data) not in seen:
            seen.add(id(data))
            if isinstance(data, dict):
                waiting += [(data, key, member) for key, member in reversed(data.items())]
            else:
                waiting += [(holder, name, item) for item in reversed(data)]
