"""`--env` more than once, or `--all-envs`: one Config for each environment."""

from collections.abc import Sequence
from pathlib import Path

from outpub.config.request import PathText, RunRequest, load
from outpub.config.types import DEFAULT_FILE, Config
from outpub.model.errors import ConfigError


def load_fleet(
    source: PathText | None, request: RunRequest, envs: Sequence[str], *, all_envs: bool
) -> list[Config]:
    if all_envs and envs:
        raise ConfigError("--env chooses some environments, and --all-envs all. Keep one.")
    if all_envs and (source is not None or request.get("to")):
        raise ConfigError("--all-envs needs a config, and with SOURCE or --to none is read. Use one way.")
    if all_envs:
        from outpub.config.document import read_document
        from outpub.config.environments import environments_of

        envs = list(environments_of(read_document(Path(request.get("config") or DEFAULT_FILE))))
    configs = [load(source, request | {"env": env}) for env in dict.fromkeys(envs)]
    return configs or [load(source, request)]


def context_for(config: Config, context: str | None) -> str | None:
    """Each environment may have a cluster of its own."""
    return context.replace("${env}", config.env) if context and config.env else context
