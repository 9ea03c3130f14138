"""The outputs of a scope that somebody else has published, from its entries and their marks."""

import re
from base64 import b64decode
from collections.abc import Iterable

from outpub.model.entries import Stored
from outpub.model.errors import SourceError
from outpub.model.outputs import Snapshot
from outpub.model.values import UNKNOWN, Json, Value, compact_json, decoded


def published_snapshot(entries: Iterable[Stored]) -> Snapshot:
    """The outputs that a published scope holds.

    A sensitive value that was not read is unknown. A Secret needs only its entry's name.
    """
    outputs, derived, encoded = {}, {}, {}
    for stored in entries:
        assert stored.mark is not None
        key = stored.mark.output
        is_encoded = stored.mark.derived and bool(re.search(r"[.-]base64$", key))
        if is_encoded:
            key = key[: -len(".base64")]
            encoded[key] = stored.mark.output
        # What somebody pasted over a plain entry may be a secret.
        value = Value(_data(stored, is_encoded), stored.sensitive or stored.was_edited)
        if stored.mark.derived and not (is_encoded and "." not in key):
            derived[key] = value
        else:
            outputs[key] = value
    return Snapshot(outputs, derived=derived, encoded=encoded)


def _data(stored: Stored, is_encoded: bool) -> Json:
    """The data behind a stored text.

    A store keeps text. Lists and maps are told by the form in which outpub writes them.
    """
    if stored.value is None:
        return UNKNOWN
    text = stored.value.text
    if is_encoded:
        try:
            text = b64decode(text, validate=True).decode()
        except ValueError:
            raise SourceError(
                f"{stored.name} is not the base64 that its name says. Have it published again."
            ) from None
    data = decoded(text)
    return data if compact_json(data) == text else text
