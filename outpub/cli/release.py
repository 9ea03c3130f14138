import sys
from typing import Unpack

import click

from outpub.cli import options
from outpub.cli.console import reporting, show, show_report
from outpub.config.request import RunRequest, load_scopes
from outpub.publishing.connections import Connections
from outpub.publishing.release import carry_out_release, plan_release
from outpub.reports.text import as_terminal_text


@click.command()
@options.together(options.to, options.config, options.store, options.only)
@click.option("--name", "names", multiple=True, metavar="NAME", help="Release only this entry. Repeatable.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask, as when stdin is not a terminal.")
@options.output
def release(names: tuple[str, ...], yes: bool, form: str, **request: Unpack[RunRequest]) -> None:
    """Take outpub's marks off entries, so that something else can write them.

    Values, tags and readers stay as they are. apply --adopt takes the entries back.

    \b
    Examples:
      outpub release --env prod --only rds
      outpub release --name acme/billing/postgres
      outpub release --to ssm://prod/eks
    """
    config, connections = load_scopes(request), Connections()
    planned = plan_release(config, connections, names)
    if planned.entries and not yes and sys.stdin.isatty():
        show(as_terminal_text(planned.report), err=True)
        click.confirm("Take the marks off these entries?", abort=True, err=True)
    with reporting(form):
        show_report(carry_out_release(planned, connections), form)
