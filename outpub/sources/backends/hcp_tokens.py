"""Where Terraform and OpenTofu keep the token for a host."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from outpub.disk import decoded


def token_for(host: str) -> str | None:
    host = host.lower()
    for name, token in os.environ.items():
        spelt = name.removeprefix("TF_TOKEN_").replace("__", "-").replace("_", ".").lower()
        if name.startswith("TF_TOKEN_") and spelt in (host, host.partition(":")[0]) and token.strip():
            return token.strip()
    return next(filter(None, (_in_file(path, host) for path in _files())), None)


def _files() -> Iterator[Path]:
    """Yields the files that may hold a token. The CLI's own configuration comes before what `login` saved."""
    home = Path(os.environ.get("APPDATA") or os.path.expanduser("~"))  # noqa: PTH111 - it never raises
    opentofu = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "opentofu"
    if chosen := os.environ.get("TF_CLI_CONFIG_FILE"):
        yield Path(chosen)
    else:
        yield from (home / name for name in (".terraformrc", ".tofurc", "terraform.rc", "tofu.rc"))
        yield opentofu / "tofurc"
    for folder in (home / ".terraform.d", home / "terraform.d", opentofu):
        yield folder / "credentials.tfrc.json"


def _in_file(path: Path, host: str) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        text = decoded(path.read_bytes())
        if text.lstrip().startswith("{"):
            return str(json.loads(text)["credentials"][host]["token"])
        from outpub.sources.hcl.syntax import parse_file

        for block in parse_file(text).body.blocks_of("credentials"):
            if "".join(block.labels).lower() == host.lower() and isinstance(
                token := block.literal("token"), str
            ):
                return token or None
    return None
