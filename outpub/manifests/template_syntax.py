"""Reads a Go template far enough to tell whether ESO can parse it, and which fetched keys it uses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from outpub.model.errors import ConfigError

_TOKEN = re.compile(
    r"""(?P<end>\s+-\}\}|\s*\}\})
    | \s*+(?: (?P<text>"(?:[^"\\\n]|\\.)*+"|`[^`]*+`|'(?:[^'\\\n]|\\.)++')
            | (?P<number>[-+]?\.?[0-9][\w.]*+(?:(?<=[eEpP])[-+][0-9]++)?)
            | (?P<field>(?:\.\w*+)++)(?P<hyphen>(?:-[\w.]++)++)?
            | (?P<variable>\$\w*+)(?:\.\w++)*+
            | (?P<name>[^\W\d]\w*+)(?:\.\w++)*+
            | (?P<sign>\)(?:\.\w++)*+|:=|[(|=,]) )""",
    re.VERBOSE,
)
_TRIM = re.compile(r"-\s")
_COMMENT = re.compile(r"/\*.*?\*/(?:\s-)?\}\}", re.DOTALL)
_OPENING = ("if", "range", "with", "define", "block")
_KEYWORDS = {*_OPENING, "else", "end", "template", "break", "continue", "true", "false", "nil"}
_Action = list[re.Match[str]]


@dataclass(slots=True)
class Template:
    functions: set[str] = field(default_factory=set)
    fields: set[str] = field(default_factory=set)  # such as db.host, for .db.host
    rebinds_dot: bool = False
    has_branches: bool = False
    needed: set[str] = field(default_factory=set)  # the keys that it fails without, whichever way it branches


def parse_template(text: str) -> Template:
    """Raises a ConfigError whose text continues "the template NAME ...". It quotes none of the fixed text."""
    template, variables, depth = Template(), {"$"}, 0
    for action in _actions(text):
        _check_pipeline(action)
        _check_variables(action, variables)
        keyword = action[0]["name"]
        if depth == 0 and not any(token["name"] in ("or", "and") for token in action):
            paths = (token[0].strip() for token in action if token["field"] or token["variable"] == "$")
            template.needed.update(key for path in paths if (key := "".join(path.split(".")[1:2])))
        if keyword in _OPENING:
            depth += 1
            template.has_branches = True
        elif keyword in ("end", "else") and depth == 0:
            raise ConfigError(f"has an {{{{ {keyword} }}}} outside any if, range or with. Remove it.")
        elif keyword == "end":
            depth -= 1
        _record(action, template)
    if depth:
        raise ConfigError("has an if, range or with that is never closed. Add {{ end }}.")
    return template


def _actions(text: str) -> Iterator[_Action]:
    position = 0
    while (start := text.find("{{", position)) >= 0:
        position = start + 4 if _TRIM.match(text, start + 2) else start + 2
        if comment := _COMMENT.match(text, position):
            position = comment.end()
            continue
        action: _Action = []
        while (token := _TOKEN.match(text, position)) and not token["end"]:
            action.append(token)
            position = token.end()
        if token is None:
            raise ConfigError(
                f"has a {{{{ at character {start + 1} that ESO cannot read. Check its quotes and close it "
                'with }} or, for the text itself, write {{ "{{" }}.'
            )
        position = token.end()
        yield action


def _check_pipeline(action: _Action) -> None:
    words = [token[0].strip() for token in action]
    if not words or words[-1] in ("if", "range", "with", ":=", "="):
        raise ConfigError("has a {{ }} with no value in it. Add one, as in {{ .KEY }}.")
    depth = 0
    for before, word in zip(["(", *words], words, strict=False):
        depth += {"(": 1, ")": -1}.get(word[0], 0)
        if depth < 0:
            break
        if (word[0] in "|)" and before == "(") or word == before == "|":
            raise ConfigError(f"has nothing before a {word[0]}. Add a value there.")
    if depth:
        raise ConfigError("has a ( or a ) without its partner. Check the brackets.")


def _check_variables(action: _Action, declared: set[str]) -> None:
    signs = [token["sign"] for token in action]
    declaring = signs.index(":=") if ":=" in signs else 0
    declared.update(token["variable"] for token in action[:declaring] if token["variable"])
    for token in action:
        if token["variable"] and token["variable"] not in declared:
            name = token["variable"]
            raise ConfigError(f"uses {name}, which it does not set. For a key of data, write .{name[1:]}.")


def _record(action: _Action, template: Template) -> None:
    for token in action:
        if token["hyphen"]:
            key = token[0].strip()[1:]
            raise ConfigError(f'uses .{key}, but a - cannot follow a dot. Write index . "{key}".')
        if token["field"] and token["field"] != ".":
            template.fields.add(token["field"][1:])
        elif token["name"] in ("range", "with", "define", "block"):
            template.rebinds_dot = True
        elif token["name"] and token["name"] not in _KEYWORDS:
            template.functions.add(token["name"])
