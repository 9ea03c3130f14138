"""Rows with named columns, in any of the three formats."""

from collections.abc import Mapping, Sequence

from click import style

from outpub.reports.json import dumped
from outpub.reports.markdown import code, table_head, table_row
from outpub.reports.summary import shortened

_WIDEST_CELL = 200


def as_table(rows: Sequence[Mapping[str, object]], columns: Sequence[str], form: str) -> str:
    """Shows the rows in the chosen format. JSON has each row whole; the others have these columns."""
    if form == "json":
        return dumped(rows)
    cells = [[shortened(_cell(row[column]), _WIDEST_CELL) for column in columns] for row in rows]
    if form == "markdown":
        return "\n".join([table_head(columns), *(table_row(map(code, row)) for row in cells)]) + "\n"
    cells.insert(0, [column.upper() for column in columns])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    head, *body = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return "\n".join([style(head, bold=True), *body]) + "\n"


def _cell(data: object) -> str:
    if isinstance(data, list | tuple):
        return ", ".join(map(str, data))
    return "" if data is None else str(data)
