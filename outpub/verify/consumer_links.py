"""A run's consumers, each with its references and its file: what `verify` and `--refresh` follow."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from outpub.disk import read_text
from outpub.manifests import catalog
from outpub.manifests.external_secret import desired_spec
from outpub.manifests.external_secret_spec import ExternalSecretSpec
from outpub.manifests.generated import notice, origin_of
from outpub.model.consumers import Consumer, ExternalSecret, ResolvedConsumer
from outpub.model.references import sources_in
from outpub.publishing.desired import DesiredState
from outpub.verify.consumer_file import ConsumerFile
from outpub.verify.links import DeclaredLink, links_of


@dataclass(frozen=True, slots=True, repr=False)
class ConsumerLinks:
    consumer: Consumer
    links: tuple[DeclaredLink, ...]
    file: ConsumerFile


def links_by_consumer(desired: DesiredState) -> Iterator[ConsumerLinks]:
    config = desired.config
    sources = {source.name for source in config.chosen_sources}
    stores = {store.name for store in config.chosen_stores}

    def is_chosen(link: DeclaredLink) -> bool:
        needed = sources_in(link.reference)
        return needed <= sources if needed else config.only_sources is None

    for consumer in config.consumers:
        if isinstance(consumer, ExternalSecret) and consumer.route.store not in stores:
            continue
        resolved, links = links_of(consumer, desired.inputs)
        if chosen := tuple(filter(is_chosen, links)):
            yield ConsumerLinks(consumer, chosen, _file_of(desired, resolved))


def _file_of(desired: DesiredState, resolved: ResolvedConsumer) -> ConsumerFile:
    config, consumer = desired.config, resolved.consumer
    files = catalog.files_for([resolved], config.stores, config.eso)
    file = next(file for file in files if file.label == consumer.label)
    path, text = None, None
    if file.folder is not None:
        path = os.path.normpath(file.folder / file.name)
        text = read_text(file.folder / file.name)
    spec = ExternalSecretSpec({})
    if isinstance(consumer, ExternalSecret):
        spec = desired_spec(resolved, consumer, config.eso, text)
    return ConsumerFile(resolved, path, text, file.render(notice(origin_of(text or "") or ""), text), spec)
