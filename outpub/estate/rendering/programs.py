"""Runs helm and kustomize on what nobody has reviewed.

Their messages may quote values, so only known causes are passed on.
"""

import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from outpub.model.errors import ConfigError

DEADLINE = 30
FETCH_DEADLINE = 180
LARGEST_OUTPUT = 32 * 2**20
MOST_MEMORY = 2 * 2**30
_INSTALL = {
    "helm": "https://helm.sh/docs/intro/install/",
    "kustomize": "https://kubectl.docs.kubernetes.io/installation/",
}
PROGRAMS = frozenset(_INSTALL)
_NO_VALUE = "a template needs a value that is not set. Declare the chart under readers, with its values."
_CAUSES = {
    "out of memory": f"it needs more than the limit of {MOST_MEMORY >> 30} GiB of memory.",
    "cannot allocate memory": f"it needs more than the limit of {MOST_MEMORY >> 30} GiB of memory.",
    "missing in charts/ directory": "its dependencies are missing. Run `helm dependency build`, or pass --fetch.",
    "no template ": "a template is in a chart that is not here. Run `helm dependency build`, or pass --fetch.",
    "execution error": _NO_VALUE,
    "nil pointer": _NO_VALUE,
    "cycle detected": "its kustomizations include each other. Break the cycle.",
    "already registered id": "it has two objects of one kind and name. Remove or rename one.",
    "is not in or below": "it uses a file outside its folder. Render it yourself, and pipe that to --readers -",
    "no such file or directory": "a file that it names does not exist. Run that command to see which.",
}
_TEMPLATE_LINE = re.compile(r"templates/[\w./-]+:\d+")
# Nothing listens on the discard port, so a request that slips past outpub's own look fails.
_NO_NETWORK = dict.fromkeys(
    ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), "http://127.0.0.1:9"
) | dict.fromkeys(("NO_PROXY", "no_proxy", "GIT_ALLOW_PROTOCOL"), "")


class MissingProgramError(ConfigError):
    def __init__(self, program: str) -> None:
        what = "charts" if program == "helm" else "overlays"
        super().__init__(f"it is not on PATH, so {what} are not rendered. Install it: {_INSTALL[program]}")
        self.program = program


class RunawayError(ConfigError):
    """The program passed the limit of time or of output."""


def output_of(command: Sequence[str], scratch: Path, *, may_fetch: bool = False) -> str:
    """What the command prints when it runs in the folder `scratch`. Raises ConfigError."""
    name, program = " ".join(command[:2]), shutil.which(command[0])
    if program is None:
        raise MissingProgramError(command[0])
    env = {**os.environ, "HELM_PLUGINS": str(scratch / "no-plugins"), "KUBECONFIG": os.devnull}
    # Each is a short run beside others, which Go's collector and its threads only slow.
    env |= {"GOGC": "400", "GOMAXPROCS": "1"}
    env |= {"GIT_TERMINAL_PROMPT": "0"} if may_fetch else _NO_NETWORK
    try:
        with (scratch / "errors").open("w+b") as errors:
            process = subprocess.Popen(
                [program, *command[1:]],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=scratch,
                env=env,
                start_new_session=True,
            )
            output = _finish(process, name, FETCH_DEADLINE if may_fetch else DEADLINE)
            errors.seek(0)
            said = errors.read(2**16).decode(errors="replace")
    except (OSError, ValueError) as error:
        raise ConfigError(
            f"{command[0]} cannot be started: {getattr(error, 'strerror', 'a value holds a null')}."
        ) from None
    if process.returncode:
        cause = next((cause for sign, cause in _CAUSES.items() if sign in said), "run it to see why.")
        place = _TEMPLATE_LINE.search(said)
        raise ConfigError(f"`{name}` failed{f' at {place[0]}' if place else ''}: {cause}")
    return output.decode(errors="replace").replace("\r\n", "\n")


def _finish(process: "subprocess.Popen[bytes]", name: str, deadline: int) -> bytes:
    assert process.stdout
    if sys.platform == "linux":
        import resource

        with suppress(OSError, ValueError):
            resource.prlimit(process.pid, resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    is_late = threading.Event()

    def stop_late() -> None:
        is_late.set()
        _stop(process)

    timer = threading.Timer(deadline, stop_late)
    timer.daemon = True
    timer.start()
    try:
        output = process.stdout.read(LARGEST_OUTPUT + 1)
        if len(output) > LARGEST_OUTPUT:
            raise RunawayError(
                f"`{name}` prints more than the limit of {LARGEST_OUTPUT >> 20} MiB. Split it."
            )
        process.wait()
    finally:
        timer.cancel()
        if process.returncode is None:
            _stop(process)
        process.stdout.close()
        process.wait()
    if is_late.is_set():
        raise RunawayError(f"`{name}` took longer than the limit of {deadline} s. Run it to see why.")
    return output


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Ends the program and, where the system can, all that it started."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, 9)
