"""Keeps one comment on the pull request for each use of the action."""

import os
import re
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import requests

from outpub.check.github.event import event
from outpub.model.errors import UnreachableError
from outpub.remote.deadlines import CONNECT_TIMEOUT, REQUEST_DEADLINE, within_deadline

_PAGE, _MOST_PAGES = 100, 30


def keep_comment(text: str, arguments: Sequence[str], token: str, *, may_add: bool = True) -> None:
    """Replaces this job's earlier comment or, if it `may_add` one, adds it. Raises UnreachableError."""
    number = event().get("pull_request", {}).get("number")
    if number is None:
        return
    api, mark = _Api(token), _mark(arguments)
    issues, body = f"repos/{os.environ['GITHUB_REPOSITORY']}/issues", {"body": f"{mark}\n{text}"}
    if own := _own_comment(api, f"{issues}/{number}/comments", mark):
        api.call("PATCH", f"{issues}/comments/{own}", json=body)
    elif may_add:
        api.call("POST", f"{issues}/{number}/comments", json=body)


def _mark(arguments: Sequence[str]) -> str:
    """The same in each run of a step, and different for another workflow, job, folder or matrix entry."""
    env = os.environ
    folder = os.path.relpath(".", env.get("GITHUB_WORKSPACE", "."))
    step = "\n".join([env.get("GITHUB_WORKFLOW", ""), env.get("GITHUB_JOB", ""), folder, *arguments])
    lasting = re.sub(r"[0-9a-f]{40}", "", step.replace(env.get("RUNNER_TEMP", ""), ""))
    return f"<!-- outpub {sha256(lasting.encode(errors='replace')).hexdigest()[:12]} -->"


def _own_comment(api: "_Api", path: str, mark: str) -> int | None:
    """Anybody can write the mark, so the comment must also be a bot's, or that of the token's user."""
    for page in range(1, _MOST_PAGES + 1):
        comments = api.call("GET", path, params={"per_page": _PAGE, "page": page})
        for comment in (each for each in comments if (each["body"] or "").startswith(mark)):
            user = comment["user"] or {}
            if user.get("type") == "Bot" or user.get("login") == api.login():
                return int(comment["id"])
        if len(comments) < _PAGE:
            break
    return None


class _Api:
    def __init__(self, token: str) -> None:
        self._address = os.environ["GITHUB_API_URL"]
        self._headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}

    def login(self) -> str:
        """Empty for a job's own token, which is no user's."""
        try:
            return str(self.call("GET", "user")["login"])
        except UnreachableError:
            return ""

    def call(self, method: str, path: str, **content: Any) -> Any:
        def request() -> Any:
            timeout = (CONNECT_TIMEOUT, REQUEST_DEADLINE)
            reply = requests.request(
                method, f"{self._address}/{path}", headers=self._headers, timeout=timeout, **content
            )
            if reply.status_code in (401, 403, 404):
                raise UnreachableError(
                    "the job may not comment. That needs pull-requests: write, which a fork's job never has."
                )
            reply.raise_for_status()
            return reply.json()

        try:
            return within_deadline(request, "GitHub")
        except requests.RequestException:
            raise UnreachableError("GitHub's API did not answer as it should.") from None
