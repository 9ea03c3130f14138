"""The flags that choose a cluster, for `verify --cluster` and `apply --refresh`."""

import click

from outpub.cli import options
from outpub.verify.cluster_choice import ClusterChoice

flags = options.together(
    options.context,
    click.option(
        "--side",
        type=click.Choice(["hub", "spoke"]),
        help="The cluster has only the config's argocd Secrets (hub), or only the others (spoke).",
    ),
)


def chosen(switch: str, is_on: bool, context: str | None, side: str | None) -> ClusterChoice | None:
    if context == "":
        raise click.UsageError("--context is empty. Is a variable unset?")
    if not is_on and (context or side):
        raise click.UsageError(f"{'--context' if context else '--side'} goes with {switch}. Add that.")
    return ClusterChoice(context, side) if is_on else None
