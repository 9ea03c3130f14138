"""Writes YAML that looks hand-written, and that YAML 1.1, YAML 1.2 and Go all read alike."""

import io
import json
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass

import yaml
from yaml.emitter import Emitter, ScalarAnalysis

from outpub.model.values import Number, Unknown, compact_json

# What YAML 1.1, YAML 1.2 or Go takes for something other than a string. Go drops each _ from a number.
_NOT_A_STRING = re.compile(
    r"""  | ~ | = | << | null | true | false | y | n | yes | no | on | off | [-+]?\.(inf|nan)
    | [-+]?_*0_*(x[0-9a-f_]+ | [ob][-+0-9_]+)
    | ([-+][0-9_]* | [0-9][0-9_]*)? (\.[0-9_]*)? (?<=[0-9_.]) (e[-+0-9_]+)?
    | [-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?
    | [0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([t\s]+[0-9]{1,2}:.*)?""",
    re.VERBOSE | re.IGNORECASE,
)
# Controls, and the characters that only some readers take for a line break.
_UNPRINTABLE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(rf"[\t\n{_UNPRINTABLE}]")
_SYNTAX = re.compile(r"""^([ ,\[\]{}#&*!|>'"%@`?:]|-( |$)|---|\.\.\.)|: | #|[ :]$""")
_FLOW_SYNTAX = re.compile(r"[,\[\]{}?:]")
# A block would need an indicator for these, or lose them to an editor that trims white space.
_NOT_FOR_A_BLOCK = re.compile(rf"[{_UNPRINTABLE}]|\A[ \t\n]|[ \t]$|\n\n\Z", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Verbatim:
    """A scalar to write just as somebody spelled it, such as `0644` or `yes`."""

    text: str


def is_ambiguous(text: str) -> bool:
    """Whether some reader would not take the text, unquoted, for a string."""
    return bool(_NOT_A_STRING.fullmatch(text))


def needs_quotes(text: str) -> bool:
    """Whether some reader would reject the text, unquoted, or take it for something else."""
    return is_ambiguous(text) or bool(_SYNTAX.search(text))


def double_quoted(text: str) -> str:
    """The text in double quotes, which is valid as both YAML and JSON."""
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))


def scalar_text(data: object, *, quote: str = "", flow: bool = False) -> str:
    """A scalar on one line. `quote` asks for that kind of quotes, if the data is a string."""
    if isinstance(data, Unknown):
        data = compact_json(data)
    if isinstance(data, str):
        return _string_text(data, quote, flow)
    if isinstance(data, Number):
        return data.digits
    if isinstance(data, Verbatim):
        return data.text
    if data is None or isinstance(data, int):
        return json.dumps(data)
    raise TypeError(f"cannot write a {type(data).__name__} as YAML")


def _string_text(text: str, quote: str, flow: bool) -> str:
    if quote == '"' or _NEEDS_ESCAPE.search(text):
        return double_quoted(text)
    if not (quote or needs_quotes(text) or (flow and _FLOW_SYNTAX.search(text))):
        return str(text)
    if quote or '"' in text or "\\" in text:
        return "'" + text.replace("'", "''") + "'"
    return f'"{text}"'


class _Layout(Emitter):
    """Uses PyYAML only to lay out lines. Its own quoting is slow, and is safe only for YAML 1.1."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def analyze_scalar(self, scalar: str) -> ScalarAnalysis:
        return ScalarAnalysis(scalar, False, False, True, True, True, True, True)

    def choose_scalar_style(self) -> str:
        assert isinstance(self.event, yaml.ScalarEvent)
        return str(self.event.style)

    def write_plain(self, text: str, split: bool = True) -> None:
        self.write_indicator(text, True)


_SEQUENCE = yaml.SequenceStartEvent(None, None, True), yaml.SequenceEndEvent()
_MAPPING = yaml.MappingStartEvent(None, None, True), yaml.MappingEndEvent()


def dump_yaml(data: object, *, literal_blocks: bool = True) -> str:
    """One document, with no `---`."""
    if not isinstance(data, Mapping | list | tuple) and not (literal_blocks and _suits_a_block(data)):
        return scalar_text(data) + "\n"
    stream = io.StringIO()
    emit = _Layout(stream, width=sys.maxsize, allow_unicode=True).emit

    def write(item: object, block: bool) -> None:
        if isinstance(item, list | tuple):
            emit(_SEQUENCE[0])
            for member in item:
                write(member, literal_blocks)
            emit(_SEQUENCE[1])
        elif not isinstance(item, str) and isinstance(item, Mapping):
            emit(_MAPPING[0])
            for key, member in item.items():
                write(key, False)
                write(member, literal_blocks)
            emit(_MAPPING[1])
        elif block and _suits_a_block(item):
            emit(yaml.ScalarEvent(None, None, (True, True), str(item), style="|"))
        else:
            emit(yaml.ScalarEvent(None, None, (True, True), scalar_text(item), style=""))

    emit(yaml.StreamStartEvent())
    emit(yaml.DocumentStartEvent())
    write(data, literal_blocks)
    emit(yaml.DocumentEndEvent())
    emit(yaml.StreamEndEvent())
    return stream.getvalue()


def _suits_a_block(data: object) -> bool:
    return isinstance(data, str) and "\n" in data and not _NOT_FOR_A_BLOCK.search(data)


def flow_text(data: object, *, as_json: bool = False, indent: str = "") -> str:
    """Flow style: on one line or, with `indent`, one member a line."""
    if isinstance(data, Mapping):
        brackets = "{}"
        members = [
            f"{flow_text(key, as_json=as_json)}: {flow_text(member, as_json=as_json, indent=indent)}"
            for key, member in data.items()
        ]
    elif isinstance(data, list | tuple):
        brackets = "[]"
        members = [flow_text(member, as_json=as_json, indent=indent) for member in data]
    else:
        return scalar_text(data, quote='"' if as_json else "", flow=True)
    if indent and members:
        return brackets[0] + ("\n" + ",\n".join(members)).replace("\n", "\n" + indent) + "\n" + brackets[1]
    return brackets[0] + ", ".join(members) + brackets[1]
