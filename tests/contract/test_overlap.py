"""Two runs on one scope, with their requests interleaved in a seeded order."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import outpub as api
from tests.lab.front import Front
from tests.lab.product import CANARY, Secret, state
from tests.lab.stores import ALL, SERVED
from tests.lab.target import Target

pytestmark = [
    pytest.mark.usefixtures("quick_retries"),
    pytest.mark.skipif(ALL == ["real"], reason="faults: a real account's requests cannot be put in order"),
]

SEEDS = range(5)
FIRST, OLDER, NEWER = 5, 6, 7


class Turns:
    """Lets two runs reach the store one request at a time. `lengths` gives the requests in each turn."""

    def __init__(self, first, lengths):
        self.running, self.holder, self.lengths = {OLDER, NEWER}, first, lengths
        self.left, self.changed = next(lengths), threading.Condition()
        self.last_on_path, self.wrote_unseen = {}, False

    def answer(self, run, request, handler):
        with self.changed:
            self.changed.wait_for(lambda: self.holder == run or self.running <= {run})
            reply = handler(request)
            self._note(run, request)
            self.left -= 1
            if self.left <= 0:
                self.holder, self.left = OLDER + NEWER - run, next(self.lengths)
            self.changed.notify_all()
            return reply

    def _note(self, run, request):
        """Whether the newer run wrote to a path between the older one's look at it and its write."""
        if (run, request.method) == (OLDER, "POST"):
            self.wrote_unseen |= self.last_on_path.get(request.path) == NEWER
        if run == OLDER or request.method == "POST":
            self.last_on_path[request.path] = run

    def finish(self, run):
        with self.changed:
            self.running.discard(run)
            self.changed.notify_all()


class Pipelines:
    def __init__(self, outpub, backend, scope, shape, shares_a_file):
        self.outpub, self.backend, self.scope, self.shape = outpub, backend, scope, shape
        self.shares_a_file = shares_a_file
        self.target = Target(outpub, backend, f"{scope}/rds", "bundle" if shape == "bundle" else "entries")
        self.file = outpub.folder / scope / "values.yaml"

    def declare(self, serial, outputs, endpoint):
        layout = {"layout": "bundle"} if self.shape == "bundle" else {}
        config = {
            "version": 1,
            "sources": {"rds": f"{serial}.tfstate"},
            "stores": {"main": self.backend.url(self.scope, endpoint=endpoint, **layout)},
        }
        if self.shares_a_file:
            config["files"] = {"values.yaml": {"values": {"host": "rds.host"}}}
        if self.shape == "exact":
            fields = {name: f"rds.{name}" for name in outputs}
            name = self.backend.name(f"{self.scope}/db", None)
            config |= {"publish": "referenced", "entries": {name: {"fields": fields}}}
        self.target.keys.update(outputs)
        self.outpub.write(f"{self.scope}/{serial}.tfstate", state(outputs, serial))
        return self.outpub.write(f"{self.scope}/{serial}.yaml", json.dumps(config))

    def overlap(self, states, turns):
        """Returns whether each run succeeded."""

        def run(serial, config):
            try:
                return api.apply(config=config, prune=True).applied
            except api.OutpubError:
                return False
            finally:
                turns.finish(serial)

        with ExitStack() as stack, ThreadPoolExecutor() as threads:
            configs = {}
            for serial in (OLDER, NEWER):
                front = stack.enter_context(
                    Front(self.backend.front.handler, getattr(self.backend, "tls", None))
                )
                front.fault = lambda *exchange, serial=serial: turns.answer(serial, *exchange)
                configs[serial] = self.declare(serial, states[serial], front.url)
            return list(threads.map(run, configs, configs.values()))

    def alone(self, verb, serial, outputs, *flags, code=0):
        self.outpub(verb, "-c", self.declare(serial, outputs, self.backend.front.url), *flags, code=code)

    def held(self):
        if self.shape == "exact":
            return json.loads(self.backend.get(f"{self.scope}/db", None))
        return self.target.held()


def three_states(chance, are_crossed):
    """The newer state always changes something, since a run that writes nothing records no serial."""
    first = {"host": "host-5", "url": "url-5", "port": "port-5"}
    if are_crossed:
        # Each run writes only what the other finds unchanged, so no conditional write can keep them apart.
        return {FIRST: first, OLDER: first | {"port": "port-6"}, NEWER: first | {"url": "url-7"}}
    older = {"host": chance.choice(["host-5", "host-6"]), "url": chance.choice(["url-5", "url-6"])}
    older |= chance.choice([{}, {"port": "port-5"}, {"port": "port-6"}])
    newer = {"host": chance.choice(["host-5", "host-7"]), "url": chance.choice(["url-7", Secret()])}
    return {FIRST: first, OLDER: older, NEWER: newer | {"port": chance.choice(["port-5", "port-7"])}}


@pytest.mark.parametrize("shape", ["entries", "bundle", "exact"])
@pytest.mark.parametrize("store", SERVED)
@pytest.mark.full_run_only(
    "ssm-bundle",
    "secretsmanager-bundle",
    "secretsmanager-exact",
    "azure-bundle",
    "azure-exact",
    "gcp-exact",
    "vault1-bundle",
)
def test_two_runs_never_both_succeed_with_an_older_value_left(
    outpub, open_backend, scope, monkeypatch, store, shape
):
    backend = open_backend(store)
    for name, value in backend.env.items():
        monkeypatch.setenv(name, value)
    for seed in SEEDS:
        chance = random.Random(f"{store} {shape} {seed}")
        states, pipelines = (
            three_states(chance, seed < 2),
            Pipelines(outpub, backend, f"{scope}{seed}", shape, seed >= 3),
        )
        wanted = {name: CANARY if isinstance(v, Secret) else v for name, v in states[NEWER].items()}
        pipelines.alone("apply", FIRST, states[FIRST])
        lengths = iter(
            lambda chance=chance, seed=seed: chance.choice([1, 1, 2, 3, 5, 8, 100]) if seed else 1, None
        )

        turns = Turns(chance.choice([OLDER, NEWER]), lengths)
        succeeded = pipelines.overlap(states, turns)

        # KV 1 has neither check-and-set nor versions, so nothing shows a write that came in between.
        if all(succeeded) and not (store == "vault1" and turns.wrote_unseen):
            assert pipelines.held() == wanted, f"seed {seed}"
            assert seed < 3 or wanted["host"] in pipelines.file.read_text(), f"seed {seed}"
        # Under a plain mark, this plan would print the secret as the old value.
        pipelines.alone("plan", OLDER, states[OLDER], "--allow-stale")
        pipelines.alone("apply", NEWER, states[NEWER], "--prune")
        assert pipelines.held() == wanted, f"seed {seed}"
