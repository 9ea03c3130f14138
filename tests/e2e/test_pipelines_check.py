"""The check of a pull request by the GitHub Action, the GitLab example and the pre-commit hook."""

import re
from urllib.parse import parse_qs

import pytest

from outpub.check.github.annotations import command
from tests.e2e.test_check_changes import API, DB, OLD_BREAK, SOUND
from tests.e2e.test_check_checkouts import committed, git
from tests.e2e.test_pipelines_ci import GitHub
from tests.history import write
from tests.lab.front import Front, Reply
from tests.lab.programs import need, run
from tests.pipeline_repository import Repository, bash, load

RENAME = {"apps/db.yaml": DB.replace("name: db", "name: pg")}


@pytest.fixture
def github(outpub):
    """A pull request that renames a Secret, with the merge that GitHub makes of it."""
    repository = Repository(outpub)
    repository.push(
        SOUND | {f"old/{name}": text.replace("billing", "old") for name, text in OLD_BREAK.items()}
    )
    base = git("rev-parse", "HEAD", cwd=repository.author)
    repository.push(RENAME, branch="feature")
    repository.push({"README.md": "More."}, branch="feature")
    head = git("rev-parse", "HEAD", cwd=repository.author)
    git("checkout", base, cwd=repository.author)
    git("merge", "--no-ff", "--no-edit", head, cwd=repository.author)
    git("push", "origin", "HEAD:refs/heads/merge", cwd=repository.author)
    ci = GitHub(outpub, repository)
    ci.event["pull_request"] |= {"base": {"sha": base}, "head": {"sha": head}}
    return ci


def test_the_action_marks_the_line_writes_the_summary_and_updates_its_own_comment(github):
    checkout = github.repository.checkout("merge")
    passed, log, comment = github.job("check", checkout)
    (mark,) = re.findall(r"(?m)^::.*", log)
    assert not passed and mark.startswith("::error title=db#VALUE,file=apps/api.yaml,line=")
    assert "**The change breaks 1 link.**" in comment and comment.endswith(github.summary.read_text())

    # Somebody has copied its mark, another job has commented, and its own comment is on the second page.
    comments = github.comments
    comments.all.clear()
    for body in [comment, *["Looks good."] * 100]:
        comments.add(body, {"login": "somebody", "type": "User"})
    github.job("check", checkout, args="--strict")
    comments.add(comment)
    others = [dict(each) for each in comments.all[:-1]]
    (checkout / "apps/db.yaml").write_text(DB)
    passed, log, comment = github.job("check", checkout)
    assert passed and "**The change breaks no link.**" in comment, log
    assert comments.all[:-1] == others and len(others) == 102


def test_a_forks_job_fails_for_the_break_and_not_for_the_comment(github):
    github.comments.is_read_only = True
    passed, log, comment = github.job("check", github.repository.checkout("feature") / "apps")
    assert not passed and comment is None and "file=apps/api.yaml" in log
    assert "::notice::The report is in the job's summary only" in log and "error:" not in log
    assert "The change breaks 1 link." in github.summary.read_text()


def test_a_checkout_of_the_base_itself_does_not_pass(github):
    passed, log, _ = github.job("check", github.repository.checkout("main"), comment="false")
    assert not passed and "does not hold the pull request's commits" in log and not github.comments.all


def test_a_name_cannot_end_an_annotation_or_start_another():
    said = command("error", "a%0A\n::error::b", file="x,line=1::y\r")
    assert (
        len(said.splitlines()) == 1 and said.startswith("::error file=x%2Cline=1%3A%3Ay") and "%250A" in said
    )


def test_the_gitlab_job_compares_with_the_base_and_updates_its_own_note(outpub):
    need("jq")
    need("curl")
    git("init")
    committed(outpub, SOUND)
    env = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": git("rev-parse", "HEAD"), "NOTE_TOKEN": "note-token"}
    committed(outpub, RENAME)
    job = load("gitlab-ci/check.yml")["check"]
    assert bash("\n".join(job["script"]), outpub.folder, env).returncode == 3
    notes = [{"id": 1, "author": {"id": 9}, "body": "### outpub check"}]

    def gitlab(request):
        assert request.headers["PRIVATE-TOKEN"] == "note-token"
        if request.method == "POST":
            notes.append({"id": 2, "author": {"id": 5}, "body": parse_qs(request.body.decode())["body"][0]})
        return Reply(200, {"id": 5} if request.path == "/user" else notes)

    with Front(gitlab) as api:
        env |= {"CI_API_V4_URL": api.url, "CI_MERGE_REQUEST_PROJECT_ID": "3", "CI_MERGE_REQUEST_IID": "7"}
        for _ in range(2):
            assert bash("\n".join(job["after_script"]), outpub.folder, env).returncode == 0
    path = "/projects/3/merge_requests/7/notes"
    sent = [(each.method, each.path) for each in api.requests if each.method != "GET"]
    assert sent == [("POST", path), ("PUT", f"{path}/2")] and "The change breaks 1 link." in notes[1]["body"]


def test_the_pre_commit_hook_stops_what_the_commit_breaks(outpub):
    (hook,) = (hook for hook in load("../.pre-commit-hooks.yaml") if hook["id"] == "outpub-check")
    assert all(re.search(hook["files"], name) for name in ("db.yaml", "main.tf", "prod.tfvars"))
    assert hook["always_run"] and not hook["pass_filenames"]
    git("init")
    committed(outpub, OLD_BREAK | {"apps/other.yaml": API.replace("api", "other")})
    outpub.write(".git/hooks/pre-commit", f"#!/bin/sh\n{hook['entry']} {' '.join(hook['args'])}\n").chmod(
        0o755
    )
    write(outpub, {"apps/db.yaml": None})
    refused = run("git", "commit", "--all", "-m", "Change", check=False)
    assert refused.returncode and "nothing makes the Secret db" in refused.stderr
