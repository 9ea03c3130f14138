"""A state and plans as the real Google and Azure providers write them."""

import pytest

from tests.estate import reading
from tests.lab.isolation import DATA
from tests.unit.estate.cases import AZURE, GCP, checked, moments_of, planned


def recorded(name):
    return (DATA / "clouds" / f"{name}.json").read_text()


@pytest.mark.parametrize(
    ("store", "key", "field", "verdict"),
    [
        (GCP, "db", "password", "ok"),
        (GCP, "db", "absent", "broken NO_FIELD"),
        (GCP, "abandoned", "absent", "unknown FIELDS_UNKNOWN"),
        (AZURE, "db", "password", "ok"),
        (AZURE, "db", "absent", "broken NO_FIELD"),
    ],
)
def test_the_fields_of_a_value_in_the_state_are_checked(store, key, field, verdict):
    assert checked(moments_of(recorded("state"))[0], store, reading(key, field)).verdicts == [verdict]


@pytest.mark.parametrize(
    ("plan", "store", "key", "changes"),
    [
        ("field", GCP, "db", ["broken FIELD_REMOVED"]),
        ("field", AZURE, "db", ["broken FIELD_REMOVED"]),
        ("field", GCP, "abandoned", []),
        ("removed", GCP, "db", ["broken VALUE_LOST"]),
        ("removed", GCP, "abandoned", []),
        ("removed", AZURE, "db", ["broken ENTRY_REMOVED"]),
        ("disabled", GCP, "db", ["broken VALUE_LOST"]),
        ("disabled", AZURE, "db", []),
        ("renamed", GCP, "db", ["broken ENTRY_RENAMED"]),
        ("renamed", AZURE, "db", ["broken ENTRY_RENAMED"]),
        ("renamed", GCP, "db2", []),
    ],
)
def test_what_a_plan_takes_away(plan, store, key, changes):
    assert planned(recorded(f"{plan}.plan"), store, reading(key, "password")).changes == changes
