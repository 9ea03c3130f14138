"""Check the links from Terraform to Kubernetes, and publish Terraform's outputs to secret stores.

The names in `__all__` are the whole public API. Keyword arguments are named as the command line's flags.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from outpub.api import (
        Check,
        IncompleteError,
        OutpubError,
        RefusedError,
        Report,
        Verification,
        apply,
        check,
        destroy,
        plan,
        render,
        verify,
    )

__all__ = [
    "Check",
    "IncompleteError",
    "OutpubError",
    "RefusedError",
    "Report",
    "Verification",
    "apply",
    "check",
    "destroy",
    "plan",
    "render",
    "verify",
]


class _Package(ModuleType):
    def __getattr__(self, name: str) -> object:
        """Loaded on first use, so that the command line imports only what its command needs."""
        if name not in __all__:
            raise AttributeError(f"module 'outpub' has no attribute {name!r}")
        return getattr(import_module("outpub.api"), name)

    def __setattr__(self, name: str, value: object) -> None:
        """Importing the folders `check` and `verify` must not replace the functions of those names."""
        if name not in __all__ or not isinstance(value, ModuleType):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
