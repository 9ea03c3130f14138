"""The flags that commands share. Their names are the keys of config.request.RunRequest."""

import logging
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import click

from outpub.cli.console import FORMATS, complain
from outpub.planning.changes import DEFAULT_MAX_DELETES

Command = TypeVar("Command", bound=Callable[..., Any])
Decorator: TypeAlias = Callable[[Any], Any]


def together(*decorators: Decorator) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _variables(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all(pair.find("=") > 0 for pair in pairs):
        raise click.BadParameter("write NAME=VALUE.")
    return {name: value for name, _, value in (pair.partition("=") for pair in pairs)}


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain("info", [record.getMessage()])


def _log(context: click.Context, _option: click.Parameter, verbose: bool) -> None:
    """Only outpub's own log: an SDK's holds request bodies."""
    logging.lastResort = logging.NullHandler()
    if verbose:
        log, handler = logging.getLogger("outpub"), _ToStderr()
        log.setLevel(logging.INFO)
        context.call_on_close(lambda: log.setLevel(logging.NOTSET))
        log.addHandler(handler)
        context.call_on_close(lambda: log.removeHandler(handler))


def _only_value(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(set(values)) > 1:
        raise click.BadParameter(f"it is given {len(values)} times, and takes one. Run once for each.")
    return values[0] if values else None


def single(*names: str, **settings: Any) -> Decorator:
    """An option that says what to work on. Left to itself, click keeps the last of several in silence."""
    return click.option(*names, multiple=True, callback=_only_value, **settings)


def _globs(flag: str, text: str) -> Decorator:
    return click.option(flag, multiple=True, metavar="GLOB", help=text)


source = click.argument("source", required=False, type=click.Path())
to = click.option(
    "--to", multiple=True, metavar="URL", help="A store and scope, such as ssm://prod/eks. Repeatable."
)
filters = together(
    _globs("--include", "Only these outputs."),
    _globs("--exclude", "Not these outputs."),
    _globs("--sensitive", "Treat these outputs as sensitive too."),
)
manifests = together(
    _globs("--base64", "Store these outputs encoded; ESO decodes them."),
    single("--out", type=click.Path(file_okay=False), metavar="DIR", help="The folder for manifests."),
    single("--secret", metavar="[NAMESPACE/]NAME", help="One Secret with every output."),
    single("--secret-store", metavar="NAME", help="ESO's ClusterSecretStore.  [default: outpub]"),
)
_file = single("-c", "--config", type=click.Path(dir_okay=False), help="The config.  [default: outpub.yaml]")
_var = click.option(
    "--var", multiple=True, metavar="NAME=VALUE", callback=_variables, help="Set a ${variable}."
)
config = together(_file, single("--env", metavar="NAME", help="One of the config's environments."), _var)


def fleet(name_of_env: str) -> Decorator:
    return together(
        _file,
        click.option(
            "--env",
            name_of_env,
            multiple=True,
            metavar="NAME",
            help="Only this environment. Repeatable.",
        ),
        click.option("--all-envs", is_flag=True, help="Every environment, in one report."),
        _var,
    )


only = click.option(
    "--only", multiple=True, metavar="SOURCE", help="Only this source of the config. Repeatable."
)
store = click.option(
    "--store", multiple=True, metavar="NAME", help="Only this store of the config. Repeatable."
)
verbose = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_log,
    help="Log each step, but never a value.",
)
output = together(
    click.option(
        "--format", "form", type=click.Choice(list(FORMATS)), default="text", help="The form of the result."
    ),
    verbose,
)
permissions = together(
    click.option("--prune", is_flag=True, help="Remove our entries whose output is gone."),
    click.option(
        "--max-deletes",
        type=click.IntRange(min=0),
        default=DEFAULT_MAX_DELETES,
        show_default=True,
        metavar="N",
        help="The most that a prune may remove from a scope.",
    ),
    click.option("--adopt", is_flag=True, help="Take over entries that have no mark or another owner."),
    click.option(
        "--allow-stale", is_flag=True, help="Publish from a state older than the last one published."
    ),
)
context = single("--context", metavar="NAME", help="The kubeconfig's context.  [default: the current one]")
readers = together(
    click.option(
        "--readers",
        multiple=True,
        type=click.Path(allow_dash=True),
        help="A file or folder with manifests that read entries, or - for stdin. Repeatable.",
    ),
    click.option("--cluster", "live", is_flag=True, help="Also the readers in a live cluster."),
    _globs("--ignore", "Entries whose readers may break."),
)
publishing = together(source, to, filters, manifests, config, store, only)
estate = together(
    click.argument("sources", nargs=-1, type=click.Path(), metavar="[SOURCE]..."),
    click.option(
        "--tfplan",
        multiple=True,
        metavar="[SOURCE=]FILE",
        help="Judge the result of this plan, from `terraform show -json PLAN`. Repeatable.",
    ),
    click.option(
        "--repo",
        multiple=True,
        type=click.Path(),
        help="Read this folder's Terraform source and manifests. Repeatable.  [default: this Git repository]",
    ),
    readers,
    context,
    click.option(
        "--from",
        "from_",
        multiple=True,
        metavar="URL",
        help="Look into this store for entries that no state writes. Repeatable.",
    ),
    _globs("--expect", "Names that Terraform must write."),
    click.option("--fetch", is_flag=True, help="Fetch and render remote charts and bases."),
    fleet("env"),
)
