import shlex
from collections.abc import Iterator
from typing import Unpack

import click

from outpub.cli import options
from outpub.cli.console import complain, show
from outpub.config.request import RunRequest
from outpub.config.types import DEFAULT_FILE
from outpub.reports.summary import printable


@click.command()
@click.argument("source", type=click.Path())
@click.option("--to", multiple=True, required=True, metavar="URL", help="A store and scope, as for apply.")
@options.together(options.filters, options.manifests, options.verbose)
def init(source: str, **request: Unpack[RunRequest]) -> None:
    """Write a first outpub.yaml and its SecretStore manifest.

    The config publishes the same entries as apply does with these arguments. The out folder is manifests
    unless --out is set. Contacts no store, and never overwrites a file.

    \b
    Examples:
      outpub init terraform.tfstate --to ssm://prod/eks --secret apps/eks
      outpub init live/prod --to vault://secret/prod
    """
    from outpub.init.run import start  # loads pydantic, which `outpub --help` need not wait for

    started = start(source, request)
    complain("warning", started.warnings)
    lines = [f"Wrote {path}" for path in started.written]
    steps = dict(_next_steps(source, started.starter.out, bool(started.starter.store.create)))
    width = max(map(len, steps))
    lines += ["", f"Read {DEFAULT_FILE}, then:", *(f"  {c:{width}}  # {why}" for c, why in steps.items())]
    show("".join(f"{printable(line)}\n" for line in lines))


def _next_steps(source: str, out: str, eso_reads: bool) -> Iterator[tuple[str, str]]:
    piped = "terraform output -json | " if source == "-" else ""
    if eso_reads:
        yield "outpub policy reader", "grant this to ESO, unless it may read the store already"
    yield f"{piped}outpub apply", "publish the outputs, and write the manifests"
    if eso_reads:
        yield f"kubectl apply -k {shlex.quote(out)}", "or commit the folder for Argo CD or Flux"
        yield f"{piped}outpub verify --cluster", "follow each output to its Secret"
    else:
        yield f"{piped}outpub verify", "check that state, store and manifests agree"
