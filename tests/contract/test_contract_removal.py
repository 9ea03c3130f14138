"""Every store, in both layouts, removes only what it is asked to, and only what is outpub's."""

from dataclasses import replace

from outpub.model.urls import Url
from outpub.stores.registry import rules_for
from tests.lab.full_run import REPEATED_BUNDLES
from tests.lab.product import CANARY, Secret
from tests.lab.target import OTHER_LINEAGE, Target, client_of

pytestmark = REPEATED_BUNDLES


def test_a_gone_output_is_kept_until_pruned_and_can_return(target):
    target.apply({"host": "old", "port": 5432})
    assert target.apply({"host": "new"}, serial=2).actions == {"host": "update", "port": "orphaned"}
    with target.untouched():
        assert target.plan({"host": "new"}, "--prune", serial=2).actions["port"] == "delete"
    assert target.held() == {"host": "new", "port": "5432"}

    assert target.apply({"host": "new"}, "--prune", serial=2).done >= {"port"}
    assert target.held() == {"host": "new"}
    with target.untouched():
        assert target.apply({"host": "new"}, "--prune", serial=2).actions == {"host": "unchanged"}

    assert target.apply({"host": "new", "port": 5432}, serial=3).actions["port"] == "create"
    assert target.held() == {"host": "new", "port": "5432"}


def test_after_destroy_the_scope_is_free_for_any_state(target):
    target.apply({"host": "db", "password": Secret()}, serial=9)
    assert target.destroy().actions == {"host": "delete", "password": "delete"}
    assert target.dump() == {}
    with target.untouched():
        assert target.destroy().actions == {}

    target.apply({"password": Secret("another")}, lineage=OTHER_LINEAGE)
    assert target.held() == {"password": "another"}
    with target.untouched():
        target.apply({"password": Secret("another")}, "--prune", lineage=OTHER_LINEAGE)


def test_prune_and_destroy_leave_unmarked_entries(target):
    target.backend.put_foreign(target.scope, "theirs", CANARY)
    theirs = target.dump()
    target.apply({"host": "db", "port": 5432})
    assert target.apply({"host": "db"}, "--prune", serial=2).actions == {
        "host": "unchanged",
        "port": "delete",
    }
    target.destroy()
    assert target.dump() == theirs


def test_an_entry_that_somebody_took_over_is_no_longer_ours_to_destroy(target):
    target.apply({"host": "db"})
    target.put_foreign("host", "theirs now")
    with target.untouched():
        target.destroy()


def test_sibling_nested_and_parent_scopes_are_left_alone(target):
    parent = target.scope.rpartition("/")[0]
    neighbours = [target.at(scope) for scope in (f"{target.scope}2", f"{target.scope}/addons", parent)]
    for neighbour in neighbours:
        neighbour.apply({"host": neighbour.scope}, serial=9)
    before = target.backend.dump(parent)

    assert target.apply({"port": 5432}, "--prune").actions == {"port": "create"}
    assert target.destroy().actions == {"port": "delete"}
    assert target.backend.dump(parent) == before
    assert len(before) == len(neighbours)


def test_prune_takes_only_this_owners_entries_and_destroy_takes_every_owners(outpub, backend, scope):
    target = Target(outpub, backend, scope)
    target.apply({"theirs": "x"}, lineage=OTHER_LINEAGE)
    target.apply({"host": "db", "port": 5432})
    target.apply({"host": "db"}, "--prune", serial=2)
    assert target.held() == {"host": "db", "theirs": "x"}
    target.destroy()
    assert target.dump() == {}


def test_the_two_layouts_of_a_scope_leave_each_other_alone(target):
    """Both exist while consumers move from one to the other."""
    replace(target, layout="entries" if target.bundled else "bundle").apply({"old": "db"})
    other = target.dump()
    assert target.apply({"host": "db"}, "--prune").actions == {"host": "create"}
    target.destroy()
    assert target.dump() == other


def test_unmarking_an_entry_leaves_its_value_to_nobody(outpub, backend, scope):
    target = Target(outpub, backend, scope)
    target.apply({"host": "db", "password": Secret()})
    held, prefix = target.held(), rules_for(Url.parse(target.url)).prefix
    with client_of(target) as client:
        marked = [stored for stored in client.marked_under(prefix) if stored.mark.scope == prefix]
        assert sorted(stored.mark.output for stored in marked) == ["host", "password"]
        for stored in marked:
            client.unmark(stored)
    assert target.held() == held and not any(map(target.is_marked, held))
