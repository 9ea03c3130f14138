"""While secrets_version stays the same, the store's value counts, since it may be the only copy."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from outpub.model.entries import Stored
from outpub.model.errors import ConfigError
from outpub.model.marks import Mark
from outpub.model.values import UNKNOWN, Value
from outpub.provider.change import EntriesChange
from outpub.provider.holding import UNNAMED, Holding, Right, version_digest
from outpub.provider.places import is_elsewhere
from outpub.provider.reading import PlaceContents, read_place
from outpub.provider.schema import PUBLISHED
from outpub.provider.settings import Settings
from outpub.provider.values import Attributes
from outpub.stores.exact import fields_of

_UNREAD = Value(UNKNOWN, sensitive=True)


class LackingError(ConfigError):
    """A stored secret would give way to a value that this run does not have."""


def with_earlier_keys(change: EntriesChange, settings: Settings) -> Settings:
    """Adds the keys of secrets that the last apply published, as a map that is null or empty has none."""
    if not change.has_same_version or change.prior is None:
        return settings
    earlier = Settings.as_applied(change.prior)
    names = earlier.names()
    lost = {
        key
        for key in earlier.secret_keys - set(settings.keys)
        if not any(fnmatchcase(names[key], glob) for glob in settings.ignore)
    }
    exact = {key: name for key, name in earlier.exact_names.items() if key in lost}
    return replace(
        settings,
        keys=tuple(sorted({*settings.keys, *lost})),
        secret_keys=settings.secret_keys | lost,
        exact_names=exact | dict(settings.exact_names),
    )


def to_be_read(change: EntriesChange, settings: Settings) -> Settings:
    """Gives a stand-in to each secret that has no value in this run and may have one in the store."""
    if change.is_create and settings.secrets_version is not None:
        keys = set(settings.secret_keys)
    elif change.has_same_version and change.prior:
        unfinished, names = set(change.memory.leftovers.get(settings.to, ())), settings.names()
        keys = {key for key in settings.secret_keys if names[key] in unfinished or not change.was_applied}
        keys |= Settings.as_applied(change.prior).secret_keys & set(settings.keys)
    else:
        return settings
    stand_ins = {key: _UNREAD for key in keys if not _is_given(settings.values.get(key))}
    return replace(settings, values={**settings.values, **stand_ins})


def with_kept_secrets(change: EntriesChange, settings: Settings, place: PlaceContents) -> Settings:
    """Puts the stored secrets in the place of those that this run was given."""
    if settings.secrets_version is None and not change.has_same_version:
        return settings
    kept, names = {}, settings.names()
    earlier = Settings.as_applied(change.prior) if change.prior else None
    for key, name in names.items():
        given, stored = settings.values.get(key), place.get(name)
        was_plain = earlier is not None and key in earlier.values and key not in earlier.secret_keys
        if stored is None or was_plain or (given and not given.sensitive):
            continue
        if value := _kept(change, given, stored, place.mark_of(name)):
            kept[key] = value
    if earlier and change.has_same_version:
        kept |= _from_earlier_names(change, earlier, settings, place)
    return replace(settings, values=dict(sorted({**settings.values, **kept}.items())))


def lacking(settings: Settings) -> set[str]:
    """The keys of `secrets` that are null or empty."""
    return {key for key in settings.secret_keys if not _is_given(settings.values.get(key))}


def stored_keys(settings: Settings, place: PlaceContents) -> set[str]:
    """The keys that the resource publishes, and that have an entry already."""
    return {key for key, name in settings.names().items() if key in settings.values and place.get(name)}


def versioned_keys(state: Attributes) -> set[str]:
    """The keys of a state whose entries may be the only copy."""
    if state["secrets_version"] is None or state["revision"] is None:
        return set()
    return {key for key in Settings.as_applied(state).secret_keys if state["status"][key] == PUBLISHED}


def refuse_losses(change: EntriesChange, kept: Settings, place: PlaceContents) -> None:
    """Raises LackingError for each secret that needs a new value, and has none."""
    versioned = versioned_keys(change.prior) if change.prior else set()
    if change.has_same_version or not (versioned or kept.secrets_version is not None):
        return
    names, problems = kept.names(), []
    for key in sorted(lacking(kept)):
        is_moving = change.prior is not None and key in versioned and not _stays(change.prior, kept, key)
        if is_moving or _has_own_secret(change, place, names[key]):
            problems.append(
                f"secrets.{key} is null or empty, and this plan needs a new value for it. The stored one may be "
                f"the only copy. Give the value or, to do without the entry, drop {key} from secrets."
            )
    if problems:
        raise LackingError(*problems)


def _stays(prior: Attributes, settings: Settings, key: str) -> bool:
    return (prior["to"], prior["names"][key]) == (settings.to, settings.names()[key])


def _has_own_secret(change: EntriesChange, place: PlaceContents, name: str) -> bool:
    stored, mark, instance = place.get(name), place.mark_of(name), change.instance
    if stored is None or not stored.sensitive or (stored.value and stored.value.data == ""):
        return False
    return instance.adopts or (mark is not None and instance.has_owner_of(mark))


def moving(change: EntriesChange, settings: Settings) -> list[str]:
    """The keys of the kept secrets that get another name or URL."""
    if change.prior is None or not change.has_same_version:
        return []
    earlier = Settings.as_applied(change.prior)
    old_names, names = earlier.names(), settings.names()
    return [
        key
        for key in sorted(earlier.secret_keys & names.keys())
        if (earlier.to, old_names[key]) != (settings.to, names[key])
        and settings.values.get(key, _UNREAD).sensitive
    ]


def warnings(change: EntriesChange, kept: Settings) -> Iterator[str]:
    if change.settings and not change.memory.ignores_secrets:
        for key in sorted(kept.values.keys() - set(change.settings.keys)):
            yield (
                f"{kept.names()[key]} stays, though secrets no longer has {key}, since it may be the only copy. "
                "To remove it, change secrets_version or list it in ignore."
            )


def _is_given(value: Value | None) -> bool:
    return value is not None and not (value.sensitive and value.data == "")


def _kept(change: EntriesChange, given: Value | None, stored: Stored, mark: Mark | None) -> Value | None:
    instance = change.instance
    if not stored.sensitive or not (stored.value or stored.unreadable):
        return None
    if mark is None or not (instance.has_owner_of(mark) or instance.is_heir_to(mark)):
        return _kept_from_another_owner(change, given, stored, mark)
    holding = Holding.of(mark)
    # A create has no state to compare with, so the mark says which version the value belongs to.
    is_current = holding.version == instance.version or (UNNAMED in holding.ids and not _is_given(given))
    right = instance.right_to(stored.name, mark)
    if (change.is_create and is_current and right is not Right.NONE) or (
        change.has_same_version and (given is not None or instance.holds(mark))
    ):
        return _own_part(stored) if stored.value or not _is_given(given) else None
    return None


def _kept_from_another_owner(
    change: EntriesChange, given: Value | None, stored: Stored, mark: Mark | None
) -> Value | None:
    if mark and not _is_given(given) and _adopts_as_it_is(change, mark):
        return _own_part(stored)
    return _adopted(given, stored) if change.has_same_version else None


def _adopts_as_it_is(change: EntriesChange, mark: Mark) -> bool:
    """Whether a new resource takes another owner's secret of the same version. That owner's fields stay its own."""
    if not (change.is_create and change.settings and change.settings.adopt) or mark.fields != ():
        return False
    version = version_digest(mark.owner.anchor or "", change.settings.secrets_version)
    return Holding.of(mark).version in ("", version)


def _own_part(stored: Stored) -> Value:
    if stored.value is None:
        return _UNREAD
    fields, own = fields_of(stored.value), stored.mark.fields if stored.mark else None
    if fields and own:
        return Value({name: data for name, data in fields.items() if name in own}, sensitive=True)
    return Value(stored.value.data, sensitive=True)


def _adopted(given: Value | None, stored: Stored) -> Value | None:
    """Somebody else's value, less the fields that this resource does not declare: those stay theirs."""
    if given is None or stored.value is None:
        return None
    declared, held = fields_of(given), fields_of(stored.value)
    if declared and held:
        return Value({name: held.get(name, data) for name, data in declared.items()}, sensitive=True)
    return Value(stored.value.data, sensitive=True)


def _from_earlier_names(
    change: EntriesChange, earlier: Settings, settings: Settings, place: PlaceContents
) -> Mapping[str, Value]:
    """The secrets whose entries get another name or URL, read where they are now."""
    old_names, names, instance = earlier.names(), settings.names(), change.instance

    def has_arrived(key: str) -> bool:
        stored, mark = place.get(names[key]), place.mark_of(names[key])
        if stored is None or mark is None or not (stored.value or stored.unreadable):
            return False
        return instance.holds(mark) and Holding.of(mark).version in ("", instance.version)

    keys = [key for key in moving(change, settings) if not has_arrived(key)]
    if not keys:
        return {}
    _, old = read_place(earlier, (), change.connect())
    if is_elsewhere(change, old):
        raise ConfigError(
            f"its secrets are in {(change.prior or {})['written_to']}, which {earlier.to} does not reach in this "
            "run. Move them with the environment of the last apply, or change secrets_version to write new ones."
        )
    found = {key: old.get(old_names[key]) for key in keys}
    if unreadable := [stored.unreadable for stored in found.values() if stored and stored.unreadable]:
        raise ConfigError(*dict.fromkeys(unreadable))
    return {
        key: _carried(stored, was_exact=key in earlier.exact_names, value_field=old.store.rules.value_field)
        for key, stored in found.items()
        if stored and stored.value and stored.mark and instance.holds(stored.mark)
    }


def _carried(stored: Stored, *, was_exact: bool, value_field: str | None) -> Value:
    """Vault wraps the text of an exact entry in a field, which is no part of the value."""
    value = _own_part(stored)
    fields = fields_of(value) or {}
    if was_exact and value_field and fields.keys() == {value_field}:
        return Value(fields[value_field], sensitive=True)
    return value
