"""A run's clients: made when first needed, and stopped together."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from outpub.model.entries import Stored
from outpub.model.errors import OutpubError, StoreError
from outpub.remote.pacing import Pacer
from outpub.remote.statuses import DeniedError
from outpub.remote.threads import StoppedError, run_each
from outpub.stores.base import Client
from outpub.stores.registry import connect
from outpub.stores.store import Store

T = TypeVar("T")
Item = TypeVar("Item")


class Connections:
    def __init__(self) -> None:
        self.stop = threading.Event()
        self._clients: dict[str, Client] = {}
        self._pacers: dict[str, Pacer] = {}
        self._connecting = threading.Lock()
        self._marked: dict[str, list[Stored]] = {}

    def pacer(self, store: Store) -> Pacer:
        with self._connecting:
            if store.name not in self._pacers:
                self._pacers[store.name] = Pacer(store.rules.quotas, store.rules.concurrency, self.stop)
            return self._pacers[store.name]

    def client(self, store: Store) -> Client:
        pacer = self.pacer(store)
        with self._connecting:
            if store.name not in self._clients:
                self._clients[store.name] = connect(store.rules, pacer)
            return self._clients[store.name]

    def destination(self, store: Store) -> str:
        return self.client(store).destination() or f"{store.rules.title} {store.rules.container}".strip()

    def read(self, store: Store, keys: Mapping[str, Sequence[str]]) -> dict[str, list[Stored]]:
        """For each scope, what the store holds under these keys, and all else that is marked with the scope."""
        if not keys:
            return {}
        names = [name for scope in keys for name in store.layout.names_to_read(scope, keys[scope])]
        with naming(store):
            found = self.client(store).read([] if store.layout.bundled else list(keys), names)
        return store.layout.unpack(keys, found)

    def read_named(self, store: Store, names: Iterable[str]) -> list[Stored]:
        """Those of these exact names that exist. Lists nothing else."""
        wanted = {store.rules.fold(name): name for name in names}
        if not wanted:
            return []
        with naming(store):
            found = self.client(store).read([], list(wanted.values()))
        return [
            store.exact.layout.checked(stored) for stored in found if store.rules.fold(stored.name) in wanted
        ]

    def marked(self, store: Store) -> list[Stored]:
        """All that has a mark below the store's path, listed once a run."""
        if store.name not in self._marked:
            self._marked[store.name] = self.client(store).marked_under(store.rules.prefix)
        return self._marked[store.name]

    def exact_names(self, store: Store, env: str, *, must_know: bool) -> list[Stored]:
        """This environment's exact entries below the store's path, without their values."""
        try:
            found = self.marked(store)
        except OutpubError as error:
            if isinstance(error, DeniedError) and not must_know:
                return []
            with naming(store):
                raise
        checked = map(store.layout.checked, found)
        return [
            stored for stored in checked if stored.mark and stored.mark.is_exact and stored.mark.env == env
        ]

    def each(self, work: Callable[[Item], T], items: Iterable[Item], threads: int = 8) -> list[T]:
        return run_each(work, items, threads, self.stop)

    def gather(self, work: Callable[[Item], T], items: Iterable[Item], threads: int = 8) -> list[T]:
        """Does all the work even if some fails, then raises every problem at once."""

        def attempt(item: Item) -> T | OutpubError:
            try:
                return work(item)
            except OutpubError as error:
                return error

        outcomes = self.each(attempt, items, threads)
        errors = [outcome for outcome in outcomes if isinstance(outcome, OutpubError)]
        if errors:
            raise type(errors[0])(*dict.fromkeys(problem for error in errors for problem in error.problems))
        return [outcome for outcome in outcomes if not isinstance(outcome, OutpubError)]


@contextmanager
def naming(store: Store) -> Iterator[None]:
    try:
        yield
    except StoppedError:
        raise
    except OutpubError as error:
        named = (p if p.startswith(store.name) else f"{store.name}: {p}" for p in error.problems)
        raise StoreError(*named) from None
