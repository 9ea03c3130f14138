"""The computed attributes, as a plan shows them and as an apply leaves them."""

from collections.abc import Mapping

from outpub.model.report import Action
from outpub.model.values import Value, decoded
from outpub.provider.change import EntriesChange
from outpub.provider.planning import PlacePlan
from outpub.provider.schema import ABSENT, PUBLISHED
from outpub.provider.values import NOT_YET_KNOWN, Attributes, data_of


def results(place: PlacePlan) -> Attributes:
    settings, written = place.settings, {step.change.name for step in place.steps if step.entry}
    names, value_field = settings.names(), settings.store.rules.value_field
    status = {key: PUBLISHED if name in written else ABSENT for key, name in names.items()}
    fields = {
        key: _fields(settings.values[key], value_field, is_exact=key in settings.exact_names)
        if name in written
        else None
        for key, name in names.items()
    }
    return {"names": names, "status": status, "fields": fields}


def planned_results(change: EntriesChange, place: PlacePlan, *, shows_changes: bool) -> Attributes:
    """With `shows_changes`, the status of each key that will be written is unknown, so the plan lists it."""
    planned, settings = results(place), place.settings
    actions = {step.change.name: step.change.action for step in place.steps if step.entry}
    for key, name in planned["names"].items():
        value = settings.values.get(key)
        # What a new resource finds in the store depends on the one that it replaces.
        may_be_kept = change.prior is None and bool(settings.secrets_version) and key in settings.secret_keys
        is_written = name in actions and (change.prior is None or actions[name] is not Action.UNCHANGED)
        if may_be_kept or (value and not value.known):
            planned["status"][key] = planned["fields"][key] = NOT_YET_KNOWN
        elif is_written and shows_changes:
            planned["status"][key] = NOT_YET_KNOWN
    return planned


def is_as_applied(state: Attributes, prior: Attributes) -> bool:
    names = state.keys() - {"plain", "revision", "written_to", "holder"}
    is_same = all(state[name] == prior[name] for name in names) and bool(prior["revision"])
    return is_same and _typed(state["plain"]) == _typed(prior["plain"])


def _typed(raw: object) -> object:
    """A number may come back from the state in another encoding."""
    return raw[0] if isinstance(raw, list) else None, data_of(raw)


def _fields(value: Value, value_field: str | None, *, is_exact: bool) -> list[str] | None:
    """Returns None where the names are not to be kept: those inside a secret, unless its mark has them anyway."""
    if value.sensitive and not is_exact:
        return None
    data = decoded(value.data)
    if isinstance(data, Mapping) and (is_exact or not value_field):
        return sorted(data)
    return [value_field] if value_field else None if isinstance(data, list) else []
