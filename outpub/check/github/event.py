"""The event that started the job, and the commit that it should be compared with."""

import json
import os
import re
import subprocess
from base64 import b64encode
from pathlib import Path
from typing import Any

from outpub.model.errors import ConfigError

_FETCH_DEADLINE = 600


def event() -> dict[str, Any]:
    path = os.environ.get("GITHUB_EVENT_PATH")
    return dict(json.loads(Path(path).read_bytes())) if path else {}


def fetched_base(token: str) -> str | None:
    """The base of the pull request or of the merge queue's group, with the history that `--base` needs."""
    said = event()
    if request := said.get("pull_request"):
        base, head = request["base"]["sha"], request["head"]["sha"]
    elif group := said.get("merge_group"):
        base, head = group["base_sha"], group["head_sha"]
    else:
        return None
    commit = _git("cat-file", "commit", "HEAD")
    if commit is None:
        raise ConfigError(
            "the action finds no checkout. Put actions/checkout before it, on a runner with Git."
        )
    parents = re.findall(r"(?m)^parent (\w+)$", commit.partition("\n\n")[0])
    if parents[1:] == [head]:
        # GitHub made this merge on the branch as it was then, which may be newer than the event says.
        base = parents[0]
    is_shallow = _git("rev-parse", "--is-shallow-repository") == "true"
    needs_history = is_shallow and base not in parents
    if needs_history or _git("cat-file", "-e", base) is None:
        _fetch(base, ["--unshallow"] if needs_history else ["--depth=1"] if is_shallow else [], token)
    if head not in parents and _git("merge-base", "--is-ancestor", head, "HEAD") is None:
        raise ConfigError(
            "the checkout does not hold the pull request's commits. Run the job on: pull_request."
        )
    return str(base)


def _fetch(commit: str, options: list[str], token: str) -> None:
    command = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *options, "--", "origin", commit)
    if _git(*command) is None and _git(*command, env=_signed_in(token)) is None:
        raise ConfigError(
            f"the base commit {commit[:12]} cannot be fetched. Give the job the permission contents: read, or "
            "give actions/checkout fetch-depth: 0."
        )


def _signed_in(token: str) -> dict[str, str]:
    """For a checkout that kept no credentials. The token goes to GitHub alone, and is in no argument or file."""
    server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
    login = b64encode(f"x-access-token:{token}".encode()).decode()
    number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(number + 1),
        f"GIT_CONFIG_KEY_{number}": f"http.{server}/.extraheader",
        f"GIT_CONFIG_VALUE_{number}": f"Authorization: Basic {login}",
    }


def _git(*arguments: str, env: dict[str, str] | None = None) -> str | None:
    """What Git prints, or None if it fails."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0", **(env or {})},
            timeout=_FETCH_DEADLINE,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.decode(errors="replace").strip()
