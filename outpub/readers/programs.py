"""Runs helm and kustomize. Their messages may quote a chart's values, so only known causes are passed on."""

import re
import shutil
import subprocess
from collections.abc import Sequence

from outpub.model.errors import ConfigError

DEADLINE = 120
_CAUSES = {
    "missing in charts/ directory": "its dependencies are missing. Run: helm dependency build",
    "execution error": "a template needs a value that is not set. Declare the chart under readers, with its values.",
    "nil pointer": "a template needs a value that is not set. Declare the chart under readers, with its values.",
    "is not in or below": "it uses a file outside its folder. Render it yourself, and pipe that to --readers -",
    "no such file or directory": "a file that it names does not exist. Run that command to see which.",
}
_TEMPLATE_LINE = re.compile(r"templates/[\w./-]+:\d+")


def output_of(command: Sequence[str]) -> str:
    """Raises ConfigError."""
    name = " ".join(command[:2])
    if shutil.which(command[0]) is None:
        raise ConfigError(
            f"reading it needs {command[0]} on PATH. Install it, or pipe the manifests to --readers -"
        )
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=DEADLINE)
    except subprocess.TimeoutExpired:
        raise ConfigError(f"`{name}` took over {DEADLINE} s. Run it to see why.") from None
    except OSError as error:
        raise ConfigError(f"{command[0]} cannot be started: {error.strerror}. Install it again.") from None
    if done.returncode:
        errors = done.stderr.decode(errors="replace")
        cause = next((cause for sign, cause in _CAUSES.items() if sign in errors), "run it to see why.")
        place = _TEMPLATE_LINE.search(errors)
        raise ConfigError(f"`{name}` failed{f' at {place[0]}' if place else ''}: {cause}")
    return done.stdout.decode(errors="replace").replace("\r\n", "\n")
