from typing import Unpack

import click

from outpub.cli import cluster, options
from outpub.cli.console import DIFFERENCES, ERROR, complain, show
from outpub.config.fleet import load_fleet
from outpub.config.request import RunRequest
from outpub.verify.fleet import verify_fleet
from outpub.verify.report import as_verification


@click.command()
@options.together(options.source, options.to, options.filters, options.manifests)
@options.together(options.fleet("envs"), options.store, options.only)
@click.option("--cluster", "live", is_flag=True, help="Check the live ExternalSecrets and Secrets too.")
@cluster.flags
@options.output
def verify(
    source: str | None,
    envs: tuple[str, ...],
    all_envs: bool,
    live: bool,
    context: str | None,
    side: str | None,
    form: str,
    **request: Unpack[RunRequest],
) -> None:
    """Follow each reference from state to store to manifest.

    Names the first stale hop and its remedy, and exits 2 if there is one. Writes nothing, and prints no value.

    \b
    Examples:
      outpub verify terraform.tfstate --to ssm://prod/eks --secret apps/eks --out manifests
      outpub verify --all-envs --cluster --context 'eks-${env}'
      outpub verify --env prod --cluster --context management --side hub
    """
    where = cluster.chosen("--cluster", live, context, side)
    found = verify_fleet(load_fleet(source, request, envs, all_envs=all_envs), where)
    complain("warning", found.warnings)
    show(as_verification(found, form))
    complain("error", found.errors)
    if found.errors or found.has_drift:
        raise click.exceptions.Exit(ERROR if found.errors else DIFFERENCES)
