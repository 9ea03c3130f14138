from typing import Any

import click

from outpub.check.page import as_page
from outpub.check.report import as_json
from outpub.check.tree import as_tree, matching
from outpub.cli import options
from outpub.cli.check import checked
from outpub.cli.console import ERROR, complain, show

_FORMATS = {"text": as_tree, "json": as_json, "html": as_page}


@click.command()
@options.estate
@options.single("--base", metavar="REF", help="Mark what changed since HEAD left this branch.")
@options.single("--match", metavar="TEXT", help="Only the chains that hold this text at any hop.")
@click.option(
    "--format", "form", type=click.Choice(list(_FORMATS)), default="text", help="The form of the result."
)
@options.verbose
def links(sources: tuple[str, ...], match: str | None, form: str, **flags: Any) -> None:
    """Show who reads an entry, and where a value comes from.

    Takes the same inputs as check. A broken link does not change the exit status.

    \b
    Examples:
      outpub links --match billing
      outpub links eks.tfstate --readers gitops
      outpub links --env prod --format html > links.html
    """
    found = checked(sources, flags)
    complain("warning", found.warnings)
    show(_FORMATS[form](matching(found, match) if match else found))
    complain("error", found.errors)
    if found.errors:
        raise click.exceptions.Exit(ERROR)
