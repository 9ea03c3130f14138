"""The last hop: the workloads, and Argo CD's settings, that use a Secret's keys."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import TypeVar

from outpub.check.chains import Chain, Supply, chain_of
from outpub.check.findings import Verdict
from outpub.check.verdicts import Outcome
from outpub.model.errors import suggestion
from outpub.readers.argocd import OWN_SECRET
from outpub.readers.found import UNFILLED, Manifest, OtherSecret, SecretUse, Use
from outpub.readers.nearness import nearest, same_world

T = TypeVar("T")
_TAKEN_AS_SECRET = " Argo CD then takes that very text as the secret."


def follow_uses(
    uses: Iterable[SecretUse], supplies: Iterable[Supply], others: Iterable[OtherSecret]
) -> list[Chain]:
    """Adds each workload to the chains that it is behind. Returns the uses that no chain reaches."""
    secrets = _Secrets(supplies, others)
    return [chain for use in uses for chain in secrets.follow(use)]


def unmade_secrets(
    uses: Sequence[SecretUse], supplies: Sequence[Supply], others: Sequence[OtherSecret]
) -> Iterator[str]:
    """Many Secrets are made elsewhere. But beside one that nothing uses, one that nothing makes looks renamed."""
    used = {(use.namespace, use.secret) for use in uses}
    made = {*(supply.secret for supply in supplies), *(other.secret for other in others), OWN_SECRET}
    idle = {
        supply.manifest.namespace: supply
        for supply in supplies
        if supply.secret
        and supply.manifest.namespace
        and (supply.manifest.namespace, supply.secret) not in used
    }
    for use in {(use.namespace, use.secret): use for use in uses if not use.is_optional}.values():
        if use.secret not in made and (supply := idle.get(use.namespace or "")):
            yield (
                f"{use.manifest} at {use.location} needs the Secret {use.secret}, which nothing here makes. "
                f"{supply.manifest} makes {supply.secret}, which nothing here uses. Was it renamed?"
            )


class _Secrets:
    def __init__(self, supplies: Iterable[Supply], others: Iterable[OtherSecret]) -> None:
        # By name, then by namespace, since a large estate has one name in many namespaces.
        self._supplies: dict[str, dict[str | None, list[Supply]]] = defaultdict(dict)
        self._others: dict[str, dict[str | None, list[OtherSecret]]] = defaultdict(dict)
        for supply in supplies:
            for namespace in supply.namespaces or [None]:
                self._supplies[supply.secret].setdefault(namespace, []).append(supply)
        for other in others:
            self._others[other.secret].setdefault(other.manifest.namespace, []).append(other)

    def follow(self, use: SecretUse) -> Iterator[Chain]:
        possible = _in_namespace(self._supplies[use.secret], use.namespace)
        others = _in_namespace(self._others[use.secret], use.namespace)
        near = nearest(use.manifest, possible)
        if use.key is None:
            _attach(use, (chain for supply in near for chain in supply.chains if chain.is_shown))
        elif givers := nearest(
            use.manifest, [s for s in same_world(use.manifest, possible) if use.key in s.keys]
        ):
            for supply in givers:
                _attach(use, supply.keys[use.key], is_sure=not others and _is_sure(use, supply))
        elif any(other.keys is None or use.key in other.keys for other in others) or UNFILLED.search(use.key):
            return
        elif near:
            yield from _lacking(use, use.key, near, is_only_maker=not others)
        elif use.use is Use.ARGOCD:
            yield _without_external_secret(use, others)


def _in_namespace(by_namespace: dict[str | None, list[T]], namespace: str | None) -> list[T]:
    if namespace is None:
        return [each for found in by_namespace.values() for each in found]
    return by_namespace.get(namespace) or by_namespace.get(None, [])


def _attach(use: SecretUse, chains: Iterable[Chain], *, is_sure: bool = True) -> None:
    for chain in chains:
        if chain.is_shown or not chain.is_broken or (is_sure and not use.is_optional):
            chain.is_shown = True
            chain.workloads[str(use.manifest)] = None


def _is_sure(use: SecretUse, supply: Supply) -> bool:
    """Whether the two are known to meet in one namespace, as they are written."""
    if not (use.manifest.is_final and supply.manifest.is_final):
        return False
    if supply.manifest.kind == "ClusterExternalSecret":
        return use.namespace in supply.namespaces
    return use.namespace in supply.namespaces or _are_together(use.manifest, supply.manifest)


def _are_together(one: Manifest, other: Manifest) -> bool:
    if one.unit or other.unit:
        return one.unit == other.unit
    return PurePath(one.location.file).parent == PurePath(other.location.file).parent


def _lacking(use: SecretUse, key: str, supplies: Sequence[Supply], *, is_only_maker: bool) -> Iterator[Chain]:
    supply = supplies[0]
    is_sure = is_only_maker and all(_is_sure(use, each) for each in supplies)
    if len(supplies) == 1 and supply.field_for_key:
        whole = [chain for chain in supply.chains if chain.is_shown and chain.link.key is None]
        supply.keys[key] = whole if any(c.is_broken for c in whole) else [*whole, supply.field_for_key(key)]
        _attach(use, supply.keys[key], is_sure=is_sure)
    elif any(each.has_other_keys for each in supplies):
        _attach(use, (c for each in supplies for c in each.chains if c.is_shown and c.link.key is None))
    elif not use.is_optional:
        problem = f"{use.manifest} needs the key {key}, which {supply.manifest} does not give its Secret."
        problem += suggestion(key, supply.keys) + (_TAKEN_AS_SECRET if use.use is Use.ARGOCD else "")
        remedy = f"Correct the key, or add it at {supply.manifest.location}."
        yield _of_use(
            use,
            supply.manifest,
            Outcome(Verdict.BROKEN if is_sure else Verdict.UNKNOWN, None, problem, remedy),
        )


def _without_external_secret(use: SecretUse, others: Sequence[OtherSecret]) -> Chain:
    # Argo CD and its operators add keys to argocd-secret, so Git does not show all of them.
    is_closed = use.secret != OWN_SECRET and all(other.manifest.is_final for other in others)
    if not (others and is_closed and use.manifest.is_final):
        return _of_use(use, use.manifest, Outcome(Verdict.UNWRITTEN))
    problem = (
        f"the Secret {use.secret} at {others[0].manifest.location} has no key {use.key}.{_TAKEN_AS_SECRET}"
    )
    return _of_use(use, use.manifest, Outcome(Verdict.BROKEN, None, problem, "Correct the key, or add it."))


def _of_use(use: SecretUse, reader: Manifest, outcome: Outcome) -> Chain:
    chain = chain_of(reader, use.location, None, outcome)
    chain.link = replace(chain.link, secret=use.secret, key=use.key)
    chain.workloads[str(use.manifest)] = None
    return chain
