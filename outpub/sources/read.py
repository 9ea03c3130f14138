"""From a location to its outputs."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Protocol

from outpub.disk import with_home
from outpub.model.errors import ConfigError, SourceError, suggestion
from outpub.model.outputs import Snapshot
from outpub.model.urls import Url, scheme_of
from outpub.sources import locations, terragrunt
from outpub.sources.backends import directory, local, unit
from outpub.sources.formats.resources import Reducer

# Each scheme's module in backends/, and its class there.
_BACKENDS = {
    "s3": ("s3", "S3State"),
    "gs": ("gcs", "GcsState"),
    "azurerm": ("azurerm", "AzureState"),
    "https": ("http", "HttpState"),
    "http": ("http", "HttpState"),
    "tfe": ("hcp", "HcpWorkspace"),
    "kubernetes": ("kubernetes", "KubernetesState"),
}


class Backend(Protocol):
    """Its constructor takes a location, and checks it without loading an SDK."""

    def read(self, reducer: Reducer | None) -> Snapshot: ...


def check_location(location: str) -> None:
    """Raises ConfigError if the location is malformed. Touches neither network nor disk."""
    with locations.naming(location, ConfigError):
        _backend(location)


def read_source(
    location: str, base: Path, environment: str | None = None, reducer: Reducer | None = None
) -> Snapshot:
    """Reads the outputs at a location, or raises SourceError. `-` is stdin, and a relative path starts at `base`."""
    with locations.naming(location):
        backend = _backend(location)
        snapshot = backend.read(reducer) if backend else _read_path(location, base, environment, reducer)
    if (
        backend
        and os.environ.get("TF_WORKSPACE", "default") not in ("", "default")
        and _implies_default_workspace(location)
    ):
        warning = "TF_WORKSPACE does not apply to a URL. To say which workspace to read, add ?workspace=NAME."
        snapshot = replace(snapshot, warnings=(*snapshot.warnings, warning))
    return locations.with_named_warnings(snapshot, location)


def _implies_default_workspace(location: str) -> bool:
    url = Url.parse(location)
    has_workspaces = url.scheme in ("s3", "gs", "azurerm") or (
        url.scheme == "kubernetes" and "/secret/" not in url.path
    )
    return has_workspaces and "workspace" not in url.options


def _read_path(location: str, base: Path, environment: str | None, reducer: Reducer | None) -> Snapshot:
    location, option, workspace = location.partition("?workspace=")
    if option and not re.fullmatch(r"[\w.~$&+:=@-]+", workspace):
        raise SourceError("workspace is not a workspace's name. `terraform workspace list` prints them.")
    path = base / with_home(location)
    try:
        if location == "-":
            return local.read_stdin(reducer)
        if workspace and path.is_file():
            raise SourceError("a file is one workspace's state. Leave ?workspace out, or name the folder.")
        if not path.is_dir():
            return local.read_file(path, reducer)
        if terragrunt.is_unit(path):
            return unit.read_unit(path, reducer, workspace)
        if terragrunt.is_tree(path):
            raise SourceError(
                'it is a tree of Terragrunt units. Name one, or declare it as "*": {terragrunt: PATH}.'
            )
        if not (directory.is_root(path) or any(path.glob("terraform.tfstate*"))):
            raise SourceError(_why_no_root(path))
        return directory.read_directory(path, reducer, workspace, environment)
    except OSError as error:
        raise local.explain(error, path) from None


def _backend(location: str) -> Backend | None:
    """The backend for a URL, or None if the location is a path."""
    if not location.strip():
        raise ConfigError("the location is empty. Give a file, a folder, a URL, or - for stdin.")
    if locations.is_pasted_content(location):
        raise ConfigError("it looks like a file's content, not its path. Pipe the content in, and give -")
    scheme = scheme_of(location)
    if scheme is None:
        return None
    if scheme not in _BACKENDS:
        hint = suggestion(scheme, _BACKENDS) or f" Give a path, or one of {', '.join(_BACKENDS)}."
        raise ConfigError(f"there is no {scheme}:// source.{hint}")
    if locations.holds_userinfo(location):
        raise ConfigError("the URL holds a credential. Put it in the environment: URLs reach logs and Git.")
    Url.parse(location)
    module, name = _BACKENDS[scheme]
    backend: Backend = getattr(import_module(f"outpub.sources.backends.{module}"), name)(location)
    return backend


def _why_no_root(path: Path) -> str:
    below = list(islice(_terraform_folders(path), 4))
    if not below:
        return "the folder holds no Terraform or Terragrunt configuration. Check the path."
    named = ", ".join(below[:3]) + (" and more" if below[3:] else "")
    return (
        f"the folder's Terraform is in subfolders: {named}. Name each root to read its state or, to check the "
        f"links with no state, run: outpub check --repo {shlex.quote(str(path))}"
    )


def _terraform_folders(path: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        if any(name.endswith((".tf", ".tf.json", ".tofu")) for name in names):
            yield Path(folder).as_posix()
