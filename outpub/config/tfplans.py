"""`--tfplan` and `--offline`: sources whose outputs come from a Terraform plan."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from outpub.config.types import Config
from outpub.model.errors import ConfigError, suggestion


def with_tfplans(config: Config, tfplans: Mapping[str, Path], *, offline: bool = False) -> Config:
    """Gives sources their Terraform plans. `tfplans` is by source. An empty name stands for the only source."""
    if offline and not tfplans:
        raise ConfigError("--offline has nothing to read without a Terraform plan. Add --tfplan SOURCE=FILE.")
    readable = [source.name for source in config.chosen_sources if not (source.external or source.published)]
    sources = dict(config.sources)
    for name, path in tfplans.items():
        source = sources[_source_named(name, readable)]
        sources[source.name] = replace(source, tfplan=path)
    return replace(config, sources=sources, offline=offline)


def _source_named(name: str, readable: list[str]) -> str:
    if not name and len(readable) != 1:
        raise ConfigError("--tfplan: there are several sources. Say which: --tfplan SOURCE=FILE.")
    if name and name not in readable:
        hint = suggestion(name, readable) or f" There are: {', '.join(readable[:20])}."
        raise ConfigError(f"--tfplan: this run reads no source {name}.{hint}")
    return name or readable[0]
