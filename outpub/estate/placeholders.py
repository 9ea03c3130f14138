"""The placeholders: `<path:PATH#KEY#VERSION | modifier>` and, with an annotation, `<KEY>`."""

import re
from dataclasses import dataclass

# Text that only looks similar is left alone: Flask's /<path:name>, or a < b && c > d.
_PLACEHOLDER = re.compile(
    r"""<[ ]*+
    (?: path:(?P<path>[^#<>|\n]++) \#(?P<key>[^#<>|]++) (?:\#(?P<version>[^#<>|]++))?
      | (?P<bare>[\w.][\w ./@+=:-]*+) )
    (?P<modifiers>\|[^<>]*+)? >""",
    re.VERBOSE,
)
_MALFORMED = re.compile(r"<[ ]*+path:[^\s<>/#]*+[/#]")
_MODIFIER = re.compile(r"\|((?:\{[^{}]*+\}|[^|])*+)")


@dataclass(frozen=True, slots=True)
class Request:
    """What a placeholder asks the store for."""

    path: str
    key: str
    version: str | None = None
    kv_version: str | None = None

    def __str__(self) -> str:
        text = "#".join(filter(None, [self.path, self.key, self.version]))
        return f"<path:{text if text.isprintable() else ascii(text)}>"


@dataclass(frozen=True, slots=True)
class Placeholder:
    request: Request
    modifiers: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Defaults:
    """What a resource's annotations say about its placeholders."""

    path: str | None
    version: str | None
    kv_version: str | None


def is_malformed(text: object) -> bool:
    """Whether text that split_text left alone was surely meant as a placeholder."""
    return isinstance(text, str) and bool(_MALFORMED.search(text))


def split_text(text: str, defaults: Defaults) -> list[str | Placeholder]:
    """The text as its fixed parts and its placeholders."""
    parts: list[str | Placeholder] = []
    done = 0
    for found in _PLACEHOLDER.finditer(text):
        if found["path"]:
            path, key, version = found["path"], found["key"], found["version"]
        elif defaults.path:
            path, key, version = defaults.path, found["bare"], defaults.version
        else:
            continue
        request = Request(path.strip(), key.strip(), (version or "").strip() or None, defaults.kv_version)
        modifiers = tuple(map(str.strip, _MODIFIER.findall(found["modifiers"] or "")))
        parts += [text[done : found.start()], Placeholder(request, modifiers)]
        done = found.end()
    return [part for part in [*parts, text[done:]] if part]
