"""A run's clients: made when first needed, and stopped together."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from outpub.model.entries import Stored
from outpub.model.errors import OutpubError, StoreError
from outpub.remote.pacing import Pacer, StoppedError, run_each
from outpub.stores.base import Client
from outpub.stores.registry import connect
from outpub.stores.store import Store

T = TypeVar("T")
Item = TypeVar("Item")


class Connections:
    def __init__(self) -> None:
        self.stop = threading.Event()
        self._clients: dict[str, Client] = {}
        # SDKs do not promise that they can be imported or set up from two threads.
        self._connecting = threading.Lock()

    def client(self, store: Store) -> Client:
        with self._connecting:
            if store.name not in self._clients:
                pacer = Pacer(store.rules.quotas, store.rules.concurrency, self.stop)
                self._clients[store.name] = connect(store.rules, pacer)
            return self._clients[store.name]

    def read(self, store: Store, keys: Mapping[str, Sequence[str]]) -> dict[str, list[Stored]]:
        """For each scope, what the store holds under these keys, and all else that is marked with the scope."""
        if not keys:
            return {}
        names = [name for scope in keys for name in store.layout.names_to_read(scope, keys[scope])]
        with naming(store):
            found = self.client(store).read([] if store.rules.bundled else list(keys), names)
        return store.layout.unpack(keys, found)

    def gather(self, work: Callable[[Item], T], items: Iterable[Item], threads: int = 8) -> list[T]:
        """Does all the work even if some fails, then raises every problem at once."""

        def attempt(item: Item) -> T | OutpubError:
            try:
                return work(item)
            except OutpubError as error:
                return error

        outcomes = run_each(attempt, items, threads, self.stop)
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
