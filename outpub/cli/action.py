"""What action.yml runs. It is no part of the command line that people use, so the help leaves it out."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from outpub.check.findings import Check
from outpub.check.github.annotations import annotations, command
from outpub.check.github.comments import keep_comment
from outpub.check.github.event import fetched_base
from outpub.check.markdown import as_markdown
from outpub.cli.check import check, checked, exit_for, show_check
from outpub.model.errors import OutpubError

_PASSED_ON = {"ignore_unknown_options": True, "help_option_names": []}


@click.group()
def action() -> None:
    """The steps of the GitHub Action."""


@action.command("check", context_settings=_PASSED_ON)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def check_request(arguments: tuple[str, ...]) -> None:
    """Runs `check` against the pull request's base, and reports in every way that the job may."""
    token = os.environ.pop("OUTPUB_GITHUB_TOKEN", "")  # helm and kustomize need not see it
    with check.make_context("outpub check", list(arguments)) as context:
        flags = dict(context.params)
        sources, form = flags.pop("sources"), flags.pop("form")
        try:
            found = checked(sources, flags | {"base": flags["base"] or fetched_base(token)})
        except OutpubError as error:
            found = Check(errors=error.problems)
    show_check(found, form)
    for line in annotations(found):
        click.echo(line, err=True)
    is_news = bool(found.breaks or found.errors or any(link.may_break for link in found.links))
    _publish(as_markdown(found), arguments, token, may_add=is_news)
    exit_for(found)


@action.command("comment", context_settings=_PASSED_ON)
@click.argument("report", type=click.Path(path_type=Path))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def comment(report: Path, arguments: tuple[str, ...]) -> None:
    """Posts the Markdown that outpub printed for these arguments."""
    text = report.read_text("utf-8", "replace")
    # Other output could be a Secret, or hold a name that Markdown takes for a link or a mention.
    if text.startswith("### outpub"):
        _publish(text, arguments, os.environ.get("OUTPUB_GITHUB_TOKEN", ""), may_add=True)
    else:
        click.echo(command("warning", "No comment was posted. Add --format markdown to args."), err=True)


def _publish(markdown: str, arguments: Sequence[str], token: str, *, may_add: bool) -> None:
    """A comment that cannot be posted fails nothing, since the summary has the same text."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8", errors="replace") as summary:
            summary.write(markdown)
    if os.environ.get("COMMENT") == "false":
        return
    try:
        keep_comment(markdown, arguments, token, may_add=may_add)
    except OutpubError as error:
        click.echo(
            command("notice", f"The report is in the job's summary only: {error.problems[0]}"), err=True
        )
