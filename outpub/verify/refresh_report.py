"""The line that `apply --refresh` adds to a report."""

from collections.abc import Sequence

from outpub.reports.markdown import code
from outpub.reports.summary import printable


def as_refreshed(labels: Sequence[str], form: str, *, failed: bool) -> str:
    """The text that reports a refresh. It is empty for JSON, which has the labels inside the report."""
    if form == "json" or (failed and not labels):
        return ""
    names = ", ".join(map(code if form == "markdown" else printable, labels))
    line = f"Refreshed: {names}.\n" if labels else "Nothing to refresh.\n"
    return f"\n{line}" if form == "markdown" else line
