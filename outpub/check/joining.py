"""Joins every reader with its writer. Does no I/O."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from outpub.check import declared, external_secrets
from outpub.check.annotations import follow_annotations
from outpub.check.chains import Chain, Supply, chain_of
from outpub.check.declared import Declared
from outpub.check.findings import Link, Verdict
from outpub.check.verdicts import Judge, Outcome, Read
from outpub.check.workloads import follow_uses, unmade_secrets
from outpub.readers.found import UNFILLED, DirectRead, Found
from outpub.readers.inputs import matches_any
from outpub.readers.secret_stores import SecretStores


@dataclass(frozen=True, slots=True)
class Joined:
    links: list[Link]
    warnings: list[str]


def join(found: Found, before: Declared, after: Declared, judge: Judge) -> Joined:
    config, warnings = after.config, list[str]()
    supplies = [declared.supply_of(consumer, before, after, judge) for consumer in config.consumers]
    # The config says what its own manifests will be, so their files and live copies add nothing.
    generated = {(supply.manifest.kind, supply.manifest.label) for supply in supplies}
    stores = SecretStores(found.secret_stores)
    for reader in found.external_secrets:
        manifest = reader.manifest
        if (manifest.kind, manifest.label) not in generated:
            supplies.append(external_secrets.supply_of(reader, stores, judge, warnings))
    direct = [(read, _direct_chain(read, judge)) for read in found.direct_reads]
    chains = [*declared.unfilled_entries(before, after), *(chain for _, chain in direct)]
    chains += follow_uses(found.secret_uses, supplies, found.other_secrets)
    chains += follow_annotations(found.annotation_uses, supplies)
    _add_users_of_filled_secrets(found, direct)
    chains += (chain for supply in supplies for chain in supply.chains)
    warnings += [*_lost_keys(supplies), *unmade_secrets(found.secret_uses, supplies, found.other_secrets)]
    links = (
        _marked(chain.finished(), config.readers.ignore, config.env) for chain in chains if chain.is_shown
    )
    return Joined(list(dict.fromkeys(links)), warnings)


def _direct_chain(direct: DirectRead, judge: Judge) -> Chain:
    read = Read(direct.name, direct.field, direct.targets, reads_other_content=direct.reads_other_content)
    if UNFILLED.search(f"{direct.name} {direct.field}"):
        outcome = Outcome(Verdict.UNKNOWN, problem="its name still holds a variable.")
    else:
        outcome = judge.outcome(read)
    if direct.is_optional and outcome.verdict is Verdict.BROKEN:
        outcome = replace(outcome, verdict=Verdict.UNWRITTEN)
    chain = chain_of(direct.manifest, direct.location, read, outcome)
    if direct.manifest.kind == "Secret":
        chain.link = replace(chain.link, secret=direct.manifest.name)
    return chain


def _add_users_of_filled_secrets(found: Found, direct: list[tuple[DirectRead, Chain]]) -> None:
    """A Secret with placeholders is a supply too, though its keys are not told apart."""
    supplies: dict[object, Supply] = {}
    for read, chain in direct:
        manifest = read.manifest
        if manifest.kind == "Secret":
            namespaces = (manifest.namespace,) if manifest.namespace else ()
            supply = Supply(manifest, manifest.name, namespaces, has_other_keys=True)
            supplies.setdefault(manifest, supply).chains.append(chain)
    follow_uses(found.secret_uses if supplies else (), supplies.values(), ())


def _lost_keys(supplies: list[Supply]) -> Iterator[str]:
    for supply in (supply for supply in supplies if supply.manifest.is_generated):
        for chain in supply.chains:
            if chain.is_broken and not chain.is_shown:
                yield f"{supply.manifest.label} will lose the key {chain.link.key}."


def _marked(link: Link, ignore: tuple[str, ...], env: str | None) -> Link:
    names = [name for name in (link.entry, link.entry_and_field) if name]
    if link.store == "vault":
        names += [name.partition("/")[2] for name in names]
    is_ignored = link.verdict is Verdict.BROKEN and matches_any(ignore, *names)
    return replace(link, ignored=is_ignored, env=env) if is_ignored or env else link
