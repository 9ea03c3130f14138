"""A Config from outpub.yaml."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from outpub.config.bindings import Binder
from outpub.config.consumers import Consumers
from outpub.config.document import Document, read_document
from outpub.config.entries import declared_entries
from outpub.config.environments import environments_of, for_environment
from outpub.config.eso import parse_interval, parse_version
from outpub.config.readers import declared_readers
from outpub.config.routes import Router
from outpub.config.sources import declared_sources
from outpub.config.stores import declared_stores, published_stores
from outpub.config.types import Config
from outpub.config.validation import Findings, validated
from outpub.manifests.catalog import declaration_problems
from outpub.model.consumers import Eso
from outpub.model.errors import ConfigError, suggestion
from outpub.sources.terragrunt import unit_name


def config_from_file(
    file: Path, env: str | None, variables: Mapping[str, str], only: Iterable[str], stores: Iterable[str]
) -> Config:
    document = read_document(file)
    config = _config(document, env, variables, discover=True)
    if not _has_sources(document):
        raise ConfigError(
            f"{document.place()}: the config needs the key sources. Add it: only check and links do without."
        )
    # A Terragrunt hook knows its unit by path.
    only = [name if name in config.sources else unit_name(Path(name)) for name in only]
    return replace(
        config,
        only_sources=_chosen("--only", "source", only, config.sources),
        only_stores=_chosen("--store", "store", stores, config.stores),
    )


def configs_to_check(
    file: Path, envs: Sequence[str], variables: Mapping[str, str], repos: Sequence[Path]
) -> list[Config]:
    """One for each of `envs` or, with none, for each environment of the config. `repos` are read as files."""
    document = read_document(file)
    declared = environments_of(document)
    if not (declared or (envs and _has_sources(document))):
        # The environments are then those of the deployers.
        config = _config(document, None, variables, discover=True, repos=repos)
        return [replace(config, readers=replace(config.readers, envs=tuple(envs)))]
    return [
        _config(document, env, variables, discover=True, repos=repos)
        for env in dict.fromkeys(envs or declared)
    ]


def earlier_config(
    copy: Path, now: Config, variables: Mapping[str, str], repos: Sequence[Path]
) -> Config | None:
    """What a copy of an earlier version says, read as if it lay in the config's place.

    Returns None if it lacks the environment.
    """
    assert now.file
    document = replace(read_document(copy), file=now.file)
    declared = environments_of(document)
    if declared and now.env not in declared:
        return None
    config = _config(document, now.env if declared else None, variables, discover=True, repos=repos)
    return replace(config, env=now.env, readers=replace(config.readers, envs=now.readers.envs))


def _has_sources(document: Document) -> bool:
    return isinstance(document.data, dict) and document.data.get("sources") is not None


def validate_file(file: Path, env: str | None, variables: Mapping[str, str]) -> list[Config]:
    """Loads the config for `env` or, with none, for every environment. Runs no program and reads no state."""
    document = read_document(file)
    configs: list[Config] = []
    problems: list[str] = []
    names: list[str | None] = [env] if env else [*environments_of(document)]
    for name in names or [None]:
        try:
            configs.append(_config(document, name, variables, discover=False))
        except ConfigError as error:
            problems += error.problems
    if problems:
        raise ConfigError(*dict.fromkeys(problems))
    return configs


def _config(
    whole: Document,
    env: str | None,
    variables: Mapping[str, str],
    *,
    discover: bool,
    repos: Sequence[Path] = (),
) -> Config:
    document = for_environment(whole, env, variables)
    file, findings, eso = validated(document), Findings(document), Eso()
    with findings.at("eso", "version"):
        eso = replace(eso, version=parse_version(file.eso.version))
    with findings.at("eso", "refreshInterval"):
        eso = replace(eso, refresh_interval=parse_interval(file.eso.refresh_interval))
    for steps, folder in {("out",): file.out, ("argocd", "out"): file.argocd.out}.items():
        with findings.at(*steps):
            document.path(folder or "")
    stores = declared_stores(file.stores, findings)
    sources = declared_sources(file.sources, list(file.stores), findings, discover=discover, repos=repos)
    stores |= published_stores(sources.values(), findings)
    readers = declared_readers(file, findings)
    # Without a sound source or store, each consumer of it would repeat the same problem.
    findings.stop_on_problems()
    binder = Binder(sources, findings)
    entries = declared_entries(file.entries, stores, binder)
    builder = Consumers(file, Router(stores, entries, binder), binder)
    consumers = tuple(builder.build())
    findings.problems += declaration_problems(consumers, eso)
    findings.stop_on_problems()
    return Config(
        file=document.file,
        id=file.id,
        env=env,
        environments=tuple(environments_of(whole)),
        naming_variables=tuple(sorted(document.naming_variables)),
        sources=sources,
        stores=stores,
        entries=entries,
        consumers=consumers,
        out_folders=tuple(dict.fromkeys(filter(None, map(builder.folder, [file.out, file.argocd.out])))),
        readers=readers,
        eso=eso,
        publish_all=file.publish == "all",
        warnings=tuple(findings.warnings),
    )


def _chosen(flag: str, noun: str, names: Iterable[str], known: Collection[str]) -> frozenset[str] | None:
    chosen = frozenset(names)
    for name in sorted(chosen.difference(known)):
        hint = suggestion(name, known) or f" It has: {', '.join(list(known)[:20]) or 'none'}."
        raise ConfigError(f"{flag}: the config has no {noun} {name}.{hint}")
    return chosen or None
