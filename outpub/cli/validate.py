from pathlib import Path

import click

from outpub.cli import options
from outpub.cli.console import complain, show
from outpub.config.types import DEFAULT_FILE
from outpub.model.errors import ConfigError
from outpub.reports.table import as_table


@click.command()
@click.argument("files", nargs=-1, type=click.Path(dir_okay=False), metavar="[FILE]...")
@click.option(
    "--schema", is_flag=True, help="Print the config's JSON Schema, for editors, and check nothing."
)
@options.together(options.config, options.output)
def validate(
    files: tuple[str, ...], schema: bool, config: str | None, env: str | None, var: dict[str, str], form: str
) -> None:
    """Check the config, with no network and no state.

    Without --env, checks every environment.

    \b
    Examples:
      outpub validate
      outpub validate -c platform/outpub.yaml --env prod
      outpub validate --schema > outpub.schema.json
    """
    from outpub.config.from_file import validate_file
    from outpub.config.json_schema import json_schema

    if schema:
        show(json_schema())
        return

    configs = []
    problems: list[str] = []
    for file in [*files, *filter(None, [config])] or [DEFAULT_FILE]:
        try:
            configs += validate_file(Path(file), env, var)
        except ConfigError as error:
            problems += error.problems
    if problems:
        raise ConfigError(*problems)
    complain("warning", dict.fromkeys(warning for checked in configs for warning in checked.warnings))
    rows = [
        {
            "config": str(c.file),
            "env": c.env,
            "sources": len(c.sources),
            "stores": len(c.stores),
            "consumers": len(c.consumers),
            "status": "valid",
        }
        for c in configs
    ]
    show(as_table(rows, list(rows[0]), form))
