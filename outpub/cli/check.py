from functools import partial
from typing import Any, cast

import click

from outpub.check import run
from outpub.check.findings import Check
from outpub.check.markdown import as_markdown
from outpub.check.report import as_json, as_text
from outpub.cli import options
from outpub.cli.console import ERROR, REFUSED, complain, progress, show
from outpub.config.estate import EstateRequest, load_estate

_FORMATS = {"text": as_text, "json": as_json, "markdown": as_markdown}


@click.command()
@options.estate
@click.option(
    "--all-breaks", is_flag=True, help="With --tfplan: fail too for a link that is broken without the plan."
)
@options.output
def check(sources: tuple[str, ...], form: str, **flags: Any) -> None:
    """Find broken links from Terraform to workloads.

    Joins those who write store entries with those who read them, and exits 3 if a link is broken. Needs no
    config, writes nothing, and prints no value.

    \b
    Examples:
      outpub check eks.tfstate s3://states/rds.tfstate --readers gitops
      outpub check --tfplan plan.json --readers gitops --format markdown
      outpub check --all-envs
    """
    found = checked(sources, flags)
    show(_FORMATS[form](found))
    complain("error", found.errors)
    if found.breaks or found.errors:
        raise click.exceptions.Exit(REFUSED if found.breaks else ERROR)


def checked(sources: tuple[str, ...], flags: dict[str, Any]) -> Check:
    flags["cluster"] = flags.pop("live")
    configs, stores = load_estate(sources, cast(EstateRequest, flags))
    found = run.check(
        configs,
        stores,
        partial(progress, label="Reading", fewest=2),
        all_breaks=flags.get("all_breaks", False),
    )
    complain("warning", found.warnings)
    return found
