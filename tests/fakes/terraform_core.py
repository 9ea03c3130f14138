"""A stand-in for Terraform, which calls the provider's service in this process, in a seeded order.

It makes the calls that Terraform 1.15 and OpenTofu 1.11 make, with the same private state, and holds the provider
to their rule that a value which a plan knew stays as it was. tests/e2e/test_provider_losses.py runs the real ones.
"""

import json
import random
from dataclasses import dataclass, field

from outpub.provider import messages, schema
from outpub.provider.service import Service
from outpub.provider.values import is_unknown, packed, unpacked
from tests.lab.product import assert_no_secret


class RunError(Exception):
    pass


@dataclass
class Block:
    to: str
    plain: dict | None = None
    secrets: dict | None = None
    owner: str = "eks"
    secrets_version: str | None = None
    exact_names: dict | None = None
    readers: list | None = None
    ignore: list | None = None
    adopt: bool | None = None
    create_before_destroy: bool = False

    @property
    def config(self):
        names = (attribute.name for attribute in (*schema.ARGUMENTS, *schema.RESULTS))
        config = {name: getattr(self, name, None) for name in names}
        return config | {name: _dynamic(config[name]) for name in ("plain", "secrets")}


def _dynamic(value):
    def kind(data):
        return ["object", {k: kind(v) for k, v in data.items()}] if isinstance(data, dict) else "string"

    return None if value is None else [json.dumps(kind(value), sort_keys=True).encode(), value]


@dataclass(eq=False)
class StateObject:
    attributes: dict
    private: bytes = b""
    is_tainted: bool = False


@dataclass
class Core:
    """One state. Terraform orders independent resources by chance; `seed` does that here."""

    seed: int = 0
    objects: dict = field(default_factory=dict)  # by address
    deposed: list = field(default_factory=list)  # pairs of an address and an object
    said: str = ""  # the last run's warnings and errors
    has_changed: bool = False  # whether the last run planned a change

    def __post_init__(self):
        self._chance = random.Random(self.seed)

    def apply(
        self, blocks, *, replace=(), target=None, blocked=(), deposes=False, plans_destroys_first=False
    ):
        """Returns whether the run succeeded.

        The creates and updates of `blocked` wait for a resource that fails. With `deposes`, a resource that comes
        after them fails, so that no deposed object is destroyed.
        """
        self.said, self._service = "", Service()
        addresses = [a for a in {**blocks, **self.objects} if target is None or a in target]
        self._chance.shuffle(addresses)
        addresses.sort(key=lambda address: (address in blocks) == plans_destroys_first)
        try:
            jobs = {a: self._plan(a, blocks.get(a), a in replace, a in blocked, deposes) for a in addresses}
            for address, old in self.deposed:
                if target is None or address in target:
                    self._refresh(old)
                    self._call_plan(None, old)
                    jobs.setdefault(address, []).append(self._deposed_step(old, deposes))
        except RunError:
            return False
        queues = [steps for steps in jobs.values() if steps]
        self.has_changed, self._service, succeeded = bool(queues), Service(), True
        while queues := [steps for steps in queues if steps]:
            steps = self._chance.choice(queues)
            try:
                steps.pop(0)()
            except RunError:
                succeeded = False
                steps.clear()
        assert_no_secret(repr([self.objects, self.deposed]), "the state")
        return succeeded

    def move(self, old, new):
        if old in self.objects:
            self.objects[new] = self.objects.pop(old)
        self.deposed = [(new if address == old else address, each) for address, each in self.deposed]

    def taint(self, address):
        if address in self.objects:
            self.objects[address].is_tainted = True

    def _plan(self, address, block, is_replaced, is_blocked, deposes):
        """Returns the steps of the resource's apply."""
        old = self.objects.get(address)
        if old:
            self._refresh(old)
        if block is None:
            _, private = self._call_plan(None, old)
            return [lambda: self._destroy(address, private)]
        prior = None if old is None or old.is_tainted else old
        planned, private = self._call_plan(block, prior)
        if prior and not is_replaced:
            if planned == prior.attributes:
                return []
            return [_fail if is_blocked else lambda: self._write(address, block, planned, prior)]
        if prior:
            planned, private = self._call_plan(block, StateObject(None, private))
        create = _fail if is_blocked else lambda: self._write(address, block, planned, None)
        if old and block.create_before_destroy:
            return [create, self._deposed_step(old, deposes)]
        return [lambda: self._destroy(address, private), create] if old else [create]

    def _refresh(self, old):
        reply = self._service.read(messages.ReadRequest(packed(old.attributes), old.private))
        self._check(reply)
        old.attributes, old.private = unpacked(reply.state), reply.private

    def _write(self, address, block, first_plan, prior):
        planned, private = self._call_plan(block, prior)
        _assert_agrees(first_plan, planned)
        request = messages.ApplyRequest(
            packed(prior and prior.attributes), packed(planned), packed(block.config), private
        )
        reply = self._service.apply(request)
        failed = any(each.severity == messages.ERROR for each in reply.diagnostics)
        if attributes := unpacked(reply.state):
            if prior is None and address in self.objects:
                self.deposed.append((address, self.objects[address]))
            self.objects[address] = StateObject(attributes, reply.private, failed and prior is None)
        self._check(reply)
        _assert_agrees(planned, attributes)

    def _destroy(self, address, private):
        self._apply_destroy(self.objects[address], private)
        del self.objects[address]

    def _deposed_step(self, old, deposes):
        def step():
            self._apply_destroy(old, self._call_plan(None, old)[1])
            self.deposed = [pair for pair in self.deposed if pair[1] is not old]

        return _fail if deposes else step

    def _apply_destroy(self, old, private):
        nothing = packed(None)
        self._check(
            self._service.apply(messages.ApplyRequest(packed(old.attributes), nothing, nothing, private))
        )

    def _call_plan(self, block, prior):
        config = packed(block and block.config)
        if block:
            self._service.validate(messages.ValidateRequest(config))
        request = messages.PlanRequest(
            packed(prior and prior.attributes), config, prior.private if prior else b""
        )
        reply = self._service.plan(request)
        self._check(reply)
        assert_no_secret(repr([reply.state.msgpack, reply.private]), "the plan")
        return unpacked(reply.state), reply.private

    def _check(self, reply):
        self.said += "".join(f"{each.summary} {each.detail}\n" for each in reply.diagnostics)
        assert "a bug in outpub" not in self.said, self.said
        assert_no_secret(self.said)
        if any(each.severity == messages.ERROR for each in reply.diagnostics):
            raise RunError


def _fail():
    raise RunError


def _assert_agrees(earlier, later):
    if isinstance(earlier, dict) and isinstance(later, dict):
        assert earlier.keys() == later.keys()
        for key in earlier:
            _assert_agrees(earlier[key], later[key])
    else:
        assert is_unknown(earlier) or earlier == later
