"""What the user asked to work on, as the command line and the Python API both say it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias, TypedDict

from outpub.config.from_flags import SOURCE_NAME, config_from_flags, stores_from_urls
from outpub.config.readers import with_readers
from outpub.config.types import DEFAULT_FILE, Config
from outpub.model.errors import ConfigError
from outpub.model.sources import Source

Names: TypeAlias = str | Iterable[str]
PathText: TypeAlias = str | os.PathLike[str]


class RunRequest(TypedDict, total=False):
    """Each key is the flag of the same name."""

    to: Names
    include: Names
    exclude: Names
    sensitive: Names
    base64: Names
    out: PathText | None
    secret: str | None
    secret_store: str | None
    config: PathText | None
    env: str | None
    var: Mapping[str, str]
    store: Names
    only: Names
    readers: PathText | Iterable[PathText]
    ignore: Names


# Stands for the source of a command that reads none. Unlike ".", it is never a Terragrunt tree.
_NOT_READ = os.devnull
_FILE_KEYS = ("config", "env", "var", "store", "only")


def load(
    source: PathText | None, request: RunRequest, *, needs_store: bool = True, always_secret: bool = False
) -> Config:
    config = _load(source, request, needs_store, always_secret)
    return with_readers(config, listed_paths(request.get("readers")), ignore=listed(request.get("ignore")))


def _load(source: PathText | None, request: RunRequest, needs_store: bool, always_secret: bool) -> Config:
    given = [key for key in _given_keys(request) if key not in ("readers", "ignore")]
    if source is None and "to" not in given:
        if stray := [key for key in given if key not in _FILE_KEYS]:
            raise ConfigError(f"{_flag(stray[0])} goes with SOURCE and --to. With a config, set it there.")
        return _from_file(request)
    if stray := [key for key in given if key in _FILE_KEYS]:
        raise ConfigError(
            f"{_flag(stray[0])} needs a config, and with SOURCE or --to none is read. Use one way."
        )
    if needs_store and "to" not in given:
        raise ConfigError("there is no store to publish to. Add --to URL, as in --to ssm://prod/eks.")
    return _from_flags("." if source is None else os.fspath(source), request, always_secret)


def _given_keys(request: RunRequest) -> list[str]:
    if unknown := request.keys() - RunRequest.__annotations__.keys():
        raise TypeError(f"unexpected argument {min(unknown)!r}")
    for key, value in request.items():
        if value == "":
            raise ConfigError(f"{_flag(key)} is empty. Is a variable unset?")
    return [key for key, value in request.items() if value]


def _from_file(request: RunRequest) -> Config:
    # pydantic takes a tenth of a second to import, which a run with flags need not pay.
    from outpub.config.from_file import config_from_file

    file = Path(request.get("config") or DEFAULT_FILE)
    only, stores = listed(request.get("only")), listed(request.get("store"))
    return config_from_file(file, request.get("env"), request.get("var") or {}, only, stores)


def from_caller(request: RunRequest) -> RunRequest:
    """Checks a request that came through the Python API.

    A list that a program computed may be empty by accident, and must not then mean "everything".
    """
    checked = request.copy()
    for key in ("to", "only", "store", "include"):
        if key in request:
            checked[key] = listed(request.get(key))
            if not checked[key]:
                remedy = "Give a store's URL." if key == "to" else "Leave it out to mean all."
                raise ConfigError(f"{key} is empty, so it chooses nothing. {remedy}")
    return checked


def load_scopes(request: RunRequest) -> Config:
    """Loads the config of a command that reads no source. Each `--to` is then exactly one scope, in any folder."""
    for key in ("include", "exclude"):
        if request.get(key):
            raise ConfigError(
                f"{key} does not apply here, since whole scopes are chosen. Use apply with prune."
            )
    if not request.get("to"):
        return load(None, request)
    return load(_NOT_READ, request)


def _from_flags(location: str, request: RunRequest, always_secret: bool) -> Config:
    source = Source(
        name=SOURCE_NAME,
        location=location,
        stores=(),
        include=listed(request.get("include")),
        exclude=listed(request.get("exclude")),
        sensitive=listed(request.get("sensitive")),
        base64=listed(request.get("base64")),
    )
    stores, out = (
        stores_from_urls(listed(request.get("to")), request.get("secret_store")),
        request.get("out"),
    )
    return config_from_flags(
        source,
        stores,
        out=Path(out) if out else None,
        secret=request.get("secret"),
        always_secret=always_secret,
    )


def listed(names: Names | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def listed_paths(paths: PathText | Iterable[PathText] | None) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths or ())]


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")
