"""The permissions that a config's scopes need."""

from collections.abc import Iterator

from outpub.config.types import Config
from outpub.model.consumers import ExternalSecret
from outpub.model.errors import ConfigError
from outpub.model.identity import PolicyRole
from outpub.model.references import EntryReference
from outpub.stores.store import Store


def policy_for(config: Config, role: PolicyRole) -> str:
    stores = _stores_of(config)
    if len(stores) != 1:
        how = f"--store: {', '.join(config.stores) or 'there is none'}" if config.file else "a single --to"
        raise ConfigError(f"a policy is for one store. Choose it with {how}.")
    (store,) = stores
    if store.read_only:
        # Its entries are only ever read, by outpub or by ESO.
        return store.rules.policy(
            PolicyRole.PLANNER if role is PolicyRole.WRITER else role, [store.rules.prefix]
        )
    scopes = [store.scope(source) for source in config.chosen_sources if store.name in source.stores]
    names = sorted(set(_exact_names(config, store, role)))
    if not scopes and not names:
        raise ConfigError(f"no source goes to {store.name}, so it needs no policy.")
    return store.rules.policy(role, sorted(scopes), names)


def _stores_of(config: Config) -> list[Store]:
    """The stores that the policy covers.

    A published scope's store counts when it is asked for, or when the config has no other.
    """
    asked_for = [store for store in config.stores.values() if store.name in (config.only_stores or ())]
    return asked_for or config.chosen_stores or list(config.stores.values())


def _exact_names(config: Config, store: Store, role: PolicyRole) -> Iterator[str]:
    sources = {source.name for source in config.chosen_sources}
    yield from (
        entry.name for entry in config.entries if entry.store == store.name and entry.source in sources
    )
    if role is PolicyRole.READER:
        for secret in (
            consumer for consumer in config.chosen_consumers if isinstance(consumer, ExternalSecret)
        ):
            for binding in (assignment.binding for assignment in secret.assignments):
                if (
                    isinstance(binding, EntryReference)
                    and (binding.store or secret.route.store) == store.name
                ):
                    yield binding.name
