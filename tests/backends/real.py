"""A real account: the store URL in OUTPUB_TEST_STORE, with the credentials of the environment.

Each test works in a scope of its own below the URL, and destroys it afterwards. The store is looked into
through outpub's own client, which cannot write as somebody else: the tests that need that are skipped.
"""

import json
import os
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from outpub.model.entries import Entry
from outpub.model.urls import Url
from outpub.remote.pacing import Pacer
from outpub.stores.exact import ExactLayout
from outpub.stores.registry import connect, rules_for
from tests.backends.base import Backend, with_options


class Real(Backend):
    def __init__(self, text):
        self.env = {}
        self._place, _, self._query = text.partition("?")
        self._rules = rules_for(Url.parse(text))
        if self._rules.bundled or self._rules.url.scheme == "file":
            pytest.exit("OUTPUB_TEST_STORE must name a served store, and leave layout out.", returncode=1)
        self.accepts_empty = self._rules.accepts_empty
        self.scopes = set()
        self._clients = {}

    def url(self, scope, **options):
        self.scopes.add(scope)
        place = self._place if self._place.endswith("/") else f"{self._place}/"
        return with_options(f"{place}{scope}?{self._query}".removesuffix("?"), **options)

    def get(self, scope, key):
        stored = self._find(scope, key)
        return stored.value.text if stored and stored.value else None

    def is_marked(self, scope, key):
        stored = self._find(scope, key)
        return bool(stored and stored.mark)

    def put_foreign(self, scope, key, text):
        pytest.skip("put_foreign: no unmarked entry is written to a real account")

    def tamper(self, scope, key, text):
        stored = self._find(scope, key)
        data = json.loads(text) if isinstance(stored.value.data, dict) else text
        entry = Entry(stored.name, replace(stored.value, data=data), stored.mark)
        self._client(key is None).write(entry, stored)

    def dump(self, scope):
        """Without versions, which the client keeps to itself."""
        top, held = self.name(scope, None), {}
        parent = self._scope(scope.partition("/")[0])
        for stored in self._client(False).marked_under(parent) + self._client(True).read([], [top]):
            if stored.mark and (stored.name == top or self._rules.is_below(stored.name, top)):
                is_object = not stored.mark.output or stored.mark.is_exact
                for found in self._read(stored.name, is_object):
                    if found.name == stored.name and found.value:
                        held[found.name] = (found.value.text, None, found.mark)
        return held

    def name(self, scope, key):
        return self._rules.name([*self._scope(scope).split("/"), *([] if key is None else [key])])

    def _scope(self, scope):
        return f"{self._rules.prefix}/{scope}".removeprefix("/")

    def _find(self, scope, key):
        name = self.name(scope, key)
        found = self._read(name, key is None)
        return next((s for s in found if self._rules.fold(s.name) == self._rules.fold(name)), None)

    def _read(self, name, is_object):
        """Vault gives an exact entry's fields, and no text."""
        found = self._client(is_object).read([], [name])
        return [ExactLayout(self._rules).checked(s) if s.mark and s.mark.is_exact else s for s in found]

    def _client(self, bundled):
        if bundled not in self._clients:
            url = self._rules.url
            rules = rules_for(replace(url, options={**url.options, "layout": "bundle"}) if bundled else url)
            self._clients[bundled] = connect(rules, Pacer(rules.quotas, rules.concurrency, threading.Event()))
        return self._clients[bundled]


@contextmanager
def backend(request):
    from outpub.cli import cli

    account = Real(os.environ["OUTPUB_TEST_STORE"])
    try:
        yield account
    finally:
        if Path("outpub.yaml").exists():
            CliRunner().invoke(cli, ["destroy", "--yes"])
        for scope in sorted(account.scopes):
            for layout in ("entries", "bundle"):
                done = CliRunner().invoke(
                    cli, ["destroy", "--to", account.url(scope, layout=layout), "--yes"]
                )
                assert done.exit_code == 0, f"the scope {scope} is left in the account:\n{done.output}"
