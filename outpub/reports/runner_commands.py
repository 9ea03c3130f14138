"""Keeps printed text from being a command to a CI runner.

GitHub's runner obeys a line that starts with `::`, and `##[` anywhere in a line. Azure's obeys `##vso[`.
"""

import re

# Colours are taken off after this, so they do not count as the start of a line.
_LINE_START = re.compile(r"^((?:[^\S\n]|\x1b\[[0-9;]*m)*):(?=:)", re.MULTILINE)
_BRACKET = re.compile(r"(##(?:vso)?)\[", re.IGNORECASE)


def inert(text: str) -> str:
    """Escapes what a CI runner would take for a command.

    The escapes mean the same character in JSON, so JSON keeps its meaning.
    """
    return _BRACKET.sub(r"\1\\u005b", _LINE_START.sub(r"\1\\u003a", text))


def inert_yaml(text: str) -> str:
    """The same documents. Escapes work only between double quotes, so each scalar that needs one gets those."""
    if inert(text) == text:
        return text
    import yaml

    pieces, position = [], 0
    for token in yaml.scan(text, yaml.SafeLoader):
        if not isinstance(token, yaml.ScalarToken):
            continue
        start, end = token.start_mark.index, token.end_mark.index
        written = text[start:end]
        if inert(written) != written:
            quoted = yaml.safe_dump(token.value, default_style='"', width=float("inf")).rstrip("\n")
            pieces += [text[position:start], quoted, "\n" if written.endswith("\n") else ""]
            position = end
    return inert("".join([*pieces, text[position:]]))
