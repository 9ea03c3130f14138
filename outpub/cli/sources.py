from typing import Unpack

import click

from outpub.cli import options
from outpub.cli.console import show
from outpub.config.request import RunRequest, load
from outpub.reports.table import as_table
from outpub.sources.locations import shown


@click.command()
@options.together(options.config, options.only, options.output)
def sources(form: str, **request: Unpack[RunRequest]) -> None:
    """List the config's sources, a Terragrunt tree's units included. Reads no state.

    \b
    Example:
      outpub sources --env prod --format json
    """
    config = load(None, request)
    rows = [
        {
            "name": source.name,
            "from": shown(source.location) if isinstance(source.location, str) else None,
            "external": source.external,
            "stores": source.stores,
            "scopes": [config.stores[store].scope(source) for store in source.stores],
        }
        for source in config.chosen_sources
    ]
    if form != "json":
        rows = [row | {"from": row["from"] or "(external)"} for row in rows]
    show(as_table(rows, ["name", "from", "stores", "scopes"], form))
