from typing import Unpack

import click

from outpub.cli import options
from outpub.cli.console import show
from outpub.config.policy import policy_for
from outpub.config.request import RunRequest, load_scopes
from outpub.model.identity import PolicyRole


@click.command()
@click.argument("role", type=click.Choice([role.value for role in PolicyRole]))
@options.together(options.to, options.config, options.store, options.only, options.verbose)
def policy(role: str, **request: Unpack[RunRequest]) -> None:
    """Print the least permissions for a role in one store.

    A planner runs plan, a writer runs apply and destroy, and the reader is ESO.

    \b
    Examples:
      outpub policy writer --to ssm://prod/eks
      outpub policy reader --env prod --store vault | vault policy write eso -
    """
    show(policy_for(load_scopes(request), PolicyRole(role)).rstrip("\n") + "\n")
