"""The `sources` key."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from outpub.config.schema import SourceBlock
from outpub.config.stores import require_store
from outpub.config.units import unit_sources
from outpub.config.validation import Findings
from outpub.model.errors import ConfigError
from outpub.model.sources import Source
from outpub.model.urls import scheme_of
from outpub.sources.read import check_location
from outpub.stores.registry import SCHEMES


def declared_sources(
    blocks: dict[str, SourceBlock],
    stores: list[str],
    findings: Findings,
    *,
    discover: bool,
    repos: Sequence[Path],
) -> dict[str, Source]:
    """The config's sources by name.

    Without `discover`, a Terragrunt tree stays one source under its key, * and all. `repos` are the folders that are
    read as files.
    """
    sources: dict[str, Source] = {}
    base = findings.document.file.parent
    for name, block in blocks.items():
        with findings.at("sources", name):
            source = _source(name, block, stores)
            is_tree = block.terragrunt is not None and discover
            for unit in unit_sources(source, base, repos) if is_tree else [source]:
                # A unit may also be declared by name, with options of its own.
                if is_tree and unit.name in blocks:
                    continue
                if unit.name in sources:
                    raise ConfigError(
                        f"two trees have a unit named {unit.name}. Give one a prefix, as in aws-*."
                    )
                sources[unit.name] = unit
    with findings.at("sources"):
        if sum(source.location == "-" for source in sources.values()) > 1:
            raise ConfigError("only one source can come from stdin. Give the others a path.")
    return sources


def _check_kind(name: str, block: SourceBlock) -> None:
    if [block.location is not None, block.terragrunt is not None, block.external].count(True) != 1:
        raise ConfigError("a source needs exactly one of from, terragrunt and external.")
    if name.count("*") != (0 if block.terragrunt is None else 1):
        raise ConfigError('a Terragrunt tree, and nothing else, has one * in its name, as in "*" or "aws-*".')
    if not re.fullmatch(r"[\w*-]+", name):
        raise ConfigError("a source's name may hold only letters, digits, - and _.")
    if block.external and (block.include or block.exclude or block.base64 or block.rename):
        raise ConfigError(
            "an external source is not read, so it takes no include, exclude, base64 or rename."
        )


def _source(name: str, block: SourceBlock, stores: list[str]) -> Source:
    _check_kind(name, block)
    published = scheme_of(block.location or "") in SCHEMES
    if published and (block.base64 or block.rename or block.stores is not None):
        raise ConfigError("a published scope is only read, so it takes no base64, rename or stores.")
    if block.location is not None and not published:
        check_location(block.location)
    if "" in block.rename.values():
        raise ConfigError("rename gives an output an empty name. Give it another.")
    for store in block.stores or ():
        require_store(store, stores)
    source = Source(
        name=name,
        location=block.terragrunt if block.location is None else block.location,
        stores=tuple(stores if block.stores is None else block.stores),
        include=tuple(block.include),
        exclude=tuple(block.exclude),
        sensitive=tuple(block.sensitive),
        base64=tuple(block.base64),
        rename=block.rename,
    )
    return replace(source, published=True, stores=(f"sources.{name}",)) if published else source
