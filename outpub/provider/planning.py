"""Plans one resource's change with `publishing`: its own place, and any place that it has left."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from outpub.model.entries import Stored
from outpub.model.errors import ConfigError
from outpub.model.links import EntryName
from outpub.model.marks import Owner
from outpub.model.report import Action
from outpub.model.values import Value
from outpub.planning.changes import NOT_PUBLISHED_HERE, Permissions, Step
from outpub.provider.breaks import broken_readers
from outpub.provider.memory import Memory
from outpub.provider.settings import SOURCE, Settings
from outpub.provider.values import Attributes
from outpub.publishing.connections import Connections
from outpub.publishing.contents import StoreContents, read_stores
from outpub.publishing.desired import DesiredState, desired_state
from outpub.publishing.plan import Plan, make_plan
from outpub.stores.aws.rules import AwsRules
from outpub.stores.exact import fields_of


@dataclass(frozen=True, slots=True, repr=False)
class Change:
    """`settings` is None for a destroy, and `prior` for a create."""

    settings: Settings | None
    prior: Attributes | None
    memory: Memory
    keeps_secrets: bool = False  # because of secrets_version
    # By URL, what this run's resources want. One that is renamed is a create and a destroy of the same entries.
    wanted: Mapping[str, set[str]] = field(default_factory=dict)

    @property
    def was_applied(self) -> bool:
        """False after an import or a move too, when the state's names were found and not published."""
        return self.prior is not None and self.prior["revision"] is not None

    @property
    def earlier_owner(self) -> Owner | None:
        return self.memory.earlier_owner or (Owner(anchor=self.prior["owner"]) if self.prior else None)

    def published(self) -> dict[str, set[str]]:
        """By URL, the names that this resource may remove."""
        names = {url: set(leftovers) for url, leftovers in self.memory.leftovers.items()}
        if self.prior and (self.was_applied or self.settings is None):
            names.setdefault(self.prior["to"], set()).update((self.prior["names"] or {}).values())
        return {url: found - self.wanted.get(url, set()) for url, found in names.items()}


@dataclass(frozen=True, slots=True, repr=False)
class PlacePlan:
    settings: Settings
    plan: Plan
    connections: Connections
    removable: frozenset[str]

    @property
    def steps(self) -> list[Step]:
        return [step for scope in self.plan.scopes for step in scope.steps]


@dataclass(slots=True, repr=False)
class ResourcePlan:
    places: list[PlacePlan] = field(default_factory=list)  # the resource's own comes first
    warnings: list[str] = field(default_factory=list)

    def leftovers(self, *, is_done: bool) -> dict[str, list[str]]:
        """What a later plan has to remove. After a failure, that is all that may have been written."""

        def is_left(place: PlacePlan, step: Step) -> bool:
            is_kept = step.change.action is Action.ORPHANED and step.change.name in place.removable
            return is_kept or (not is_done and step.change.action is not Action.ORPHANED)

        left = {
            p.settings.to: [step.change.name for step in p.steps if is_left(p, step)] for p in self.places
        }
        return {url: sorted(names) for url, names in left.items() if names}


def plan_change(
    change: Change, connect: Callable[[], Connections], refreshed: "Refreshed | None" = None
) -> ResourcePlan:
    """Raises OutpubError if the change must not be made."""
    published, settings, planned = change.published(), change.settings, ResourcePlan()
    if settings is not None:
        settings.check()
        gone = published.pop(settings.to, set()) - settings.wanted_names()
        planned.places.append(_plan_place(change, settings, gone, connect(), refreshed))
        planned.warnings += (
            f"readers has {path}, which does not exist, so it guards nothing. Correct the path."
            for path in settings.readers
            if not Path(path).exists()
        )
    for url, earlier in published.items():
        left, connections = _left_place(change, url), connect()
        same = _also_at_the_new_place(left, earlier, settings) if settings else set()
        if same and _are_apart(
            _aws_account(left, connections),
            _aws_account(planned.places[0].settings, planned.places[0].connections),
        ):
            same = set()
        elif (
            same
            and settings
            and not left.store.is_same_place(settings.store)
            and not isinstance(left.store.rules, AwsRules)
        ):
            planned.warnings.append(
                f"{left.to} keeps the names that {settings.to} has too, since the two may be one place. If they "
                "are not, remove the old entries with outpub destroy --to."
            )
        if earlier - same:
            planned.places.append(_plan_place(change, left, earlier - same, connections, None))
    problems = [refusal.message for place in planned.places for refusal in place.plan.report.refusals]
    problems += (
        problem for place in planned.places for problem in broken_readers(place.settings, place.plan)
    )
    problems += _other_account(change, planned.places[0], refreshed) if planned.places else ()
    if problems:
        raise ConfigError(*dict.fromkeys(problems))
    planned.warnings += (warning for place in planned.places for warning in _warnings(change, place))
    return planned


def _aws_account(settings: Settings, connections: Connections) -> str | None:
    """With its region. Other stores have several addresses for one place, which proves nothing."""
    return connections.destination(settings.store) if isinstance(settings.store.rules, AwsRules) else None


def _are_apart(one: str | None, other: str | None) -> bool:
    return one != other and all(place and place.startswith("AWS account") for place in (one, other))


def _other_account(change: Change, place: PlacePlan, refreshed: "Refreshed | None") -> Iterator[str]:
    """A URL that leaves the region or the account to the environment must not follow it elsewhere."""
    if change.prior and change.prior["to"] == place.settings.to:
        now = _aws_account(place.settings, refreshed.connections if refreshed else place.connections)
        if _are_apart(change.prior["written_to"], now):
            yield (
                f"its entries are in {change.prior['written_to']}, and this run reaches {now}. Check the credentials "
                "and the region or, to move the entries, name the new place in `to`."
            )


def _left_place(change: Change, url: str) -> Settings:
    """No values, so that all which may be removed is. The readers are the newest that are known."""
    now = change.settings
    if now is None:
        assert change.prior is not None
        readers, ignore = (tuple(change.prior[name] or ()) for name in ("readers", "ignore"))
        return Settings(to=url, owner=change.prior["owner"] or "", readers=readers, ignore=ignore)
    return replace(now, to=url, keys=(), values={}, exact_names={})


def _also_at_the_new_place(left: Settings, names: set[str], now: Settings) -> set[str]:
    """Two URLs may differ only in how they reach one entry, which must then not be removed."""
    old, new = left.store.rules.url, now.store.rules.url
    if old.scheme == new.scheme == "file" and Path(old.path).resolve() != Path(new.path).resolve():
        return set()
    current = {entry.key: entry for entry in (EntryName.at(new, name) for name in now.names().values())}
    entries = {name: EntryName.at(old, name) for name in names}
    return {
        name for name, entry in entries.items() if entry.key in current and entry.may_be(current[entry.key])
    }


def _plan_place(
    change: Change,
    settings: Settings,
    gone: set[str],
    connections: Connections,
    refreshed: "Refreshed | None",
) -> PlacePlan:
    desired = desired_of(settings, gone)
    if refreshed and not gone and refreshed.names == entry_names(desired) and not desired.config.consumers:
        contents = refreshed.contents
    else:
        contents = read_stores(desired, connections)
    prunes = change.was_applied or change.settings is None
    permissions = Permissions(prune=prunes, adopt=settings.adopt, earlier_owner=change.earlier_owner)
    plan = make_plan(desired, contents, permissions)
    if change.keeps_secrets and settings.values:
        settings = replace(settings, values={**settings.values, **_stored_secrets(settings, plan)})
        plan = make_plan(desired_of(settings, gone), contents, permissions)
    return PlacePlan(settings, plan, connections, frozenset(gone))


def desired_of(settings: Settings, gone: set[str]) -> DesiredState:
    desired = desired_state(settings.config(gone), {SOURCE: settings.snapshot()})
    # With no values there is no manifest to write, and the folder serves only to keep what it names.
    return (
        desired if settings.values else replace(desired, folders=(), report=replace(desired.report, files=()))
    )


def entry_names(desired: DesiredState) -> frozenset[tuple[bool, str]]:
    return frozenset(
        (scope.store.layout.exact, entry.name) for scope in desired.scopes for entry in scope.entries
    )


@dataclass(frozen=True, slots=True, repr=False)
class Refreshed:
    """What a refresh read, which the plan that follows it need not read again."""

    names: frozenset[tuple[bool, str]]
    contents: StoreContents
    connections: Connections


def _stored_secrets(settings: Settings, plan: Plan) -> Mapping[str, Value]:
    held = {step.change.name: step.stored for scope in plan.scopes for step in scope.steps if step.stored}
    found = {key: held.get(name) for key, name in settings.names().items() if key in settings.values}
    return {
        key: _own_part(stored, stored.value)
        for key, stored in found.items()
        # A value that was plain until now is no secret worth keeping.
        if settings.values[key].sensitive and stored and stored.value and stored.sensitive
    }


def _own_part(stored: Stored, value: Value) -> Value:
    fields, own = fields_of(value), stored.mark.fields if stored.mark else None
    if fields and own:
        return Value({name: data for name, data in fields.items() if name in own}, sensitive=True)
    return Value(value.data, sensitive=True)


def _warnings(change: Change, place: PlacePlan) -> Iterator[str]:
    if place.settings.values:
        yield from place.plan.report.warnings
    shown = set(((change.prior or {}).get("names") or {}).values())
    for step in place.steps:
        name, notes = step.change.name, step.change.notes
        if step.change.action is Action.DELETE and name not in shown:
            yield f"{name} will be removed."
        is_stray = place.settings.values and NOT_PUBLISHED_HERE in notes and name not in shown
        is_ours = name in place.removable or is_stray
        if step.change.action is Action.ORPHANED and is_ours:
            yield f"{name} is {notes[0]}."
