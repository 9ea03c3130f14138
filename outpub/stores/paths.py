"""Scopes as paths."""

from outpub.model.errors import ConfigError
from outpub.model.urls import Url


def segments_of(scope: str) -> list[str]:
    return scope.split("/") if scope else []


def checked_path(url: Url, path: str) -> str:
    """The path without its outer slashes. Some stores would silently normalise what this refuses."""
    path = path.removeprefix("/").removesuffix("/")
    if any(segment in ("", ".", "..") for segment in segments_of(path)):
        raise ConfigError(f"{url}: the path has an empty, . or .. part. Is a variable unset?")
    return path


def is_within(scope: str, prefix: str) -> bool:
    return not prefix or scope == prefix or scope.startswith(prefix + "/")


def with_wildcards(name: str, wildcard: str) -> str:
    """For a policy: an exact name, with the wildcard in place of each `{key}`."""
    return name.replace("{key}", wildcard)
