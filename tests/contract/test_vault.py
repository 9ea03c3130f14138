"""How entries lie in a real Vault, beside other people's."""

import json
import secrets
from dataclasses import replace

import pytest

from tests.lab.front import HANG_UP
from tests.lab.product import CANARY, LINEAGE, Secret
from tests.lab.programs import run
from tests.lab.target import OTHER_LINEAGE


def metadata(kv2, key):
    return kv2.backend.api("GET", f"secret/metadata/{kv2.scope}/{key}")


def before_first(target, method, part, action):
    """Act once, just before outpub's first such request reaches Vault."""

    def fault(request, handler):
        if request.method == method and part in request.path:
            target.backend.front.fault = None
            action()
        return handler(request)

    target.backend.front.fault = fault


def test_vaults_own_cli_reads_the_value_and_a_bundles_fields(kv, vault):
    def field(name, path):
        return run("vault", "kv", "get", f"-field={name}", f"{kv.backend.mount}/{path}", env=vault.env).stdout

    outputs = {"password": Secret(), "big": 9007199254740993, "ttl": "never", "größe": "a?b#c%20"}
    kv.apply(outputs)
    assert field("value", f"{kv.scope}/password") == CANARY
    assert field("value", f"{kv.scope}/größe") == "a?b#c%20"
    replace(kv, layout="bundle").apply(outputs)
    assert [field(name, kv.scope) for name in ("big", "ttl")] == ["9007199254740993", "never"]


def test_the_mark_is_where_the_manual_says(kv):
    kv.apply({"host": "db"}, serial=3)
    fields, _, about = kv.backend.secret(f"{kv.scope}/host")
    mark = {"scope": kv.scope, "output": "host", "sensitive": False, "derived": False, "lineage": LINEAGE}
    mark["digest"] = "e9wl0W"
    assert (fields, json.loads(about["outpub.mark"])) == ({"value": "db"}, {"outpub": 1, **mark, "serial": 3})


def test_a_scope_with_characters_that_urls_reserve_is_stored_as_it_is(kv):
    kv.outpub(*kv.at(f"{kv.scope}/a b%3Fc%23d%2525").command("apply", {"host": "db"}))
    assert list(kv.dump()) == [f"{kv.scope}/a b?c#d%25/host"]


def test_other_fields_survive_adoption_change_and_destroy(kv):
    name, theirs = f"{kv.scope}/host", {"user": "admin", "port": 5432, "nested": {"a": [1]}}
    kv.backend.put(name, {**theirs, "value": "old"}, {})
    kv.apply({"host": "db"}, "--adopt")
    kv.apply({"host": "new"}, serial=2)
    assert kv.backend.secret(name)[0] == {**theirs, "value": "new"}
    kv.destroy()
    assert kv.backend.secret(name)[::2] == (theirs, {})


def test_adopting_a_secret_as_a_bundle_keeps_its_other_fields_and_their_types(kv):
    kv.backend.put(kv.scope, {"host": "old", "port": 5432, "tls.crt": "pem"}, {})
    replace(kv, layout="bundle").apply({"host": "db"}, "--adopt")
    assert kv.backend.secret(kv.scope)[0] == {"host": "db", "port": 5432, "tls.crt": "pem"}


def test_tags_and_a_new_owner_add_no_version_and_keep_other_peoples_settings(kv2):
    kv2.apply({"host": "db"})
    custom = {**metadata(kv2, "host")["custom_metadata"], "team": "theirs"}
    settings = {"max_versions": 3, "cas_required": True, "delete_version_after": "8760h0m0s"}
    kv2.backend.api("POST", f"secret/metadata/{kv2.scope}/host", {"custom_metadata": custom, **settings})

    tagged = kv2.using(**{"tag.cost": "platform"})
    assert tagged.apply({"host": "db"}).actions == {"host": "update"}
    tagged.apply({"host": "db"}, "--adopt", lineage=OTHER_LINEAGE)
    now = metadata(kv2, "host")
    assert (now["custom_metadata"]["team"], now["custom_metadata"]["cost"]) == ("theirs", "platform")
    assert {**settings, "current_version": 1}.items() <= now.items()

    # This version has a deletion time, a year away.
    tagged.apply({"host": "new"}, serial=2, lineage=OTHER_LINEAGE)
    with kv2.untouched():
        tagged.apply({"host": "new"}, serial=2, lineage=OTHER_LINEAGE)
    assert kv2.destroy().actions == {"host": "delete"}


def test_delete_is_final_by_default(kv2):
    kv2.apply({"host": "db"})
    kv2.destroy()
    assert metadata(kv2, "host") is None


def test_a_soft_delete_can_be_undone_and_does_not_block_the_name(kv2):
    soft = kv2.using(delete="soft")
    soft.apply({"host": "db", "port": 5432})
    soft.destroy()
    with kv2.untouched():
        assert soft.destroy().actions == {}
    kv2.backend.api("POST", f"secret/undelete/{kv2.scope}/port", {"versions": [1]})
    assert soft.apply({"host": "new"}, lineage=OTHER_LINEAGE).actions["host"] == "create"
    assert soft.held() == {"host": "new", "port": "5432"}


@pytest.mark.parametrize("how", ["delete", "destroy"])
def test_a_version_removed_by_hand_is_written_again(kv2, how):
    kv2.apply({"host": "db"})
    kv2.backend.api("POST", f"secret/{how}/{kv2.scope}/host", {"versions": [1]})
    kv2.apply({"host": "db"})
    assert kv2.held() == {"host": "db"}


def test_somebody_elses_soft_deleted_secret_needs_adopting(kv2):
    kv2.put_foreign("host", "theirs")
    kv2.backend.api("DELETE", f"secret/data/{kv2.scope}/host")
    with kv2.untouched():
        assert "--adopt" in kv2.apply({"host": "db"}, code=3).refusal


def test_a_mark_whose_value_never_came_is_removed_by_destroy(kv2):
    front = kv2.backend.front
    front.fault = lambda request, handler: (
        kv2.backend.error("invalid") if b'"cas"' in request.body else handler(request)
    )
    kv2.apply({"host": "db"}, code=1)
    assert metadata(kv2, "host")["current_version"] == 0
    kv2.destroy()
    assert metadata(kv2, "host") is None


def test_a_secret_made_after_the_plan_is_neither_overwritten_nor_marked(kv):
    before_first(kv, "GET", f"{kv.scope}/host", lambda: kv.put_foreign("host", "theirs"))
    assert "somebody else" in kv.apply({"host": "db"}, code=1).errors
    assert (kv.held(), kv.is_marked("host")) == ({"host": "theirs"}, False)


@pytest.mark.parametrize("part", ["/metadata/", "/data/"])
def test_a_secret_made_around_the_mark_is_neither_overwritten_nor_left_marked(kv2, part):
    theirs = {"data": {"value": "theirs"}}
    before_first(kv2, "POST", part, lambda: kv2.backend.api("POST", f"secret/data/{kv2.scope}/host", theirs))
    assert "somebody else" in kv2.apply({"host": "db"}, code=1).errors
    assert (kv2.held(), kv2.is_marked("host")) == ({"host": "theirs"}, False)


def test_check_and_set_stops_an_update_that_lost_a_race(kv2):
    kv2.apply({"host": "old"})
    before_first(kv2, "POST", "/data/", lambda: kv2.tamper("host", "raced"))
    assert "somebody else" in kv2.apply({"host": "new"}, serial=2, code=1).errors
    assert kv2.held() == {"host": "raced"}


def test_an_entry_taken_over_after_the_plan_is_not_pruned(kv):
    kv.apply({"host": "old", "port": 5432})
    before_first(kv, "POST", "/host", lambda: kv.put_foreign("port", "theirs"))
    assert "somebody else" in kv.apply({"host": "new"}, "--prune", serial=2, code=1).errors
    assert kv.held() == {"host": "new", "port": "theirs"}


def test_a_lost_reply_adds_no_second_version(kv2):
    def lose(request, handler):
        reply = handler(request)
        return HANG_UP if b'"cas"' in request.body and reply.status == 200 else reply

    kv2.backend.front.fault = lose
    kv2.apply({"host": "db"})
    assert metadata(kv2, "host")["current_version"] == 1


def test_requests_grow_by_four_for_a_new_entry_and_one_for_an_unchanged_one(kv2):
    outputs, requests = {f"key{number}": "x" for number in range(20)}, kv2.backend.front.requests
    kv2.apply(outputs)
    assert len(requests) <= 4 * len(outputs) + 4
    requests.clear()
    kv2.apply(outputs)
    assert len(requests) <= len(outputs) + 2


def test_a_mount_with_a_slash_must_be_named_in_the_url(kv2):
    mount = f"team{secrets.token_hex(4)}/kv"
    kv2.backend.api("POST", f"sys/mounts/{mount}", {"type": "kv-v2"})
    kv2.backend.mount = mount
    assert f"mount={mount}" in kv2.run("apply", {"host": "db"}, code=1).stderr
    kv2.using(mount=mount).apply({"host": "db"})
    assert kv2.held() == {"host": "db"}
