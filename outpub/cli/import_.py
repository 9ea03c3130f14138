from dataclasses import asdict

import click

from outpub.cli import options
from outpub.cli.console import complain, show
from outpub.importing.hcl import GAP
from outpub.importing.run import Proposal, propose
from outpub.reports.json import dumped


@click.command("import")
@click.argument("source", type=click.Path())
@click.option("--as", "name", metavar="NAME", help="The source's name in the config.  [default: from SOURCE]")
@click.option(
    "--part", type=click.Choice(["config", "terraform"]), help="Print only this, to save it in a file."
)
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="The form of the result."
)
@options.verbose
def import_(source: str, name: str | None, part: str | None, form: str) -> None:
    """Print the config and Terraform that take a state's entries over.

    For each store resource in SOURCE: its entry for outpub.yaml, the outputs that fill it, and a removed block
    that leaves it in the store. Writes nothing, contacts no store, and prints no value.

    \b
    Examples:
      outpub import infra/rds
      outpub import infra/rds --part config > outpub.yaml
      outpub import infra/rds --part terraform > infra/rds/outpub.tf
    """
    proposal = propose(source, name)
    complain("warning", proposal.warnings)
    if proposal.gaps:
        gaps = ", ".join(proposal.gaps)
        complain("warning", [f"write the expression of each output that is marked {GAP}: {gaps}."])
    if form == "json":
        show(dumped(asdict(proposal)))
    elif part == "config":
        show(proposal.config)
    elif part == "terraform":
        show(_terraform(proposal))
    else:
        show(f"# For outpub.yaml:\n\n{proposal.config}\n{_terraform(proposal)}")


def _terraform(proposal: Proposal) -> str:
    text = f"# For the root module, in place of the resources that the removed blocks name:\n\n{proposal.terraform}"
    for module, blocks in proposal.modules.items():
        commented = "".join(f"# {line}".rstrip() + "\n" for line in blocks.splitlines())
        text += f"\n# For the folder of {module}, without the leading #:\n{commented}"
    return text
