"""A config's consumers as facts. A Secret's manifest goes through the same kind as one that somebody wrote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from outpub.config.types import Config
from outpub.estate.facts import Copies, Fact, Intake, Need, Plain, TemplateUse
from outpub.estate.kinds import external_secret
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.origins import Deployment, Location, Origin
from outpub.estate.places import CONFIG_MAP, Entries, OutputRef, Part, Target
from outpub.estate.rendering.locating import always
from outpub.manifests.external_secret import desired_spec
from outpub.manifests.template import input_keys, is_fetched
from outpub.model.consumers import ConfigMap, Consumer, ExternalSecret, ResolvedConsumer, ResolvedKey, Section
from outpub.model.entries import RemoteRef
from outpub.model.links import EntryName
from outpub.model.references import EntryReference, Fixed, references_in
from outpub.model.report import Refusal
from outpub.planning.consumers import Inputs
from outpub.planning.each_key import resolve_each_key

_PARTS = {Section.DATA: Part.DATA, Section.ANNOTATION: Part.ANNOTATIONS, Section.LABEL: Part.LABELS}


def consumer_facts(consumer: Consumer, config: Config, now: Inputs, earlier: Inputs) -> Iterator[Fact]:
    """Yields the facts of the config's consumers.

    `earlier` is what references were resolved against before a plan.
    """
    resolved, refusals = resolve_each_key(consumer, now)
    old_keys = resolved.keys if earlier is now else resolve_each_key(consumer, earlier)[0].keys
    reader = _Reader(
        consumer,
        config,
        origin_of(consumer),
        {(key.assignment.section, key.assignment.key): key for key in old_keys},
    )
    needs = [reader.need(key, refusal) for key, refusal in zip(resolved.keys, refusals, strict=True)]
    is_open = resolved.carries_all
    if isinstance(consumer, ExternalSecret):
        copy = _as_secret(resolved, consumer, config, reader.origin, needs)
        yield replace(
            copy, has_other_keys=copy.has_other_keys or is_open, plain=_plain(resolved.keys, copy.plain)
        )
    elif isinstance(consumer, ConfigMap):
        yield _as_config_map(resolved, consumer, reader.origin, needs)
    else:
        yield from filter(None, needs)


def origin_of(consumer: Consumer) -> Origin:
    location, deployment = Location(consumer.place), Deployment(is_generated=True)
    if isinstance(consumer, ExternalSecret):
        return Origin(consumer.kind, consumer.namespace, consumer.name, location, deployment)
    if isinstance(consumer, ConfigMap):
        return Origin(CONFIG_MAP, consumer.namespace, consumer.name, location, deployment)
    return Origin("values file", None, consumer.label, location, deployment)


def place_and_problem(refusal: Refusal) -> tuple[Location, str]:
    place, _, problem = refusal.message.partition(": ")
    return Location(place), problem


@dataclass(frozen=True, slots=True)
class _Reader:
    consumer: Consumer
    config: Config
    origin: Origin
    old_keys: dict[tuple[Section, str], ResolvedKey]

    def need(self, key: ResolvedKey, refusal: Refusal | None) -> Need | None:
        """The need of one key, or None if no output fills it."""
        assignment, sources = key.assignment, self.config.sources
        if isinstance(assignment.binding, Fixed) or (
            isinstance(self.consumer, ExternalSecret) and not is_fetched(assignment)
        ):
            return None
        references, old = (
            references_in(assignment.binding),
            self.old_keys.get((assignment.section, assignment.key)),
        )
        is_own = bool(references) and not sources[references[0].source].external
        # A key whose output is gone is shown with the entry that it read.
        fetched = old if refusal and old else key
        entry = self._entry(fetched)
        output = OutputRef(
            references[0].source if is_own else "",
            ", ".join(map(str, references)),
            entry,
            lack=place_and_problem(refusal)[1] if refusal else "",
            is_read=not key.carried,
            is_settled=entry is None or any(sources[each.source].published for each in references),
            changes=bool(key.value and old and old.value and key.value.data != old.value.data),
        )
        location = Location((references[0].place if references else "") or self.consumer.place)
        is_declared = any(
            (each.section, each.key) == (assignment.section, assignment.key)
            for each in self.consumer.assignments
        )
        field = fetched.remote.property if fetched.remote else None
        return Need(
            self.origin,
            location,
            output,
            field,
            slot=assignment.key,
            part=_PARTS.get(assignment.section, Part.DATA),
            is_found=not is_declared,
        )

    def _entry(self, key: ResolvedKey) -> Entries | None:
        if key.remote is None or key.entry is None or not isinstance(self.consumer, ExternalSecret):
            return None
        binding = key.assignment.binding
        store = self.config.stores[
            (isinstance(binding, EntryReference) and binding.store) or self.consumer.route.store
        ]
        is_bundled = store.layout.bundled and not isinstance(binding, EntryReference)
        entry = EntryName.at(store.rules.url, key.entry.rpartition("#")[0] if is_bundled else key.entry)
        return Entries(entry.name, (Target(entry, key.remote.property),))


def _as_secret(
    resolved: ResolvedConsumer,
    secret: ExternalSecret,
    config: Config,
    origin: Origin,
    needs: Sequence[Need | None],
) -> Copies:
    # The manifest as it would be if every key could be filled. Each need says whether it can.
    keys = tuple(
        replace(key, carried=False, remote=key.remote or RemoteRef("?")) if need else key
        for key, need in zip(resolved.keys, needs, strict=True)
    )
    spec = desired_spec(ResolvedConsumer(secret, keys), secret, config.eso, None)
    (copy,) = external_secret.facts(KubeObject({"spec": spec.whole}, origin, always(origin.location)))
    assert isinstance(copy, Copies)
    names = input_keys([key.assignment for key in keys])
    return replace(
        copy, intakes=tuple(Intake(need, name) for name, need in zip(names, needs, strict=True) if need)
    )


def _as_config_map(
    resolved: ResolvedConsumer, config_map: ConfigMap, origin: Origin, needs: Sequence[Need | None]
) -> Copies:
    intakes, templates = [], {}
    for key, need in zip(resolved.keys, needs, strict=True):
        place = _PARTS[key.assignment.section], key.assignment.key
        templates[place] = (TemplateUse(str(place), is_needed=True),) if need else ()
        intakes += [Intake(need, str(place))] if need else []
    namespaces = (origin.namespace,) if origin.namespace else ()
    return Copies(
        origin,
        CONFIG_MAP,
        config_map.name,
        namespaces,
        tuple(intakes),
        templates,
        passes_keys=False,
        has_other_keys=resolved.carries_all,
        plain=_plain(resolved.keys, Plain(), with_data=True),
    )


def _plain(keys: Sequence[ResolvedKey], plain: Plain, *, with_data: bool = False) -> Plain:
    """The same, with the values of the plain outputs that fill it."""

    def texts(section: Section) -> dict[str, str | None]:
        values = {key.assignment.key: key.value for key in keys if key.assignment.section is section}
        return {
            name: value.text if value and value.known and not value.sensitive else None
            for name, value in values.items()
        }

    data = {
        name: text
        for name, text in texts(Section.DATA).items()
        if with_data or name in ("name", "server", "project")
    }
    labels, annotations = (
        {**plain.labels, **texts(Section.LABEL)},
        {**plain.annotations, **texts(Section.ANNOTATION)},
    )
    return Plain(labels, annotations, data, plain.is_whole)
