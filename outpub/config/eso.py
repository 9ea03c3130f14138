"""The `eso` key."""

import re

from outpub.model.errors import ConfigError

_OLDEST = (0, 10)


def parse_version(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"v?([0-9]{1,4})\.([0-9]{1,4})(\.[0-9]+.*)?", text)
    if match is None or (int(match[1]), int(match[2])) < _OLDEST:
        raise ConfigError('give the version of the cluster\'s ESO, 0.10 or later, as in "2.9".')
    return int(match[1]), int(match[2])


def parse_interval(text: str) -> str:
    """The interval as Go prints it. ESO writes that form back, and Argo CD would see any other as a difference."""
    match = re.fullmatch(r"(?:([0-9]{1,6})h)?(?:([0-9]{1,6})m)?(?:([0-9]{1,9})s)?", text)
    total = (
        sum(int(n or 0) * unit for n, unit in zip(match.groups(), (3600, 60, 1), strict=True)) if match else 0
    )
    if total == 0:
        raise ConfigError(
            "give a time such as 1h, 15m or 1m30s. With 0, ESO would ignore every later change."
        )
    hours, minutes, seconds = total // 3600, total // 60 % 60, total % 60
    return (f"{hours}h" if hours else "") + (f"{minutes}m" if total >= 60 else "") + f"{seconds}s"
