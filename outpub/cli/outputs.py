from typing import Unpack

import click

from outpub.cli import options
from outpub.cli.console import complain, show
from outpub.config.request import RunRequest, load
from outpub.model.passwords import without_passwords
from outpub.publishing.connections import Connections
from outpub.publishing.inputs import read_snapshots
from outpub.reports.table import as_table


@click.command()
@options.together(options.source, options.filters, options.config, options.only, options.output)
def outputs(source: str | None, form: str, **request: Unpack[RunRequest]) -> None:
    """List outputs, with sensitive values hidden.

    \b
    Examples:
      outpub outputs s3://acme-state/prod/eks.tfstate
      outpub outputs --env prod --only eks --format json
    """
    config = load(source, request, needs_store=False)
    snapshots = read_snapshots(config, Connections())
    hidden = None if form == "json" else "(sensitive)"
    rows = [
        {
            "source": origin,
            "name": name,
            "sensitive": value.sensitive,
            "value": hidden if value.sensitive else without_passwords(value.text),
        }
        for origin, snapshot in snapshots.items()
        for name, value in snapshot.outputs.items()
    ]
    complain("warning", (warning for snapshot in snapshots.values() for warning in snapshot.warnings))
    columns = ["name", "value"]
    if any(source.named_scope for source in config.sources.values()):
        columns.insert(0, "source")
    show(as_table(rows, columns, form))
