"""Notices `ignore_changes = [secrets]`, which reaches a plan as `secrets = null` since no state has them.

Terraform validates each resource just before it plans it, and shows the arguments as they are written then.
"""

import threading

from outpub.provider.values import Attributes, data_of


class WrittenArguments:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._without_secrets: list[Attributes] = []
        self._with_secrets: list[tuple[Attributes, set[str]]] = []  # with the secrets' keys

    def note(self, config: Attributes) -> None:
        secrets = data_of(config["secrets"])
        with self._lock:
            if secrets is None:
                self._without_secrets.append(config)
            else:
                keys = set(secrets) if isinstance(secrets, dict) else set()
                self._with_secrets.append((config | {"secrets": None}, keys))

    def are_secrets_ignored(self, config: Attributes, prior: Attributes) -> bool:
        """Whether a resource that is planned with no secrets was written with some."""
        with self._lock:
            if config["secrets"] is not None or config in self._without_secrets:
                return False
            # Other arguments may be ignored too, and then differ from those that were written.
            if any(_place(written) == _place(config) for written, _ in self._with_secrets):
                return True
            if any(_place(written) == _place(config) for written in self._without_secrets):
                return False
            return any(keys & set(prior["names"] or ()) for _, keys in self._with_secrets)


def _place(config: Attributes) -> tuple[object, object]:
    return config["to"], config["owner"]
