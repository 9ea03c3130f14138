"""Ways to make a served store misbehave during a run."""

import os
import signal
import subprocess
import threading
from base64 import b64encode
from contextlib import contextmanager


@contextmanager
def faulty(backend, fault, only=lambda request: True):
    """Give `fault(number, request, handler)` each request that `only` picks. Yields those requests."""
    seen, counting = [], threading.Lock()

    def numbered(request, handler):
        if not only(request):
            return handler(request)
        with counting:
            seen.append(request)
            number = len(seen)
        return fault(number, request, handler)

    backend.front.fault = numbered
    try:
        yield seen
    finally:
        backend.front.fault = None


def carries(text):
    """Picks the requests that hold the text, as it is or as base64."""
    return lambda request: any(form in request.body for form in (text.encode(), b64encode(text.encode())))


@contextmanager
def started(target, outputs):
    """`outpub apply` as a process of its own."""
    command = ["outpub", *map(str, target.command("apply", outputs, "--format", "json"))]
    # A child of a background job would otherwise inherit its deafness to Ctrl-C.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env={**os.environ, **target.outpub.env}, text=True, **pipes) as process:
        signal.signal(signal.SIGINT, previous)
        try:
            yield process
        finally:
            process.kill()
