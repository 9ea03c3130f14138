from typing import Unpack

import click

from outpub.cli import cluster, options
from outpub.cli.console import complain, progress, reporting, show, show_report
from outpub.config.readers import with_readers
from outpub.config.request import RunRequest, load
from outpub.config.types import Config
from outpub.planning.changes import Permissions
from outpub.publishing import runs
from outpub.verify.cluster_choice import REFRESH_TIMEOUT, ClusterChoice


@click.command()
@options.publishing
@options.permissions
@options.readers
@click.option(
    "--refresh", "refreshing", is_flag=True, help="Have ESO fetch what changed, and wait for the Secrets."
)
@click.option(
    "--refresh-timeout",
    type=click.IntRange(min=1),
    metavar="SECONDS",
    help=f"How long --refresh waits.  [default: {REFRESH_TIMEOUT}]",
)
@cluster.flags
@options.output
def apply(
    source: str | None,
    prune: bool,
    max_deletes: int,
    adopt: bool,
    allow_stale: bool,
    live: bool,
    refreshing: bool,
    refresh_timeout: int | None,
    context: str | None,
    side: str | None,
    form: str,
    **request: Unpack[RunRequest],
) -> None:
    """Publish outputs, then write manifests and files. Never prompts.

    SOURCE is a state's path or URL, a Terraform or Terragrunt folder, or - for stdin.

    \b
    Examples:
      outpub apply terraform.tfstate --to ssm://prod/eks --secret apps/eks --out manifests
      terraform output -json | outpub apply - --to vault://secret/prod/eks
      outpub apply --env prod --prune
      outpub apply --env prod --refresh --context prod
    """
    permissions = Permissions(prune=prune, max_deletes=max_deletes, adopt=adopt, allow_stale=allow_stale)
    where = cluster.chosen("--refresh", refreshing, None if live and not refreshing else context, side)
    if refresh_timeout and not refreshing:
        raise click.UsageError("--refresh-timeout goes with --refresh. Add that.")
    config = with_readers(load(source, request), cluster=live, context=context if live else None)
    with reporting(form):
        if where:
            _apply_and_refresh(config, permissions, where, refresh_timeout or REFRESH_TIMEOUT, form)
        else:
            report, _ = runs.apply(config, permissions, progress)
            show_report(report, form)


def _apply_and_refresh(
    config: Config, permissions: Permissions, where: ClusterChoice, timeout: int, form: str
) -> None:
    # Most runs have no cluster, and start sooner without these.
    from outpub.verify.cluster import LiveCluster
    from outpub.verify.refresh import refresh
    from outpub.verify.refresh_report import as_refreshed

    with LiveCluster(where, config.eso) as connected:
        report, desired = runs.apply(config, permissions, progress)
        report = refresh(report, desired, connected, timeout, lambda news: complain("info", [news]))
        try:
            show_report(report, form)
        finally:
            show(as_refreshed(report.refreshed, form, failed=bool(report.errors)))
