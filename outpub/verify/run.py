"""`outpub verify`: reads every hop, and asks planning for each verdict. Writes nothing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from outpub.config.types import Config
from outpub.model.consumers import ConfigMap, ExternalSecret
from outpub.model.references import EntryReference, Reference
from outpub.model.report import Action
from outpub.model.values import Value
from outpub.planning.changes import Needs, Permissions, compare
from outpub.publishing.connections import Connections
from outpub.publishing.contents import StoreContents, read_stores
from outpub.publishing.derived import with_derived
from outpub.publishing.desired import DesiredState, desired_state
from outpub.publishing.inputs import read_snapshots
from outpub.verify import delivery
from outpub.verify.argocd import argocd_rows
from outpub.verify.cluster import LiveCluster
from outpub.verify.cluster_choice import ClusterChoice, is_on_hub
from outpub.verify.consumer_file import COMMIT
from outpub.verify.consumer_links import ConsumerLinks, links_by_consumer
from outpub.verify.exact_entries import fetched_verdict, undeclared_entries, unfilled_entry_rows
from outpub.verify.findings import OK, Hop, HopVerdict, Row, Status, Verification
from outpub.verify.links import DeclaredLink, external_verdict, state_verdict, store_of, store_verdict
from outpub.verify.live_objects import LiveConsumer
from outpub.verify.stray_scopes import stray_scopes

Hops = dict[Hop, HopVerdict]
_FILE_PROBLEMS = {
    Action.CREATE: (Status.MISSING, "does not exist"),
    Action.UPDATE: (Status.STALE, "is not as the config gives it"),
    Action.DELETE: (Status.STALE, "is no longer declared"),
}


def verify(config: Config, choice: ClusterChoice | None = None) -> Verification:
    """Checks the states, stores and files and, with `choice`, that cluster too."""
    connections = Connections()
    with LiveCluster(choice, config.eso) if choice else nullcontext() as cluster:
        desired = desired_state(config, read_snapshots(config, connections), publishing=False)
        stored = read_stores(desired, connections, searching=True)
        desired = with_derived(desired, stored, connections, Permissions(), always_read=True)
        verifier = _Verifier(desired, stored, dict(_entry_rows(desired, stored)), cluster)
        consumers = list(links_by_consumer(desired))
        rows_by_consumer = connections.gather(verifier.rows, consumers)
    rows = [row for found in rows_by_consumer for row in found]
    rows += _unread_entries(verifier.entries, consumers)
    rows += unfilled_entry_rows(desired)
    rows += _other_files(desired, consumers, rows_by_consumer)
    warnings = [*desired.report.warnings, *stored.warnings, *undeclared_entries(desired, stored)]
    if choice:
        warnings += _cluster_warnings(consumers, rows, choice)
    warnings += [str(v) for row in rows for v in row.hops.values() if v.status is Status.NOT_COMPARED]
    strays, listing_warnings = stray_scopes(desired, connections)
    return Verification(tuple(rows), tuple(strays), tuple(dict.fromkeys([*warnings, *listing_warnings])))


def _entry_rows(desired: DesiredState, contents: StoreContents) -> Iterator[tuple[tuple[str, str], Row]]:
    for scope in desired.scopes:
        steps = compare(scope, contents.of(scope.store, scope.scope), Permissions(), Needs()).steps
        state = state_verdict(scope, steps)
        for step in (step for step in steps if step.entry):
            store, change = store_verdict(scope, step), step.change
            hops = {Hop.STATE: state if store.is_drift else OK, Hop.STORE: store}
            reference = str(Reference(scope.source.name, change.output.removesuffix(".base64")))
            origin = scope.source.name if scope.store.layout.exact else reference
            yield (change.store, change.name), Row(None, change.name, origin, hops)


@dataclass(frozen=True, slots=True)
class _Verifier:
    desired: DesiredState
    contents: StoreContents
    entries: Mapping[tuple[str, str], Row]  # by store and name
    cluster: LiveCluster | None

    def rows(self, linked: ConsumerLinks) -> list[Row]:
        consumer = linked.consumer
        cluster = self.cluster if self.cluster and self.cluster.choice.includes(consumer) else None
        if cluster and isinstance(consumer, ExternalSecret):
            live = cluster.live_consumer(consumer)
            rows = [*self._secret_rows(linked, consumer, live), *argocd_rows(consumer, live, cluster)]
        elif cluster and isinstance(consumer, ConfigMap):
            name, contents = cluster.config_map(consumer)
            rows = self._link_rows(
                linked, lambda link, _: {Hop.SECRET: delivery.config_map_verdict(name, contents, link)}
            )
        else:
            rows = self._link_rows(linked, lambda *_: {})
        for key in linked.file.surplus_keys:
            problem = f"{linked.file.path} still fetches {key}, which no output or reference fills."
            rows.append(
                Row(consumer.label, key, None, {Hop.MANIFEST: HopVerdict(Status.STALE, problem, COMMIT)})
            )
        return rows

    def _link_rows(
        self, linked: ConsumerLinks, cluster_hops: Callable[[DeclaredLink, Value | None], Hops]
    ) -> list[Row]:
        rows = []
        for link in linked.links:
            hops, value = self._upstream(linked, link)
            if not link.broken:
                if linked.file.path:
                    hops[Hop.MANIFEST] = linked.file.verdict(link)
                hops |= cluster_hops(link, value)
            rows.append(Row(linked.consumer.label, link.key, str(link.reference), hops))
        return rows

    def _secret_rows(self, linked: ConsumerLinks, secret: ExternalSecret, live: LiveConsumer) -> list[Row]:
        def cluster_hops(link: DeclaredLink, value: Value | None) -> Hops:
            spec = delivery.spec_verdict(secret, linked.file.desired_spec, live, link)
            hops = {Hop.EXTERNAL_SECRET: spec if spec.is_drift else delivery.health_verdict(secret, live)}
            if live.spec is not None:
                hops[Hop.SECRET] = delivery.secret_verdict(secret, live, link, value)
            return hops

        rows = self._link_rows(linked, cluster_hops)
        fixed = delivery.fixed_verdict(secret, live)
        if fixed.is_drift and not any(row.first_stale for row in rows):
            rows.append(Row(secret.label, "(fixed text)", None, {Hop.SECRET: fixed}))
        return rows

    def _upstream(self, linked: ConsumerLinks, link: DeclaredLink) -> tuple[Hops, Value | None]:
        """Returns the verdicts on the state and the store, and the value that should arrive."""
        config, name = self.desired.config, link.resolved.entry
        if name is None or not isinstance(linked.consumer, ExternalSecret):
            return {Hop.STATE: link.broken or OK}, link.resolved.value
        store, reference = config.stores[linked.consumer.route.store], link.reference
        if isinstance(reference, EntryReference):
            written = self.entries.get((reference.store or store.name, name))
            if written and (written.first_stale or link.resolved.value):
                return dict(written.hops), link.resolved.value
            return {Hop.STORE: fetched_verdict(self.desired, self.contents, linked.consumer, reference)}, None
        assert isinstance(reference, Reference)
        source = config.sources[reference.source]
        if source.published:
            return {Hop.STORE: OK}, link.resolved.value
        if not source.external:
            return dict(self.entries[store.name, name].hops), link.resolved.value
        fold, in_scope = store.layout.fold, self.contents.of(store, store.scope(source))
        stored = next((stored for stored in in_scope if fold(stored.name) == fold(name)), None)
        return {Hop.STORE: external_verdict(store.name, name, stored)}, stored.value if stored else None


def _unread_entries(entries: Mapping[tuple[str, str], Row], consumers: Sequence[ConsumerLinks]) -> list[Row]:
    """Rows for entries that no consumer reads, since something outside the config may read them."""
    read = {
        (store_of(linked.consumer, link), link.resolved.entry)
        for linked in consumers
        if isinstance(linked.consumer, ExternalSecret)
        for link in linked.links
    }
    return [row for key, row in entries.items() if key not in read and (row.first_stale or not consumers)]


def _other_files(
    desired: DesiredState, consumers: Sequence[ConsumerLinks], rows_by_consumer: Sequence[list[Row]]
) -> Iterator[Row]:
    explained = {
        linked.file.path
        for linked, rows in zip(consumers, rows_by_consumer, strict=True)
        if any(row.hops.get(Hop.MANIFEST, OK).is_drift for row in rows)
    }
    for file in desired.report.files:
        if file.action.is_change and file.path not in explained:
            status, predicate = _FILE_PROBLEMS[file.action]
            yield Row(
                None, file.path, None, {Hop.MANIFEST: HopVerdict(status, f"{file.path} {predicate}.", COMMIT)}
            )


def _cluster_warnings(
    consumers: Sequence[ConsumerLinks], rows: Sequence[Row], choice: ClusterChoice
) -> Iterator[str]:
    verdicts = [row.hops[hop] for row in rows for hop in (Hop.EXTERNAL_SECRET, Hop.SECRET) if hop in row.hops]
    sides = {
        is_on_hub(linked.consumer) for linked in consumers if isinstance(linked.consumer, ExternalSecret)
    }
    if not verdicts:
        yield "nothing was checked in the cluster. Declare a Secret, or check --secret and --side."
    elif len(sides) > 1 and not choice.side and any(v.status is Status.MISSING for v in verdicts):
        yield "if Argo CD is in another cluster, check each with its --context and --side hub or --side spoke."
