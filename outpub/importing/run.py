"""Proposes the config and the Terraform that hand a state's store entries over to outpub. Keeps no value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

from outpub.config.scopes import spelled
from outpub.importing import hcl
from outpub.importing.addresses import without_indexes
from outpub.importing.nearness import Surroundings, keys_by_block
from outpub.importing.references import Chooser, WantedValue
from outpub.importing.selection import ManagedEntry, selected
from outpub.importing.state import State, Written, read_state
from outpub.importing.store_urls import store_notes, store_url
from outpub.model.errors import ConfigError, SourceError
from outpub.model.values import decoded
from outpub.reports.summary import printable
from outpub.sources.locations import shown
from outpub.stores.exact import fields_of
from outpub.yaml_files.text import dump_yaml


@dataclass(frozen=True, slots=True)
class Proposal:
    config: str
    terraform: str  # for the root module
    modules: dict[str, str]  # more of it, by module
    gaps: tuple[str, ...]  # the outputs whose expression the user has to write
    warnings: tuple[str, ...]


def propose(location: str, source: str | None) -> Proposal:
    source = source or _name_for(location)
    if not re.fullmatch(r"[\w-]+", source):
        raise ConfigError("--as: a source's name may hold only letters, digits, - and _.")
    state = read_state(location)
    candidates, left = selected(state)
    if not candidates:
        doubt = "" if left else " Is it the right state?"
        raise SourceError(*left, f"{shown(location)} has no store resource to take over.{doubt}")
    takeover = _Takeover(state, Chooser(state, source), keys_by_block(state.written))
    for candidate in candidates:
        takeover.add(candidate)
    config = {
        "version": 1,
        "sources": {source: shown(location)},
        "publish": "referenced",
        "stores": {name: url for url, name in takeover.stores.items()},
        "entries": takeover.entries,
    }
    outputs = takeover.chooser.new_outputs
    blocks = hcl.output_blocks(outputs)
    addresses = (address for candidate in candidates for address in candidate.addresses)
    root = [*blocks.pop(""), *hcl.removed_blocks(addresses)]
    return Proposal(
        config=dump_yaml(config).replace("${", "$${"),
        terraform="\n".join(root),
        modules={module: "\n".join(found) for module, found in blocks.items()},
        gaps=tuple(name for name, output in outputs.items() if output.expression is None),
        warnings=(*left, *takeover.chooser.notes),
    )


@dataclass(slots=True)
class _Takeover:
    state: State
    chooser: Chooser
    sibling_keys: Mapping[str, frozenset[str]]  # by block
    stores: dict[str, str] = field(default_factory=dict)  # each URL's name
    entries: dict[str, object] = field(default_factory=dict)

    def add(self, candidate: ManagedEntry) -> None:
        entry, (writer,) = candidate.entry, candidate.current
        name, written = entry.below_mount, self.state.written[writer.address]
        url = spelled(store_url(entry, written.type, self.state))
        if url not in self.stores:
            self.chooser.notes += store_notes(url, entry, written.type, self.state)
            alike = sum(other.startswith(f"{entry.store}:") for other in self.stores)
            self.stores[url] = entry.store + (f"-{alike + 1}" if alike else "")
        around = Surroundings(
            writer.address, writer.module, name, self.sibling_keys[without_indexes(writer.address)]
        )
        self.entries[name] = {"store": self.stores[url], **self._content(name, written, around)}

    def _content(self, name: str, written: Written, around: Surroundings) -> dict[str, object]:
        value = written.value
        sensitive = value is None or value.sensitive
        whole = WantedValue(
            decoded(value.data) if value else None, name, name, printable(name), sensitive, keeps_type=False
        )
        fields = fields_of(value)
        if not fields or self.chooser.candidates(whole, around):
            return {"from": self.chooser.reference_for(whole, around)}
        needs = [
            WantedValue(
                data,
                key,
                f"{name}_{key}",
                printable(f"the field {key} of {name}"),
                sensitive,
                keeps_type=True,
            )
            for key, data in fields.items()
        ]
        around = self.chooser.with_suppliers(needs, around)
        references = {
            need.name: {"value": None} if need.data is None else self.chooser.reference_for(need, around)
            for need in needs
        }
        return {"fields": references}


def _name_for(location: str) -> str:
    """The last part of the location that says more than "terraform"."""
    parts = (PurePath(part).stem for part in reversed(re.split(r"[/\\]", location.partition("?")[0])))
    names = (re.sub(r"[^\w-]+", "-", part).strip("-") for part in parts)
    return next((name for name in names if name not in ("", "terraform", "default")), "state")
