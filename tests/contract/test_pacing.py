"""Runs in one process, such as a Terraform provider's resources, share what a store allows."""

import threading
import time

from outpub.model.errors import ThrottledError
from outpub.remote.pacing import Pacer
from outpub.remote.threads import run_each


def pacer_for(service, window=0):
    pacer = Pacer({"write": 1000}, 2, threading.Event())
    pacer.share_quota(service, window=window)
    return pacer


def test_runs_that_use_one_store_share_its_limit_on_parallel_requests():
    service, under_way, most = object(), set(), []

    def request():
        under_way.add(threading.current_thread())
        most.append(len(under_way))
        time.sleep(0.01)
        under_way.remove(threading.current_thread())

    run_each(lambda pacer: pacer.call("write", request), [pacer_for(service) for _ in range(10)], 10)
    assert len(most) == 10 and max(most) <= 2


def test_one_runs_throttling_slows_the_others_to_the_quota_and_no_further_within_its_window(quick_retries):
    service, refusals = object(), iter(range(5))

    def throttled():
        if next(refusals, None) is not None:
            raise ThrottledError("slow down")

    pacer_for(service, window=60).call("write", throttled)
    assert 1000 <= pacer_for(service)._quota.lanes["write"]._rate < 1010
    assert not pacer_for(object())._quota.lanes
