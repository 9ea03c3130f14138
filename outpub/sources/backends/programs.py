"""Running terraform, tofu and terragrunt. What they print on stdout is never shown."""

import atexit
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, TypeVar

from outpub.model.errors import SourceError

T = TypeVar("T")

DEADLINE = 600
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Only a diagnostic's title: its detail quotes configuration, and values with it.
_TITLE = re.compile(r"\bError: ([A-Za-z][A-Za-z0-9 ,.'-]{3,100})")


class ProgramError(SourceError):
    """The program failed. `stderr` is for recognising the cause, never for showing."""

    stderr = ""


def find(name: str) -> str | None:
    """The program's path, or None.

    Passes by the wrappers of setup-terraform and setup-opentofu, which copy stdout to the job's log.
    """
    found = shutil.which(name)
    stem = Path(name).stem
    for folder in (Path(found).parent if found else None, os.environ.get(f"{stem.upper()}_CLI_PATH")):
        if folder and (real := shutil.which(f"{stem}-bin", path=folder)):
            return str(Path(real).absolute())
    return str(Path(found).absolute()) if found else None


def environment() -> dict[str, str]:
    """Our environment, less what would change a command's meaning, migrate the state or log it."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("TF_CLI_ARGS", "TF_LOG"))}
    if arguments := os.environ.get("TF_CLI_ARGS_init"):  # noqa: SIM112 - it may hold the backend's settings
        kept["TF_CLI_ARGS_init"] = re.sub(r"(?<!\S)--?(force-copy|migrate-state|upgrade)\S*", "", arguments)
    # A wrapper that Terragrunt finds by itself would copy the state into the step's outputs.
    return {**kept, "TF_INPUT": "0", "TF_IN_AUTOMATION": "1", "GITHUB_OUTPUT": os.devnull}


def run(
    command: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    read: Callable[[IO[bytes]], T],
    unless: str | None = None,
) -> T:
    """What `read` makes of stdout, provided that the program succeeds and stderr lacks `unless`."""
    name = " ".join([Path(command[0]).name, *command[1:]])
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe
        )
    except OSError as error:
        raise SourceError(f"{command[0]} cannot be started: {error.strerror}. Install it again.") from None
    assert process.stdout and process.stderr
    # A run that is stopped does not wait for this thread.
    atexit.register(process.terminate)
    errors = bytearray()
    listener = threading.Thread(target=_keep_end, args=(process.stderr, errors), daemon=True)
    listener.start()
    timer = threading.Timer(DEADLINE, process.terminate)
    timer.daemon = True
    timer.start()
    outcome: T | SourceError
    try:
        try:
            outcome = read(process.stdout)
        except SourceError as error:
            outcome = error
        while process.stdout.read(1 << 20):
            pass
        process.wait()
    finally:
        timer.cancel()
        atexit.unregister(process.terminate)
        process.terminate()
        process.stdout.close()
    listener.join(2)
    if process.returncode < 0:
        raise SourceError(
            f"`{name}` was stopped, or took over {DEADLINE} s. Run it in that folder to see why."
        )
    # A failure explains unreadable output better than the parser can.
    if process.returncode or (unless and unless.encode() in errors):
        raise _failure(name, process.returncode, errors)
    if isinstance(outcome, SourceError):
        raise outcome
    return outcome


def _keep_end(stream: IO[bytes], kept: bytearray) -> None:
    with stream:
        for line in stream:
            kept += line
            del kept[:-65536]


def _failure(name: str, code: int, errors: bytearray) -> ProgramError:
    stderr = _COLOUR.sub("", errors.decode(errors="replace"))
    title = _TITLE.search(stderr)
    cause = f": {title[1].strip(' ,.')}" if title else f" with status {code}"
    error = ProgramError(f"`{name}` failed{cause}. Run it in that folder to see why.")
    error.stderr = stderr
    return error
