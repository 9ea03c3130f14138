"""One scope of one store in one layout: outpub on one side, and the store's own view on the other."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import pytest

from tests.lab.product import LINEAGE, state

LAYOUTS = ["entries", "bundle"]
OTHER_LINEAGE = "22222222-2222-2222-2222-222222222222"


@dataclass
class Target:
    outpub: object
    backend: object
    scope: str
    layout: str = "entries"
    options: dict = field(default_factory=dict)
    # Every output that a run has named, so that `held` knows where to look.
    keys: set = field(default_factory=set)

    @property
    def bundled(self):
        return self.layout == "bundle"

    @property
    def url(self):
        return self.backend.url(self.scope, **({"layout": "bundle"} if self.bundled else {}), **self.options)

    def at(self, scope):
        return replace(self, scope=scope, keys=set())

    def using(self, **options):
        return replace(self, options={**self.options, **options})

    def command(self, verb, outputs, *flags, serial=1, lineage=LINEAGE):
        self.keys.update(outputs)
        source = self.outpub.write("terraform.tfstate", state(outputs, serial, lineage))
        return [verb, source, "--to", self.url, *flags]

    def run(self, verb, outputs, *flags, serial=1, lineage=LINEAGE, code=0, env=None):
        """The whole result, as a user reads it."""
        command = self.command(verb, outputs, *flags, serial=serial, lineage=lineage)
        return self.outpub(*command, code=code, env=env)

    def plan(self, outputs, *flags, **options):
        return Report(self.run("plan", outputs, "--format", "json", *flags, **options))

    def apply(self, outputs, *flags, **options):
        return Report(self.run("apply", outputs, "--format", "json", *flags, **options))

    def destroy(self, **options):
        return Report(self.outpub("destroy", "--to", self.url, "--yes", "--format", "json", **options))

    def held(self):
        """{output: text}, read with the store's own API."""
        if self.bundled:
            return json.loads(self.backend.get(self.scope, None) or "{}")
        return {key: text for key in self.keys if (text := self.backend.get(self.scope, key)) is not None}

    def is_marked(self, key):
        return self.backend.is_marked(self.scope, None if self.bundled else key)

    def put_foreign(self, key, text):
        self.keys.add(key)
        self.backend.put_foreign(
            self.scope, *((None, json.dumps({key: text})) if self.bundled else (key, text))
        )

    def tamper(self, key, text):
        change = (None, json.dumps({**self.held(), key: text})) if self.bundled else (key, text)
        self.backend.tamper(self.scope, *change)

    def dump(self):
        return self.backend.dump(self.scope)

    @contextmanager
    def untouched(self):
        """Nothing in the scope changes, and a served store is not even asked to write."""
        before, writes = self.dump(), self._writes()
        yield
        assert self._writes() == writes
        assert self.dump() == before

    def _writes(self):
        return [(r.method, r.path) for r in self.backend.writes()] if self.backend.front else None


@contextmanager
def client_of(target):
    """The store's client, for what a command cannot bring about on its own."""
    from outpub.model.urls import Url
    from outpub.remote.pacing import Pacer
    from outpub.stores.registry import connect, rules_for

    with pytest.MonkeyPatch.context() as patch:
        for name, value in target.outpub.env.items():
            patch.setenv(name, value)
        rules = rules_for(Url.parse(target.url))
        yield connect(rules, Pacer(rules.quotas, rules.concurrency, threading.Event()))


class Report:
    """What `--format json` printed. A run that fails before it has a plan prints only to stderr."""

    def __init__(self, result):
        self.code, self.text = result.code, result.text
        no_plan = {"changes": [], "refusals": [], "warnings": [], "errors": [result.stderr]}
        document = no_plan if result.code == 1 and not result.stdout else result.json
        self.changes = {change["output"]: change for change in document["changes"]}
        self.actions = {output: change["action"] for output, change in self.changes.items()}
        self.done = {output for output, change in self.changes.items() if change["done"]}
        self.guards = [refusal["guard"] for refusal in document["refusals"]]
        self.refusal = "\n".join(refusal["message"] for refusal in document["refusals"])
        self.warnings = "\n".join(document["warnings"])
        self.errors = "\n".join(document["errors"])


@pytest.fixture(params=LAYOUTS)
def layout(request):
    return request.param


@pytest.fixture
def target(outpub, backend, scope, layout):
    return Target(outpub, backend, scope, layout)


@pytest.fixture
def quick_retries(monkeypatch):
    """Retries with next to no pause between them."""
    from outpub.remote import retries

    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(retries, "LONGEST_PAUSE", 0.01)
    monkeypatch.setattr(retries, "UNREACHABLE_DEADLINE", 0)
