"""Values, marks and references, against seeded random input."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outpub.model.entries import Entry, Stored
from outpub.model.errors import ConfigError
from outpub.model.marks import Mark, Owner
from outpub.model.outputs import Snapshot
from outpub.model.references import Reference, format_steps, parse_steps
from outpub.model.urls import Url
from outpub.model.values import Value, as_text, parse_json
from tests.lab.product import CANARY

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(JSON, max_size=3))
def test_anything_but_a_string_is_compact_sorted_json(data):
    expected = json.dumps(data, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert as_text(parse_json(json.dumps(data, indent=1))) == expected


@pytest.mark.parametrize("digits", ["0.0000001", "12345678901234567890", "1.30", "-0", "0." + "3" * 155])
def test_a_number_keeps_its_digits(digits):
    assert as_text(parse_json(f"[{digits}]")) == f"[{digits}]"


def test_whatever_holds_a_sensitive_value_hides_it():
    value, mark = Value({"a": [CANARY]}, sensitive=True), Mark("a", "b", sensitive=True)
    for holder in (
        value,
        Entry("n", value, mark),
        Stored("n", mark, value, True, detail=CANARY),
        Snapshot({"x": value}),
    ):
        assert CANARY not in f"{holder} {holder!r}"


@given(
    st.builds(
        Mark, st.text(), st.text(), st.booleans(), st.booleans(), st.builds(Owner, st.text(), st.integers())
    )
)
def test_a_mark_is_ascii_and_reads_back(mark):
    assert mark.encode().isascii() and Mark.decode(mark.encode()) == mark


@given(st.text() | JSON.map(json.dumps))
def test_other_text_is_no_mark(text):
    assert Mark.decode(text) is None


@given(st.lists(st.text() | st.integers(0, 10**6), min_size=1, max_size=5).map(tuple))
def test_any_path_can_be_written_and_read_back(steps):
    assert parse_steps(format_steps(steps)) == steps


@settings(max_examples=1500)
@given(st.text('ab01.[]"\\ u\né-', max_size=14) | st.text())
def test_any_text_is_a_reference_or_a_clear_error(text):
    with suppress(ConfigError):
        reference = Reference.parse(text)
        assert Reference.parse(str(reference)) == reference


@given(st.text("ab/?&=%@.:#2", max_size=20))
def test_any_url_is_read_or_a_clear_error(rest):
    with suppress(ConfigError):
        assert Url.parse(f"ssm://{rest}").scheme == "ssm"


@pytest.mark.parametrize("version", [1, 2])
def test_a_mark_keeps_its_holder(version):
    mark = Mark("prod/eks", "token", True, owner=Owner(anchor="eks", holder="3f9c"), version=version)
    assert Mark.decode(mark.in_description("my own words")) == mark
    assert mark.owner.same_as(Owner(anchor="eks", holder="other"))
    assert mark.owner.has_other_holder_than(Owner(anchor="eks", holder="other"))
    assert not mark.owner.has_other_holder_than(Owner(anchor="eks"))
