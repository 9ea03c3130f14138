"""The provider, when a store fails or somebody presses Ctrl-C."""

import os
import signal
import subprocess
import threading
import time

import pytest

from tests.faults import carries
from tests.lab.product import CANARY
from tests.lab.target import Target
from tests.lab.vaults import generated_policy, token_with
from tests.provider_root import ProviderRoot, resource

BODY = 'plain = { name = "prod" }\nsecrets = { token = var.secret }'
HELD = {"name": "prod", "token": CANARY}


@pytest.fixture
def target(outpub, open_backend, scope):
    return Target(outpub, open_backend("vault2"), scope, keys={*HELD})


@pytest.fixture
def root(outpub, target):
    return ProviderRoot("terraform", outpub, resource(target.url, BODY))


def test_a_create_that_fails_half_way_is_finished_by_the_next_apply(root, target):
    backend = target.backend
    backend.front.fault = lambda r, handler: (
        backend.error("invalid", CANARY) if carries(CANARY)(r) else handler(r)
    )
    assert "token" in root.apply(code=1)
    backend.front.fault = None
    root.apply()
    assert target.held() == HELD and not any(request.method == "DELETE" for request in backend.front.requests)


def test_a_store_that_cannot_be_read_is_never_no_changes(root, target):
    root.apply()
    planner = token_with(target.backend, generated_policy(target, "planner"))
    assert "not compared" in root("plan", "-detailed-exitcode", env=planner, code=2)
    assert "127.0.0.1:9" in root("plan", env={"VAULT_ADDR": "http://127.0.0.1:9"}, code=1)
    target.backend.front.fault = lambda *_: target.backend.error("denied")
    assert "no right within it" in root("plan", "-refresh=false", code=1)


def test_ctrl_c_during_apply_loses_nothing(root, target):
    root.apply()
    root.secret, reached = f"{CANARY}-2", threading.Event()

    def stall(request, handler):
        if carries(root.secret)(request):
            reached.set()
            return target.backend.error("throttled")
        return handler(request)

    target.backend.front.fault = stall
    command = ["terraform", "apply", "-auto-approve", "-no-color"]
    with subprocess.Popen(
        command,
        env=os.environ | root.env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        assert reached.wait(60)
        os.killpg(process.pid, signal.SIGINT)
        assert "Run it again to finish" in " ".join(process.communicate(timeout=60)[1].split())
    assert target.held() == HELD and root.attributes["revision"] == 1
    target.backend.front.fault = None
    root.apply()
    assert target.held()["token"] == root.secret


def test_ten_resources_share_one_limit_on_requests(outpub, open_backend, scope):
    backend, lock, counts = open_backend("ssm"), threading.Lock(), {"now": 0, "most": 0}

    def count(request, handler):
        if not backend.is_write(request):
            return handler(request)
        with lock:
            counts["now"] += 1
            counts["most"] = max(counts.values())
        time.sleep(0.1)
        with lock:
            counts["now"] -= 1
        return handler(request)

    backend.front.fault = count
    body = 'plain = { for n in range(8) : "k${n}" => n }\ncount = 10'
    text = resource(backend.url(f"{scope}/N").replace("/N", "/${count.index}"), body, owner="o${count.index}")
    ProviderRoot("terraform", outpub).apply(text)
    assert len(backend.writes()) == 80 and counts["most"] <= 16
