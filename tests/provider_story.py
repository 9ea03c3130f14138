"""Seeded sequences of edits and failures for one `outpub_entries`, with what must hold after each apply."""

import random
from contextlib import contextmanager
from dataclasses import replace

import pytest

from outpub.model.errors import StoreError
from outpub.stores.file.client import FileClient
from tests.fakes.terraform_core import Block
from tests.lab.product import CANARY

TROUBLES = [None, None, "blocked", "deposes", "store", "target", "plans_destroys_first"]


def beside(target):
    return replace(target, scope=f"{target.scope}2")


@contextmanager
def failing_writes(target, after):
    """The store takes `after` writes, and refuses the rest."""
    backend, left = target.backend, [after]

    def is_refused():
        left[0] -= 1
        return left[0] < 0

    def write_all(client, writes, original=FileClient.write_all):
        for write in writes:
            if is_refused():
                raise StoreError("refused")
            original(client, [write])

    def fault(request, handler):
        return backend.error("denied") if backend.is_write(request) and is_refused() else handler(request)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            *((backend.front, "fault", fault) if backend.front else (FileClient, "write_all", write_all))
        )
        yield


class Story:
    """A seeded sequence of edits to one resource, each followed by an apply that may go wrong."""

    def __init__(self, core, target, seed):
        self.chance, self.core, self.targets = random.Random(seed), core, [target, beside(target)]
        self.version = "1" if self.chance.random() < 0.5 else None
        self.place, self.address, self.has_extra, self.token = 0, "r0", False, f"{CANARY}-0"
        self.stored_at = None  # the place of the last apply that succeeded with this token
        self.is_settled, self.log = False, []

    def tell(self, steps):
        assert self.run(), str(self)
        for _ in range(steps):
            self.run(self.chance.choice(TROUBLES), **self.edit())
        assert self.run() and self.core.apply({}), str(self)
        # A key can be left for a resource that never comes, and be dropped meanwhile. Plans warn of that.
        assert self.targets[self.place].held().keys() <= {"extra"}, str(self)

    def edit(self):
        """Returns the options of the next run."""
        kind = self.chance.choice(["replace", "replace", "rename", "moved", "url", "rotate", "key", "taint"])
        self.log.append(kind)
        number, core = len(self.log), self.core
        if kind in ("rename", "moved"):
            old, self.address = self.address, f"r{number}"
            # Without a moved block, a rename is refused while the only copy is on its way to a new URL.
            if kind == "moved" or (self.version and self.stored_at == 1 - self.place):
                core.move(old, self.address)
        elif kind == "url" and self.is_settled:
            self.place = 1 - self.place
        elif kind == "rotate":
            self.token, self.stored_at = f"{CANARY}-{number}", None
            self.version = self.version and f"v{number}"
        elif kind == "key":
            self.has_extra = not self.has_extra
        elif kind == "taint":
            core.taint(self.address)
        return {"replace": [self.address]} if kind == "replace" else {}

    def run(self, trouble=None, **options):
        # With a version, the value is ephemeral: once it is stored, a run may have none.
        may_lack_it = self.version and self.stored_at is not None
        may_lack_it = may_lack_it and (self.is_settled or self.stored_at == self.place)
        secrets = {"token": None if may_lack_it and self.chance.random() < 0.7 else self.token}
        plain = {"name": "prod"} | ({"extra": "x"} if self.has_extra else {})
        block = Block(self.targets[self.place].url, plain, secrets, secrets_version=self.version)
        block.create_before_destroy = self.chance.random() < 0.5
        if trouble in ("blocked", "deposes", "target", "plans_destroys_first"):
            options[trouble] = [self.address]
        with failing_writes(self.targets[0], self.chance.randrange(3) if trouble == "store" else 1000):
            succeeded = self.core.apply({self.address: block}, **options)
        self.log.append(f"  {trouble} {replace(block, to=self.place)}: {succeeded} {self.core.said}")
        self.is_settled = succeeded and trouble != "target"

        held = [target.held() for target in self.targets]
        if succeeded:
            assert (plain | {"token": self.token}).items() <= held[self.place].items(), str(self)
            self.stored_at = self.place
        elif self.stored_at == self.place or (self.version and self.stored_at is not None):
            assert self.token in [each.get("token") for each in held], str(self)
        return succeeded

    def __str__(self):
        return "\n".join(self.log)
