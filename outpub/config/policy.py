"""The permissions that a config's scopes need."""

from outpub.config.types import Config
from outpub.model.errors import ConfigError
from outpub.model.identity import Role


def policy_for(config: Config, role: Role) -> str:
    if len(config.chosen_stores) != 1:
        how = f"--store: {', '.join(config.stores) or 'there is none'}" if config.file else "a single --to"
        raise ConfigError(f"a policy is for one store. Choose it with {how}.")
    (store,) = config.chosen_stores
    scopes = [store.scope(source) for source in config.chosen_sources if store.name in source.stores]
    if not scopes:
        raise ConfigError(f"no source goes to {store.name}, so it needs no policy.")
    return store.rules.policy(role, sorted(scopes))
