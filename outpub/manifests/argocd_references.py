"""Reads Argo CD's `$key` and `$secret:key`, which stand for a key of a Secret."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from outpub.manifests.argocd_secret import ARGOCD_SECRET

# Settings whose text is YAML, in which Argo CD replaces each value that starts with a dollar sign.
SETTINGS = frozenset({"dex.config", "oidc.config", "extension.config"})
_REFERENCE = re.compile(
    r"""(?:^|[:,\[-][ ]++|":)["']?\$(?:([a-z0-9][-a-z0-9.]*+):)?([-\w.]++)["']?[ ]*+(?=[,}\]]|$)"""
)


@dataclass(frozen=True, slots=True)
class SecretReference:
    secret: str
    key: str
    line: int


def references_in(text: str) -> Iterator[SecretReference]:
    """Yields the `$secret:key` references that are the whole text, or a whole value of the YAML in it."""
    for number, line in enumerate(text.split("\n"), 1):
        for secret, key in _REFERENCE.findall(re.split(r"(?:^|\s)#", line)[0].rstrip()):
            yield SecretReference(secret or ARGOCD_SECRET, key, number)
