"""Names in the stores that have no folders: GCP Secret Manager and Azure Key Vault."""

import re
from collections.abc import Sequence
from itertools import takewhile
from os.path import commonprefix

from outpub.stores.paths import segments_of

SEPARATOR = "--"


def flat_name(segments: Sequence[str], forbidden: str) -> str:
    return SEPARATOR.join(re.sub(forbidden, "-", segment) for segment in segments)


def policy_names(
    scopes: Sequence[str], exact: Sequence[str], forbidden: str, *, bundled: bool, most: int
) -> tuple[list[str], list[str]]:
    """The whole names and the name prefixes that cover the scopes and the exact names.

    Both are empty if nothing narrows them. Conditions are limited in size, so more than `most` in all are
    covered by the start that they share.
    """
    names, prefixes = _scope_names(scopes, forbidden, bundled=bundled, most=most)
    if not exact or (scopes and not names and not prefixes):
        return names, prefixes
    names = sorted({*names, *(name for name in exact if "{key}" not in name)})
    prefixes = sorted({*prefixes, *(name.partition("{key}")[0] for name in exact if "{key}" in name)})
    if len(names) + len(prefixes) <= most and all(prefixes):
        return names, prefixes
    shared = commonprefix([*names, *prefixes])  # noqa: RUF071
    return [], [shared] if shared else []


def _scope_names(
    scopes: Sequence[str], forbidden: str, *, bundled: bool, most: int
) -> tuple[list[str], list[str]]:
    """The names and the prefixes that cover the scopes.

    More than `most` scopes are covered by the path that they share.
    """
    paths = [segments_of(scope) for scope in sorted(set(scopes))]
    if len(paths) > most:
        shared = [
            level[0] for level in takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))
        ]
        names = [flat_name(shared, forbidden)] if bundled and shared in paths else []
        return (names, [flat_name([*shared, ""], forbidden)]) if shared else ([], [])
    if not all(paths):
        return [], []
    if bundled:
        return [flat_name(path, forbidden) for path in paths], []
    return [], [flat_name([*path, ""], forbidden) for path in paths]
