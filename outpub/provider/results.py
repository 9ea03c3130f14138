"""The computed attributes, as a plan shows them and as an apply leaves them."""

from collections.abc import Mapping
from typing import Any

from outpub.model.report import Action
from outpub.model.values import Value, decoded
from outpub.provider.planning import PlacePlan
from outpub.provider.settings import Settings
from outpub.provider.values import NOT_YET_KNOWN, Attributes

PUBLISHED, ABSENT, MISSING, CHANGED = "published", "absent", "missing", "changed by hand"


def results(settings: Settings, place: PlacePlan, *, shows_changes: bool, is_new: bool = False) -> Attributes:
    """With `shows_changes`, the status of each key that will be written is unknown, so the plan lists it.

    A new resource may write any key, since the one that it replaces can remove the entries first.
    """
    names, steps = settings.names(), {step.change.name: step for step in place.steps if step.entry}
    value_field = settings.store.rules.value_field
    status: dict[str, Any] = {}
    fields: dict[str, Any] = {}
    for key, name in names.items():
        step, value = steps.get(name), place.settings.values.get(key)
        is_known = value is None or value.known
        is_written = step is not None and (is_new or step.change.action is not Action.UNCHANGED)
        status[key] = (
            NOT_YET_KNOWN if not is_known or (is_written and shows_changes) else PUBLISHED if step else ABSENT
        )
        fields[key] = (
            _fields(value if step else None, value_field, is_exact=key in settings.exact_names)
            if is_known
            else NOT_YET_KNOWN
        )
    return {"names": names, "status": status, "fields": fields}


def _fields(value: Value | None, value_field: str | None, *, is_exact: bool) -> list[str] | None:
    """Returns None where the names are not to be kept: those inside a secret, unless its mark has them anyway."""
    if value is None or (value.sensitive and not is_exact):
        return None
    data = decoded(value.data)
    if isinstance(data, Mapping) and (is_exact or not value_field):
        return sorted(data)
    return [value_field] if value_field else None if isinstance(data, list) else []
