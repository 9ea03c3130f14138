"""outpub.yaml as plain data, with the line of every key."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from outpub.disk import decoded, with_home
from outpub.model.errors import ConfigError, in_file
from outpub.model.references import Steps
from outpub.model.values import UNKNOWN, Json
from outpub.yaml_files.tree import Node, check_aliases, parse_documents

LARGEST_CONFIG = 2 * 2**20


class Bare(str):
    """An unquoted scalar. It is text, so `no` and `012` are names, unless a literal asks for its type."""

    typed: Json


Data: TypeAlias = "str | list[Data] | dict[str, Data] | None"


@dataclass(slots=True)
class Document:
    file: Path
    data: Data = None
    naming_variables: set[str] = field(default_factory=set)
    lines: dict[Steps, int] = field(default_factory=dict)

    def path(self, text: str) -> Path:
        """A path in the config, which starts at its folder."""
        if re.search(r"^[\u2018\u201c]", text) or (os.sep == "/" and "\\" in text):
            raise ConfigError(
                "the path holds a backslash or a curly quote. Write it with / and straight quotes."
            )
        return self.file.parent / with_home(text)

    def place(self, *steps: str | int) -> str:
        while steps and steps not in self.lines:
            steps = steps[:-1]
        return f"{self.file}:{self.lines.get(steps, 1)}"


def read_document(file: Path) -> Document:
    try:
        with file.open("rb") as stream:
            content = stream.read(LARGEST_CONFIG + 1)
        if len(content) > LARGEST_CONFIG:
            raise ConfigError(f"{file}: it passes the limit of {LARGEST_CONFIG >> 20} MiB. Split it in two.")
    except FileNotFoundError:
        raise ConfigError(
            f"{file}: there is no such file. Name a config with -c, pass SOURCE and --to URL, or start one "
            "with outpub init."
        ) from None
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read: {error.strerror}. Name a config file with -c.") from None
    with in_file(file):
        roots = [root for root in parse_documents(decoded(content, exact=True)) if not root.is_null]
        for root in roots:
            check_aliases(root)
    if len(roots) != 1:
        what = f"{file}:{roots[1].line}: a second document starts here" if roots else f"{file}: it is empty"
        raise ConfigError(f"{what}. A config is one YAML document that starts with version: 1.")
    document = Document(file)
    document.data = _data(roots[0], (), document)
    return document


def _data(node: Node, steps: Steps, document: Document) -> Data:
    document.lines.setdefault(steps, node.line)
    node = node.resolved
    if node.kind == "list":
        return [_data(item, (*steps, index), document) for index, item in enumerate(node.values)]
    if node.kind == "mapping":
        if repeated := node.repeated_key():
            raise ConfigError(
                f"{document.file}:{repeated.line}: the key {repeated.text} is repeated. Keep one."
            )
        for key in node.keys:
            if re.search(r"[^\S ]", key.text):
                raise ConfigError(
                    f"{document.file}:{key.line}: this key holds a no-break space. Use a plain one."
                )
        document.lines.update({(*steps, key.resolved.text): key.line for key in node.keys})
        return {key: _data(member, (*steps, key), document) for key, member in node.members().items()}
    typed = node.scalar()
    if typed is None or isinstance(typed, str):
        return typed
    bare = Bare(node.text)
    bare.typed = node.text if typed is UNKNOWN else typed
    return bare
