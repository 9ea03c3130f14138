"""The `readers` key, and the flags that add to it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from outpub.config.terraform import declared_roots
from outpub.config.types import Config
from outpub.disk import with_home
from outpub.estate.inputs import STDIN, Chart, Overlay, ReaderInputs, ReaderPath
from outpub.model.errors import ConfigError

if TYPE_CHECKING:
    from outpub.config.schema import ConfigFile, ReaderBlock
    from outpub.config.validation import Findings


def with_readers(
    config: Config,
    paths: Iterable[str | os.PathLike[str]] = (),
    *,
    expect: Iterable[str] = (),
    ignore: Iterable[str] = (),
    cluster: bool = False,
    context: str | None = None,
    fetch: bool = False,
) -> Config:
    """Adds to the config's own readers. A relative path starts at the current folder."""
    texts, own = [os.fspath(path) for path in paths], config.readers
    if "" in texts:
        raise ConfigError("a path of readers is empty. Is a variable unset?")
    if context == "":
        raise ConfigError("--context is empty. Is a variable unset?")
    if context and not cluster:
        raise ConfigError("--context goes with --cluster. Add that.")
    if "-" in texts and any(s.location == "-" or s.tfplan == STDIN for s in config.chosen_sources):
        raise ConfigError("only one input can come from stdin. Give the others a path.")
    readers = replace(
        own,
        paths=(*own.paths, *map(with_home, texts)),
        expect=(*own.expect, *expect),
        ignore=(*own.ignore, *ignore),
        cluster=cluster or own.cluster,
        context=context or own.context,
        fetch=fetch or own.fetch,
    )
    return replace(config, readers=readers)


def with_repos(
    config: Config, folders: Iterable[str | os.PathLike[str]], *, manifests: bool = True
) -> Config:
    """Adds folders that are read as files: their Terraform source and, with `manifests`, those too."""
    repos = []
    for text in (os.fspath(each) for each in folders):
        if not text:
            raise ConfigError("--repo is empty. Is a variable unset?")
        if not (folder := with_home(text)).is_dir():
            raise ConfigError(f"--repo: {text} is not a folder. Name the folder of a checkout.")
        repos.append(folder)
    own = config.readers
    paths = (*own.paths, *repos) if manifests else own.paths
    return replace(config, readers=replace(own, paths=paths, repos=(*own.repos, *repos)))


def declared_readers(file: "ConfigFile", findings: "Findings") -> ReaderInputs:
    paths = []
    for index, block in enumerate(file.readers):
        with findings.at("readers", index):
            paths.append(_reader(block, findings))
    return ReaderInputs(
        paths=tuple(paths),
        terraform=declared_roots(file.terraform, findings),
        expect=tuple(file.expect),
        ignore=tuple(file.ignore),
        elsewhere=tuple(file.elsewhere),
    )


def _reader(block: "ReaderBlock", findings: "Findings") -> ReaderPath:
    path = findings.document.path
    if len([text for text in (block.path, block.helm, block.kustomize) if text]) != 1:
        raise ConfigError("a reader is a path, or has exactly one of helm and kustomize.")
    if not block.helm and (block.values or block.namespace or block.release):
        raise ConfigError("values, namespace and release go with helm. Remove them.")
    if block.helm:
        # As in Argo CD, a values file starts at the chart. It may also start at the config, like other paths.
        chart = path(block.helm)
        values = tuple(chart / name if (chart / name).is_file() else path(name) for name in block.values)
        return Chart(chart, values, block.namespace, block.release)
    return Overlay(path(block.kustomize)) if block.kustomize else path(block.path or "")
