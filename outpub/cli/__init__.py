"""The `outpub` command. Each subcommand is the module of its name, loaded only when it runs."""

import gc
import keyword
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from outpub.cli.console import ERROR, complain
from outpub.cli.streams import open_streams
from outpub.model.errors import OutpubError, bug_report

_STEPS = {
    "Check what you have": ("check", "links"),
    "Take over and publish": ("import", "init", "plan", "apply", "verify", "render", "release", "destroy"),
    "Stay in Terraform": ("provider",),
    "Other commands": ("outputs", "sources", "validate", "policy", "substitute"),
}
COMMANDS = tuple(name for names in _STEPS.values() for name in names)
# The Terraform module and the GitHub Action run these, and people do not.
_UNLISTED = ("hook", "action")


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        error.show()
        raise click.exceptions.Exit(ERROR) from None  # click's 2 would read as "differences"
    except (click.ClickException, click.Abort, click.exceptions.Exit):
        raise
    except OutpubError as error:
        complain("error", error.problems)
        raise click.exceptions.Exit(ERROR) from None
    except KeyboardInterrupt:
        complain("error", ["interrupted."])
        raise click.exceptions.Exit(ERROR) from None
    except Exception as error:
        complain("error", [bug_report(error)])
        raise click.exceptions.Exit(ERROR) from None


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (*COMMANDS, *_UNLISTED):
            return None
        name = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = getattr(import_module(f"outpub.cli.{name}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _STEPS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(title):
                formatter.write_dl([(name, c.get_short_help_str(90)) for name, c in commands.items() if c])

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with _reported():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with _reported():
            return super().invoke(ctx)


@click.group(
    "outpub",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="outpub", message="outpub %(version)s")
def cli() -> None:
    """Check the links from Terraform to Kubernetes, and publish Terraform's outputs to secret stores.

    \b
    Examples:
      outpub check                      # find broken links in this Git repository
      outpub check --base origin/main   # fail only for what this branch breaks
      outpub apply terraform.tfstate --to ssm://prod/eks --secret apps/eks --out manifests

    \b
    Exit status: 0 done, 1 error, 2 differences, 3 a broken link, or refused by a guard.
    Completion:  eval "$(_OUTPUB_COMPLETE=bash_source outpub)"   (also zsh_source, fish_source)
    """


def main() -> None:
    # A cancelled pipeline should report what was written, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    open_streams()
    # A run is short and makes little garbage. Looking for it takes a fifth of one with nothing to change.
    gc.set_threshold(1_000_000)
    try:
        cli()
    finally:
        gc.freeze()
