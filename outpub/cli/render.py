from typing import Unpack

import click

from outpub.cli import options
from outpub.cli.console import DIFFERENCES, complain, reporting, show_report, show_yaml
from outpub.config.request import RunRequest, load
from outpub.publishing import runs


@click.command()
@options.publishing
@click.option("--check", is_flag=True, help="Write nothing, and exit 2 if a file is stale.")
@options.output
def render(source: str | None, check: bool, form: str, **request: Unpack[RunRequest]) -> None:
    """Write manifests and files only. Never contacts a store.

    With no out folder, manifests go to stdout.

    \b
    Examples:
      outpub render terraform.tfstate --to ssm://prod/eks --secret apps/eks | kubectl apply -f -
      outpub render --env prod --check
    """
    with reporting(form):
        report = runs.render(load(source, request, always_secret=True), check=check)
        if not report.manifests or form == "json":
            show_report(report, form)
        elif report.files:
            show_yaml(report.manifests)
            show_report(report, form, err=True)
        else:
            show_yaml(report.manifests)
            complain("warning", report.warnings)
        if check and report.has_changes:
            raise click.exceptions.Exit(DIFFERENCES)
