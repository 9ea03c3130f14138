from functools import partial
from typing import Any, cast

import click

from outpub.check import run
from outpub.check.findings import Check
from outpub.check.markdown import as_markdown
from outpub.check.report import as_json, as_text
from outpub.check.screen import as_screen, fits_a_screen, warnings_on_screen
from outpub.cli import options
from outpub.cli.console import ERROR, REFUSED, complain, progress, show
from outpub.config.estate import EstateRequest

_FORMATS = {"text": as_text, "json": as_json, "markdown": as_markdown}


@click.command()
@options.estate
@options.single("--base", metavar="REF", help="Fail only for what changed since HEAD left this branch.")
@click.option("--strict", is_flag=True, help="Fail too for a link that the change may break.")
@click.option("--all-breaks", is_flag=True, help="Fail too for a link that is broken without the change.")
@options.output
def check(sources: tuple[str, ...], form: str, **flags: Any) -> None:
    """Find broken links from Terraform to workloads.

    Joins those who write store entries with those who read them, and exits 3 if a link is broken. Needs no
    config, writes nothing, and prints no value.

    \b
    Examples:
      outpub check
      outpub check --base origin/main
      outpub check --repo . --repo ../infra
      outpub check eks.tfstate s3://states/rds.tfstate --readers gitops
      outpub check --tfplan plan.json --readers gitops --format markdown
    """
    found = checked(sources, flags)
    show_check(found, form)
    exit_for(found)


def show_check(found: Check, form: str) -> None:
    is_short = form == "text" and fits_a_screen(found)
    complain("warning", warnings_on_screen(found) if is_short else found.warnings)
    show(as_screen(found) if is_short else _FORMATS[form](found))
    complain("error", found.errors)


def exit_for(found: Check) -> None:
    if found.breaks or found.errors:
        raise click.exceptions.Exit(REFUSED if found.breaks else ERROR)


def checked(sources: tuple[str, ...], flags: dict[str, Any]) -> Check:
    flags["cluster"] = flags.pop("live")
    return run.check(sources, cast(EstateRequest, flags), partial(progress, label="Reading", fewest=2))
