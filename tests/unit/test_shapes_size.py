import gzip
import io
import tracemalloc

import pytest

from outpub.model.errors import SourceError
from outpub.sources.formats import scanner, text
from outpub.sources.formats.parse import parse
from tests.lab.product import CANARY, state
from tests.sources import MIB, large_state, texts


class Counted(io.BytesIO):
    taken = 0

    def read(self, size):
        data = super().read(size)
        self.taken += len(data)
        return data


class Pipe(Counted):
    def seekable(self):
        return False


class Endless:
    def __init__(self, head, filler):
        self.head, self.filler, self.taken = head, filler, 0

    def read(self, size):
        data, self.head = self.head[:size] or self.filler * (size // len(self.filler)), self.head[size:]
        self.taken += len(data)
        return data


@pytest.mark.parametrize("indent", [2, None], ids=["terraform", "tofu"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_only_the_ends_of_a_large_file_are_read(indent, encoding):
    file = Counted(large_state(16, indent).decode().replace("\n", "\r\n").encode(encoding))
    found = parse(file)
    assert texts(found.outputs) == {"token": CANARY} and found.owner.serial == 7
    assert file.taken < 7 * MIB


@pytest.mark.parametrize(
    "make",
    [
        lambda: Pipe(large_state(32)),
        lambda: Counted(large_state(32, sort_keys=True)),
        lambda: Counted(gzip.compress(large_state(32), 1)),
    ],
    ids=["pipe", "sorted keys", "gzip"],
)
def test_a_state_that_must_be_read_whole_is_never_held_whole(make):
    stream = make()
    tracemalloc.start()
    try:
        found = parse(stream)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert texts(found.outputs) == {"token": CANARY} and found.owner.serial == 7
    assert peak < 12 * MIB


@pytest.mark.parametrize("indent", [2, None], ids=["terraform", "tofu"])
def test_a_large_truncated_file_is_refused_even_if_it_ends_in_a_brace(indent):
    whole = large_state(4, indent).rstrip()
    end = len(whole)
    for _ in range(6):
        end = whole.rindex(b"}", 0, end - 1) + 1
        with pytest.raises(SourceError, match="truncated"):
            parse(io.BytesIO(whole[:end]))


def test_outputs_larger_than_the_window_arrive_whole():
    outputs = {"text": "é" * 2 * MIB, "list": ["x" * 100] * 20_000}
    found = parse(Pipe(state(outputs).encode()))
    assert {name: value.data for name, value in found.outputs.items()} == outputs


@pytest.mark.parametrize(
    ("head", "filler", "cause", "most"),
    [
        (b"", b"\0", "first 32 MiB hold no JSON", 4 * 40),  # zeros read as UTF-32
        (b"", b"y\n", "first 32 MiB hold no JSON", 40),
        (b"", b"{}\n", "documents with no names", 2),
        (b'{"a": {"value": "', b"x", "limit of 32 MiB", 40),
        (b'{"a": {"value": ', b"[", "nested deeper", 2),
        (b'{"resources": ', b"[", "nested deeper", 2),
    ],
)
def test_endless_input_is_refused_early(head, filler, cause, most):
    stream = Endless(head, filler)
    with pytest.raises(SourceError, match=cause):
        parse(stream)
    assert stream.taken <= most * MIB


def test_nesting_has_a_limit_well_below_pythons():
    def nested(depth):
        return io.BytesIO(b'{"a": {"value": %b}}' % (b"[" * depth + b"1" + b"]" * depth))

    assert parse(nested(100)).outputs["a"].text.count("[") == 100
    with pytest.raises(SourceError, match="output a is nested deeper than the limit of 100"):
        parse(nested(101))


def test_decompression_has_a_limit(monkeypatch):
    monkeypatch.setattr(text, "LARGEST_INPUT", 8 * MIB)
    with pytest.raises(SourceError, match="limit of 8 MiB"):
        parse(io.BytesIO(gzip.compress(b'{"resources": [' + b" " * 9 * MIB)))


def test_the_number_of_parts_has_a_limit(monkeypatch):
    monkeypatch.setattr(scanner, "MOST_STEPS", 1000)
    with pytest.raises(SourceError, match="limit of 1,000 parts"):
        parse(Endless(b'{"resources": [', b"0,"))
