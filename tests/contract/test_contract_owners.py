"""Every store, in both layouts, keeps owners apart, and a guard leaves it untouched."""

from dataclasses import replace

from tests.lab.full_run import REPEATED_BUNDLES
from tests.lab.product import CANARY, LINEAGE
from tests.lab.target import OTHER_LINEAGE

pytestmark = REPEATED_BUNDLES

REFUSED = 3


def test_an_unmarked_entry_is_refused_whatever_its_value_until_adopted(target):
    target.put_foreign("host", "db")
    with target.untouched():
        refused = target.apply({"host": "db", "port": 5432}, code=REFUSED)
    assert refused.guards == ["not-ours"] and "--adopt" in refused.refusal and not refused.done

    target.apply({"host": "db", "port": 5432}, "--adopt")
    assert target.held() == {"host": "db", "port": "5432"}
    assert target.is_marked("host")
    with target.untouched():
        target.apply({"host": "db", "port": 5432})


def test_somebody_elses_secret_is_not_shown_as_the_old_value(target):
    target.put_foreign("host", CANARY)
    # The fixture fails any run that prints the canary.
    assert "host" in target.run("plan", {"host": "db"}, "--adopt").stdout
    assert target.apply({"host": "db"}, "--adopt").changes["host"]["before"] is None


def test_another_states_entries_are_refused_until_adopted(target):
    target.apply({"host": "db"}, serial=9)
    with target.untouched():
        refused = target.apply({"host": "db", "port": 5432}, lineage=OTHER_LINEAGE, code=REFUSED)
    assert "--adopt" in refused.refusal and LINEAGE in refused.refusal

    # Serials of different lineages say nothing about age.
    target.apply({"host": "db"}, "--adopt", lineage=OTHER_LINEAGE)
    with target.untouched():
        assert OTHER_LINEAGE in target.apply({"host": "new"}, serial=10, code=REFUSED).refusal


def test_an_input_with_no_lineage_updates_a_states_entries_and_keeps_their_owner(target):
    target.apply({"host": "old", "port": 5432})
    target.apply({"host": "new"}, "--prune", lineage=None)
    assert target.held() == {"host": "new", "port": "5432"}
    with target.untouched():
        assert LINEAGE in target.apply({"host": "x"}, lineage=OTHER_LINEAGE, code=REFUSED).refusal


def test_entries_with_no_lineage_are_pruned_by_such_an_input_and_gain_a_lineage_freely(target):
    target.apply({"host": "db", "port": 5432}, lineage=None)
    target.apply({"host": "db"}, "--prune", lineage=None)
    assert target.held() == {"host": "db"}
    target.apply({"host": "db"})
    with target.untouched():
        assert LINEAGE in target.apply({"host": "db"}, lineage=OTHER_LINEAGE, code=REFUSED).refusal


def test_an_entry_marked_for_another_scope_is_refused_even_with_adopt(target):
    if target.url.startswith("file://"):
        # It forbids no character, so only a bundle and an entry can meet there.
        bundle = replace(target.at(f"{target.scope}/host"), layout="bundle")
        entries = replace(target, layout="entries")
        first, second = (entries, bundle) if target.bundled else (bundle, entries)
    else:
        # * becomes -, so these two scopes share their names.
        first, second = target.at(f"{target.scope}-a"), target.at(f"{target.scope}*a")
    first.apply({"host": "db"})
    with first.untouched():
        refused = second.apply({"host": "other", "port": 5432}, "--adopt", code=REFUSED)
        second.destroy()
    assert set(refused.guards) == {"other-scope"} and first.scope in refused.refusal


def test_a_change_from_an_older_state_is_refused_until_allowed(target):
    target.apply({"host": "a", "port": 1}, serial=4)
    target.apply({"host": "a", "port": 2}, serial=7)
    with target.untouched():
        target.apply({"host": "a", "port": 2}, serial=5)
        # The entry that would change was written at serial 4; the scope has seen 7.
        assert "--allow-stale" in target.apply({"host": "b", "port": 2}, serial=5, code=REFUSED).refusal
        assert "--allow-stale" in target.apply({"host": "a"}, "--prune", serial=5, code=REFUSED).refusal
    target.apply({"host": "b", "port": 2}, "--allow-stale", serial=5)
    assert target.held() == {"host": "b", "port": "2"}


def test_a_prune_of_everything_or_of_too_much_is_refused(target):
    target.apply({"host": "db", **{f"old{number}": "x" for number in range(11)}})
    with target.untouched():
        assert "destroy" in target.apply({}, "--prune", "--max-deletes", 99, serial=2, code=REFUSED).refusal
        refused = target.apply({"host": "new"}, "--prune", serial=2, code=REFUSED)
    assert "--max-deletes" in refused.refusal and "11" in refused.refusal

    target.apply({"host": "new"}, "--prune", "--max-deletes", 11, serial=2)
    assert target.held() == {"host": "new"}
