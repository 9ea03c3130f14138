"""Takes outpub's marks off entries, and leaves their values, tags and readers as they are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from outpub.config.types import Config
from outpub.model.entries import Stored
from outpub.model.errors import ConfigError, OutpubError
from outpub.model.report import Action, EntryChange, IncompleteError, Report
from outpub.publishing.connections import Connections, naming
from outpub.publishing.owned import owned_scopes
from outpub.stores.store import Store


@dataclass(frozen=True, slots=True)
class Release:
    entries: Sequence[tuple[Store, Stored]]
    report: Report


def plan_release(config: Config, connections: Connections, names: Sequence[str] = ()) -> Release:
    """The named entries or, with no names, all of the config's scopes."""
    warnings: list[str] = []
    if names:
        entries = list(_named(config, connections, names, warnings))
    else:
        scopes = owned_scopes(config, connections)
        entries = [
            (owned.store, whole) for owned in scopes for whole in owned.store.layout.wholes(owned.entries)
        ]
        warnings += [
            f"{stored.name} keeps its mark ({note}). To release it all the same, pass --name."
            for owned in scopes
            for stored, note in owned.kept
        ]
    if entries and config.file:
        warnings.append(f"apply refuses an entry without a mark. Take what is released out of {config.file}.")
    changes = tuple(_change(store, stored) for store, stored in entries)
    return Release(entries, Report(changes=changes, warnings=tuple(warnings)))


def carry_out_release(release: Release, connections: Connections) -> Report:
    done: set[tuple[str, str]] = set()

    def unmark(entry: tuple[Store, Stored]) -> None:
        store, stored = entry
        with naming(store):
            connections.client(store).unmark(stored)
        done.add((store.name, stored.name))

    def report(errors: Iterable[str]) -> Report:
        changes = [
            replace(change, done=(change.store, change.name) in done) for change in release.report.changes
        ]
        return replace(release.report, changes=tuple(changes), errors=tuple(errors), applied=True)

    try:
        connections.gather(unmark, release.entries)
    except (OutpubError, KeyboardInterrupt) as error:
        problems = error.problems if isinstance(error, OutpubError) else ["interrupted."]
        raise IncompleteError(report([*problems, "some entries keep their marks. Run it again."])) from None
    return report(())


def _named(
    config: Config, connections: Connections, names: Sequence[str], warnings: list[str]
) -> Iterator[tuple[Store, Stored]]:
    found: dict[tuple[object, str], tuple[Store, Stored]] = {}
    missing = set(names)
    for store in config.chosen_stores:
        possible = [name for name in names if not store.rules.exact_name_problem(name)]
        live = {store.rules.fold(s.name): s for s in connections.read_named(store, possible) if not s.deleted}
        missing -= {name for name in possible if store.rules.fold(name) in live}
        found |= {(store.rules.reach, name): (store, stored) for name, stored in live.items()}
    if missing:
        stores = ", ".join(store.name for store in config.chosen_stores)
        remedy = "Give the whole name, as a plan shows it."
        raise ConfigError(*(f"there is no entry {name} in {stores}. {remedy}" for name in sorted(missing)))
    for store, stored in found.values():
        if stored.mark is None:
            warnings.append(f"{store.name}: {stored.name} has no mark of outpub's.")
        elif stored.mark.from_newer_release:
            raise ConfigError(f"{store.name}: {stored.name} was marked by a newer outpub. Upgrade this one.")
        elif config.file and stored.mark.is_exact and stored.mark.env != config.variant:
            whose = (
                f"the environment {stored.mark.env}" if stored.mark.env else "a config with no environment"
            )
            raise ConfigError(
                f"{store.name}: {stored.name} belongs to {whose}. Release it from there, or with --to."
            )
        else:
            yield store, stored


def _change(store: Store, stored: Stored) -> EntryChange:
    assert stored.mark is not None
    return EntryChange(
        store=store.name,
        scope=stored.mark.scope,
        name=stored.name,
        output=stored.mark.output,
        action=Action.UPDATE,
        sensitive=stored.sensitive,
        notes=("loses outpub's mark",),
    )
