"""Asks the graph who still reads an entry, for the prune, `destroy` and the provider."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from outpub.config.types import DEFAULT_FILE, Config
from outpub.disk import with_home
from outpub.estate.inputs import matches_any
from outpub.model.errors import ConfigError
from outpub.model.links import EntryName
from outpub.model.sources import Source
from outpub.model.urls import Url, scheme_of
from outpub.planning.consumers import EntryFetch
from outpub.publishing.connections import Connections

# Most runs have nothing to prune, and start sooner without the graph.
if TYPE_CHECKING:
    from outpub.estate.facts import Need, Unread
    from outpub.estate.readers import Readers
    from outpub.estate.rendering.gather import Survey

_MOST_LISTED = 3


def listed(readers: Sequence["Need"]) -> str:
    more = f" (and {len(readers) - _MOST_LISTED} more)" if len(readers) > _MOST_LISTED else ""
    return ", ".join(f"{each.origin.label} at {each.location}" for each in readers[:_MOST_LISTED]) + more


class KnownReaders:
    """Nothing is gathered until an entry is asked about."""

    def __init__(self, config: Config, fetches: Sequence[EntryFetch] = (), *, reads_states: bool) -> None:
        """`fetches` are the config's own by exact name. `reads_states` also looks at its sources' resources."""
        self._config, self._fetches, self._reads_states = config, fetches, reads_states

    def of(self, url: Url, name: str, field: str | None = None) -> list["Need"]:
        """The readers of the entry that the store at `url` calls `name` or, with `field`, of that field."""
        entry = EntryName.at(url, name)
        names = [name, entry.name]
        if matches_any(self._config.readers.ignore, *names, *(f"{each}#{field}" for each in names if field)):
            return []
        return list(
            {(each.origin.label, each.location): each for each in self._readers.of(entry, field)}.values()
        )

    def in_config(self, url: Url, name: str, field: str | None = None) -> list["Need"]:
        """The config's own Secrets with `{entry: NAME}`, whose manifests may not be written yet."""
        return self._own_readers.of(EntryName.at(url, name), field) if self._fetches else []

    @property
    def unread(self) -> list["Unread"]:
        """What may hold more readers."""
        return [unread for unread in self.survey.unread if unread.hides_readers or unread.is_named]

    def require_all_read(self) -> None:
        """Refuses if any input could not be read. Call it before deleting anything for want of a reader."""
        if self.unread:
            raise ConfigError(
                *map(str, self.unread),
                "nothing is deleted, since what could not be read may still use the entries. Fix it, or take it "
                "out of the readers.",
            )

    @cached_property
    def _readers(self) -> "Readers":
        from outpub.estate.environments import clusters_of
        from outpub.estate.graph import Expectations
        from outpub.estate.readers import Readers

        return Readers(cluster.graph for cluster in clusters_of(self.survey.facts, Expectations()))

    @cached_property
    def _own_readers(self) -> "Readers":
        from outpub.estate.facts import Need
        from outpub.estate.graph import Graph
        from outpub.estate.origins import Location, Origin
        from outpub.estate.places import Entries, Target
        from outpub.estate.readers import Readers

        needs = []
        for fetch in self._fetches:
            entry = EntryName.at(self._config.stores[fetch.store].rules.url, fetch.reference.name)
            origin = Origin(fetch.secret.kind, None, fetch.secret.label, Location(fetch.secret.place))
            needs.append(
                Need(origin, origin.location, Entries(entry.name, (Target(entry, fetch.reference.field),)))
            )
        return Readers([Graph(needs)])

    @cached_property
    def survey(self) -> "Survey":
        """All that a cluster may have now or soon. A run with no config heeds the one in its folder too."""
        from outpub.estate.facts import Unread
        from outpub.estate.rendering.gather import Gatherer
        from outpub.estate.rendering.out_folders import facts_in_out_folder
        from outpub.publishing.states import read_states

        config, unread = self._config, []
        try:
            configs = [config, *configs_in_this_folder(config)]
        except ConfigError as error:
            reason = f"this run heeds the readers of the config in its folder, but cannot load it: {error.problems[0]}"
            configs, unread = [config], [Unread(DEFAULT_FILE, reason)]
        # A source that this run does not publish may be out of its reach, and then shows no reader to anybody.
        states = read_states(
            config, [*_readable_again(config)] if self._reads_states else [], Connections()
        ).after
        inputs = replace(config.readers, paths=tuple(path for each in configs for path in each.readers.paths))
        survey = Gatherer(inputs).survey(states.facts, states.deploying, with_originals=True)
        survey.add([*states.facts, *unread])
        for folder in dict.fromkeys(folder for each in configs for folder in each.out_folders):
            survey.add(facts_in_out_folder(folder))
        return survey


def configs_in_this_folder(config: Config) -> list[Config]:
    if config.file is not None or not Path(DEFAULT_FILE).is_file():
        return []
    from outpub.config.from_file import validate_file

    return validate_file(Path(DEFAULT_FILE), None, {})


def _readable_again(config: Config) -> Iterator[Source]:
    """The sources that have resources, but not a pipe, which has been read to its end."""
    for source in config.sources.values():
        location = str(source.tfplan) if source.tfplan else source.location
        if isinstance(location, str) and not (source.external or source.published):
            path = config.base / with_home(location.partition("?")[0])
            if scheme_of(location) or path.is_dir() or path.is_file():
                yield source
