"""Fixtures for what is particular to the AWS stores."""

import secrets
import threading
from dataclasses import dataclass

import pytest

from tests.lab.target import Target


@pytest.fixture(params=["ssm", "secretsmanager"])
def aws_target(request, outpub, open_backend, scope):
    return Target(outpub, open_backend(request.param), scope)


@dataclass
class KmsKey:
    id: str
    arn: str
    alias: str

    @property
    def alias_arn(self):
        return self.arn.replace(f"key/{self.id}", self.alias)


@pytest.fixture
def new_kms_key(moto):
    from tests.fakes.aws import moto_client

    def make():
        kms, alias = moto_client(moto, "kms"), f"alias/{secrets.token_hex(4)}"
        key = kms.create_key()["KeyMetadata"]
        kms.create_alias(AliasName=alias, TargetKeyId=key["KeyId"])
        return KmsKey(key["KeyId"], key["Arn"], alias)

    return make


def connected(target):
    """The store's client, for what a command cannot bring about on its own."""
    from outpub.model.urls import Url
    from outpub.remote.pacing import Pacer
    from outpub.stores.registry import connect, rules_for

    rules = rules_for(Url.parse(target.using(endpoint=target.backend.front.url).url))
    return connect(rules, Pacer(rules.quotas, rules.concurrency, threading.Event()))


def before_first(backend, action, happening):
    """Let something happen just before the store gets its next request of that kind."""
    from tests.fakes.aws import action_of

    def fault(request, handler):
        if action_of(request) == action:
            backend.front.fault = None
            happening()
        return handler(request)

    backend.front.fault = fault


def answer_first(backend, action, reply):
    """`reply(request, handler)` answers the next request of that kind."""
    from tests.fakes.aws import action_of

    def fault(request, handler):
        if action_of(request) != action:
            return handler(request)
        backend.front.fault = None
        return reply(request, handler)

    backend.front.fault = fault
