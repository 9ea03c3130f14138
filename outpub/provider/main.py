"""`outpub-provider`, which Terraform starts through the launcher that `outpub provider install` writes."""

import gc
import logging
import os
import signal
import sys

# Terraform sets this for every provider, to tell a start by hand from its own.
_COOKIE = "TF_PLUGIN_MAGIC_COOKIE"


def main() -> None:
    if _COOKIE not in os.environ:
        sys.exit("Terraform starts this program itself. Run: outpub provider install")
    # Ctrl-C reaches every process of the terminal. Terraform then asks its providers to stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Terraform logs a provider's stderr, and an SDK's log may hold a value.
    logging.disable()
    # As in the command line, looking for garbage would take a good part of so short a life.
    gc.set_threshold(200_000)
    try:
        from outpub.provider.server import serve
    except ImportError:
        # Terraform shows only the first line of a provider that fails to start.
        print("the provider needs outpub's provider extra. Install it with: pip install 'outpub[provider]'")
        sys.exit(1)
    serve()
    gc.freeze()
