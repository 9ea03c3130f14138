import sys
from pathlib import Path

import click

from outpub.cli.console import REFUSED, complain, show_yaml
from outpub.model.urls import Url
from outpub.substitute import run
from outpub.substitute.avp_settings import pass_on_credentials
from outpub.substitute.filling import NotAllowedError


@click.command()
@click.argument("path", metavar="PATH|-")
@click.option(
    "--from", "url", metavar="URL", help="The store. A path in it confines the run.  [default: by AVP_TYPE]"
)
@click.option(
    "--allow-prefix",
    "prefixes",
    multiple=True,
    metavar="PATH",
    help="Refuse placeholders outside this path. Repeat it to allow several.",
)
@click.option(
    "--plain",
    multiple=True,
    metavar="PATH",
    help="What others wrote below this path is not secret. Repeatable.",
)
def substitute(path: str, url: str | None, prefixes: tuple[str, ...], plain: tuple[str, ...]) -> None:
    """Fill argocd-vault-plugin placeholders in manifests.

    Reads a file, a folder or stdin, and prints the manifests with each <path:PATH#KEY> filled in.
    A sensitive value may go only in a Secret, and is then printed.

    \b
    Example:
      kustomize build . | outpub substitute - --from ssm:// --allow-prefix prod/eks
    """
    store = None if url is None else Url.parse(url)
    pass_on_credentials()
    files = [("stdin", sys.stdin.buffer.read())] if path == "-" else run.read_files(Path(path))
    try:
        show_yaml(run.substitute(files, store, prefixes, plain))
    except NotAllowedError as error:
        complain("refused", error.problems)
        raise click.exceptions.Exit(REFUSED) from None
