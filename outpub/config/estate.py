"""What `check` and `links` work on, as the command line and the Python API both say it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from outpub.config.fleet import context_for, load_fleet
from outpub.config.readers import with_readers
from outpub.config.request import Names, PathText, RunRequest, listed, listed_paths
from outpub.config.tfplans import with_tfplans
from outpub.config.types import DEFAULT_FILE, DEFAULT_SECRET_STORE, Config
from outpub.config.units import unit_sources
from outpub.estate.inputs import ReaderInputs
from outpub.model.consumers import Route
from outpub.model.errors import ConfigError
from outpub.model.sources import Source
from outpub.model.urls import Url
from outpub.sources.locations import shown
from outpub.sources.read import check_location
from outpub.sources.terragrunt import is_tree
from outpub.stores.store import Store


class EstateRequest(TypedDict, total=False):
    """Each key is the flag of the same name."""

    tfplan: PathText | Iterable[PathText]
    readers: PathText | Iterable[PathText]
    cluster: bool
    context: str | None
    from_: Names
    expect: Names
    ignore: Names
    config: PathText | None
    env: Names
    all_envs: bool
    var: Mapping[str, str]
    fetch: bool
    all_breaks: bool


def load_estate(sources: Sequence[str], request: EstateRequest) -> tuple[list[Config], list[Store]]:
    """Returns a Config for each environment, and the stores to look into."""
    if unknown := request.keys() - EstateRequest.__annotations__.keys():
        raise TypeError(f"unexpected argument {min(unknown)!r}")
    plans, readers = _plans(listed_paths(request.get("tfplan"))), listed_paths(request.get("readers"))
    if [*sources, *readers, *(str(path) for _, path in plans)].count("-") > 1:
        raise ConfigError("only one input can come from stdin. Give the others a path.")
    if _uses_config(sources, plans, request):
        configs = _from_file(plans, request)
    else:
        configs = [
            replace(_from_flags(sources, plans), readers=ReaderInputs(envs=tuple(listed(request.get("env")))))
        ]
    if len(configs) > 1 and (plans or "-" in readers):
        raise ConfigError("a plan, or readers from stdin, belong to one environment. Give one --env.")
    configs = [
        with_readers(
            config,
            readers,
            expect=listed(request.get("expect")),
            ignore=listed(request.get("ignore")),
            cluster=request.get("cluster", False),
            context=context_for(config, request.get("context")),
            fetch=request.get("fetch", False),
        )
        for config in configs
    ]
    urls = map(Url.parse, dict.fromkeys(listed(request.get("from_"))))
    return configs, [Store.at(url, Route(f"{url}", DEFAULT_SECRET_STORE)) for url in urls]


def _plans(texts: Iterable[str]) -> list[tuple[str, Path]]:
    """Each is FILE or SOURCE=FILE."""
    plans = []
    for text in texts:
        name, _, file = ("", "", text) if Path(text).is_file() else text.rpartition("=")
        if not file:
            raise ConfigError("--tfplan is empty. Is a variable unset?")
        plans.append((name, Path(file)))
    return plans


def _uses_config(sources: Sequence[str], plans: Sequence[tuple[str, Path]], request: EstateRequest) -> bool:
    # With no config, the environments are those of the deployers.
    chooses_deployed = bool(request.get("readers")) and bool(sources or not Path(DEFAULT_FILE).exists())
    keys = ("config", "var") if chooses_deployed else ("config", "env", "all_envs", "var")
    flags = [key for key in keys if request.get(key)]
    if flags and sources:
        raise ConfigError(
            f"--{flags[0].replace('_', '-')} needs a config, and with SOURCE none is read. Use one way."
        )
    if flags or sources:
        return bool(flags)
    has_readers = bool(request.get("readers") or request.get("cluster"))
    if not Path(DEFAULT_FILE).exists():
        return not (plans or has_readers)
    return not (plans and has_readers) or any(name for name, _ in plans)


def _from_file(plans: Sequence[tuple[str, Path]], request: EstateRequest) -> list[Config]:
    if len(dict(plans)) < len(plans):
        raise ConfigError("--tfplan: give each source one plan, as SOURCE=FILE.")
    own: RunRequest = {"config": request.get("config"), "var": request.get("var", {})}
    configs = load_fleet(None, own, listed(request.get("env")), all_envs=request.get("all_envs", False))
    configs = [with_tfplans(config, dict(plans)) for config in configs]
    # Hand-written manifests may lie among the generated ones.
    return [
        with_readers(config, [out for out in config.out_folders if any(out.glob("*"))]) for config in configs
    ]


def _from_flags(locations: Sequence[str], plans: Sequence[tuple[str, Path]]) -> Config:
    sources: dict[str, Source] = {}
    for location in locations:
        check_location(location)
        source = Source(name=shown(location), location=location, stores=(), named_scope=False)
        units = unit_sources(replace(source, name="*"), Path()) if is_tree(Path(location)) else []
        for each in [replace(unit, name=str(unit.location), named_scope=False) for unit in units] or [source]:
            sources[_key(each.name)] = each
    for name, path in plans:
        label = name or str(path)
        if (earlier := sources.get(_key(label))) and earlier.tfplan:
            raise ConfigError(f"--tfplan: {label} is given twice. Give each source one plan.")
        sources[_key(label)] = Source(
            name=label, location=str(path), stores=(), named_scope=False, tfplan=path
        )
    return Config(sources={source.name: source for source in sources.values()}, stores={})


def _key(location: str) -> str:
    """Equal for two spellings of one path."""
    return os.path.normpath(location)
