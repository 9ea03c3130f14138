"""What a user says about a cluster. Apart from the client, so that a run with no cluster need not load that."""

from dataclasses import dataclass

from outpub.model.consumers import Consumer, ExternalSecret

REFRESH_TIMEOUT = 120  # seconds, unless the user gives another


@dataclass(frozen=True, slots=True)
class ClusterChoice:
    """Which cluster, and which of the config's consumers are in it."""

    context: str | None = None
    side: str | None = None  # hub, spoke, or None for both

    def includes(self, consumer: Consumer) -> bool:
        return self.side is None or (self.side == "hub") == is_on_hub(consumer)


def is_on_hub(consumer: Consumer) -> bool:
    """Whether it is under the config's `argocd` key. Other labels start with a namespace, which has no dot."""
    return (
        isinstance(consumer, ExternalSecret)
        and bool(consumer.namespace)
        and consumer.label.startswith("argocd.")
    )
