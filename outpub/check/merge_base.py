"""Finds the commit that `--base` compares with. A library reads Git's files, so none of its hooks runs."""

import re
import shlex

from dulwich.graph import find_merge_base
from dulwich.objects import Commit
from dulwich.objectspec import AmbiguousShortId, parse_commit, parse_object
from dulwich.repo import Repo

from outpub.model.errors import ConfigError

_STEP = re.compile(r"[~^]\d*")


def merge_base(repository: Repo, ref: str) -> Commit | None:
    """The newest commit that both the ref and HEAD have, or None for HEAD itself before the first commit.

    Raises ConfigError with the command that fetches what is missing.
    """
    try:
        head = parse_commit(repository, repository.head())
    except KeyError:
        if ref == "HEAD":
            return None
        raise ConfigError("--base: the repository has no commit yet. Leave --base out.") from None
    other = _commit_named(repository, ref)
    # A shallow clone hides the parents of a pipeline's merge commit, but the commit itself still names them.
    if other.id in head.parents:
        return other
    if found := find_merge_base(repository, [head.id, other.id]):
        return max((parse_commit(repository, each) for each in found), key=lambda each: each.commit_time)
    for parent in head.parents:
        if parent in repository.object_store and find_merge_base(repository, [parent, other.id]) == [parent]:
            return parse_commit(repository, parent)
    if repository.get_shallow():
        raise ConfigError(
            f"--base: this clone is shallow, and lacks the commit at which HEAD left {ref}. "
            f"Fetch it with: {_fetch_command(repository, ref)}"
        )
    raise ConfigError(
        f"--base: {ref} and HEAD have no commit in common. Name the branch that HEAD came from."
    )


def _commit_named(repository: Repo, ref: str) -> Commit:
    name = _STEP.split(ref)[0]
    try:
        if _STEP.sub("", ref) != name:
            raise ValueError(ref)
        commit = parse_commit(repository, "HEAD" if name == "@" else name)
        for step in _STEP.findall(ref):
            commit = parse_commit(repository, parse_object(repository, commit.id + step.encode()).id)
    except AmbiguousShortId:
        raise ConfigError(f"--base: several commits start with {name}. Give more of its id.") from None
    except (KeyError, ValueError):
        clone = "shallow clone" if repository.get_shallow() else "repository"
        raise ConfigError(
            f"--base: this {clone} has no branch, tag or commit {ref}. Correct the name, or fetch it with: "
            f"{_fetch_command(repository, name)}"
        ) from None
    return commit


def _fetch_command(repository: Repo, ref: str) -> str:
    """Fetches the ref under its own name, with all the history that the clone lacks."""
    sections = repository.get_config().sections()
    remotes = [each[1].decode(errors="replace") for each in sections if each[0] == b"remote" and each[1:]]
    name = _STEP.split(ref)[0].removeprefix("refs/remotes/")
    remote = next((each for each in remotes if name.startswith(f"{each}/")), None)
    words = ["git", "fetch", *(["--unshallow"] if repository.get_shallow() else [])]
    words.append(remote or ("origin" if "origin" in remotes or not remotes else remotes[0]))
    if remote:
        # A clone of one branch keeps no other unless it is told where.
        words.append(f"+{name.removeprefix(f'{remote}/')}:refs/remotes/{name}")
    elif re.fullmatch(r"[0-9a-f]{40,64}", name):
        words.append(name)
    elif not re.fullmatch(r"HEAD|@|[0-9a-f]{4,}", name) and not _has(repository, name):
        words.append(f"{name}:{name}")
    return shlex.join(words)


def _has(repository: Repo, name: str) -> bool:
    try:
        parse_commit(repository, name)
    except (KeyError, ValueError):
        return False
    return True
