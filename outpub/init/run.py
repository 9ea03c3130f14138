"""`outpub init`: the config that does what a command line does."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from outpub.config.from_file import config_from_file
from outpub.config.from_flags import SOURCE_NAME, secret_named_as
from outpub.config.json_schema import json_schema
from outpub.config.request import DEFAULT_FILE, Request, load
from outpub.config.scopes import spelled, url_for
from outpub.init.adjustments import Adjustment, fitted
from outpub.init.starter import SCHEMA_FILE, Starter
from outpub.init.starter_store import starter_store
from outpub.manifests.generated import file_name
from outpub.model.errors import ConfigError, OutpubError
from outpub.model.identity import Identity
from outpub.model.outputs import Snapshot
from outpub.model.references import Reference
from outpub.publishing.connections import Connections
from outpub.publishing.desired import DesiredState, desired_state
from outpub.publishing.inputs import read_snapshots
from outpub.sources.locations import shown
from outpub.stores.store import Store

DEFAULT_OUT = "manifests"


@dataclass(frozen=True, slots=True)
class Started:
    starter: Starter
    written: tuple[Path, ...]
    warnings: tuple[str, ...]


def start(location: str, request: Request) -> Started:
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
    declared = starter_store(url_for(store.rules, prefix))
    if declared.create.get("auth"):
        Store.at(declared.url, store.route).rules.eso_provider(Identity(auth=declared.create["auth"]))

    read = read_snapshots(flags, Connections())
    warnings = [warning for snapshot in read.values() for warning in snapshot.warnings]
    fits = [fitted(store, flags.sources[key], snapshot) for key, snapshot in read.items()]
    if not tree:
        read = {name: read[SOURCE_NAME]}
        fits = [replace(fit, source=replace(fit.source, name=name)) for fit in fits]
    starter = Starter(
        tree=tree,
        fits=fits,
        store=declared,
        secret_store=store.route.secret_store,
        out=out,
        secrets=_secrets(prefix, fits, secret),
        example=_example(fits, read),
    )
    for fit in fits:
        warnings += [f"{fit.source.name}.{output} is left out: {why}" for output, why in fit.excluded.items()]
    if not starter.secrets:
        warnings.append("there is no output to publish yet, so the config declares no Secret.")
    if shown(location) != location and location != "-":
        warnings.append(f"{DEFAULT_FILE} holds the source's whole URL. Commit it only if that is no secret.")
    return Started(starter, _write(starter, read), (*warnings, *declared.warnings))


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


def _secrets(prefix: str, fits: Sequence[Adjustment], chosen: str | None) -> dict[str, str]:
    secrets: dict[str, str] = {}
    for name in (fit.source.name for fit in fits if fit.published):
        label = chosen or secret_named_as(f"{prefix}/{name}")
        secrets[f"{label}-{len(secrets) + 1}" if label in secrets else label] = name
    return secrets


def _example(fits: Sequence[Adjustment], read: Mapping[str, Snapshot]) -> Reference | None:
    plain = (
        Reference(fit.source.name, name)
        for fit in fits
        for name in fit.published
        if not (read[fit.source.name].outputs[name].sensitive or name in fit.encoded)
    )
    return next(plain, None)


def _write(starter: Starter, read: Mapping[str, Snapshot]) -> tuple[Path, ...]:
    """All or nothing. The config is tried as `apply` would read it, before the other files are written."""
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
        edits = [edit for folder in _tried(read).folders for edit in folder.edits()]
        manifest = file_name("ClusterSecretStore", starter.secret_store)
        files = {edit.path: edit.new for edit in edits if edit.path.name == manifest and edit.new}
        for path, text in (files | {Path(SCHEMA_FILE): json_schema()}).items():
            if not os.path.lexists(path):
                create(path, text)
        undo.pop_all()
    return tuple(written)


def _tried(read: Mapping[str, Snapshot]) -> DesiredState:
    config = config_from_file(Path(DEFAULT_FILE), None, {}, (), ())
    sources = {name: replace(config.sources[name], location=snapshot) for name, snapshot in read.items()}
    desired = desired_state(replace(config, sources=sources), Connections())
    if desired.report.refusals:
        raise ConfigError(*(refusal.message for refusal in desired.report.refusals))
    return desired
