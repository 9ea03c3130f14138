"""The text of a first outpub.yaml. It names outputs, and holds none of their values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from outpub.config.scopes import spelled
from outpub.init.adjustments import Adjustment
from outpub.model.references import Reference
from outpub.model.sources import Source
from outpub.reports.summary import printable
from outpub.stores.starter import StarterStore
from outpub.yaml_files.text import flow_text, scalar_text

SCHEMA_FILE = "outpub.schema.json"


@dataclass(frozen=True, slots=True, kw_only=True)
class Starter:
    tree: Source | None
    adjustments: Sequence[Adjustment]
    store: StarterStore
    secret_store: str
    out: str
    secrets: Mapping[str, str]  # each Secret's source
    example_entry: str  # an exact name that the store accepts
    example: Reference | None  # an output that is not sensitive

    @property
    def text(self) -> str:
        head = [
            f"# yaml-language-server: $schema={SCHEMA_FILE}",
            "# `outpub plan` shows what this would do, and `outpub apply` does it. Paths start at this file.",
            "version: 1",
        ]
        out = ["# Commit this folder, and let Argo CD or Flux sync it.", f"out: {_text(self.out)}"]
        blocks = [
            head,
            self._sources(),
            self._stores(),
            out,
            self._secrets(),
            self._files(),
            self._existing(),
        ]
        return "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"

    def _sources(self) -> Iterator[str]:
        yield "# An entry's name is the store's path, the source's name, then the output's name."
        yield "sources:"
        if self.tree:
            yield "  # One source a unit: addons/velero is named addons-velero."
            yield from _source(self.tree, "terragrunt")
        for adjustment in self.adjustments:
            notes = [f"{name} is stored as base64, and ESO decodes it." for name in adjustment.encoded]
            notes += [f"{name} is left out: {reason}" for name, reason in adjustment.excluded.items()]
            if notes or not self.tree:
                yield from _source(adjustment.source, "from", notes)

    def _stores(self) -> Iterator[str]:
        yield "stores:"
        yield f"  {self.store.url.scheme}:"
        yield f"    url: {_text(spelled(self.store.url))}"
        yield from (f"    # {line}" for line in self.store.advice)
        yield "    secretStore:"
        yield f"      name: {_text(self.secret_store)}"
        if self.store.create:
            yield "      create:  # leave this out if the cluster already has that ClusterSecretStore"
            yield from (f"        {key}: {_text(value)}" for key, value in self.store.create.items())

    def _secrets(self) -> Iterator[str]:
        yield "# One ExternalSecret each, as NAMESPACE/NAME. A NAME alone goes wherever the folder is applied."
        yield "secrets:"
        for label, source in self.secrets.items():
            yield f"  {_text(label)}:"
            yield f"    all: {_text(source)}  # every output, as a key of the same name"
        if self.example:
            yield "  # apps/example:"
            yield "  #   data:"
            yield f"  #     MY_KEY: {_text(str(self.example))}"

    def _files(self) -> Iterator[str]:
        if self.example:
            yield "# Values that are not sensitive can go straight to Git, as for a Helm chart."
            yield "# files:"
            yield "#   values.yaml:"
            yield "#     values:"
            yield f"#       my.setting: {_text(str(self.example))}"

    def _existing(self) -> Iterator[str]:
        yield "# Manifests that you wrote yourself. `outpub check` follows them, and a prune spares what they read."
        yield "# readers: [gitops]"
        if self.example:
            yield "# Entries under names of your own. `outpub import` prints these for the ones that Terraform writes."
            yield "# entries:"
            yield f"#   {_text(self.example_entry)}:"
            yield f"#     fields: {{my_field: {_text(str(self.example))}}}"


def _source(source: Source, key: str, notes: Sequence[str] = ()) -> Iterator[str]:
    yield f"  {_text(source.name)}:"
    yield f"    {key}: {_text(str(source.location))}"
    yield from (f"    # {printable(note).encode('ascii', 'backslashreplace').decode()}" for note in notes)
    for option in ("include", "exclude", "sensitive", "base64"):
        if globs := getattr(source, option):
            yield f"    {option}: {flow_text(list(map(_unexpanded, globs)))}"


def _text(text: str) -> str:
    return scalar_text(_unexpanded(text))


def _unexpanded(text: str) -> str:
    return re.sub(r"\$(?=\{[^{}]*\})", "$$", text)
