"""One write to Key Vault, which has no conditional write: every attempt looks before it sets.

A version that appears between the look and the set shows in the list of versions afterwards.
"""

from collections.abc import Callable
from functools import partial

from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError
from outpub.remote.pacing import Pacer
from outpub.stores.azure.api import AzureApi, AzureSecret
from outpub.stores.azure.session import UnsettledError
from outpub.stores.azure.tags import MOST_TAGS, merged
from outpub.stores.ownership import changed_meanwhile, check_writable, look_then_change, overwrote, text_of


class SecretWrite:
    def __init__(self, api: AzureApi, entry: Entry, previous: Stored | None, tags: dict[str, str]) -> None:
        self._api = api
        self._entry = entry
        self._previous = previous
        self._tags = tags
        # A secret that is deleted, or on its way in or out, holds its name though a get finds nothing.
        self._name_held = previous is not None and previous.deleted
        self._recovery_sent = self._recovery_accepted = False
        self._replaced: AzureSecret | None = None
        self._has_set = False

    def run(self, pacer: Pacer) -> None:
        name = self._entry.name
        sets_a_value = self._previous is not None and text_of(self._previous) != self._entry.value.text
        known = self._api.version_ids(name, pacer) if sets_a_value and not self._name_held else frozenset()
        look_then_change(pacer, "set", self._next_step)
        # That step only began a recovery. Waiting for it gets a deadline of its own.
        if self._recovery_accepted:
            look_then_change(pacer, "set", self._next_step)
        elif self._has_set and (known or self._replaced is None):
            self._check_new_versions(pacer, known)

    def _check_new_versions(self, pacer: Pacer, known: frozenset[str]) -> None:
        name = self._entry.name
        new = self._api.version_ids(name, pacer) - known - {self._replaced and self._replaced.version}
        if len(new) <= 1:
            return
        for version in new:
            found = pacer.call("other", partial(self._api.get, name, version))
            if found and found.text != self._entry.value.text:
                raise overwrote(name)

    def _next_step(self) -> Callable[[], None]:
        name = self._entry.name
        current = self._api.current(name)
        if current is not None:
            self._check(current)
        elif self._name_held and not self._recovery_accepted and (deleted := self._api.deleted(name)):
            self._check(deleted)
            return self._recover
        elif self._recovery_sent:
            raise UnsettledError(name)
        return partial(self._put, current)

    def _check(self, found: AzureSecret) -> None:
        is_expected = found.text in (None, text_of(self._previous), self._entry.value.text)
        # A value that came back with our own recovery was not there for the plan to see.
        changed = not (is_expected or self._recovery_sent)
        check_writable(found.mark, self._entry, self._previous, value_changed=changed)
        if found.managed:
            raise changed_meanwhile(self._entry.name)

    def _recover(self) -> None:
        self._recovery_sent = True
        self._api.recover(self._entry.name)
        self._recovery_accepted = True

    def _put(self, current: AzureSecret | None) -> None:
        name, text = self._entry.name, self._entry.value.text
        tags = merged(current.tags if current else {}, self._tags, self._entry.mark)
        if len(tags) > MOST_TAGS:
            raise StoreError(
                f"{name} would have {len(tags)} tags, and Key Vault allows {MOST_TAGS}. Remove some."
            )
        try:
            if current is None or current.text != text:
                self._replaced, self._has_set = current, True
                self._api.set(name, text, tags, current.content_type if current else None)
            elif current.tags != tags or self._api.outdated(current):
                self._api.retag(current, tags)
        except UnsettledError:
            self._name_held = True
            raise
