"""Plans one resource's change with `publishing`: its own place, and any place that it has left."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from outpub.estate.rendering.submodules import is_emptied
from outpub.model.errors import ConfigError, StoreError
from outpub.model.report import Action
from outpub.planning.changes import Permissions, Step
from outpub.planning.entries import content_problems
from outpub.provider import kept_secrets
from outpub.provider.breaks import broken_readers
from outpub.provider.change import EntriesChange
from outpub.provider.claims import shared_names
from outpub.provider.holding import UNNAMED
from outpub.provider.joining import held_by_others, with_holders
from outpub.provider.leaving import Leaving, plan_leaving
from outpub.provider.places import are_apart, is_elsewhere
from outpub.provider.reading import PlaceContents, desired_of, read_place
from outpub.provider.settings import Settings
from outpub.publishing.desired import DesiredState
from outpub.publishing.plan import Plan, make_plan


@dataclass(frozen=True, slots=True, repr=False)
class PlacePlan:
    settings: Settings
    plan: Plan
    found: PlaceContents
    leaving: Leaving

    @property
    def steps(self) -> list[Step]:
        return [step for scope in self.plan.scopes for step in scope.steps]

    @property
    def has_changes(self) -> bool:
        is_unsure = any(step.change.action is Action.NOT_COMPARED for step in self.steps)
        return is_unsure or self.plan.report.has_changes or bool(self.leaving.let_go)

    def leftovers(self, *, is_done: bool) -> set[str]:
        """What a later plan has to remove. After a failure, that is all that may have been written."""
        kept = {step.change.name for step in self.steps if step.change.action is Action.ORPHANED}
        left = (kept & self.leaving.removable) | self.leaving.postponed
        return left if is_done else left | ({step.change.name for step in self.steps} - kept)


@dataclass(slots=True, repr=False)
class ResourcePlan:
    places: list[PlacePlan] = field(default_factory=list)  # the resource's own comes first
    warnings: list[str] = field(default_factory=list)
    apart: list[list[str]] = field(default_factory=list)  # as in Memory

    def leftovers(self, *, is_done: bool) -> dict[str, list[str]]:
        left = {place.settings.to: place.leftovers(is_done=is_done) for place in self.places}
        return {url: sorted(names) for url, names in left.items() if names}


def plan_change(change: EntriesChange, refreshed: PlaceContents | None = None) -> ResourcePlan:
    """Raises OutpubError if the change must not be made."""
    published, planned = change.published(), ResourcePlan(apart=list(change.memory.apart))
    if change.settings is not None:
        own = _plan_own_place(change, change.settings, published.pop(change.settings.to, set()), refreshed)
        planned.places.append(own)
        planned.warnings += kept_secrets.warnings(change, own.settings)
        planned.warnings += (
            f"readers has {path}, which does not exist, so it guards nothing. Correct the path."
            for path in change.settings.readers
            if not Path(path).exists()
        )
    for url, names in published.items():
        _plan_left_place(change, url, names, planned)
    problems = [problem for place in planned.places for problem in _problems(change, place)]
    if problems:
        raise ConfigError(*dict.fromkeys(problems))
    planned.warnings += (warning for place in planned.places for warning in _warnings(change, place))
    return planned


def _plan_own_place(
    change: EntriesChange, given: Settings, published: set[str], refreshed: PlaceContents | None
) -> PlacePlan:
    given = replace(kept_secrets.with_earlier_keys(change, given), holder=change.instance.alone.encode())
    given.check()
    asked = kept_secrets.to_be_read(change, given)
    gone = published - asked.wanted_names()
    desired, found = read_place(asked, gone, change.connect(), refreshed)
    settings = kept_secrets.with_kept_secrets(change, given, found)
    kept_secrets.refuse_losses(change, settings, found)
    is_as_read = not gone and settings is given and asked is given
    return _plan_place(
        change, settings, published - settings.wanted_names(), found, desired if is_as_read else None
    )


def _plan_left_place(change: EntriesChange, url: str, names: set[str], planned: ResourcePlan) -> None:
    """Two URLs may differ only in how they reach one entry, which must then not be removed."""
    left, connections = _left_place(change, url), change.connect()
    own = planned.places[0] if change.settings else None
    pair = sorted([url, own.settings.to]) if own else []
    shared = {}
    if own and pair not in planned.apart:
        shared = shared_names(url, names, own.settings.to, own.settings.wanted_names())
    has_arrived = own is not None and _holds_all(change, own.found, set(shared.values()))
    if own and shared.keys() == names and has_arrived:
        planned.warnings += _left_behind(change, left, own)
        return
    try:
        _, found = read_place(left, names, connections)
    except StoreError:
        # The old address may be that of a server which is gone.
        if own is None or shared.keys() != names or connections.stop.is_set():
            raise
        planned.warnings += _left_behind(change, left, own)
        return
    if own and shared and are_apart(found, own.found, shared):
        planned.apart.append(pair)
        shared = {}
    elif own and shared:
        planned.warnings += _left_behind(change, left, own)
    planned.places.append(_plan_place(change, left, names - shared.keys(), found, None))


def _holds_all(change: EntriesChange, place: PlaceContents, names: set[str]) -> bool:
    marks = place.marks(names)
    return marks.keys() == names and all(map(change.instance.holds, marks.values()))


def _left_behind(change: EntriesChange, left: Settings, own: PlacePlan) -> Iterator[str]:
    was_own_place = change.prior is not None and change.prior["to"] == left.to
    written_to = change.prior["written_to"] if change.prior and was_own_place else None
    if written_to != own.found.connections.destination(own.settings.store):
        yield (
            f"{left.to} keeps the names that {own.settings.to} has too, since the two may be one place. If they "
            "are not, remove the old entries with outpub destroy --to."
        )


def _left_place(change: EntriesChange, url: str) -> Settings:
    """No values, so that all which may be removed is. The readers are the newest that are known."""
    now = change.settings
    if now is None:
        assert change.prior is not None
        readers, ignore = (tuple(change.prior[name] or ()) for name in ("readers", "ignore"))
        readers = tuple(path for path in readers if not is_emptied(Path(path)))
        return Settings(to=url, owner=change.prior["owner"] or "", readers=readers, ignore=ignore)
    return replace(now, to=url, keys=(), values={}, exact_names={})


def _plan_place(
    change: EntriesChange,
    settings: Settings,
    gone: set[str],
    found: PlaceContents,
    desired: DesiredState | None,
) -> PlacePlan:
    leaving = plan_leaving(change, settings, gone, found)
    prunes = change.was_applied or change.settings is None
    earlier_owner = change.earlier_owner
    for mark in found.marks(leaving.removable).values():
        if change.instance.failed_to_adopt(mark):
            earlier_owner = mark.owner
    permissions = Permissions(prune=prunes, adopt=settings.adopt, earlier_owner=earlier_owner)
    plan = make_plan(desired or desired_of(settings, leaving.removable), found.contents, permissions)
    return PlacePlan(settings, with_holders(change, plan, found), found, leaving)


def _problems(change: EntriesChange, place: PlacePlan) -> Iterator[str]:
    yield from (refusal.message for refusal in place.plan.report.refusals)
    yield from held_by_others(change, place.plan, place.found)
    for scope in place.plan.scopes:
        yield from content_problems(scope.store, scope.writes)
    yield from broken_readers(place.settings, place.plan)
    if _has_strayed(change, place) and (change.settings is None or change.settings.to == place.settings.to):
        yield (
            f"its entries are in {(change.prior or {})['written_to']}, and this run reaches "
            f"{place.found.connections.destination(place.settings.store)}. Check the address, the credentials and "
            "the region or, to move the entries, name the new place in `to`."
        )


def _has_strayed(change: EntriesChange, place: PlacePlan) -> bool:
    """A URL that leaves the server, the region or the account to the environment must not follow it elsewhere."""
    if change.prior is None or change.prior["to"] != place.settings.to:
        return False
    # Marks with no holder cannot show that two addresses are one store, but equal values do.
    is_the_same = change.instance.was_unnamed and bool(place.settings.values) and not place.has_changes
    return not is_the_same and is_elsewhere(change, place.found)


def _warnings(change: EntriesChange, place: PlacePlan) -> Iterator[str]:
    if place.settings.values:
        yield from place.plan.report.warnings
    elif _has_strayed(change, place):
        yield (
            f"its old entries stay in {(change.prior or {})['written_to']}, which {place.settings.to} does not "
            "reach in this run. Remove them with outpub destroy --to."
        )
    yield from place.leaving.warnings
    shown = set(((change.prior or {}).get("names") or {}).values())
    for step in place.steps:
        name, action = step.change.name, step.change.action
        if action is Action.DELETE and name not in shown:
            yield f"{name} will be removed."
        is_ours = name in place.leaving.removable or (name not in shown and _is_stray(change, place, name))
        if action is Action.ORPHANED and is_ours:
            yield f"{name} is {step.change.notes[0]}."


def _is_stray(change: EntriesChange, place: PlacePlan, name: str) -> bool:
    """Whether the entry has this resource's owner, and no other resource is known to hold it."""
    mark, instance = place.found.mark_of(name), change.instance
    if mark is None or not place.settings.values or name in place.leaving.postponed:
        return False
    return instance.is_heir_to(mark) or (
        instance.has_owner_of(mark) and instance.others_in(mark) <= {UNNAMED}
    )
