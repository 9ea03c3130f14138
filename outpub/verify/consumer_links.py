"""A run's consumers, each with its references and its file: what `verify` and `--refresh` follow."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from outpub.disk import read_text
from outpub.manifests import catalog
from outpub.manifests.generated import notice, origin_of
from outpub.model.consumers import Consumer, ExternalSecret, ResolvedConsumer
from outpub.planning.consumers import Resolution, resolve
from outpub.publishing.desired import DesiredState
from outpub.verify.declared import Declared
from outpub.verify.links import Link, links_of


@dataclass(frozen=True, slots=True, repr=False)
class ConsumerLinks:
    consumer: Consumer
    links: tuple[Link, ...]
    file: Declared


def chains_of(desired: DesiredState) -> Iterator[ConsumerLinks]:
    config = desired.config
    sources = {source.name for source in config.chosen_sources}
    stores = {store.name for store in config.chosen_stores}

    def demand_of(consumer: Consumer) -> Resolution:
        return resolve([consumer], config.sources, desired.snapshots, config.stores)

    for consumer in config.consumers:
        if isinstance(consumer, ExternalSecret) and consumer.route.store not in stores:
            continue
        resolved, links = links_of(consumer, demand_of)
        if chosen := tuple(link for link in links if link.reference.source in sources):
            yield ConsumerLinks(consumer, chosen, _declared(desired, resolved))


def _declared(desired: DesiredState, resolved: ResolvedConsumer) -> Declared:
    files = catalog.files_for([resolved], desired.config.stores, desired.config.eso)
    file = next(file for file in files if file.label == resolved.consumer.label)
    if file.folder is None:
        return Declared(resolved, None, None, file.render("", None))
    path = file.folder / file.name
    text = read_text(path)
    text = text and text.replace("\r\n", "\n")
    wanted = file.render(notice(origin_of(text or "") or ""), text)
    return Declared(resolved, os.path.normpath(path), text, wanted)
