"""Publish Terraform outputs to secret stores, and generate the manifests that consume them.

The names in `__all__` are the whole public API. Keyword arguments are named as the command line's flags.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from outpub.api import (
        IncompleteError,
        OutpubError,
        RefusedError,
        Report,
        apply,
        destroy,
        plan,
        render,
    )

__all__ = ["IncompleteError", "OutpubError", "RefusedError", "Report", "apply", "destroy", "plan", "render"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Loaded on first use, so that the command line imports only what its command needs."""
        if name not in __all__:
            raise AttributeError(f"module 'outpub' has no attribute {name!r}")
        return getattr(import_module("outpub.api"), name)
