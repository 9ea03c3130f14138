"""The long forms of a reference: a mapping with `from`, `text`, `entry` or `value`."""

from collections.abc import Mapping
from dataclasses import replace

from outpub.config.document import Bare, Data
from outpub.model.errors import ConfigError, suggestion
from outpub.model.references import Binding, EntryReference, Fixed, Reference, Text
from outpub.model.values import Json

# Each form's own key, and the keys that may go with it.
_FORMS = {"from": ("join", "as", "default", "optional"), "text": (), "entry": ("field",), "value": ()}
_KEYS = [*_FORMS, *(key for keys in _FORMS.values() for key in keys), "when"]


def is_long_form(data: Mapping[str, Data]) -> bool:
    """Whether the mapping is a value's long form, rather than a member of a cluster's `config`."""
    keys = data.keys() - {"when"}
    return "from" in keys or keys in ({"value"}, {"text"}, {"entry"}, {"entry", "field"})


def long_form(data: Mapping[str, Data], place: str) -> Binding:
    form = _form_of(data)
    if form == "value":
        return Fixed(typed(data["value"]))
    if form == "from":
        return _reference(data, place)
    if form == "entry":
        return EntryReference(_name(data, "entry") or "", _name(data, "field"), place)
    if not isinstance(data["text"], str):
        raise ConfigError('text must be text. If it starts with a brace, put quotes around it: "{eks.name}".')
    text = Text.parse(data["text"], place)
    if all(isinstance(part, str) for part in text.parts):
        return Fixed("".join(map(str, text.parts)))
    return text


def typed(data: Data) -> Json:
    """A literal, with the types that YAML gives its unquoted scalars."""
    if isinstance(data, dict):
        return {key: typed(member) for key, member in data.items()}
    if isinstance(data, list):
        return list(map(typed, data))
    return data.typed if isinstance(data, Bare) else data


def _form_of(data: Mapping[str, Data]) -> str:
    for key in data.keys() - _KEYS:
        hint = (
            suggestion(key, _KEYS) or " Write a path as one key, such as a.b, and a literal as {value: ...}."
        )
        raise ConfigError(f"a reference has from, text, entry or value, but no {key}.{hint}")
    forms = [form for form in _FORMS if form in data]
    if len(forms) != 1:
        raise ConfigError(
            "write {value: LITERAL}, {text: TEXT}, {entry: NAME}, or {from: SOURCE.OUTPUT} with any of join, as, "
            "default and optional."
        )
    for key in sorted(data.keys() - {forms[0], *_FORMS[forms[0]], "when"}):
        owner = next(form for form, keys in _FORMS.items() if key in keys)
        raise ConfigError(f"{key} goes with {owner}, not with {forms[0]}. Remove it.")
    return forms[0]


def _reference(data: Mapping[str, Data], place: str) -> Reference:
    optional, join = typed(data.get("optional")) or False, data.get("join")
    if not isinstance(optional, bool):
        raise ConfigError("optional must be true or false.")
    if optional and "default" in data:
        raise ConfigError("default gives a value, and optional gives none. Keep one.")
    if "default" in data and data["default"] is None:
        raise ConfigError('default is null. For empty text write "", and for no key at all, optional: true.')
    if "join" in data and not isinstance(join, str):
        raise ConfigError('join must be text in quotes, as in join: ",".')
    return replace(
        Reference.parse(_name(data, "from") or "", place),
        join=None if join is None else str(join),
        alias=_name(data, "as"),
        default=Fixed(typed(data["default"])) if "default" in data else None,
        optional=optional,
    )


def _name(data: Mapping[str, Data], key: str) -> str | None:
    if key not in data:
        return None
    if not data[key] or not isinstance(data[key], str):
        raise ConfigError(f"{key} must be text, and not empty.")
    return str(data[key])
