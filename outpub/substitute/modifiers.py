"""The modifiers that follow `|` in a placeholder. Errors quote no value."""

import base64
import hashlib
import re
from collections.abc import Callable, Sequence

import yaml

from outpub.model.errors import ConfigError, suggestion
from outpub.model.values import Json, Number, Unknown, as_text, parse_json
from outpub.substitute.jsonpath import LARGEST_RESULT, json_path
from outpub.yaml_files.tree import Node, expand, parse_documents

_LONGEST_CHAIN = 1000


def to_bytes(text: str) -> bytes:
    """The text's bytes. Bytes that are not UTF-8 travel between modifiers as surrogates."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeError:
        raise ConfigError("the value is not valid Unicode. Store it as base64.") from None


def from_base64(text: str) -> str | None:
    try:
        raw = base64.b64decode(text.replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        return None
    return raw.decode(errors="surrogateescape")


def to_base64(data: Json) -> str:
    return base64.b64encode(to_bytes(as_text(data))).decode()


def _base64decode(data: Json) -> Json:
    if (decoded := from_base64(as_text(data))) is None:
        raise ConfigError("the value is not base64. Remove base64decode, or correct the value.")
    return decoded


def _json_parse(data: Json) -> Json:
    try:
        return parse_json(data) if isinstance(data, str) else data
    except (ValueError, RecursionError):
        raise ConfigError("the value is not JSON. Remove the modifier, or correct the value.") from None


def _yaml_parse(data: Json) -> Json:
    try:
        (root,) = parse_documents(as_text(data))
        parsed: Json = expand(root, _yaml_scalar, lambda key: key.text)
    except (ConfigError, ValueError):
        raise ConfigError("the value is not one YAML document. Remove yamlParse, or correct it.") from None
    return parsed


def _yaml_scalar(node: Node) -> Json:
    """A scalar's typed value. Where readers differ, follow YAML 1.1, as Kubernetes does."""
    if not isinstance(data := node.scalar(), Unknown):
        return data
    if not node.tag and re.fullmatch(r"[A-Za-z]+|[-+]?0[0-7]+|0x[0-9A-Fa-f]+", node.text):
        read = yaml.safe_load(node.text)
        return read if isinstance(read, bool | str) else Number(str(read))
    return node.text


def _indent(data: Json, argument: str) -> Json:
    if not re.fullmatch(r"[0-9]{1,3}", argument):
        raise ConfigError("indent needs a number of spaces, as in indent 4.")
    _check_size(as_text(data).count("\n") * int(argument))
    return re.sub(r"\n(?=[^\r\n])", "\n" + " " * int(argument), as_text(data))


_PLAIN: dict[str, Callable[[Json], Json]] = {
    "base64encode": to_base64,
    "base64decode": _base64decode,
    "jsonParse": _json_parse,
    "yamlParse": _yaml_parse,
    "sha256sum": lambda data: hashlib.sha256(to_bytes(as_text(data))).hexdigest(),
}
_WITH_ARGUMENT: dict[str, Callable[[Json, str], Json]] = {
    "indent": _indent,
    "jsonPath": lambda data, template: json_path(_json_parse(data), template),
}


def _check_size(characters: int) -> None:
    if characters > LARGEST_RESULT:
        raise ConfigError(f"the result passes the limit of {LARGEST_RESULT >> 20} MiB. Use fewer modifiers.")


def modified(data: Json, modifiers: Sequence[str]) -> Json:
    if sum(map(len, modifiers)) > _LONGEST_CHAIN:
        raise ConfigError(f"its modifiers pass the limit of {_LONGEST_CHAIN:,} characters. Shorten them.")
    for modifier in modifiers:
        data = _modify(data, modifier)
        _check_size(len(as_text(data)))
    return data


def _modify(data: Json, modifier: str) -> Json:
    name, _, argument = " ".join(modifier.split()).partition(" ")
    if name in _WITH_ARGUMENT:
        return _WITH_ARGUMENT[name](data, argument)
    if name not in _PLAIN:
        known = sorted([*_PLAIN, *_WITH_ARGUMENT])
        hint = suggestion(name, known) or f" The modifiers are {', '.join(known)}."
        raise ConfigError(f"there is no modifier {name!r}.{hint}")
    if argument:
        raise ConfigError(f"{name} takes no argument. Is a | missing?")
    return _PLAIN[name](data)
