"""What `check` and `links` work on, as the command line and the Python API both say it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from outpub.config.fleet import context_for
from outpub.config.readers import with_readers, with_repos
from outpub.config.request import Names, PathText, listed, listed_paths
from outpub.config.tfplans import with_tfplans
from outpub.config.types import DEFAULT_FILE, DEFAULT_SECRET_STORE, Config
from outpub.config.units import unit_sources
from outpub.disk import with_home
from outpub.estate.inputs import ReaderInputs
from outpub.estate.rendering.repositories import git_root, real_path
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
    repo: PathText | Iterable[PathText]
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
    base: str | None
    strict: bool
    all_breaks: bool


def load_estate(sources: Sequence[str], request: EstateRequest) -> tuple[list[Config], list[Store]]:
    """Returns a Config for each environment, and the stores to look into."""
    if unknown := request.keys() - EstateRequest.__annotations__.keys():
        raise TypeError(f"unexpected argument {min(unknown)!r}")
    for key in ("base", "config"):
        if request.get(key) == "":
            raise ConfigError(f"--{key} is empty. Is a variable unset?")
    plans, readers = _plans(listed_paths(request.get("tfplan"))), listed_paths(request.get("readers"))
    if [*sources, *readers, *(str(path) for _, path in plans)].count("-") > 1:
        raise ConfigError("only one input can come from stdin. Give the others a path.")
    if file := _config_file(sources, plans, request):
        configs = _from_file(file, plans, request)
    else:
        envs = listed(request.get("env"))
        configs = [replace(_from_flags(sources, plans), readers=ReaderInputs(envs=envs))]
    if len(configs) > 1 and (plans or "-" in readers):
        raise ConfigError("a plan, or readers from stdin, belong to one environment. Give one --env.")
    urls = map(Url.parse, dict.fromkeys(listed(request.get("from_"))))
    stores = [Store.at(url, Route(f"{url}", DEFAULT_SECRET_STORE)) for url in urls]
    return [with_flags(config, request) for config in configs], stores


def with_flags(config: Config, request: EstateRequest) -> Config:
    """Adds the inputs that the flags name, and the current repository where nothing names any."""
    config = with_readers(
        with_repos(config, listed_paths(request.get("repo"))),
        listed_paths(request.get("readers")),
        expect=listed(request.get("expect")),
        ignore=listed(request.get("ignore")),
        cluster=request.get("cluster", False),
        context=context_for(config, request.get("context")),
        fetch=request.get("fetch", False),
    )
    inputs = replace(config.readers, is_reviewed=not request.get("base"))
    config = replace(config, readers=inputs)
    has_manifests = bool(inputs.paths or inputs.cluster)
    if config.file:
        reads_repository = not config.sources or bool(request.get("base"))
    else:
        reads_repository = not has_manifests and (not config.sources or bool(request.get("base")))
    if reads_repository and not inputs.repos:
        config = with_repos(config, [_repository_of(config.base)], manifests=not has_manifests)
    if config.file:
        # Hand-written manifests may lie among the generated ones.
        config = with_readers(config, [out for out in config.out_folders if any(out.glob("*"))])
    return config


def read_as_files(request: EstateRequest) -> list[Path]:
    """The folders in which no Terraform or Terragrunt is run, whatever the config names there."""
    current = [_repository_of(Path())] if request.get("base") else []
    return [*current, *map(with_home, listed_paths(request.get("repo")))]


def _repository_of(folder: Path) -> Path:
    """The root of the Git repository that holds the folder, or else the folder."""
    root = git_root(real_path(folder))
    return folder if root is None else root if folder.is_absolute() else Path(os.path.relpath(root))


def _plans(texts: Iterable[str]) -> list[tuple[str, Path]]:
    """Each is FILE or SOURCE=FILE."""
    plans = []
    for text in texts:
        name, _, file = ("", "", text) if Path(text).is_file() else text.rpartition("=")
        if not file:
            raise ConfigError("--tfplan is empty. Is a variable unset?")
        plans.append((name, Path(file)))
    return plans


def _config_file(
    sources: Sequence[str], plans: Sequence[tuple[str, Path]], request: EstateRequest
) -> Path | None:
    """The config to read, or None if the flags say everything."""
    file = Path(request.get("config") or DEFAULT_FILE)
    has_readers = any(map(request.get, ("readers", "repo", "cluster")))
    # With no config, the environments are those of the deployers.
    has_no_envs = has_readers if sources else not file.exists()
    keys = ("config", "var") if has_no_envs else ("config", "env", "all_envs", "var")
    flags = [key for key in keys if request.get(key)]
    if flags and sources:
        raise ConfigError(
            f"--{flags[0].replace('_', '-')} needs a config, and with SOURCE none is read. Use one way."
        )
    if flags or sources:
        return file if flags else None
    if file.exists():
        return file if not (plans and has_readers) or any(name for name, _ in plans) else None
    at_root = _repository_of(Path()) / DEFAULT_FILE
    return at_root if at_root.exists() and not (plans or has_readers) else None


def _from_file(file: Path, plans: Sequence[tuple[str, Path]], request: EstateRequest) -> list[Config]:
    # pydantic takes a tenth of a second to import, which a run with flags need not pay.
    from outpub.config.from_file import configs_to_check

    if len(dict(plans)) < len(plans):
        raise ConfigError("--tfplan: give each source one plan, as SOURCE=FILE.")
    envs = listed(request.get("env"))
    if envs and request.get("all_envs"):
        raise ConfigError("--env chooses some environments, and --all-envs all. Keep one.")
    configs = configs_to_check(file, envs, request.get("var") or {}, read_as_files(request))
    return [with_tfplans(config, dict(plans)) for config in configs]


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
    """A key that is equal for two spellings of one path."""
    return os.path.normpath(location)
