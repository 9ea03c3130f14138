"""`outpub init`: writes a config that is equivalent to a SOURCE and its flags."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from outpub.config.from_file import config_from_file
from outpub.config.from_flags import SOURCE_NAME, secret_named_as
from outpub.config.json_schema import json_schema
from outpub.config.request import RunRequest, load
from outpub.config.scopes import spelled, url_for
from outpub.config.types import DEFAULT_FILE
from outpub.init.adjustments import Adjustment, adjust
from outpub.init.starter import SCHEMA_FILE, Starter
from outpub.manifests.generated import file_name
from outpub.model.errors import ConfigError, OutpubError
from outpub.model.identity import Identity
from outpub.model.outputs import Snapshot
from outpub.model.references import Reference
from outpub.publishing.connections import Connections
from outpub.publishing.desired import DesiredState, desired_state
from outpub.publishing.inputs import read_snapshots
from outpub.sources.locations import shown
from outpub.stores.registry import rules_for
from outpub.stores.store import Store

DEFAULT_OUT = "manifests"


@dataclass(frozen=True, slots=True)
class InitResult:
    starter: Starter
    written: tuple[Path, ...]
    warnings: tuple[str, ...]


def start(location: str, request: RunRequest) -> InitResult:
    if os.path.lexists(DEFAULT_FILE):
        raise ConfigError(f"{DEFAULT_FILE} exists, and init never overwrites. Edit it, or move it away.")
    secret, out = request.get("secret"), os.fspath(request.get("out") or DEFAULT_OUT)
    flags = load(location, request if secret else {**request, "out": None})
    if len(flags.stores) > 1:
        raise ConfigError("init starts from one store. Pass one --to, and add the others to the config.")
    (store,) = flags.stores.values()
    first = next(iter(flags.sources.values()))
    tree = replace(first, name="*", location=location) if first.named_scope else None
    prefix, name = (store.rules.prefix, "") if tree else _split_scope(store)
    declared = rules_for(url_for(store.rules, prefix)).starter()
    if declared.create.get("auth"):
        Store.at(declared.url, store.route).rules.eso_provider(Identity(auth=declared.create["auth"]))

    read = read_snapshots(flags, Connections())
    adjustments = [adjust(store, flags.sources[key], snapshot) for key, snapshot in read.items()]
    if not tree:
        read = {name: read[SOURCE_NAME]}
        adjustments = [
            replace(adjustment, source=replace(adjustment.source, name=name)) for adjustment in adjustments
        ]
    starter = Starter(
        tree=tree,
        adjustments=adjustments,
        store=declared,
        secret_store=store.route.secret_store,
        out=out,
        secrets=_secrets(prefix, adjustments, secret),
        example_entry=store.rules.name([*filter(None, prefix.split("/")), "my-entry"]),
        example=_example(adjustments, read),
    )
    return InitResult(starter, _write(starter, read), tuple(_warnings(location, starter, read)))


def _warnings(location: str, starter: Starter, read: Mapping[str, Snapshot]) -> Iterator[str]:
    for snapshot in read.values():
        yield from snapshot.warnings
    for adjustment in starter.adjustments:
        for output, why in adjustment.excluded.items():
            yield f"{adjustment.source.name}.{output} is left out: {why}"
    if not starter.secrets:
        yield "there is no output to publish yet, so the config declares no Secret."
    if shown(location) != location and location != "-":
        yield f"{DEFAULT_FILE} holds the source's whole URL. Commit it only if that is no secret."
    yield from starter.store.warnings


def _split_scope(store: Store) -> tuple[str, str]:
    """A config ends each scope with its source's name, so the URL's last part becomes that name."""
    prefix, _, name = store.rules.prefix.rpartition("/")
    if not re.fullmatch(r"[\w-]+", name):
        scope = "/".join(filter(None, [prefix, re.sub(r"[^\w-]", "-", name) or "outputs"]))
        raise ConfigError(
            f"{store.name}: in a config, a scope ends in its source's name, made of letters, digits, - and _. "
            f"Use a URL such as {spelled(url_for(store.rules, scope))}"
        )
    return prefix, name


def _secrets(prefix: str, adjustments: Sequence[Adjustment], chosen: str | None) -> dict[str, str]:
    secrets: dict[str, str] = {}
    for name in (adjustment.source.name for adjustment in adjustments if adjustment.published):
        label = chosen or secret_named_as(f"{prefix}/{name}")
        secrets[f"{label}-{len(secrets) + 1}" if label in secrets else label] = name
    return secrets


def _example(adjustments: Sequence[Adjustment], read: Mapping[str, Snapshot]) -> Reference | None:
    plain = (
        Reference(adjustment.source.name, name)
        for adjustment in adjustments
        for name in adjustment.published
        if not (read[adjustment.source.name].outputs[name].sensitive or name in adjustment.encoded)
    )
    return next(plain, None)


def _write(starter: Starter, read: Mapping[str, Snapshot]) -> tuple[Path, ...]:
    """Writes every file or none. The config is checked as `apply` would read it, before the others."""
    written = []
    with ExitStack() as undo:

        def create(path: Path, text: str) -> None:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("x", encoding="utf-8", newline="\n") as file:
                    undo.callback(path.unlink)
                    file.write(text)
            except OSError as error:
                raise OutpubError(f"cannot write {path}: {error.strerror}. Check the folder.") from None
            written.append(path)

        create(Path(DEFAULT_FILE), starter.text)
        edits = [edit for folder in _desired_state(read).folders for edit in folder.edits()]
        manifest = file_name("ClusterSecretStore", starter.secret_store)
        files = {edit.path: edit.new for edit in edits if edit.path.name == manifest and edit.new}
        for path, text in (files | {Path(SCHEMA_FILE): json_schema()}).items():
            if not os.path.lexists(path):
                create(path, text)
        undo.pop_all()
    return tuple(written)


def _desired_state(read: Mapping[str, Snapshot]) -> DesiredState:
    config = config_from_file(Path(DEFAULT_FILE), None, {}, (), ())
    sources = {name: replace(config.sources[name], location=snapshot) for name, snapshot in read.items()}
    config = replace(config, sources=sources)
    desired = desired_state(config, read_snapshots(config, Connections()))
    if desired.report.refusals:
        raise ConfigError(*(refusal.message for refusal in desired.report.refusals))
    return desired
