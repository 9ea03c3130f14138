"""The one typed Config, whether it came from outpub.yaml, from flags or from the Terraform module."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from outpub.estate.inputs import ReaderInputs
from outpub.model.consumers import Consumer, Eso
from outpub.model.declarations import EntryDeclaration
from outpub.model.sources import Source
from outpub.stores.store import Store

DEFAULT_FILE = "outpub.yaml"
DEFAULT_SECRET_STORE = "outpub"


@dataclass(frozen=True, slots=True, kw_only=True)
class Config:
    file: Path | None = None
    id: str | None = None
    env: str | None = None
    environments: tuple[str, ...] = ()  # all that the config has
    naming_variables: tuple[str, ...] = ()  # as NAME=VALUE, each --var that is used in a key
    sources: Mapping[str, Source]
    stores: Mapping[str, Store]
    entries: tuple[EntryDeclaration, ...] = ()
    consumers: tuple[Consumer, ...] = ()
    out_folders: tuple[Path, ...] = ()
    readers: ReaderInputs = field(default_factory=ReaderInputs)
    eso: Eso = field(default_factory=Eso)
    publish_all: bool = True
    warnings: tuple[str, ...] = ()
    # What `--only` and `--store` leave; None for everything.
    only_sources: frozenset[str] | None = None
    only_stores: frozenset[str] | None = None
    # For a front end that remembers what it published: the only names that a prune may remove.
    removable: frozenset[str] | None = None
    offline: bool = False  # whether Terraform plans are all that the run reads

    @property
    def base(self) -> Path:
        return self.file.parent if self.file else Path()

    @property
    def is_whole(self) -> bool:
        return self.only_sources is None and self.only_stores is None and not self.offline

    @property
    def chosen_sources(self) -> list[Source]:
        chosen = [
            s for s in self.sources.values() if self.only_sources is None or s.name in self.only_sources
        ]
        return [source for source in chosen if source.tfplan or not self.offline]

    @property
    def chosen_consumers(self) -> list[Consumer]:
        """Those that read a chosen source and, without `--only`, those that read none."""
        names = {source.name for source in self.chosen_sources}
        return [
            consumer
            for consumer in self.consumers
            if self.is_whole
            or consumer.sources & names
            or (self.only_sources is None and not consumer.sources)
        ]

    @property
    def chosen_stores(self) -> list[Store]:
        """Those that the run may write to."""
        own = [store for store in self.stores.values() if not store.read_only]
        return [store for store in own if self.only_stores is None or store.name in self.only_stores]

    @property
    def variant(self) -> str:
        """What tells this run's entries and files from those of the same config's other environments."""
        return ", ".join(filter(None, [self.env, *self.naming_variables]))

    @property
    def naming_sources(self) -> list[Source]:
        """The chosen sources that may have exact entries. With flags alone, none has."""
        if self.file is None and not (self.entries or self.removable):
            return []
        return [source for source in self.chosen_sources if not source.external]

    def published_to(self, store: Store) -> list[Source]:
        return [
            source for source in self.chosen_sources if store.name in source.stores and not source.external
        ]

    def origin(self, folder: Path | None) -> str:
        """What a generated file's header names. A run removes only the files that name its own origin."""
        if self.file is None:
            rules = next(iter(self.stores.values())).rules
            return f"the scope {rules.prefix or '/'}" if rules.url.scheme == "file" else str(rules.url)
        path = self.file.name if folder is None else Path(os.path.relpath(self.file, folder)).as_posix()
        return f"{path} ({self.variant})" if self.variant else path

    @property
    def how_to_set_out(self) -> str:
        return "Set out in the config" if self.file else "Pass --out DIR"
