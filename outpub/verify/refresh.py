"""`apply --refresh`: has ESO read the new values now, and waits until their Secrets hold them."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace

from outpub.model.consumers import ExternalSecret
from outpub.model.errors import OutpubError
from outpub.model.report import Report
from outpub.publishing.connections import Connections
from outpub.publishing.desired import DesiredState
from outpub.verify import delivery
from outpub.verify.cluster import LiveCluster
from outpub.verify.consumer_file import fetches_the_same
from outpub.verify.consumer_links import ConsumerLinks, links_by_consumer
from outpub.verify.findings import OK, HopVerdict, Status
from outpub.verify.links import DeclaredLink, store_of
from outpub.verify.live_objects import LiveConsumer, Unreadable

log = logging.getLogger(__name__)
_LONGEST_PAUSE = 2.0
_NOT_ASKED = HopVerdict(Status.STALE)
# A store may answer with the old value just after a write, and ESO would then keep that for an interval.
ASK_AGAIN_AFTER = 10.0


@dataclass(frozen=True, slots=True, kw_only=True)
class RefreshReport(Report):
    refreshed: tuple[str, ...] = ()


@dataclass(slots=True, repr=False)
class _Wait:
    secret: ExternalSecret
    before: LiveConsumer
    links: list[DeclaredLink]  # those that the cluster's ExternalSecret already fetches as the config says
    asked_at: float | None = None
    obstacle: HopVerdict = _NOT_ASKED


def refresh(
    report: Report, desired: DesiredState, cluster: LiveCluster, timeout: float, tell: Callable[[str], None]
) -> RefreshReport:
    """Has ESO refresh the Secrets that a run affects.

    The stores are written by now, so whatever goes wrong joins the report.
    """
    run = _Refresh(cluster, {(c.store, c.name) for c in report.changes if c.done})
    try:
        run.connections.gather(run.consider, links_by_consumer(desired))
        if run.waits:
            tell(f"waiting up to {timeout:g} s for ESO to refresh {len(run.waits)} of the Secrets.")
        run.wait(timeout)
    except OutpubError as error:
        run.errors += error.problems
    except KeyboardInterrupt:
        run.errors.append("interrupted.")
    if not any(
        isinstance(c, ExternalSecret) and cluster.choice.includes(c) for c in desired.config.consumers
    ):
        run.warnings.append("--refresh has no ExternalSecret. Declare one, or check --secret and --side.")
    return _with_outcome(report, run)


def _with_outcome(report: Report, run: "_Refresh") -> RefreshReport:
    errors = sorted(run.errors)
    if errors:
        errors.append("the stores and files are up to date. To finish, run apply --refresh again.")
    report = replace(report, warnings=(*report.warnings, *sorted(set(run.warnings))), errors=tuple(errors))
    refreshed = sorted(wait.secret.label for wait in run.waits if wait.obstacle == OK)
    return RefreshReport(
        **{f.name: getattr(report, f.name) for f in fields(report)}, refreshed=tuple(refreshed)
    )


@dataclass(slots=True)
class _Refresh:
    cluster: LiveCluster
    written: set[tuple[str, str]]
    connections: Connections = field(default_factory=Connections)
    waits: list[_Wait] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def consider(self, consumer: ConsumerLinks) -> None:
        """Adds a wait for the consumer's Secret, if that needs a refresh."""
        secret = consumer.consumer
        if not isinstance(secret, ExternalSecret) or not self.cluster.choice.includes(secret):
            return
        live = self.cluster.live_consumer(secret)
        links = self._synced_links(secret, consumer, live)
        if not (
            self._fetches_a_written_entry(secret, consumer, live) or self._is_behind(secret, live, links)
        ):
            return
        if secret.creation_policy == "Merge" and any(d.target is Unreadable.MISSING for d in live.deliveries):
            self.errors.append(f"{secret.label}: {_contents(secret, live, list(consumer.links))}")
        else:
            self.waits.append(_Wait(secret, live, links))

    def _synced_links(
        self, secret: ExternalSecret, consumer: ConsumerLinks, live: LiveConsumer
    ) -> list[DeclaredLink]:
        """The links that the live ExternalSecret fetches as the config says. Warns of the others."""
        desired = consumer.file.desired_spec
        verdicts = [delivery.spec_verdict(secret, desired, live, link) for link in consumer.links]
        if (unsynced := delivery.worst(verdicts)).is_drift:
            self.warnings.append(f"{secret.label}: {unsynced}")
        return [link for link, verdict in zip(consumer.links, verdicts, strict=True) if not verdict.is_drift]

    def _fetches_a_written_entry(
        self, secret: ExternalSecret, consumer: ConsumerLinks, live: LiveConsumer
    ) -> bool:
        """Whether the live object fetches an entry that this run wrote.

        An entry that the cluster does not fetch yet arrives with the sync; no refresh brings it sooner.
        """
        if live.spec is None:
            return False
        return any(
            fetches_the_same(consumer.file.desired_spec.fetched[link.input_key], remote)
            for link in consumer.links
            if (store_of(secret, link), link.resolved.entry) in self.written
            for remote in live.spec.fetched.values()
        )

    def _is_behind(self, secret: ExternalSecret, live: LiveConsumer, links: list[DeclaredLink]) -> bool:
        """Whether the Secret has an older value than the store.

        A Secret is behind when an earlier run wrote its entries and failed before the refresh.
        """
        if live.spec is None:
            return False
        contents = _contents(secret, live, links)
        # A run that wrote nothing may be the rerun, so it refreshes what it cannot compare.
        return contents.is_drift or (contents.status is Status.NOT_COMPARED and not self.written)

    def wait(self, timeout: float) -> None:
        deadline, pause = time.monotonic() + timeout, 0.1
        waiting = self.waits
        while True:
            self.connections.gather(self._look, waiting)
            waiting = [wait for wait in waiting if wait.obstacle.is_drift]
            if not waiting or time.monotonic() >= deadline:
                break
            time.sleep(max(0, min(pause, deadline - time.monotonic())))
            pause = min(pause * 1.5, _LONGEST_PAUSE)
        self.errors += [f"{w.secret.label} was not refreshed in {timeout:g} s. {w.obstacle}" for w in waiting]

    def _look(self, wait: _Wait) -> None:
        secret = wait.secret
        if wait.asked_at is None or time.monotonic() - wait.asked_at > ASK_AGAIN_AFTER:
            log.info("asking ESO to refresh %s", secret.label)
            self.cluster.ask_for_refresh(secret, wait.before)
            wait.asked_at = time.monotonic()
        live = self.cluster.live_consumer(secret)
        contents = _contents(secret, live, wait.links)
        verdict = delivery.worst(
            [delivery.health_verdict(secret, live), delivery.progress_verdict(wait.before, live), contents]
        )
        if verdict.status is Status.NOT_COMPARED:
            self.warnings.append(f"{secret.label} was refreshed, going by ESO's status alone. {verdict}")
        elif verdict is contents and verdict.is_drift:
            verdict = replace(verdict, remedy="Check that its SecretStore reads the store that was written.")
        wait.obstacle = verdict if verdict.is_drift else OK


def _contents(secret: ExternalSecret, live: LiveConsumer, links: list[DeclaredLink]) -> HopVerdict:
    # An external source's entries are not this run's to write, or to wait for.
    known = (link for link in links if link.resolved.value)
    verdicts = [delivery.secret_verdict(secret, live, link, link.resolved.value) for link in known]
    return delivery.worst([*verdicts, delivery.fixed_verdict(secret, live)] if links else verdicts)
