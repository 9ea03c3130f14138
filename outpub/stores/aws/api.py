"""What the clients of both AWS stores share: a session that compares KMS keys, and some helpers."""

import threading
from collections.abc import Iterable, Sequence
from typing import TypeVar

from outpub.remote.aws.session import Session
from outpub.remote.pacing import Pacer
from outpub.remote.statuses import RejectedError
from outpub.stores.aws.policies import key_name
from outpub.stores.aws.rules import AwsRules

T = TypeVar("T")


class AwsApi(Session):
    def __init__(self, rules: AwsRules, pacer: Pacer) -> None:
        super().__init__(rules.access, rules.service, pacer)
        self._wanted_key = rules.kms_key
        self._key_ids: dict[str, str] = {}
        self._resolving = threading.Lock()

    def key_differs(self, stored: str) -> bool:
        """Whether the URL names a KMS key, and another one than this."""
        wanted = self._wanted_key
        if wanted is None or key_name(wanted) == key_name(stored):
            return False
        return self._key_id(wanted) != self._key_id(stored)

    def _key_id(self, spelling: str) -> str:
        """Resolves a KMS key's name.

        An alias that cannot be resolved stands for itself: one write then stores the URL's spelling.
        """
        name = key_name(spelling)
        if not name.startswith("alias/") or name.startswith("alias/aws/"):
            return name
        with self._resolving:
            if spelling not in self._key_ids:
                try:
                    name = key_name(self.call("kms:DescribeKey", KeyId=spelling)["KeyMetadata"]["KeyId"])
                except RejectedError:
                    name = key_name(spelling)
                self._key_ids[spelling] = name
            return self._key_ids[spelling]


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def shortest_prefixes(prefixes: Iterable[str]) -> list[str]:
    """The prefixes without those that another covers, so that nothing is listed twice."""
    kept: list[str] = []
    for prefix in sorted(prefixes):
        if not kept or not prefix.startswith(kept[-1]):
            kept.append(prefix)
    return kept


def as_tags(tags: dict[str, str]) -> list[dict[str, str]]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]
