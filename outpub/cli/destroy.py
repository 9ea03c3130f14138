import sys
from typing import Unpack

import click

from outpub.cli import options
from outpub.cli.console import complain, progress, reporting, show, show_report
from outpub.config.readers import with_readers
from outpub.config.request import RunRequest, load_scopes
from outpub.model.errors import OutpubError
from outpub.publishing.apply import carry_out
from outpub.publishing.connections import Connections
from outpub.publishing.destroy import plan_destroy
from outpub.reports.text import as_terminal_text


@click.command()
@options.together(options.to, options.config, options.store, options.only, options.readers, options.context)
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@options.output
def destroy(yes: bool, live: bool, context: str | None, form: str, **request: Unpack[RunRequest]) -> None:
    """Remove outpub's entries of exactly these scopes.

    Reads no source, and leaves files, external sources and other owners' entries alone. Refuses an entry that
    a hand-written or live manifest reads, unless --ignore names it.

    \b
    Examples:
      outpub destroy --to ssm://prod/eks
      outpub destroy --env dev --only rds --yes
    """
    config = with_readers(load_scopes(request), cluster=live, context=context)
    connections = Connections()
    if not yes and not sys.stdin.isatty():
        raise OutpubError("destroy cannot ask here, since stdin is not a terminal. Pass --yes.")
    plan = plan_destroy(config, connections)
    if not yes and plan.report.has_changes and not plan.report.refusals:
        show(as_terminal_text(plan.report), err=True)
        complain("warning", plan.report.warnings)
        click.confirm("Delete these entries?", abort=True, err=True)
    with reporting(form):
        show_report(carry_out(plan, connections, progress), form)
