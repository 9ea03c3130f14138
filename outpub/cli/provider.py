import shutil
from importlib.util import find_spec
from pathlib import Path

import click

from outpub.cli.console import complain, show
from outpub.disk import write_atomically
from outpub.model.errors import OutpubError

# The lock file holds a hash of the launcher, so neither it nor its version may change with a release.
_SOURCE, _VERSION = "outpub.internal/outpub/outpub", "1.0.0"
_LAUNCHER = """\
#!/bin/sh
if ! command -v outpub-provider >/dev/null; then
  echo "outpub-provider is not on PATH. Install it with: pip install 'outpub[provider]'"
  exit 1
fi
exec outpub-provider
"""
_PLATFORMS = ("linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64")


@click.group()
def provider() -> None:
    """Set up the Terraform provider.

    \b
    Example:
      outpub provider install
    """


@provider.command()
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="A filesystem mirror.  [default: ~/.terraform.d/plugins]",
)
def install(folder: Path | None) -> None:
    """Put a launcher where Terraform and OpenTofu find it. Needs no registry and no network.

    \b
    Examples:
      outpub provider install
      outpub provider install --dir terraform.d/plugins
    """
    if not all(map(find_spec, ("grpclib", "msgpack", "pure_protobuf"))):
        raise OutpubError(
            "the provider needs outpub's provider extra. Install it with: pip install 'outpub[provider]'"
        )
    folder = folder or Path.home() / ".terraform.d/plugins"
    try:
        for platform in _PLATFORMS:
            launcher = folder / _SOURCE / _VERSION / platform / f"terraform-provider-outpub_v{_VERSION}"
            launcher.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(launcher, _LAUNCHER.encode())
            launcher.chmod(0o755)
    except OSError as error:
        raise OutpubError(
            f"cannot write in {folder}: {error.strerror}. Choose another folder with --dir."
        ) from None
    if not shutil.which("outpub-provider"):
        complain(
            "warning",
            ["outpub-provider is not on PATH, where Terraform needs it. Add the folder that has outpub."],
        )
    show(
        f"Installed in {folder}. Declare it, and run terraform init:\n\n"
        f'terraform {{\n  required_providers {{\n    outpub = {{ source = "{_SOURCE}" }}\n  }}\n}}\n'
    )
