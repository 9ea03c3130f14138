"""Fills the placeholders in parsed manifests. A value is put in once, and never searched for more."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from outpub.estate.placeholders import Placeholder, Request
from outpub.model.errors import ConfigError, OutpubError
from outpub.model.values import Json, Value, as_text
from outpub.substitute.modifiers import from_base64, modified, to_base64
from outpub.substitute.resources import Field, is_unicode, read_manifests
from outpub.yaml_files.text import dump_yaml

_MOST_FILLED = 32 * 2**20
_TEXT_MAPS = {("metadata", "annotations"), ("metadata", "labels"), ("selector", "matchLabels")}


class NotAllowedError(OutpubError):
    """A guard refused at least one placeholder."""


@dataclass(frozen=True, slots=True)
class Absent:
    """Why a request has no value."""

    reason: str
    refused: bool = False
    only_the_key: bool = False  # the path is there, so remove-missing may drop the field


Answer: TypeAlias = Value | Absent


@dataclass(slots=True)
class _Budget:
    spent: int = 0

    def spend(self, characters: int) -> None:
        self.spent += characters
        if self.spent > _MOST_FILLED:
            raise OutpubError(
                f"the values to fill in pass the limit of {_MOST_FILLED >> 20} MiB. Split the Application."
            )


class Manifests:
    def __init__(self, files: Iterable[tuple[str, str]]) -> None:
        """Each file is its name and its text."""
        self._documents: list[Any] = []
        self._fields: list[Field] = []
        problems: list[str] = []
        for name, text in files:
            try:
                documents, fields = read_manifests(name, text)
            except ConfigError as error:
                problems += error.problems
            else:
                self._documents += documents
                self._fields += fields
        if problems:
            raise ConfigError(*problems)

    def __len__(self) -> int:
        return len(self._documents)

    def requests(self, *, optional_only: bool = False) -> list[Request]:
        fields = (field for field in self._fields if field.is_optional or not optional_only)
        return list(dict.fromkeys(part.request for field in fields for part in _placeholders(field)))

    def filled(self, answers: Mapping[Request, Answer]) -> str:
        """The manifests as YAML, or every problem at once."""
        problems: list[str] = []
        refused, budget = False, _Budget()
        for field in self._fields:
            absent = [(p.request, why) for p in _placeholders(field) if (why := _obstacle(field, p, answers))]
            refused |= any(why.refused for _, why in absent)
            problems += _fill(field, absent, answers, budget)
        if problems:
            raise (NotAllowedError if refused else OutpubError)(*dict.fromkeys(problems))
        return "".join("---\n" + dump_yaml(document) for document in self._documents)


def _fill(
    field: Field, absent: list[tuple[Request, Absent]], answers: Mapping[Request, Answer], budget: _Budget
) -> list[str]:
    """Sets or removes the field. Returns the problems that prevent that."""
    if absent and field.is_optional and all(why.only_the_key for _, why in absent):
        del field.holder[field.key]
    elif absent:
        return [f"{field}: {request} {why.reason}" for request, why in absent]
    else:
        try:
            field.holder[field.key] = _content(field, answers, budget)
        except ConfigError as error:
            return [f"{field}: {error}"]
    return []


def _placeholders(field: Field) -> list[Placeholder]:
    return [part for part in field.parts if isinstance(part, Placeholder)]


def _obstacle(field: Field, placeholder: Placeholder, answers: Mapping[Request, Answer]) -> Absent | None:
    answer = answers[placeholder.request]
    if isinstance(answer, Absent):
        return answer
    if answer.sensitive and not field.may_hold_secrets:
        return Absent(
            "counts as sensitive, so it may go only in a Secret's data or stringData, with apiVersion: v1. "
            "Move it there, publish it as a plain output or, if outpub did not write it, allow its path with --plain.",
            refused=True,
        )
    return None


def _content(field: Field, answers: Mapping[Request, Answer], budget: _Budget) -> Json:
    parts = [part if isinstance(part, str) else _modified(part, answers, budget) for part in field.parts]
    data = parts[0] if len(parts) == 1 else "".join(map(as_text, parts))
    if field.is_base64:
        return to_base64(data)
    # The placeholder may stand for one of these mappings, or for a value in one.
    if _holds_text(field, len(field.steps) - 2):
        data = as_text(data)
    elif _holds_text(field, len(field.steps) - 1):
        if not isinstance(data, dict):
            raise ConfigError("this must be a mapping. Use jsonParse or yamlParse on a value that is one.")
        data = {key: as_text(value) for key, value in data.items()}
    _check_encoding(field, data)
    return data


def _check_encoding(field: Field, data: Json) -> None:
    if not is_unicode(as_text(data)):
        raise ConfigError("the result is not UTF-8 text. Leave it as base64.")
    texts = data.values() if isinstance(data, dict) else [data]
    in_data = field.kind == "Secret" and field.steps[0] == "data"
    if in_data and any(from_base64(as_text(text)) is None for text in texts):
        raise ConfigError("a Secret's data must be base64. Add | base64encode, or use stringData.")


def _holds_text(field: Field, position: int) -> bool:
    """Whether the field's step at this position names a mapping in which Kubernetes takes only strings."""
    if position == 0 and field.kind:
        return field.steps[0] in ("data", "stringData", "binaryData")
    return position > 0 and field.steps[position - 1 : position + 1] in _TEXT_MAPS


def _modified(placeholder: Placeholder, answers: Mapping[Request, Answer], budget: _Budget) -> Json:
    answer = answers[placeholder.request]
    assert isinstance(answer, Value)
    try:
        data = modified(answer.data, placeholder.modifiers)
        budget.spend(len(as_text(data)))
    except ConfigError as error:
        raise ConfigError(f"{placeholder.request}: {error}") from None
    except RecursionError:
        raise ConfigError(f"{placeholder.request}: the value nests too deeply. Flatten it.") from None
    return data
