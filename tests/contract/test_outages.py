"""Stores that restart or stall."""

import signal
import threading
from dataclasses import replace

import pytest

from outpub.remote import deadlines, retries
from tests.faults import faulty, started
from tests.lab.front import HANG_UP, Front, Reply
from tests.lab.stores import ALL, SERVED
from tests.lab.target import Target

pytestmark = [
    pytest.mark.usefixtures("quick_retries"),
    pytest.mark.skipif(ALL == ["real"], reason="faults: none can be injected in front of a real account"),
]


@pytest.fixture(params=SERVED)
def target(request, outpub, open_backend, scope):
    return Target(outpub, open_backend(request.param), scope)


def trickling(request, handler):
    reply = handler(request)
    # No client waits for the body of a 204.
    return replace(reply, status=200 if reply.status == 204 else reply.status, trickles=True)


def test_a_store_that_has_answered_is_waited_for_while_it_restarts(target):
    """An address that never answered gets two tries here."""

    def restart(number, request, handler):
        return HANG_UP if number <= 6 else handler(request)

    with faulty(target.backend, restart, only=target.backend.is_write):
        target.apply({"host": "db"})
    assert target.held() == {"host": "db"}


def test_a_write_whose_reply_trickles_is_given_up_and_tried_again(target, monkeypatch):
    target.apply({"host": "old"})
    monkeypatch.setattr(deadlines, "REQUEST_DEADLINE", 1.5)

    def once(number, request, handler):
        return trickling(request, handler) if number == 1 else handler(request)

    with faulty(target.backend, once, only=target.backend.is_write):
        result = target.run("apply", {"host": "new"}, "--verbose", serial=2)
    assert "was complete within" in result.stderr and target.held() == {"host": "new"}


def test_a_store_whose_replies_all_trickle_ends_the_run(target, monkeypatch):
    monkeypatch.setattr(deadlines, "REQUEST_DEADLINE", 0.2)
    monkeypatch.setattr(retries, "TRANSIENT_DEADLINE", 0)
    target.backend.front.fault = trickling
    assert "was complete within" in target.run("plan", {"host": "db"}, code=1).stderr


def test_a_state_that_trickles_ends_the_run(outpub, monkeypatch):
    monkeypatch.setattr("outpub.sources.backends.web.DOWNLOAD_DEADLINE", 0.1)
    with Front(lambda request: Reply(200, {"version": 4}, trickles=True)) as server:
        assert "was complete within" in outpub("outputs", f"{server.url}/state", code=1).stderr


def test_sigterm_does_not_wait_for_a_write_that_stalls(outpub, open_backend, scope):
    target = Target(outpub, open_backend("vault2"), scope)
    stalled = threading.Event()

    def stall(number, request, handler):
        stalled.set()
        return trickling(request, handler)

    with faulty(target.backend, stall, only=target.backend.is_write), started(target, {"host": "db"}) as run:
        assert stalled.wait(60)
        run.send_signal(signal.SIGTERM)
        stdout, stderr = run.communicate(timeout=deadlines.REQUEST_DEADLINE - 5)
    assert run.returncode == 1 and "interrupted" in stderr and '"done": false' in stdout
