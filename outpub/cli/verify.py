from typing import Unpack

import click

from outpub.cli import cluster, options
from outpub.cli.console import DIFFERENCES, complain, show
from outpub.config.request import Request, load
from outpub.verify import run
from outpub.verify.report import as_verification


@click.command()
@options.publishing
@click.option("--cluster", "live", is_flag=True, help="Check the live ExternalSecrets and Secrets too.")
@cluster.flags
@options.output
def verify(
    source: str | None,
    live: bool,
    context: str | None,
    side: str | None,
    form: str,
    **request: Unpack[Request],
) -> None:
    """Follow each reference from state to store to manifest.

    Names the first stale hop and its remedy, and exits 2 if there is one. Writes nothing, and prints no value.

    \b
    Examples:
      outpub verify terraform.tfstate --to ssm://prod/eks --secret apps/eks --out manifests
      outpub verify --env prod --cluster
      outpub verify --env prod --cluster --context management --side hub
    """
    where = cluster.chosen("--cluster", live, context, side)
    found = run.verify(load(source, request), where)
    complain("warning", found.warnings)
    show(as_verification(found, form))
    if found.has_drift:
        raise click.exceptions.Exit(DIFFERENCES)
