"""OpenTofu's state encryption with a passphrase: PBKDF2, then AES-GCM."""

import base64
import hashlib
import json
import os
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from outpub.model.errors import SourceError
from outpub.model.values import Json
from outpub.sources.formats.documents import Document

VARIABLE = "OUTPUB_STATE_PASSPHRASE"
MOST_ITERATIONS = 20_000_000  # OpenTofu's default is 600,000
_NONCE = 12
_USE_TOFU = "Give outpub the configuration's folder, or use: tofu state pull"


def decrypt(document: Document) -> bytes:
    meta = document.get("meta")
    # The entries' names say nothing, since encrypted_metadata_alias can replace them.
    key_settings = (
        [r for entry in meta.values() if (r := _key_settings(entry))] if isinstance(meta, dict) else []
    )
    if document["encryption_version"] != "v0" or not key_settings:
        raise SourceError(f"the state is encrypted, and not with a passphrase alone. {_USE_TOFU}")
    if sum(iterations for _, _, iterations, _ in key_settings) > MOST_ITERATIONS:
        raise SourceError(f"its key needs more than the limit of {MOST_ITERATIONS:,} iterations. {_USE_TOFU}")
    passphrase = os.environ.get(VARIABLE)
    if not passphrase:
        raise SourceError(
            f"the state is encrypted. Put its passphrase in {VARIABLE}, or use: tofu state pull"
        )
    with suppress(ValueError):
        sealed = memoryview(base64.b64decode(str(document["encrypted_data"])))
        for algorithm, salt, iterations, length in key_settings:
            key = hashlib.pbkdf2_hmac(algorithm, os.fsencode(passphrase), salt, iterations, length)
            with suppress(InvalidTag):
                return AESGCM(key).decrypt(sealed[:_NONCE], sealed[_NONCE:], None)
    raise SourceError(
        f"{VARIABLE} does not decrypt the state: it is wrong, the state is damaged, or its method sets aad. "
        f"{_USE_TOFU}"
    )


def _key_settings(entry: Json) -> tuple[str, bytes, int, int] | None:
    """PBKDF2's hash function, salt, iterations and key length. Returns None for other key providers."""
    with suppress(ValueError, RecursionError):
        match json.loads(base64.b64decode(entry)) if isinstance(entry, str) else None:
            case {
                "hash_function": "sha256" | "sha512" as algorithm,
                "salt": str(salt),
                "iterations": int(iterations),
                "key_length": int(length),
            } if iterations > 0 and length in (16, 24, 32):
                return algorithm, base64.b64decode(salt), iterations, length
    return None
