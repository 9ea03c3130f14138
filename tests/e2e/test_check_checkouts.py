"""`check --base` in the checkouts that Git itself makes."""

import re
import shlex

import pytest

from tests.e2e.test_check_changes import API, DB, SOUND, worker
from tests.estate import reading
from tests.history import write
from tests.lab.programs import run


def git(*arguments, cwd=None):
    return run("git", *arguments, cwd=cwd).stdout.strip()


def committed(outpub, files):
    write(outpub, files)
    git("add", "--all")
    git("commit", "--allow-empty", "-m", "Change")


@pytest.fixture
def origin(outpub):
    """The branch `feature` deletes a maker. Since it left, `main` has gained a maker and its user."""
    git("init", "--initial-branch=main")
    committed(outpub, SOUND)
    git("checkout", "-b", "feature")
    committed(outpub, {"apps/db.yaml": None})
    committed(outpub, worker(secret="x", optional=True))
    git("checkout", "main")
    committed(
        outpub,
        {
            "apps/new.yaml": reading("/new", label="billing/new")
            + API.replace("db", "new").replace("api\n", "new\n")
        },
    )
    return outpub.folder


@pytest.fixture
def clone(origin, monkeypatch):
    def clone(*flags):
        git("clone", *flags, origin.as_uri(), origin.parent / "clone")
        monkeypatch.chdir(origin.parent / "clone")

    return clone


def broken(outpub, base):
    links = outpub("check", "--base", base, "--format", "json", code=None).json["links"]
    return [link["secret"] for link in links if link["by_plan"]]


def follow_the_advice(outpub, base):
    said = outpub("check", "--base", base, code=1).stderr
    run(*shlex.split(re.search(r"with: (git .*)", said)[1]))


def test_the_base_is_where_the_branch_left_however_it_is_named(outpub, origin):
    git("tag", "--annotate", "--message=Release", "v1")
    git("checkout", "feature")
    git("gc")
    short = git("rev-parse", "--short", "main")
    for base in ("main", "refs/heads/main", "v1", short, f"{short}^", "HEAD~2", "@^~"):
        assert broken(outpub, base) == ["db"], base
    assert broken(outpub, "HEAD^") == []
    assert "has no branch, tag or commit mian" in outpub("check", "--base", "mian", code=1).stderr


def test_a_worktree(outpub, origin, monkeypatch):
    git("worktree", "add", "../tree", "feature")
    monkeypatch.chdir("../tree/apps")
    assert broken(outpub, "main") == ["db"]


@pytest.mark.parametrize("flags", [[], ["--no-single-branch"]])
def test_a_shallow_clone_gets_the_command_that_fetches_the_base(outpub, clone, flags):
    clone("--depth=1", "--branch=feature", *flags)
    follow_the_advice(outpub, "origin/main")
    assert broken(outpub, "origin/main") == ["db"]


def test_a_partial_clone_gets_the_command_that_fetches_the_files(outpub, clone):
    git("config", "uploadpack.allowFilter", "true")
    clone("--filter=blob:none", "--branch=feature")
    follow_the_advice(outpub, "origin/main")
    assert broken(outpub, "origin/main") == ["db"]


def test_a_detached_merge_commit_needs_only_its_first_parent(outpub, clone):
    git("checkout", "-b", "merge")
    git("merge", "--no-ff", "--no-edit", "feature")
    clone("--depth=1", "--branch=merge")
    git("checkout", "--detach")
    git("fetch", "--depth=1", "origin", "main:refs/remotes/origin/main")
    assert broken(outpub, "origin/main") == ["db"]


def test_what_a_sparse_checkout_leaves_out_is_not_removed(outpub, origin):
    committed(outpub, {"apps/db.yaml": None, "secrets/db.yaml": DB})
    git("sparse-checkout", "set", "apps")
    assert broken(outpub, "HEAD") == []


def test_a_submodule_is_compared_at_its_own_commit(outpub, origin, monkeypatch):
    (outer := origin.parent / "outer").mkdir()
    monkeypatch.chdir(outer)
    git("init")
    git("-c", "protocol.file.allow=always", "submodule", "add", origin.as_uri(), "inner")
    git("commit", "-m", "Add")
    assert broken(outpub, "HEAD") == []
    git("checkout", "feature", cwd=outer / "inner")
    assert broken(outpub, "HEAD") == ["db"]


def test_ignored_files_are_no_part_of_the_change_and_new_ones_are(outpub, origin):
    committed(outpub, {".gitignore": "build/\n"})
    write(outpub, {"build/x.yaml": worker(key="OTHER")["apps/worker.yaml"]})
    assert broken(outpub, "HEAD") == []
    write(outpub, {"build/x.yaml": None} | worker(key="OTHER"))
    assert broken(outpub, "HEAD") == ["db"]


def test_before_the_first_commit_everything_is_new(outpub):
    git("init")
    write(outpub, SOUND | worker(key="OTHER"))
    outpub("check", "--base", "HEAD", code=3)


def test_nothing_in_the_checkout_changes_and_no_hook_or_filter_runs(outpub, origin):
    committed(outpub, {".gitattributes": "*.yaml filter=spy export-ignore\n"})
    spy = f"touch {origin.parent / 'ran'}; cat"
    for setting in ("filter.spy.smudge", "filter.spy.clean", "core.fsmonitor"):
        git("config", setting, spy)
    for hook in ("post-checkout", "post-index-change", "reference-transaction"):
        outpub.write(f".git/hooks/{hook}", f"#!/bin/sh\n{spy}\n").chmod(0o755)
    write(outpub, {"apps/db.yaml": None})

    def everything():
        return {path: path.stat().st_ctime_ns for path in origin.rglob("*")}

    before = everything()
    assert broken(outpub, "HEAD") == ["db"]
    assert everything() == before and not (origin.parent / "ran").exists()
