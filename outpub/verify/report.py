"""What `verify` found, in the three formats. The JSON's keys are part of outpub's contract."""

from collections.abc import Iterator
from dataclasses import asdict

from click import style

from outpub.reports.json import dumped
from outpub.reports.markdown import code
from outpub.reports.summary import printable, shortened
from outpub.reports.table import as_table
from outpub.verify.findings import Hop, Row, Status, Verification

# So that the Markdown fits in a comment.
_ROOM_FOR_TABLE, _ROOM_FOR_LIST = 30_000, 10_000


def as_verification(found: Verification, form: str) -> str:
    if form == "json":
        strays = list(map(asdict, found.stray_scopes))
        data = {"rows": list(map(_as_data, found.rows)), "scopes_without_source": strays}
        return dumped(
            {**data, "warnings": found.warnings, "errors": found.errors, "has_drift": found.has_drift}
        )
    lists = {
        "First stale hop": list(dict.fromkeys(_problems(found))),
        "Scopes with no source": [f"{s.scope} in {s.store}. {s.remedy}" for s in found.stray_scopes],
    }
    if form == "markdown":
        return _as_markdown(
            found, {"Errors": list(found.errors)} | lists | {"Warnings": list(found.warnings)}
        )
    blocks = [_table(list(found.rows), form)]
    for title, lines in lists.items():
        if lines:
            blocks.append("\n".join([style(title, bold=True), *(f"  {printable(line)}" for line in lines)]))
    return "\n\n".join(filter(None, [*blocks, style(_summary(found), bold=True)])) + "\n"


def _as_data(row: Row) -> dict[str, object]:
    verdict = row.hops[row.first_stale] if row.first_stale else None
    return {
        **({"env": row.env} if row.env else {}),
        "consumer": row.consumer,
        "key": row.key,
        "reference": row.reference,
        "hops": {hop: row.hops[hop].status if hop in row.hops else None for hop in Hop},
        "first_stale": row.first_stale,
        "problem": verdict and verdict.problem,
        "remedy": verdict and (verdict.remedy or None),
    }


def _as_markdown(found: Verification, lists: dict[str, list[str]]) -> str:
    blocks = ["### outpub verify", f"**{_summary(found)}**"]
    for title, lines in lists.items():
        if lines:
            items = "\n".join(f"- {code(shortened(line, 1000))}" for line in lines)
            blocks.append(f"#### {title}\n\n{_cut(items, _ROOM_FOR_LIST)}")
    stale_first = sorted(found.rows, key=lambda row: row.first_stale is None)
    return "\n\n".join(filter(None, [*blocks, _cut(_table(stale_first, "markdown"), _ROOM_FOR_TABLE)])) + "\n"


def _cut(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    return text[:room].rpartition("\n")[0] + "\n\nCut to fit a comment. The text report has the rest."


def _table(rows: list[Row], form: str) -> str:
    hops = [hop for hop in Hop if any(hop in row.hops for row in rows)]
    cells: list[dict[str, object]] = [
        ({"env": row.env} if row.env else {})
        | {"consumer": row.consumer or "-", "key": row.key, "reference": row.reference or "-"}
        | {hop: row.hops[hop].status.replace("-", " ") if hop in row.hops else "-" for hop in hops}
        for row in rows
    ]
    return as_table(cells, list(cells[0]), form).rstrip("\n") if cells else ""


def _problems(found: Verification) -> Iterator[str]:
    for row in found.rows:
        if row.first_stale:
            yield ": ".join(filter(None, [row.env, row.first_stale, str(row.hops[row.first_stale])]))


def _summary(found: Verification) -> str:
    stale = sum(row.first_stale is not None for row in found.rows)
    unsure = sum(any(v.status is Status.NOT_COMPARED for v in row.hops.values()) for row in found.rows)
    total = "1 row" if len(found.rows) == 1 else f"{len(found.rows)} rows"
    verdict = f"Drift in {stale} of {total}." if stale else f"No drift in {total}."
    if found.errors:
        verdict += " Some environments could not be verified."
    return verdict + (f" {unsure} not fully compared." if unsure else "")
