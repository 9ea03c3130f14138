"""The verdict on one read of an entry. `broken` must be certain, so every doubt gives another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from outpub.check.findings import Verdict
from outpub.check.stores import StoreFacts
from outpub.check.writers import Writers, Written
from outpub.model.errors import suggestion
from outpub.model.links import EntryName, has_field
from outpub.readers.found import Target
from outpub.readers.inputs import matches_any


@dataclass(frozen=True, slots=True)
class Read:
    name: str  # as the reader spells it
    field: str | None
    targets: Sequence[Target]  # all that it may mean
    is_path: bool = True  # whether dots in the field may lead into nested ones
    needs_object: bool = False
    unknown_store: tuple[str, str] | None = None  # its SecretStore, if that is not among the readers
    is_final: bool = True  # False if a chart or a patch may still change the name
    reads_other_content: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    verdict: Verdict
    writer: Written | None = None
    problem: str | None = None
    remedy: str | None = None
    by_plan: bool = False


@dataclass(slots=True)
class Judge:
    after: Writers
    before: Writers | None  # None if there is no plan
    forgotten: Writers
    expect: tuple[str, ...]
    sees_every_writer: bool
    stores: StoreFacts = field(default_factory=StoreFacts)
    # Filled while judging: the writers that somebody reads, and the names that only a store could settle.
    read_writers: set[Written] = field(default_factory=set)
    unsettled: set[EntryName] = field(default_factory=set)
    names_by_unknown_store: dict[tuple[str, str], set[EntryName]] = field(default_factory=dict)

    def outcome(self, read: Read) -> Outcome:
        self.read_writers.update(each for target in read.targets for each in self.after.of(target.entry))
        if read.unknown_store:
            self.names_by_unknown_store.setdefault(read.unknown_store, set()).update(
                t.entry for t in read.targets
            )
        now = self._given(self.after, read)
        if self.before is None:
            return now
        earlier = self._given(self.before, read)
        changed = self._removal(self.before, read, now) or self._lost_field(read, earlier, now) or now
        is_new = changed.verdict is not earlier.verdict
        if is_new and changed.verdict is Verdict.UNKNOWN and earlier.verdict is Verdict.OK:
            changed = replace(
                changed, remedy=changed.remedy or "Check that the field stays, or check again after apply."
            )
        return replace(changed, by_plan=is_new)

    def _given(self, writers: Writers, read: Read) -> Outcome:
        found = [_at(each, target, read) for target in read.targets for each in writers.of(target.entry)]
        best = _best(found)
        if best and best.verdict in (Verdict.OK, Verdict.BROKEN):
            return best
        self.unsettled.update(target.entry for target in read.targets)
        held = self.stores.held
        stored = _best([_at(held[t.entry], t, read) for t in read.targets if t.entry in held])
        if stored and best:
            # A plan is about to change what the store holds.
            return best if best.writer and best.writer.changes_value else replace(stored, writer=best.writer)
        return stored or best or self._without_writer(writers, read)

    def _without_writer(self, writers: Writers, read: Read) -> Outcome:
        entries = [target.entry for target in read.targets]
        if any(writers.has_unnamed_in(entry.store) for entry in entries) and self._is_wanted(read):
            return Outcome(
                Verdict.UNKNOWN, problem="the plan adds entries whose names are known only after apply."
            )
        asked = [
            self.stores.lacking[entry]
            for entry in entries
            if entry in self.stores.lacking and self._is_its_store(read, entry)
        ]
        if asked and read.is_final:
            problem = f"{asked[0]} has no entry {read.name}, and no state writes it."
            return Outcome(Verdict.BROKEN, None, problem, "Create it, or correct the name.")
        if not self._is_wanted(read):
            return Outcome(Verdict.UNWRITTEN)
        if not (self.sees_every_writer and read.is_final):
            return Outcome(
                Verdict.UNKNOWN, problem=f"no writer of {read.name} was seen, but not all could be read."
            )
        problem = f"{read.name} is expected from Terraform, and no state writes it."
        return Outcome(
            Verdict.BROKEN, None, problem, "Correct the name, or give check the state that writes it."
        )

    def _is_its_store(self, read: Read, entry: EntryName) -> bool:
        """Of several unknown SecretStores, one leads to a kind of store if another of its names is there."""
        if read.unknown_store is None or len(self.names_by_unknown_store) == 1:
            return True
        others = (
            name for name in self.names_by_unknown_store[read.unknown_store] if name.store == entry.store
        )
        return any(name in self.stores.held or self.after.of(name) for name in others)

    def _is_wanted(self, read: Read) -> bool:
        entries = [target.entry for target in read.targets]
        is_lacking = any(
            entry in self.stores.lacking and self._is_its_store(read, entry) for entry in entries
        )
        return is_lacking or matches_any(self.expect, read.name, *(entry.name for entry in entries))

    def _removal(self, before: Writers, read: Read, now: Outcome) -> Outcome | None:
        earlier = [each for target in read.targets for each in before.of(target.entry)]
        gone = next((each for each in earlier if self.is_removed(each)), None)
        if gone is None:
            # A resource that a plan only forgets leaves its entry as it is.
            is_left = earlier and not any(self.after.of(each.entry) for each in earlier)
            return Outcome(Verdict.UNWRITTEN) if is_left else None
        if any(self.after.of(target.entry) for target in read.targets) and now.writer:
            problem = (
                f"the plan removes {gone.entry.name}, and {now.writer.address} writes that name elsewhere. "
                "Which of the two is read cannot be told."
            )
            return Outcome(Verdict.UNKNOWN, gone, problem, "Add the reader's SecretStore to the readers.")
        return self.removal_of(gone)

    def is_removed(self, earlier: Written) -> bool:
        is_kept = any(each.makes_entry for each in self.after.of(earlier.entry)) or self.forgotten.of(
            earlier.entry
        )
        return earlier.makes_entry and not is_kept

    def removal_of(self, gone: Written) -> Outcome:
        name, successor = gone.entry.name, self.after.successor_of(gone)
        if self.after.has_unnamed_in(gone.entry.store):
            problem = f"the plan removes {name}, and adds an entry whose name is known only after apply."
            return Outcome(Verdict.UNKNOWN, gone, problem, "Check that it is the same name.", by_plan=True)
        if successor:
            new_name = successor.entry.name or f"{successor.name_start}..."
            problem = f"the plan renames {name} to {new_name}."
            if new_name == name:
                problem = f"the plan moves {name} to another region or account."
            remedy = (
                "Add the new entry beside the old one, move the reader, and remove the old one afterwards."
            )
        elif gone.is_own:
            problem = f"the plan removes {gone.address}, which fills {name}."
            remedy = "Change the reader first, or keep the output."
        else:
            problem = f"the plan removes {name}."
            remedy = (
                "Change the reader first, or keep the entry with a removed block that has destroy = false."
            )
        return Outcome(Verdict.BROKEN, gone, problem, remedy, by_plan=True)

    def _lost_field(self, read: Read, earlier: Outcome, now: Outcome) -> Outcome | None:
        if earlier.verdict is not Verdict.OK or not (earlier.writer and now.writer and read.field):
            return None
        if now.verdict not in (Verdict.BROKEN, Verdict.UNWRITTEN):
            return None
        old, new = earlier.writer.fields or {}, now.writer.fields or {}
        added = [name for name in new if name not in old]
        hint = f" It adds {', '.join(added[:5])}." if added else ""
        problem = f"the plan removes the field {read.field} from {now.writer.entry.name}.{hint}"
        return Outcome(
            Verdict.BROKEN, now.writer, problem, "Keep the field until the reader no longer needs it."
        )


def _best(outcomes: Sequence[Outcome]) -> Outcome | None:
    order = [Verdict.OK, Verdict.UNKNOWN, Verdict.UNWRITTEN, Verdict.BROKEN]
    # An empty secret in one state says nothing against the version that another state gives it.
    telling = [found for found in outcomes if found.writer and found.writer.writes_value] or outcomes
    return min(telling, key=lambda found: order.index(found.verdict), default=None)


def _at(writer: Written, target: Target, read: Read) -> Outcome:
    name, fields = writer.entry.name, None if read.reads_other_content else writer.fields
    if target.field is None:
        if read.needs_object and fields == {}:
            problem = f"{name} is not a JSON object, so there is nothing to extract."
            return Outcome(Verdict.BROKEN, writer, problem, "Read it under data, or write it as JSON.")
        return Outcome(Verdict.OK, writer)
    is_there = has_field(fields, target.field) if read.is_path or fields is None else target.field in fields
    if is_there:
        return Outcome(Verdict.OK, writer)
    if is_there is None:
        return Outcome(Verdict.UNKNOWN, writer, f"the fields of {name} cannot be told.")
    if writer.keeps_other_fields:
        return Outcome(Verdict.UNWRITTEN, writer)
    return Outcome(Verdict.BROKEN, writer, *_lack(name, target.field, fields or {}))


def _lack(name: str, wanted: str, fields: Mapping[str, object]) -> tuple[str, str]:
    if not fields:
        return (
            f"{name} is not a JSON object, so it has no field {wanted}.",
            "Read the whole value, or write it as JSON.",
        )
    return (
        f"{name} has no field {wanted}.{suggestion(wanted, fields)}",
        "Correct the reader, or add the field.",
    )
