"""Proposes the config and the Terraform that hand a state's store entries over to outpub. Keeps no value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

from outpub.config.scopes import spelled
from outpub.importing import hcl
from outpub.importing.references import Chooser, Need
from outpub.importing.state import State, Written, read_state
from outpub.model.errors import ConfigError, SourceError
from outpub.model.links import EntryName
from outpub.model.urls import Url
from outpub.model.values import decoded
from outpub.reports.summary import printable
from outpub.sources.locations import shown
from outpub.sources.resource_types import StoreResource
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
    takeover = _Takeover(state, Chooser(state, source))
    for writer in state.writers:
        takeover.add(writer)
    if not takeover.entries:
        raise SourceError(
            *takeover.skipped, f"{shown(location)} has no store resource to take over. Is it the right state?"
        )
    config = {
        "version": 1,
        "sources": {source: shown(location)},
        "publish": "referenced",
        "stores": {name: url for url, name in takeover.stores.items()},
        "entries": takeover.entries,
    }
    outputs = takeover.chooser.new_outputs
    blocks = hcl.output_blocks(outputs)
    root = [*blocks.pop(""), *hcl.removed_blocks(takeover.addresses)]
    return Proposal(
        config=dump_yaml(config).replace("${", "$${"),
        terraform="\n".join(root),
        modules={module: "\n".join(found) for module, found in blocks.items()},
        gaps=tuple(name for name, output in outputs.items() if output.expression is None),
        warnings=(*takeover.skipped, *takeover.chooser.notes),
    )


@dataclass(slots=True)
class _Takeover:
    state: State
    chooser: Chooser
    stores: dict[str, str] = field(default_factory=dict)  # each URL's name
    entries: dict[str, object] = field(default_factory=dict)
    addresses: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def add(self, writer: StoreResource) -> None:
        name, written = writer.entry.below_mount, self.state.written[writer.version_address or writer.address]
        if why := self._why_not(writer, written):
            self.skipped.append(f"{writer.address} is left to Terraform: {why}.")
            return
        url = spelled(_store_url(writer.entry, written.type))
        if url not in self.stores:
            self.chooser.notes += _store_notes(url, written.type)
            alike = sum(other.startswith(f"{writer.entry.store}:") for other in self.stores)
            self.stores[url] = writer.entry.store + (f"-{alike + 1}" if alike else "")
        self.entries[name] = {"store": self.stores[url], **self._content(name, written)}
        self.addresses += filter(None, [writer.address, writer.version_address])

    def _why_not(self, writer: StoreResource, written: Written) -> str | None:
        if writer.entry.key in self.state.rotated:
            return "Secrets Manager rotates it"
        if not writer.has_value:
            return "its value does not come from Terraform"
        if written.is_binary:
            return "its value is binary, and outpub writes text"
        if writer.entry.below_mount in self.entries:
            return "another resource has an entry of the same name. Give this one a config of its own"
        if writer.entry.store in ("gcp", "azure") and not writer.entry.account:
            return "the state does not name its project or vault"
        return None

    def _content(self, name: str, written: Written) -> dict[str, object]:
        value = written.value
        sensitive = value is None or value.sensitive
        whole = Need(
            decoded(value.data) if value else None, name, name, printable(name), sensitive, keeps_type=False
        )
        fields = fields_of(value)
        if not fields or self.chooser.candidates(whole):
            return {"from": self.chooser.reference_for(whole)}
        references: dict[str, object] = {}
        for key, data in fields.items():
            need = Need(
                data,
                key,
                f"{name}_{key}",
                printable(f"the field {key} of {name}"),
                sensitive,
                keeps_type=True,
            )
            references[key] = {"value": None} if data is None else self.chooser.reference_for(need)
        return {"fields": references}


def _store_notes(url: str, resource_type: str) -> Iterator[str]:
    if resource_type in ("vault_generic_secret", "vault_kv_secret"):
        yield (
            f"{url} is a guess: the state does not say where the mount ends. For a mount with a slash, write "
            "vault://A/B?mount=A/B, and start each name below it."
        )
    if resource_type == "vault_kv_secret":
        yield "on KV 1 the mark is a field, outpub.mark, which a reader of every field will get too."


def _store_url(entry: EntryName, resource_type: str) -> Url:
    if entry.store == "vault":
        mount = entry.name.removesuffix(entry.below_mount).rstrip("/")
        options = {"mount": mount if "/" in mount else None, "namespace": entry.account}
        options["kv"] = "1" if resource_type == "vault_kv_secret" else None
        path = mount
    elif entry.store in ("gcp", "azure"):
        path, options = entry.account or "", {"location": entry.region}
    else:
        path, options = "", {"region": entry.region, "account": entry.account}
    return Url(entry.store, path, {name: value for name, value in options.items() if value})


def _name_for(location: str) -> str:
    """The last part of the location that says more than "terraform"."""
    parts = (PurePath(part).stem for part in reversed(re.split(r"[/\\]", location.partition("?")[0])))
    names = (re.sub(r"[^\w-]+", "-", part).strip("-") for part in parts)
    return next((name for name in names if name not in ("", "terraform", "default")), "state")
