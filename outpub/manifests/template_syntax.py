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
_SPACE = " \t\r\n"
_COMMENT = re.compile(r"/\*.*?\*/(?:\s-)?\}\}", re.DOTALL)
_OPENING = ("if", "range", "with", "define", "block")
_KEYWORDS = {*_OPENING, "else", "end", "template", "break", "continue", "true", "false", "nil"}
_FORGIVING = frozenset({"default", "or", "and", "coalesce", "empty", "hasKey", "ternary"})
_FROM_JSON = r"(?:(?:must)?[fF]romJson \.(\w+)|\.(\w+) \| (?:must)?[fF]romJson)"
_JSON_MEMBER = re.compile(rf"\( {_FROM_JSON} \)\.([\w.]+)")
_JSON_VARIABLE = re.compile(rf"(\$\w+) := (?:\( )?{_FROM_JSON}(?: \))?")
_INDEXED = re.compile(r"""\bindex \$?\. ["`]([^"`]+)["`]""")
_INDEXED_PATH = re.compile(r"""\bindex \$?\.([\w.]+) ["`]([^"`]+)["`]""")
_PLAIN_ACTION = re.compile(r"\{\{\s*(\w+\.[^\s{}]+)\s*\}\}")
_Action = list[re.Match[str]]


@dataclass(slots=True)
class Template:
    functions: set[str] = field(default_factory=set)
    fields: set[str] = field(default_factory=set)  # such as db.host, for .db.host
    rebinds_dot: bool = False
    has_branches: bool = False
    needed: set[str] = field(default_factory=set)  # the keys that it fails without, whichever way it branches
    indexed: set[str] = field(default_factory=set)  # those that it takes with `index . "KEY"`
    # Each key that it parses as JSON, with a field that it then fails without.
    json_fields: list[tuple[str, str]] = field(default_factory=list)

    @property
    def inputs(self) -> dict[str, bool]:
        """The keys that it names, and whether it surely needs each.

        ESO fails on a `.key` that is missing, even under `default`. `index` gives an empty text instead.
        """
        has_no_fallback = not (self.has_branches or self.functions & _FORGIVING)
        named = dict.fromkeys((path.partition(".")[0] for path in sorted(self.fields)), False)
        return (
            named
            | dict.fromkeys(sorted(self.indexed), has_no_fallback)
            | dict.fromkeys(sorted(self.needed), True)
        )


@dataclass(frozen=True, slots=True)
class Use:
    """One use of a parameter, such as metadata.annotations.region."""

    path: str
    line: int
    has_fallback: bool  # whether a branch or a default stands between it and the result


def paths_used(text: str) -> Iterator[Use]:
    """The parameters of an ApplicationSet's template, in Go's style or as `{{a.b}}`."""
    if plain := list(_PLAIN_ACTION.finditer(text)):
        yield from (Use(each[1], text.count("\n", 0, each.start()) + 1, False) for each in plain)
        return
    try:
        actions = list(_actions(text))
    except ConfigError:
        return
    depth = 0
    for action in filter(None, actions):
        names = {token["name"] for token in action}
        depth += (action[0]["name"] in _OPENING) - (action[0]["name"] == "end")
        line, spaced = text.count("\n", 0, action[0].start()) + 1, _spaced(action)
        paths = [token["field"][1:] for token in action if token["field"]]
        paths += (f"{start}.{key}" for start, key in _INDEXED_PATH.findall(spaced))
        yield from (Use(path, line, depth > 0 or bool(names & {*_FORGIVING, "dig"})) for path in paths)


def parse_template(text: str) -> Template:
    """Finds the keys and functions that a template uses.

    Raises a ConfigError whose text continues "the template NAME ...", and quotes none of the fixed text.
    """
    template, variables, depth = Template(), {"$"}, 0
    parsed: dict[str, str] = {}  # by variable, the key whose JSON it holds
    for action in _actions(text):
        _check_pipeline(action)
        _check_variables(action, variables)
        keyword = action[0]["name"]
        if depth == 0 and not any(token["name"] in ("or", "and") for token in action):
            paths = (token[0].strip() for token in action if token["field"] or token["variable"] == "$")
            template.needed.update(key for path in paths if (key := "".join(path.split(".")[1:2])))
            template.json_fields += _json_fields(action, parsed)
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


def known_result(text: str, key: str, value: str) -> list[str] | None:
    """The pieces of the template's result that one key's value settles. Any text may lie between two pieces.

    `{{ .USER }}:{{ .PASSWORD }}@db` gives "" and ":hunter2@db" for PASSWORD. It gives None if the template
    branches, or never inserts the value as it is.
    """
    as_it_is = (f".{key}", f"$.{key}", f'index . "{key}"', f"index . `{key}`")
    pieces, is_inserted = [""], False
    for part in _parts(text):
        if isinstance(part, str):
            pieces[-1] += part
        elif _spaced(part) in as_it_is:
            pieces[-1] += value
            is_inserted = True
        elif any(token["name"] in _OPENING for token in part):
            return None
        else:
            pieces.append("")
    return pieces if is_inserted else None


def _actions(text: str) -> Iterator[_Action]:
    return (part for part in _parts(text) if not isinstance(part, str))


def _parts(text: str) -> Iterator[str | _Action]:
    """Yields each action, and the fixed text around it as `{{-` and `-}}` leave it. Comments are left out."""
    position = 0
    while (start := text.find("{{", position)) >= 0:
        trims = _TRIM.match(text, start + 2)
        fixed = _trimmed_start(text, position, start)
        yield fixed.rstrip(_SPACE) if trims else fixed
        position = start + 4 if trims else start + 2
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
    yield _trimmed_start(text, position, len(text))


def _trimmed_start(text: str, start: int, end: int) -> str:
    """The fixed text in this span, without its first spaces if it follows a `-}}`."""
    return text[start:end].lstrip(_SPACE) if text.endswith("-}}", 0, start) else text[start:end]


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


def _spaced(action: _Action) -> str:
    return " ".join(token[0].strip() for token in action)


def _json_fields(action: _Action, parsed: dict[str, str]) -> list[tuple[str, str]]:
    """The fields that the action takes out of JSON. Notes in `parsed` a variable that it sets to such JSON."""
    found = [(one or other, path) for one, other, path in _JSON_MEMBER.findall(_spaced(action))]
    for token in action:
        variable, _, path = token[0].strip().partition(".")
        if token["variable"] and variable in parsed and path:
            found.append((parsed[variable], path))
    if assigned := _JSON_VARIABLE.fullmatch(_spaced(action)):
        parsed[assigned[1]] = assigned[2] or assigned[3]
    return found


def _record(action: _Action, template: Template) -> None:
    template.indexed.update(_INDEXED.findall(_spaced(action)))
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
