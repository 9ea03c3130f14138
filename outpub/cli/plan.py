from pathlib import Path
from typing import Unpack

import click

from outpub.cli import options
from outpub.cli.console import DIFFERENCES, show_report
from outpub.config.readers import with_readers
from outpub.config.request import RunRequest, load
from outpub.config.tfplans import with_tfplans
from outpub.planning.changes import Permissions
from outpub.publishing import runs


def _tfplans(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Path]:
    split = [pair.split("=", 1) if "=" in pair else ["", pair] for pair in pairs]
    plans = {name: Path(file) for name, file in split}
    if len(plans) < len(pairs):
        raise click.BadParameter("give each source one plan, as SOURCE=FILE.")
    return plans


@click.command()
@options.publishing
@options.permissions
@options.together(options.readers, options.context)
@click.option("--detailed-exitcode", is_flag=True, help="Exit 2 if apply would change anything.")
@click.option(
    "--tfplan",
    multiple=True,
    metavar="SOURCE=FILE",
    callback=_tfplans,
    help="Take the source's outputs from `terraform show -json PLAN`. Repeatable.",
)
@click.option("--offline", is_flag=True, help="With --tfplan: read no state and no store.")
@options.output
def plan(
    source: str | None,
    prune: bool,
    max_deletes: int,
    adopt: bool,
    allow_stale: bool,
    live: bool,
    context: str | None,
    detailed_exitcode: bool,
    tfplan: dict[str, Path],
    offline: bool,
    form: str,
    **request: Unpack[RunRequest],
) -> None:
    """Show what apply would do to stores and files. Writes nothing.

    \b
    Examples:
      outpub plan terraform.tfstate --to ssm://prod/eks
      outpub plan --env prod --tfplan eks=plan.json --offline --format markdown
    """
    permissions = Permissions(prune=prune, max_deletes=max_deletes, adopt=adopt, allow_stale=allow_stale)
    config = with_tfplans(load(source, request), tfplan, offline=offline)
    report = runs.plan(with_readers(config, cluster=live, context=context), permissions)
    show_report(report, form)
    if detailed_exitcode and report.has_changes:
        raise click.exceptions.Exit(DIFFERENCES)
