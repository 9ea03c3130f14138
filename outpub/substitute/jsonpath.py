"""kubectl's JSONPath templates, for the jsonPath modifier. Python's libraries speak other dialects."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from outpub.model.errors import ConfigError
from outpub.model.values import Json, as_text

LARGEST_RESULT = 4 * 2**20
_MOST_VISITS = 500_000
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ACTION = re.compile(rf"\{{((?:{_QUOTED}|[^{{}}'\"])*+)\}}")
_STEP = re.compile(
    rf"""(?P<deep>\.(?=\.))
    | (?P<every>\.\*|\[\*\])
    | \.(?P<member>(?:\\.|[^\s.\[\]\\])*+)
    | \[(?P<quoted>{_QUOTED})\]
    | \[(?P<index>-?\d{{1,9}})\]
    | \[(?P<start>-?\d{{1,9}})?(?P<colon>:)(?P<stop>-?\d{{1,9}})?(?::(?P<stride>[1-9]\d{{0,8}}))?\]
    | \[\?\(\s*@(?P<test>[^\s=!()]*+)\s*(?:(?P<sign>[=!]=)\s*(?P<other>{_QUOTED}|[\w.-]+)\s*)?\)\]""",
    re.VERBOSE,
)
_UNSUPPORTED = "jsonPath cannot read this expression. Write one like {.a.b[0]}."


def json_path(data: Json, template: str) -> str:
    pieces = _ACTION.split(template)  # text, action, text, ...
    if len(pieces) == 1 or any("{" in text for text in pieces[::2]) or template.count("range") > 10:
        raise ConfigError(_UNSUPPORTED)
    return _Evaluation().render(data, pieces)


@dataclass(slots=True)
class _Evaluation:
    """Counts its work, since a few .. or nested ranges multiply it."""

    visits: int = 0
    characters: int = 0

    def render(self, data: Json, pieces: list[str]) -> str:
        text, position = self._counted(pieces[0]), 1
        while position < len(pieces):
            action = pieces[position].strip()
            if action.startswith("range "):
                end = _end_of_range(pieces, position)
                items = self._select(data, action.removeprefix("range ").strip())
                text += "".join(self.render(item, pieces[position + 1 : end]) for item in items)
                position = end
            elif re.fullmatch(_QUOTED, action):
                text += self._counted(_unquoted(action))
            else:
                text += " ".join(self._counted(as_text(item)) for item in self._select(data, action))
            text += self._counted(pieces[position + 1])
            position += 2
        return text

    def _select(self, data: Json, path: str, *, required: bool = True) -> list[Json]:
        found, position = [data], 1 if path.startswith(("$", "@")) else 0
        while position < len(path):
            if not (step := _STEP.match(path, position)):
                raise ConfigError(_UNSUPPORTED)
            had_some = bool(found)
            found = [inner for item in found for inner in self._follow(item, step)]
            if required and had_some and not found and step.lastgroup in ("member", "quoted", "index"):
                raise ConfigError(f"the value has nothing at {path[: step.end()]}. Correct the jsonPath.")
            position = step.end()
        return found

    def _follow(self, data: Json, step: re.Match[str]) -> list[Json]:
        is_filter = step["test"] is not None
        found = (
            [item for item in _items(data) if self._passes(item, step)] if is_filter else _follow(data, step)
        )
        self._spend(1 + len(found), 0)
        return found

    def _passes(self, item: Json, step: re.Match[str]) -> bool:
        found = self._select(item, step["test"], required=False)
        if not (found and step["sign"]):
            return bool(found)
        other = _unquoted(step["other"]) if step["other"][0] in "'\"" else step["other"]
        return (self._counted(as_text(found[0])) == other) == (step["sign"] == "==")

    def _counted(self, text: str) -> str:
        self._spend(1, len(text))
        return text

    def _spend(self, visits: int, characters: int) -> None:
        self.visits, self.characters = self.visits + visits, self.characters + characters
        if self.visits > _MOST_VISITS or self.characters > LARGEST_RESULT:
            raise ConfigError(
                f"jsonPath passes the limit of {_MOST_VISITS:,} steps or {LARGEST_RESULT >> 20} MiB. Select less."
            )


def _end_of_range(pieces: list[str], start: int) -> int:
    depth = 0
    for position in range(start, len(pieces), 2):
        action = pieces[position].strip()
        if action.startswith("range "):
            depth += 1
        elif action == "end":
            depth -= 1
        if depth == 0:
            return position
    raise ConfigError("jsonPath has a {range} with no {end}. Add one.")


def _follow(data: Json, step: re.Match[str]) -> list[Json]:
    items = _items(data)
    if step["deep"]:
        return list(_descendants(data))
    if step["every"]:
        return _inside(data)
    if step["index"] or step["colon"]:
        return _sliced(items, step)
    if step["member"] == "":
        return [data]
    name = (step["member"] or step["quoted"][1:-1]).replace("\\", "")
    return [data[name]] if isinstance(data, dict) and name in data else []


def _sliced(items: list[Json], step: re.Match[str]) -> list[Json]:
    if step["index"]:
        index = int(step["index"])
        return [items[index]] if -len(items) <= index < len(items) else []
    return items[
        int(step["start"] or 0) : int(step["stop"]) if step["stop"] else None : int(step["stride"] or 1)
    ]


def _inside(data: Json) -> list[Json]:
    if isinstance(data, dict):
        return [data[key] for key in sorted(data)]
    return _items(data)


def _items(data: Json) -> list[Json]:
    return data if isinstance(data, list) else []


def _descendants(data: Json) -> Iterator[Json]:
    yield data
    for inner in _inside(data):
        yield from _descendants(inner)


def _unquoted(literal: str) -> str:
    body = re.sub(
        r"""\\.|\"""", lambda found: {"\\'": "'", '"': '\\"'}.get(found[0], found[0]), literal[1:-1]
    )
    try:
        return str(json.loads(f'"{body}"'))
    except ValueError:
        raise ConfigError(_UNSUPPORTED) from None
