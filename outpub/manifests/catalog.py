"""For each kind of consumer: its checks and its files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from outpub.manifests import argocd_clusters, argocd_secret, config_map, eso_rules, flux, passwords
from outpub.manifests.argocd_config import member_warning
from outpub.manifests.external_secret import external_secret_file
from outpub.manifests.generated import Generated
from outpub.manifests.secret_store import secret_store_file
from outpub.manifests.texts import with_whole_texts
from outpub.manifests.values_file import generated_data, values_file
from outpub.model.consumers import (
    ConfigMap,
    Consumer,
    Eso,
    ExternalSecret,
    ResolvedConsumer,
    Section,
    ValuesFile,
)
from outpub.model.errors import ConfigError
from outpub.stores.store import Store


def declaration_problems(consumers: Sequence[Consumer], eso: Eso) -> list[str]:
    """The problems of the declarations that show with no output in hand."""
    problems = [p for consumer in consumers for p in _placed(consumer, _declaration_problems(consumer, eso))]
    secrets = [consumer for consumer in consumers if isinstance(consumer, ExternalSecret)]
    return problems + list(eso_rules.conflicts(secrets))


def content_problems(resolved: ResolvedConsumer) -> list[str]:
    return _placed(resolved.consumer, _content_problems(with_whole_texts(resolved)))


def content_warnings(all_resolved: Sequence[ResolvedConsumer]) -> Iterator[str]:
    uses_flux = any(_is_for_flux(resolved.consumer) for resolved in all_resolved)
    for resolved in all_resolved:
        consumer = resolved.consumer
        warnings = list(filter(None, map(member_warning, consumer.assignments)))
        if _is_for_flux(consumer):
            warnings += flux.content_warnings(with_whole_texts(resolved))
        elif uses_flux and isinstance(consumer, ValuesFile):
            warnings += flux.file_warnings(resolved)
        yield from _placed(consumer, warnings)


def files_for(
    all_resolved: Iterable[ResolvedConsumer], stores: Mapping[str, Store], eso: Eso
) -> list[Generated]:
    files: list[Generated] = []
    secret_stores: dict[object, Generated] = {}
    for resolved in all_resolved:
        consumer = resolved.consumer
        if isinstance(consumer, ExternalSecret):
            files.append(external_secret_file(resolved, consumer, eso))
            if consumer.argocd_pointers:
                files.append(argocd_secret.patch_file(consumer))
            if file := _secret_store(consumer, stores[consumer.route.store], eso):
                secret_stores[file.folder, file.name, consumer.route] = file
        elif isinstance(consumer, ConfigMap):
            files.append(config_map.config_map_file(resolved, consumer))
        else:
            files.append(values_file(resolved, consumer))
    return [*secret_stores.values(), *files]


def _secret_store(secret: ExternalSecret, store: Store, eso: Eso) -> Generated | None:
    # A consumer that names a SecretStore of its own brings that itself.
    if store.identity is None or secret.route != store.route:
        return None
    namespaced = secret.route.kind == "SecretStore"
    identity = replace(store.identity, namespace=None) if namespaced else store.identity
    namespace = secret.namespace if namespaced else None
    return secret_store_file(secret.out, secret.route, namespace, store.rules.eso_provider(identity), eso)


def _declaration_problems(consumer: Consumer, eso: Eso) -> Iterator[str]:
    yield from passwords.declaration_problems(consumer)
    if isinstance(consumer, ExternalSecret):
        yield from eso_rules.declaration_problems(consumer, eso)
        yield from argocd_secret.problems(consumer, eso_rules.data_keys(consumer))
    elif isinstance(consumer, ConfigMap):
        yield from config_map.declaration_problems(consumer)
    if _is_for_flux(consumer):
        yield from flux.name_problems(consumer.assignments)
    if isinstance(consumer, ValuesFile) and not consumer.patch:
        try:
            generated_data({assignment.steps: None for assignment in consumer.assignments})
        except ConfigError as error:
            yield from error.problems


def _content_problems(resolved: ResolvedConsumer) -> Iterator[str]:
    consumer = resolved.consumer
    if isinstance(consumer, ExternalSecret):
        yield from eso_rules.content_problems(resolved, consumer)
        keys = (key.assignment.key for key in resolved.keys if key.assignment.section is Section.DATA)
        yield from argocd_secret.problems(consumer, keys)
        yield from argocd_secret.blank_webhook_secrets(resolved, consumer)
        if consumer.is_cluster:
            yield from argocd_clusters.content_problems(resolved)
    elif isinstance(consumer, ConfigMap):
        yield from eso_rules.value_problems(resolved)
    yield from passwords.content_problems(resolved)
    if _is_for_flux(consumer):
        yield from flux.content_problems(resolved)


def _is_for_flux(consumer: Consumer) -> bool:
    return isinstance(consumer, ConfigMap | ExternalSecret) and consumer.for_flux


def _placed(consumer: Consumer, problems: Iterable[str]) -> list[str]:
    return [f"{consumer.place}: {consumer.label}: {problem}" for problem in problems]
