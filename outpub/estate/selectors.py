"""Kubernetes' label selectors, over labels that may be only partly known."""

from collections.abc import Iterable, Mapping
from typing import Any

from outpub.estate.facts import Plain
from outpub.manifests.external_secret_spec import mapping_at, mappings_in, text_at
from outpub.model.links import UNFILLED


def selects(selector: Mapping[str, Any], plain: Plain) -> bool | None:
    """Whether the selector picks an object with these labels, or None if that depends on unknown ones."""
    terms = [(key, "In", [value]) for key, value in mapping_at(selector, "matchLabels").items()]
    for term in mappings_in(selector.get("matchExpressions")):
        values = term.get("values")
        terms.append(
            (text_at(term, "key"), text_at(term, "operator"), values if isinstance(values, list) else [])
        )
    answers = [_holds(plain, key, operator, values) for key, operator, values in terms]
    return False if False in answers else None if None in answers else True


def any_of(answers: Iterable[bool | None]) -> bool | None:
    """Whether one of the answers is yes, or None if only an unknown one could be."""
    given = set(answers)
    return True if True in given else None if None in given else False


def _holds(plain: Plain, key: str, operator: str, values: list[object]) -> bool | None:
    if key not in plain.labels and not plain.is_whole:
        return None
    if operator in ("Exists", "DoesNotExist"):
        return (key in plain.labels) == (operator == "Exists")
    if plain.labels.get(key, "") is None or any(UNFILLED.search(str(value)) for value in values):
        return None
    return (plain.labels.get(key) in [str(value) for value in values]) == (operator == "In")
