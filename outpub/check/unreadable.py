"""What a change makes unreadable is unknown: it is no removal, and it is not fine."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from outpub.check.moments import Moment
from outpub.estate.facts import Copies, Fact, Provides, SecretStore, Unread
from outpub.estate.origins import Environment, Origin
from outpub.estate.rendering.files import is_manifest_name
from outpub.estate.rendering.programs import PROGRAMS


def spoilt_by_change(
    before: Moment, after: Moment, earlier_path: Callable[[Path], Path]
) -> tuple[Moment, list[Unread]]:
    """The earlier moment without the makers that are now hidden, and what keeps the change from being judged.

    `earlier_path` tells where a file of the checkout was.
    """
    failures = [each for each in after.unread if each.is_fault or each.stops]
    if not failures:
        return before, []
    staying = set(map(_identity, after.facts))
    missing = [fact for fact in before.facts if _identity(fact) not in staying]
    undeployed = _of_lost_deployers(missing, after)
    hidden, spoilt = set[int](), []
    for failure in failures:
        own = [fact for fact in missing if _deployer(fact.origin) in failure.stops]
        matters = failure.place in PROGRAMS
        if not any(_is_same(failure, each) for each in before.unread):
            own += _within(failure, missing)
            matters |= _matters(failure, earlier_path)
            if own or matters or failure.stops:
                own += undeployed  # what it deployed may have deployed more
        hidden.update(map(id, filter(_may_still_be_made, own)))
        if own or matters:
            spoilt.append(failure)
    return _as_hidden(before, after, hidden), spoilt


def _of_lost_deployers(missing: Sequence[Fact], after: Moment) -> list[Fact]:
    staying = {_deployer(fact.origin) for fact in after.facts}
    return [f for f in missing if f.origin.deployment.deployer and _deployer(f.origin) not in staying]


def _as_hidden(before: Moment, after: Moment, hidden: set[int]) -> Moment:
    """The earlier moment, with no more of the hidden facts than can still be read of them."""
    kept = [fact for fact in before.facts if id(fact) not in hidden]
    names, known = {f.origin.identity for f in before.facts if id(f) in hidden}, set(map(_identity, kept))
    remains = (f for f in after.facts if f.origin.identity in names and _identity(f) not in known)
    return replace(before, facts=[*kept, *remains])


def _identity(fact: Fact) -> object:
    origin = fact.origin
    place = fact.place if isinstance(fact, Provides) else None
    return type(fact), origin.identity, origin.deployment, origin.doubt, place


def _deployer(origin: Origin) -> tuple[Environment | None, str]:
    return origin.deployment.env, origin.deployment.deployer


def _path(unread: Unread) -> PurePosixPath:
    return PurePosixPath(re.sub(r"(:\d+)?( \(.*\))?$", "", unread.place, count=1))


def _is_same(now: Unread, earlier: Unread) -> bool:
    """Whether it failed before too, though it may have moved since."""
    if now.is_fault and earlier.is_fault and _path(now) == _path(earlier):
        return True
    return now.reason == earlier.reason and _path(now).name == _path(earlier).name


def _within(failure: Unread, facts: Sequence[Fact]) -> Iterator[Fact]:
    """Those of the file, of the chart or overlay, or of the Terraform folder that holds the file."""
    path = _path(failure)
    for fact in facts if failure.is_fault else ():
        deployment, file = fact.origin.deployment, PurePosixPath(fact.origin.location.file)
        is_of_folder = deployment.source and path.parent in (PurePosixPath(deployment.source), file.parent)
        if file.is_relative_to(path) or deployment.unit == str(path) or (is_of_folder and _is_source(path)):
            yield fact


def _is_source(path: PurePosixPath) -> bool:
    return not {".tf", ".tofu", ".tfvars", ".hcl"}.isdisjoint(path.suffixes)


def _may_still_be_made(fact: Fact) -> bool:
    """Needs stay, so that they do not look new. What came from a deleted file is really gone."""
    return isinstance(fact, Provides | Copies | SecretStore) and Path(fact.origin.location.file).exists()


def _matters(failure: Unread, earlier_path: Callable[[Path], Path]) -> bool:
    """Whether it may read an entry, or was sound before. Another tool's YAML is no concern of outpub's."""
    if not failure.is_fault:
        return False
    earlier = earlier_path(Path(_path(failure)))
    if failure.hides_readers:
        return True
    if earlier.is_file() and is_manifest_name(earlier.name) and not _is_source(_path(failure)):
        return b"apiVersion" in earlier.read_bytes().replace(b"\0", b"")
    return earlier.exists()
