"""A run can go wrong at any request. It must then tell the truth, harm nobody, and converge when rerun."""

import itertools
import signal
import threading
import time

import pytest

from outpub.remote import pacing, retries
from tests.faults import carries, faulty, started
from tests.lab.front import HANG_UP, Reply
from tests.lab.product import CANARY, Result, Secret, assert_no_secret
from tests.lab.stores import ALL, SERVED
from tests.lab.target import Report, Target

pytestmark = [
    pytest.mark.usefixtures("quick_retries"),
    pytest.mark.skipif(ALL == ["real"], reason="faults: none can be injected in front of a real account"),
]

# A first publish; then a value that turns secret, a prune and an addition; then destroy.
JOURNEY = [{"token": "public", "old": "x"}, {"token": Secret(), "new": "y"}, {}]


@pytest.fixture(params=SERVED)
def backend(request, open_backend):
    return open_backend(request.param)


@pytest.fixture
def entries(outpub, backend, scope):
    """For what a client does alike in both layouts."""
    return Target(outpub, backend, scope)


def texts(outputs):
    return {key: value.value if isinstance(value, Secret) else value for key, value in outputs.items()}


def take_step(target, outputs, serial, code):
    return (
        target.apply(outputs, "--prune", serial=serial, code=code) if outputs else target.destroy(code=code)
    )


def walk_with_a_fault_at_every_request(base, fault, must_succeed=False):
    """`fault(at, number, request, handler)` answers every request of a run that is to go wrong at `at`."""
    reached = set()
    steps = len(JOURNEY)
    for at in itertools.count(1):
        target = base.at(f"{base.scope}{at}/own")  # a run also looks at the scopes beside its own
        target.backend.put_foreign(target.scope, "theirs", "not ours")
        theirs = target.dump()
        for serial, outputs in enumerate(JOURNEY[:steps]):
            with faulty(target.backend, lambda *exchange, at=at: fault(at, *exchange)) as seen:
                report = take_step(target, outputs, serial, code=0 if must_succeed else None)
            where = f"step {serial}, request {at}: {report.text}"
            if report.code != 0:
                held = target.held()
                assert report.code == 1 and report.errors, where
                assert all(map(target.is_marked, held)), where
                assert all(held.get(key) == texts(outputs).get(key) for key in report.done), where
                take_step(target, outputs, serial, code=0)
            assert target.held() == texts(outputs), where
            if len(seen) >= at:
                reached.add((serial, at))
        assert theirs.items() <= target.dump().items()
        # Later steps that have run out of requests need not be walked again.
        steps = max((serial + 1 for serial in range(steps) if (serial, at) in reached), default=0)
        if not steps:
            break
    assert {(serial, 2) for serial in range(len(JOURNEY))} <= reached


@pytest.mark.full_run_only("ssm", "secretsmanager", "vault1", "vault2", "azure")
def test_a_rerun_converges_after_a_refusal_of_any_request(entries):
    def refuse(at, number, request, handler):
        return entries.backend.error("denied") if number == at else handler(request)

    walk_with_a_fault_at_every_request(entries, refuse)


@pytest.mark.full_run_only("secretsmanager", "vault1", "vault2", "azure", "gcp")
def test_a_lost_reply_to_any_request_is_ridden_out(entries):
    def lose(at, number, request, handler):
        reply = handler(request)
        return HANG_UP if number == at else reply

    walk_with_a_fault_at_every_request(entries, lose, must_succeed=True)


@pytest.mark.parametrize("body", [{}, b""], ids=["an empty object", "no body"])
@pytest.mark.full_run_only("no body", "vault1", "azure")
def test_an_empty_reply_in_place_of_any_write_is_not_taken_for_success(entries, body):
    for at in itertools.count(1):
        target, reached = entries.at(f"{entries.scope}{at}"), False

        def swallow(number, request, handler, at=at):
            return Reply(200, body) if number == at else handler(request)

        for serial, outputs in enumerate(JOURNEY):
            with faulty(target.backend, swallow, only=target.backend.is_write) as seen:
                report = take_step(target, outputs, serial, code=None)
            if report.code != 0:
                take_step(target, outputs, serial, code=0)
            assert target.held() == texts(outputs)
            assert not (outputs and target.plan(outputs, serial=serial).changes["token"]["notes"])
            reached |= len(seen) > at
        if not reached:
            break
    assert at > 1


@pytest.mark.full_run_only("ssm-bundle", "secretsmanager-bundle", "vault1", "azure-bundle")
def test_a_rerun_converges_after_a_run_is_cut_off_at_any_request(target, monkeypatch):
    """The store carries the request out, and neither its reply nor any later request gets through."""
    monkeypatch.setattr(retries, "TRANSIENT_DEADLINE", 0)

    def cut_off(at, number, request, handler):
        reply = handler(request) if number <= at else None
        return reply if number < at else HANG_UP

    walk_with_a_fault_at_every_request(target, cut_off)


@pytest.mark.parametrize("kind", ["throttled", "unavailable"])
def test_throttling_and_server_errors_are_ridden_out(entries, kind, monkeypatch):
    # Every other request is throttled at any rate, which would slow the run to a crawl.
    monkeypatch.setattr(pacing, "SLOWEST_RATE", 1000)

    def every_other(number, request, handler):
        return entries.backend.error(kind) if number % 2 else handler(request)

    with faulty(entries.backend, every_other):
        for serial, outputs in enumerate(JOURNEY):
            take_step(entries, outputs, serial, code=0)
            assert entries.held() == texts(outputs)


@pytest.mark.parametrize("kind", ["invalid", "denied", "unavailable", "throttled"])
def test_an_error_that_repeats_the_value_does_not_reach_the_output(entries, kind, monkeypatch):
    monkeypatch.setattr(retries, "TRANSIENT_DEADLINE", 0)
    monkeypatch.setattr(retries, "THROTTLED_DEADLINE", 0)

    def echo(number, request, handler):
        return entries.backend.error(kind, echo=request.body.decode())

    with faulty(entries.backend, echo, only=carries(CANARY)) as seen:
        result = entries.run("apply", {"password": Secret()}, "--verbose", code=1)
    assert seen and "password" in result.stderr


def test_a_partial_failure_reports_what_was_written_and_deletes_nothing(entries):
    entries.apply({"old": "x"})
    outputs = {**{f"key{number:02}": "fine" for number in range(20)}, "key12": "the unlucky value"}

    def refuse(number, request, handler):
        return entries.backend.error("invalid")

    with faulty(entries.backend, refuse, only=carries(outputs["key12"])):
        report = entries.apply(outputs, "--prune", serial=2, code=1)
    assert "key12" in report.errors
    assert report.done and set(entries.held()) == report.done | {"old"}
    assert set(report.changes) == {*outputs, "old"} and not report.done & {"key12", "old"}


def signal_at_write(target, outputs, at, sent):
    """Send the signal once the store has carried out a write, and before it replies."""
    processes, spawned = [], threading.Event()

    def interrupt(number, request, handler):
        reply = handler(request)
        if number == at:
            spawned.wait()
            processes[0].send_signal(sent)
        if number >= at:
            time.sleep(0.2)
        return reply

    with faulty(target.backend, interrupt, only=target.backend.is_write), started(target, outputs) as process:
        processes.append(process)
        spawned.set()
        stdout, stderr = process.communicate(timeout=120)
    assert_no_secret(stdout + stderr)
    return Result(process.returncode, stdout, stderr)


@pytest.mark.full_run_only("ssm", "vault1", "gcp", "azure")
def test_a_rerun_converges_after_sigkill(entries):
    outputs = {"host": "db", "password": Secret()}
    assert signal_at_write(entries, outputs, 1, signal.SIGKILL).code == -signal.SIGKILL
    assert all(map(entries.is_marked, entries.held()))
    entries.apply(outputs)
    assert entries.held() == texts(outputs)


@pytest.mark.full_run_only("secretsmanager", "vault1", "gcp", "azure")
def test_ctrl_c_reports_what_was_written_and_what_was_not(entries):
    outputs = {f"key{number:02}": Secret() for number in range(40)}
    result = signal_at_write(entries, outputs, 20, signal.SIGINT)
    report = Report(result)
    assert result.code == 1 and "Traceback" not in result.stderr
    assert set(report.changes) == set(outputs)
    assert set() < report.done < set(outputs)
    assert set(entries.held()) == report.done
