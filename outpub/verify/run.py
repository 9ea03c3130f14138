"""`outpub verify`: reads every hop, and asks planning for each verdict. Writes nothing."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from outpub.config.scopes import spelled, url_for
from outpub.config.types import Config
from outpub.model.consumers import ExternalSecret, FluxConfigMap
from outpub.model.errors import StoreError
from outpub.model.references import Reference
from outpub.model.report import Action
from outpub.model.values import Value
from outpub.planning.changes import Permissions, compare
from outpub.publishing.connections import Connections, naming
from outpub.publishing.desired import DesiredState, desired_state
from outpub.publishing.plan import StoreContents, read_stores
from outpub.stores.store import Store
from outpub.verify import delivery
from outpub.verify.cluster import Cluster, Where, is_on_hub
from outpub.verify.consumer_links import ConsumerLinks, chains_of
from outpub.verify.declared import COMMIT
from outpub.verify.findings import OK, Hop, Row, Status, StrayScope, Verdict, Verification
from outpub.verify.links import Link, external_verdict, state_verdict, store_verdict

Hops = dict[Hop, Verdict]
_FILE_PROBLEMS = {
    Action.CREATE: (Status.MISSING, "does not exist"),
    Action.UPDATE: (Status.STALE, "is not as the config gives it"),
    Action.DELETE: (Status.STALE, "is no longer declared"),
}


def verify(config: Config, where: Where | None = None) -> Verification:
    """With `where`, the cluster too."""
    connections = Connections()
    with Cluster(where, config.eso) if where else nullcontext() as cluster:
        desired = desired_state(config, connections, publishing=False)
        held = read_stores(desired, connections)
        verifier = _Verifier(desired, held, dict(_entry_rows(desired, held)), cluster)
        chains = list(chains_of(desired))
        by_chain = connections.gather(verifier.rows, chains)
    rows = [row for found in by_chain for row in found]
    rows += [*_unread_entries(verifier.entries, chains), *_other_files(desired, chains, by_chain)]
    warnings = [*desired.report.warnings, *(_cluster_warnings(chains, rows, where) if where else ())]
    warnings += [str(v) for row in rows for v in row.hops.values() if v.status is Status.NOT_COMPARED]
    strays: list[StrayScope] = []
    for store in config.chosen_stores:
        try:
            strays += _stray_scopes(config, store, connections)
        except StoreError as error:
            warnings += [f"scopes with no source were not listed: {problem}" for problem in error.problems]
    return Verification(tuple(rows), tuple(strays), tuple(dict.fromkeys(warnings)))


def _entry_rows(desired: DesiredState, held: StoreContents) -> Iterator[tuple[tuple[str, str], Row]]:
    for wanted in desired.wanted:
        stored = held[wanted.store.name][wanted.scope]
        steps = compare(wanted, stored, Permissions(), lambda _: False, knows_derived=False).steps
        state = state_verdict(wanted, steps)
        for step in (step for step in steps if step.entry):
            store, change = store_verdict(wanted, step), step.change
            hops = {Hop.STATE: state if store.is_drift else OK, Hop.STORE: store}
            reference = Reference(wanted.source.name, change.output.removesuffix(".base64"))
            yield (change.store, change.name), Row(None, change.name, str(reference), hops)


@dataclass(frozen=True, slots=True)
class _Verifier:
    desired: DesiredState
    held: StoreContents
    entries: Mapping[tuple[str, str], Row]  # by store and name
    cluster: Cluster | None

    def rows(self, chain: ConsumerLinks) -> list[Row]:
        consumer, file = chain.consumer, chain.file
        cluster = self.cluster if self.cluster and self.cluster.where.holds(consumer) else None
        live = cluster.deployment(consumer) if cluster and isinstance(consumer, ExternalSecret) else None
        config_map = cluster.config_map(consumer) if cluster and isinstance(consumer, FluxConfigMap) else None
        rows = []
        for link in chain.links:
            hops, value = self._upstream(chain, link)
            if file.path and not link.broken:
                hops[Hop.MANIFEST] = file.verdict(link)
            if config_map and not link.broken:
                hops[Hop.SECRET] = delivery.config_map_verdict(*config_map, link)
            if live and isinstance(consumer, ExternalSecret) and not link.broken:
                spec = delivery.spec_verdict(consumer, file.wanted, live, link)
                hops[Hop.EXTERNAL_SECRET] = spec if spec.is_drift else delivery.health_verdict(consumer, live)
                if live.spec is not None:
                    hops[Hop.SECRET] = delivery.secret_verdict(consumer, live, link, value)
            rows.append(Row(consumer.label, link.key, str(link.reference), hops))
        if live and isinstance(consumer, ExternalSecret) and not any(row.first_stale for row in rows):
            fixed = delivery.fixed_verdict(consumer, live)
            rows += [Row(consumer.label, "(fixed text)", None, {Hop.SECRET: fixed})] if fixed.is_drift else []
        for key in file.surplus_keys:
            problem = f"{file.path} still fetches {key}, which no output or reference fills."
            rows.append(
                Row(consumer.label, key, None, {Hop.MANIFEST: Verdict(Status.STALE, problem, COMMIT)})
            )
        return rows

    def _upstream(self, chain: ConsumerLinks, link: Link) -> tuple[Hops, Value | None]:
        """The state and the store, and the value that should arrive."""
        config, name = self.desired.config, link.filled.entry
        if name is None or not isinstance(chain.consumer, ExternalSecret):
            return {Hop.STATE: link.broken or OK}, link.filled.value
        store, source = config.stores[chain.consumer.route.store], config.sources[link.reference.source]
        if not source.external:
            return dict(self.entries[store.name, name].hops), link.filled.value
        fold, held = store.layout.fold, self.held[store.name][store.scope(source)]
        stored = next((stored for stored in held if fold(stored.name) == fold(name)), None)
        return {Hop.STORE: external_verdict(store.name, name, stored)}, stored.value if stored else None


def _unread_entries(entries: Mapping[tuple[str, str], Row], chains: Sequence[ConsumerLinks]) -> list[Row]:
    """Something that the config does not know may read them."""
    read = {
        (chain.consumer.route.store, link.filled.entry)
        for chain in chains
        if isinstance(chain.consumer, ExternalSecret)
        for link in chain.links
    }
    return [row for key, row in entries.items() if key not in read and (row.first_stale or not chains)]


def _other_files(
    desired: DesiredState, chains: Sequence[ConsumerLinks], by_chain: Sequence[list[Row]]
) -> Iterator[Row]:
    explained = {
        chain.file.path
        for chain, rows in zip(chains, by_chain, strict=True)
        if any(row.hops.get(Hop.MANIFEST, OK).is_drift for row in rows)
    }
    for file in desired.report.files:
        if file.action.is_change and file.path not in explained:
            status, predicate = _FILE_PROBLEMS[file.action]
            yield Row(
                None, file.path, None, {Hop.MANIFEST: Verdict(status, f"{file.path} {predicate}.", COMMIT)}
            )


def _cluster_warnings(chains: Sequence[ConsumerLinks], rows: Sequence[Row], where: Where) -> Iterator[str]:
    verdicts = [row.hops[hop] for row in rows for hop in (Hop.EXTERNAL_SECRET, Hop.SECRET) if hop in row.hops]
    sides = {is_on_hub(chain.consumer) for chain in chains if isinstance(chain.consumer, ExternalSecret)}
    if not verdicts:
        yield "nothing was checked in the cluster. Declare a Secret, or check --secret and --side."
    elif len(sides) > 1 and not where.side and any(v.status is Status.MISSING for v in verdicts):
        yield "if Argo CD is in another cluster, check each with its --context and --side hub or --side spoke."


def _stray_scopes(config: Config, store: Store, connections: Connections) -> list[StrayScope]:
    """Only those that this config could have published: one part below a prefix of its own."""
    prefix, sources = store.rules.prefix, config.sources.values()
    if not prefix or config.only_sources or not any(source.named_scope for source in sources):
        return []
    alike = [other for other in config.stores.values() if other.rules.url.scheme == store.rules.url.scheme]
    known = {other.scope(source) for other in alike for source in sources if other.name in source.stores}
    with naming(store):
        scopes = connections.client(store).scopes_under(prefix)
    remedy = "If nothing reads it: outpub destroy --to "
    return [
        StrayScope(store.name, scope, remedy + shlex.quote(spelled(url_for(store.rules, scope))))
        for scope in sorted(scopes - known)
        if scope.rpartition("/")[0] == prefix
    ]
