"""The life cycle of `outpub_entries`: refresh, plan and apply."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from secrets import token_hex
from weakref import WeakSet

from outpub.model.errors import ConfigError
from outpub.model.report import Action
from outpub.planning.changes import Needs, Permissions, compare, differs
from outpub.provider import kept_secrets, schema
from outpub.provider.applying import apply_change
from outpub.provider.change import EntriesChange, NextState
from outpub.provider.claims import Claim, Claims, Removal
from outpub.provider.holding import UNNAMED, Instance, version_digest
from outpub.provider.memory import Memory
from outpub.provider.only_copies import OnlyCopies
from outpub.provider.planning import PlacePlan, ResourcePlan, plan_change
from outpub.provider.reading import PlaceContents, read_place
from outpub.provider.results import is_as_applied, planned_results
from outpub.provider.schema import CHANGED, MISSING, PUBLISHED
from outpub.provider.settings import Settings
from outpub.provider.values import NOT_YET_KNOWN, Attributes, is_unknown
from outpub.provider.workspace import workspace_id
from outpub.publishing.connections import Connections

# With create_before_destroy, the new instance cannot know where the old one keeps them.
_MOVED_AND_REPLACED = (
    "this plan both replaces the resource and moves its secrets, which could lose the only copy. Apply the new "
    "`to` or names without the replacement first, or change secrets_version."
)


class Entries:
    def __init__(self) -> None:
        self._refreshed: dict[tuple[str, str, str], PlaceContents | None] = {}  # by URL, owner and instance
        self._connections: WeakSet[Connections] = WeakSet()
        self._is_stopped = False
        self._claims = Claims()
        self._only_copies = OnlyCopies()
        self._left_fields: dict[tuple[str, str], set[str]] = {}  # by URL and owner
        self._applied: set[str] = set()  # by id
        self._locks: dict[str, threading.Lock] = {}
        self._workspace = workspace_id()

    def stop(self) -> None:
        self._is_stopped = True
        for connections in list(self._connections):
            connections.stop.set()

    def connect(self) -> Connections:
        self._connections.add(connections := Connections())
        if self._is_stopped:
            connections.stop.set()
        return connections

    def refresh(self, state: Attributes, memory: Memory) -> NextState:
        """Secrets do not arrive here, so only the plan can tell that one was edited."""
        memory = replace(memory, is_refreshed=True, lacks=[])
        self._refreshed[_key(state)] = None
        self._note(state)
        if state["revision"] is None:
            return NextState(state, memory)
        settings, status = Settings.as_applied(state), dict(state["status"] or {})
        desired, found = read_place(settings, (), self.connect())
        self._refreshed[_key(state)] = found
        key_of = {name: key for key, name in settings.names().items()}
        for scope in desired.scopes:
            held = found.contents.of(scope.store, scope.scope)
            for step in compare(scope, held, Permissions(), Needs()).steps:
                if step.entry:
                    is_missing = step.stored is None or step.change.action is Action.CREATE
                    is_changed = step.stored is not None and differs(step.entry, step.stored)
                    status[key_of[step.entry.name]] = (
                        MISSING if is_missing else CHANGED if is_changed else PUBLISHED
                    )
        state = state | {"status": status}
        self._note_copies(state, is_destroyed=False)
        return NextState(state, memory)

    def plan_destroy(self, prior: Attributes, memory: Memory) -> NextState:
        self._note(prior)
        self._note_copies(prior, is_destroyed=True)
        change = self._change(None, prior, memory.without_plan())
        planned = plan_change(replace(change, claims_on=partial(self._claims.wait_for, destroyed=_id(prior))))
        claims = [claim for place in planned.places for claim in place.leaving.claims]
        return NextState(None, replace(change.memory, claims=claims), planned.warnings)

    def plan(self, config: Attributes, prior: Attributes | None, memory: Memory) -> NextState:
        """Terraform plans a replacement as an update, then as a create that gets the update's memory.

        The create's memory goes to the destroy, which so learns what its successor needs.
        """
        if prior is None:
            self._drop_update(memory)
        memory = replace(memory, lacks=[])
        state = config | {"secrets": None} | {attribute.name: NOT_YET_KNOWN for attribute in schema.RESULTS}
        if prior:
            self._note(prior)
            state["holder"] = prior["holder"] or NOT_YET_KNOWN
        if (settings := Settings.of(config)) is None:
            return NextState(state, replace(memory, claims=[self._claim_unknown(config, prior)]))

        # Terraform plans again inside apply, with no refresh, and what the first plan knew must stay known.
        is_second_plan = prior is not None and memory.is_refreshed and _key(prior) not in self._refreshed
        refreshed = self._refreshed.pop(_key(prior), None) if prior and prior["to"] == settings.to else None
        change = self._change(
            settings, prior, memory if prior else Memory(earlier_owner=memory.earlier_owner)
        )
        try:
            planned, claim = self._plan_and_claim(change, settings, refreshed)
        except kept_secrets.LackingError as error:
            if prior is None:
                raise
            # `terraform destroy` first plans an update, which it throws away. Only the apply may fail.
            warnings = [] if is_second_plan else [f"the apply will fail: {each}" for each in error.problems]
            memory = replace(memory, claims=[self._claim_unknown(config, prior)], lacks=list(error.problems))
            return NextState(state, memory, warnings)
        own = planned.places[0]
        self._note_missing(own, is_new=prior is None)
        state |= planned_results(change, own, shows_changes=not is_second_plan)
        if prior and not any(place.has_changes for place in planned.places) and is_as_applied(state, prior):
            state = prior
        memory = replace(
            memory, claims=[claim], carries_secrets=bool(kept_secrets.moving(change, own.settings))
        )
        return NextState(state, memory, [] if is_second_plan else planned.warnings)

    def _drop_update(self, memory: Memory) -> None:
        """Forgets the update that was planned before a replacement, or refuses the replacement."""
        if memory.lacks:
            raise ConfigError(*memory.lacks)
        if memory.carries_secrets:
            raise ConfigError(_MOVED_AND_REPLACED)
        if memory.claims:
            self._claims.withdraw(memory.claims[0])

    def _note_copies(self, state: Attributes, *, is_destroyed: bool) -> None:
        keys = kept_secrets.versioned_keys(state)
        self._only_copies.note_stored(
            state["owner"], keys, state["secrets_version"], is_destroyed=is_destroyed
        )

    def _note_missing(self, own: PlacePlan, *, is_new: bool) -> None:
        settings = own.settings
        if settings.secrets_version is None:
            return
        # A value that is stored as empty is no loss.
        missing = settings.secret_keys - kept_secrets.stored_keys(settings, own.found)
        lacking = kept_secrets.lacking(settings)
        self._only_copies.note_lacking(settings.owner, missing & lacking, is_new=is_new)
        # A create that is tried again finds its failed forerunner at this URL, and is no rename.
        if is_new and not any(
            self._claims.publishers_of(settings.to, name) for name in settings.wanted_names()
        ):
            self._only_copies.note_given(settings.owner, missing - lacking, settings.secrets_version)

    def _claim_unknown(self, config: Attributes, prior: Attributes | None) -> Claim:
        """The claim of a resource whose names are known only after apply."""
        to, owner = (None if is_unknown(config[name]) else config[name] for name in ("to", "owner"))
        claim = Claim(to, owner)
        if prior is None:
            self._claims.declare(claim, is_new=True)
        return claim

    def _plan_and_claim(
        self, change: EntriesChange, settings: Settings, refreshed: PlaceContents | None
    ) -> tuple[ResourcePlan, Claim]:
        if change.prior is None:
            # A destroy may be waiting, so a create does not read the store first.
            settings.check()
            claim = _claim(change, kept_secrets.to_be_read(change, settings), None)
            self._claims.declare(claim, is_new=True)
            planned = plan_change(change)
        else:
            planned = plan_change(change, refreshed)
            claim = _claim(change, planned.places[0].settings, planned.places[0].found)
            self._claims.declare(claim, is_new=False)
        self._claims.declare_values(claim, settings.store.rules.reach, _known_values(planned.places[0]))
        return planned, claim

    def apply(
        self, secrets: object, planned_state: Attributes | None, prior: Attributes | None, memory: Memory
    ) -> NextState:
        """The other arguments come from the plan, since Terraform applies ignore_changes to that alone."""
        settings = None
        if planned_state is not None:
            settings = Settings.of(planned_state | {"secrets": None if memory.ignores_secrets else secrets})
            assert settings is not None
        change = self._change(
            settings, prior, memory if prior else Memory(earlier_owner=memory.earlier_owner)
        )
        change = replace(change, is_applying=True, claims_on=partial(self._claims_in_apply, change))
        if prior and settings is None:
            self._claims.forget_destroy(_id(prior))
        # A destroy and the resource that adopts its entries write the same marks.
        owners = {change.instance.owner, *(claim.owner for claim in memory.claims if claim.owner)}
        with ExitStack() as locks:
            for owner in sorted(owners):
                locks.enter_context(self._locks.setdefault(owner, threading.Lock()))
            answer = apply_change(change if settings else self._with_left_fields(change), planned_state)
            if answer.state:
                self._note(answer.state)
                self._applied.add(change.instance.id)
        return answer

    def _with_left_fields(self, change: EntriesChange) -> EntriesChange:
        """When all holders of a bundle are destroyed, the last one removes the fields of those before it."""
        earlier = Settings.as_applied(change.prior or {})
        if not earlier.store.layout.bundled:
            return change
        fields = self._left_fields.setdefault((earlier.to, earlier.owner), set())
        fields |= {name for key, name in earlier.names().items() if key not in earlier.exact_names}
        fields |= set(change.memory.leftovers.get(earlier.to, ()))
        leftovers = change.memory.leftovers | {earlier.to: sorted(fields)}
        return replace(change, memory=replace(change.memory, leftovers=leftovers))

    def _claims_in_apply(self, change: EntriesChange, removal: Removal) -> Sequence[Claim]:
        if change.settings is None:
            return [*change.memory.claims, *self._claims.declared()]
        # An update's plan cannot leave a note for its apply, so a key that moves is noticed here.
        return self._claims.wait_for(removal, own=change.memory.claims)

    def _note(self, state: Attributes) -> None:
        names = set((state["names"] or {}).values())
        bundles = {name.rpartition("#")[0] for name in names} - {""}
        self._claims.note_instance(_id(state), state["to"], names | bundles)

    def _change(self, settings: Settings | None, prior: Attributes | None, memory: Memory) -> EntriesChange:
        now = settings or Settings.as_applied(prior or {})
        instance = Instance(
            id=(prior and prior["holder"]) or token_hex(4),
            workspace=self._workspace,
            owner=now.owner,
            earlier_owner=prior["owner"] if prior else None,
            version=version_digest(now.owner, now.secrets_version),
            is_new=prior is None,
            is_unfinished=prior is not None and prior["revision"] == 0,
            adopts=now.adopt,
            was_unnamed=prior is not None and (prior["holder"] is None or memory.was_unnamed),
            inherits=memory.earlier_owner,
            neighbours=partial(self._claims.publishers_of, now.to),
            was_applied=self._applied.__contains__,
        )
        return EntriesChange(
            settings=settings,
            prior=prior,
            memory=memory,
            instance=instance,
            connect=self.connect,
            claims_on=lambda _: self._claims.declared(),
        )


def _id(state: Attributes) -> str:
    return str(state["holder"] or UNNAMED)


def _key(state: Attributes) -> tuple[str, str, str]:
    return state["to"], state["owner"], _id(state)


def _claim(change: EntriesChange, settings: Settings, found: PlaceContents | None) -> Claim:
    names = sorted(settings.wanted_names())
    marks = found.marks(names) if found else {}
    new_names = [name for name in names if name not in marks or not change.instance.holds(marks[name])]
    return Claim(settings.to, settings.owner, change.instance.version, names, new_names)


def _known_values(place: PlacePlan) -> dict[str, str]:
    names = place.settings.names()
    return {names[key]: value.text for key, value in place.settings.values.items() if value.known}
