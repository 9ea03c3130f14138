"""Results go to stdout; warnings, errors and progress to stderr."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import click

from outpub.model.report import IncompleteError, RefusedError, Report
from outpub.reports.json import as_json
from outpub.reports.markdown import as_markdown
from outpub.reports.runner_commands import inert, inert_yaml
from outpub.reports.summary import printable
from outpub.reports.text import as_terminal_text

ERROR, DIFFERENCES, REFUSED = 1, 2, 3
FORMATS = {"text": as_terminal_text, "json": as_json, "markdown": as_markdown}


def show(text: str, *, err: bool = False) -> None:
    """click drops the colours unless the stream is a terminal."""
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    click.echo(inert(text), nl=False, err=err, color=False if plain else None)


def show_yaml(text: str) -> None:
    click.echo(inert_yaml(text).encode(errors="backslashreplace"), nl=False)


def complain(level: str, messages: Iterable[str]) -> None:
    label = click.style(f"{level}:", fg={"warning": "yellow", "info": "blue"}.get(level, "red"), bold=True)
    for message in messages:
        show(f"{label} {printable(message)}\n", err=True)


def show_report(report: Report, form: str, *, err: bool = False) -> None:
    """Exits if the report holds an error or a refusal."""
    complain("warning", report.warnings)
    try:
        show(FORMATS[form](report), err=err)
    finally:
        complain("refused", (refusal.message for refusal in report.refusals))
        complain("error", report.errors)
    if report.errors or report.refusals:
        raise click.exceptions.Exit(ERROR if report.errors else REFUSED)


@contextmanager
def reporting(form: str) -> Iterator[None]:
    """Prints the whole report of a run that is refused or stops halfway."""
    try:
        yield
    except (RefusedError, IncompleteError) as error:
        show_report(error.report, form)


@contextmanager
def progress(total: int, label: str = "Writing", fewest: int = 1) -> Iterator[Callable[[int], None]]:
    if total < fewest or not sys.stderr.isatty():
        yield lambda _: None
        return
    with click.progressbar(length=total, label=label, file=sys.stderr, show_pos=True) as bar:
        yield bar.update
