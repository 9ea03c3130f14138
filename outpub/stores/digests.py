"""Short digests in a mark, which tell what outpub wrote from what somebody put there later. A stored format."""

from base64 import urlsafe_b64encode
from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256

from outpub.model.entries import Entry, Stored
from outpub.model.marks import Mark
from outpub.model.passwords import without_passwords
from outpub.model.values import Value, as_text, decoded

_VALUE_LENGTH, _NAME_LENGTH = 6, 3


def with_digest(entry: Entry) -> Entry:
    """Records the value in the mark. Call it only if all of outpub's part of the value came from Terraform."""
    digest = _value_digest(entry.mark, entry.value)
    return entry if digest == entry.mark.digest else replace(entry, mark=replace(entry.mark, digest=digest))


def is_as_written(stored: Stored) -> bool:
    """Whether the entry is plain, and outpub's part of it is known to be what outpub wrote."""
    mark = stored.mark
    return bool(mark and mark.digest and stored.value and mark.digest == _value_digest(mark, stored.value))


def name_digests(fields: Iterable[str]) -> str:
    """Short digests of the fields' names. A bundle has too many fields for its mark to list their names."""
    return "".join(sorted(_digest(name, _NAME_LENGTH) for name in fields))


def digests_in(text: str | None) -> set[str]:
    """The single digests that `name_digests` joined."""
    text = text or ""
    return {text[start : start + _NAME_LENGTH] for start in range(0, len(text), _NAME_LENGTH)}


def wrote_field(bundle: Mark, name: str) -> bool | None:
    """Whether outpub wrote this field of the bundle, or None if the mark has no room to say."""
    if (known := bundle.own_fields) is not None:
        digest = _digest(name, _NAME_LENGTH)
        return digest in known and digest in digests_in(known)
    return None if bundle.foreign_fields is None else name not in bundle.foreign_fields


def _value_digest(mark: Mark, value: Value) -> str | None:
    """A digest of a plain value. A secret has none, since whoever may list marks could test guesses against it."""
    if mark.sensitive or value.sensitive or mark.fields is None:
        return None
    data = decoded(value.data)
    if isinstance(data, dict) and mark.fields:
        data = {name: data[name] for name in mark.fields if name in data}
    elif isinstance(data, dict) and not mark.output:
        data = {name: held for name, held in data.items() if wrote_field(mark, name) is not False}
    texts = map(as_text, data.values() if isinstance(data, dict) else [data])
    if any(without_passwords(text) != text for text in texts):
        return None
    return _digest(as_text(data), _VALUE_LENGTH)


def _digest(text: str, length: int) -> str:
    return urlsafe_b64encode(sha256(text.encode(errors="surrogatepass")).digest()).decode()[:length]
