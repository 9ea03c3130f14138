"""The life cycle of `outpub_entries`: refresh, plan and apply."""

import threading
from dataclasses import dataclass, field, replace
from weakref import WeakSet

from outpub.model.errors import OutpubError
from outpub.model.report import Action
from outpub.model.values import UNKNOWN, Value
from outpub.planning.changes import Needs, Permissions, compare, differs
from outpub.provider import schema
from outpub.provider.memory import Memory
from outpub.provider.planning import Change, Refreshed, ResourcePlan, desired_of, entry_names, plan_change
from outpub.provider.results import ABSENT, CHANGED, MISSING, PUBLISHED, results
from outpub.provider.settings import Settings
from outpub.provider.values import NOT_YET_KNOWN, Attributes, data_of
from outpub.publishing.apply import carry_out
from outpub.publishing.connections import Connections
from outpub.publishing.contents import read_stores


@dataclass(frozen=True, slots=True, repr=False)
class Outcome:
    state: Attributes | None
    memory: Memory
    warnings: list[str] = field(default_factory=list)
    errors: tuple[str, ...] = ()


class Entries:
    def __init__(self) -> None:
        self._refreshed: dict[tuple[str, str], Refreshed | None] = {}  # by URL and owner
        self._connections: WeakSet[Connections] = WeakSet()
        self._is_stopped = False
        self._wanted: dict[str, set[str]] = {}
        self._locks: dict[str, threading.Lock] = {}

    def stop(self) -> None:
        self._is_stopped = True
        for connections in list(self._connections):
            connections.stop.set()

    def connect(self) -> Connections:
        self._connections.add(connections := Connections())
        if self._is_stopped:
            connections.stop.set()
        return connections

    def refresh(self, state: Attributes, memory: Memory) -> Outcome:
        """Secrets do not arrive here, so only the plan can tell that one was edited."""
        memory, place = replace(memory, is_refreshed=True), (state["to"], state["owner"])
        self._refreshed[place] = None
        settings, status = Settings.of(state), dict(state["status"] or {})
        if settings is None or state["revision"] is None:
            return Outcome(state, memory)
        keys = [key for key in status if status[key] != ABSENT]
        values = {key: settings.values.get(key, Value(UNKNOWN, sensitive=True)) for key in keys}
        settings = replace(settings, keys=tuple(status), values=values, external_secret={})
        desired = desired_of(settings, set())
        contents = read_stores(desired, connections := self.connect())
        self._refreshed[place] = Refreshed(entry_names(desired), contents, connections)
        key_of = {name: key for key, name in settings.names().items()}
        for scope in desired.scopes:
            for step in compare(scope, contents.of(scope.store, scope.scope), Permissions(), Needs()).steps:
                if step.entry:
                    is_missing = step.stored is None or step.change.action is Action.CREATE
                    is_changed = step.stored is not None and differs(step.entry, step.stored)
                    status[key_of[step.entry.name]] = (
                        MISSING if is_missing else CHANGED if is_changed else PUBLISHED
                    )
        return Outcome(state | {"status": status}, memory)

    def plan(self, config: Attributes | None, prior: Attributes | None, memory: Memory) -> Outcome:
        if config is None:
            return Outcome(
                None,
                memory,
                plan_change(Change(None, prior, memory, wanted=self._wanted), self.connect).warnings,
            )
        state = config | {"secrets": None} | {attribute.name: NOT_YET_KNOWN for attribute in schema.RESULTS}
        if (settings := Settings.of(config)) is None:
            return Outcome(state, memory)
        self._wanted.setdefault(settings.to, set()).update(settings.wanted_names())
        earlier_place = (prior["to"], prior["owner"]) if prior else ("", "")
        # Terraform plans again inside apply, with no refresh, and what the first plan knew must stay known.
        is_second_plan = prior is not None and memory.is_refreshed and earlier_place not in self._refreshed
        refreshed = self._refreshed.pop(earlier_place, None)
        planned = plan_change(
            _change(settings, config, prior, memory),
            self.connect,
            refreshed if earlier_place[0] == settings.to else None,
        )
        state |= results(settings, planned.places[0], shows_changes=not is_second_plan, is_new=prior is None)
        if prior and not _has_changes(planned) and _is_as_applied(state, prior):
            state = prior
        return Outcome(state, memory, [] if is_second_plan else planned.warnings)

    def apply(
        self,
        config: Attributes | None,
        planned_state: Attributes | None,
        prior: Attributes | None,
        memory: Memory,
    ) -> Outcome:
        """After a failure the state stays as it was. A failed create has none, so Terraform destroys nothing."""
        settings = Settings.of(config) if config else None
        change = (
            _change(settings, config, prior, memory) if settings and config else Change(None, prior, memory)
        )
        owner = (config or prior or {})["owner"]
        with self._locks.setdefault(owner, threading.Lock()):
            return self._carry_out(replace(change, wanted=self._wanted), planned_state)

    def _carry_out(self, change: Change, planned_state: Attributes | None) -> Outcome:
        settings, prior, memory = change.settings, change.prior, change.memory
        planned = plan_change(change, self.connect)
        try:
            for place in planned.places:
                carry_out(place.plan, place.connections)
        except OutpubError as error:
            left = {
                url: sorted({*memory.leftovers.get(url, ()), *names})
                for url, names in planned.leftovers(is_done=False).items()
            }
            return Outcome(
                prior,
                replace(memory, leftovers=memory.leftovers | left, is_refreshed=False),
                errors=error.problems,
            )
        if settings is None or planned_state is None:
            return Outcome(None, Memory())
        own = planned.places[0]
        state = planned_state | results(settings, own, shows_changes=False)
        state["revision"] = ((prior and prior["revision"]) or 0) + 1
        state["written_to"] = own.connections.destination(settings.store)
        return Outcome(state, Memory(planned.leftovers(is_done=True)))


def _change(settings: Settings, config: Attributes, prior: Attributes | None, memory: Memory) -> Change:
    version = config["secrets_version"]
    # An import or a move changes no value, though its state has no version yet.
    is_same_version = prior is not None and (prior["secrets_version"] == version or prior["revision"] is None)
    return Change(settings, prior, memory, keeps_secrets=version is not None and is_same_version)


def _has_changes(planned: ResourcePlan) -> bool:
    is_unsure = any(
        step.change.action is Action.NOT_COMPARED for place in planned.places for step in place.steps
    )
    return is_unsure or any(place.plan.report.has_changes for place in planned.places)


def _is_as_applied(state: Attributes, prior: Attributes) -> bool:
    names = state.keys() - {"plain", "revision", "written_to"}
    is_same = all(state[name] == prior[name] for name in names) and prior["revision"] is not None
    return is_same and _typed(state["plain"]) == _typed(prior["plain"])


def _typed(raw: object) -> object:
    """A number may come back from the state in another encoding."""
    return raw[0] if isinstance(raw, list) else None, data_of(raw)
