"""What the provider deletes and keeps, under a stand-in for Terraform that can put its calls in any order."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest

from outpub.model.errors import StoreError
from outpub.provider import applying, claims, messages
from outpub.provider.service import Service
from outpub.provider.values import packed, unpacked
from tests.fakes.terraform_core import Block, Core
from tests.lab.product import CANARY
from tests.lab.stores import SERVED
from tests.lab.target import LAYOUTS, Target
from tests.provider_story import Story, beside, failing_writes

KEYS = {"name", "token", "extra"}
HELD = {"name": "prod", "token": CANARY}


@pytest.fixture
def opened(outpub, open_backend, scope, monkeypatch):
    monkeypatch.setattr(claims, "PATIENCE", 0)

    def open_one(store, layout="entries"):
        target = Target(outpub, open_backend(store), scope, layout, keys=KEYS)
        for name, value in outpub.env.items():
            monkeypatch.setenv(name, value)
        return target

    return open_one


@pytest.fixture
def local(opened, layout):
    return opened("file", layout)


def block(target, token=CANARY, **more):
    return Block(target.url, {"name": "prod"}, {"token": token}, **more)


def as_released(target, core):
    """Takes out the ids, which release 0.2.0 did not have."""
    document = json.loads(target.backend.path.read_text())
    for record in document["entries"].values():
        del record["mark"]["holder"]
    target.backend.path.write_text(json.dumps(document))
    for each in core.objects.values():
        each.attributes["holder"] = None


@pytest.mark.parametrize("store", SERVED)
@pytest.mark.full_run_only("bundle")
def test_replacements_and_a_rename_delete_nothing_in_any_store(opened, store, layout):
    target, core = opened(store, layout), Core()
    first = block(target, secrets_version="1")
    again = block(target, None, secrets_version="1")
    assert core.apply({"a": first})
    assert not core.apply({"a": again}, replace="a", blocked="a") and target.held() == HELD
    assert core.apply({"a": again})
    again.create_before_destroy = True
    assert not core.apply({"a": again}, replace="a", deposes=True)
    assert core.apply({"b": again}, target="b") and core.apply({"b": again})
    assert target.held() == HELD
    assert not [r for r in target.backend.writes() if "delete" in f"{r.method} {r.headers}".lower()]
    assert core.apply({"b": again}) and not core.has_changed
    assert core.apply({}) and target.dump() == {}


@pytest.mark.parametrize("store", SERVED)
def test_a_destroy_after_a_failed_create_leaves_nothing(opened, store):
    target, core = opened(store), Core()
    with failing_writes(target, after=1):
        assert not core.apply({"a": block(target)})
    assert core.apply({}) and target.dump() == {}


@pytest.mark.parametrize("removed", ["a", "b"])
def test_an_entry_stays_until_the_last_resource_that_publishes_it_goes(local, removed):
    core, both = Core(), {"a": block(local), "b": block(local)}
    assert core.apply({"a": both["a"]}) and core.apply(both)
    assert core.apply({}, target=removed) and local.held() == HELD
    assert "another resource holds it too" in core.said
    assert core.apply({}) and local.held() == {}


def test_a_resource_takes_only_its_own_keys_out_of_a_scope_that_it_shares(local):
    core, other = Core(), Block(local.url, {"extra": "x"})
    assert core.apply({"a": block(local), "b": other})
    assert core.apply({"b": other}) and local.held() == {"extra": "x"}
    assert core.apply({"a": block(local), "b": other})
    assert core.apply({}) and local.dump() == {}


def test_two_resources_may_not_give_one_entry_different_values(local):
    assert not (core := Core()).apply({"a": block(local), "b": block(local, "other")})
    assert "different values" in core.said and local.held() == {}


@pytest.mark.parametrize("seed", range(4))
def test_a_rename_that_drops_a_key_removes_that_key_alone(local, seed):
    core = Core(seed)
    assert core.apply({"a": block(local)})
    assert core.apply({"b": Block(local.url, secrets={"token": "new"})})
    assert local.held() == {"token": "new"}


def test_a_rename_whose_destroy_is_planned_too_early_to_know_is_refused(local):
    core = Core()
    assert core.apply({"a": block(local)})
    assert not core.apply({"b": block(local)}, plans_destroys_first=True)
    assert "Add a moved block" in core.said and local.held() == HELD


@pytest.mark.parametrize("token", [CANARY, "for the preview"])
@pytest.mark.parametrize("is_released", [False, True])
def test_another_workspace_changes_no_value_and_deletes_nothing(local, monkeypatch, token, is_released):
    prod, preview = Core(), Core()
    assert prod.apply({"a": block(local)})
    if is_released:
        as_released(local, prod)
    with monkeypatch.context() as patch:
        patch.setenv("TF_WORKSPACE", "preview")
        assert preview.apply({"a": block(local, token)}) == (is_released and token == CANARY)
        assert not preview.apply({"a": block(local, "changed later")})
        assert "perhaps in another workspace" in preview.said
        assert preview.apply({}) and local.held() == HELD
    assert prod.apply({"a": block(local, "rotated")}) and local.held()["token"] == "rotated"
    assert prod.apply({}) and local.held() == {}


def test_a_workspace_that_adopts_the_entries_takes_them_from_the_first(local, monkeypatch):
    old, new = Core(), Core()
    assert old.apply({"a": block(local)})
    with monkeypatch.context() as patch:
        patch.setenv("TF_WORKSPACE", "new")
        assert new.apply({"a": block(local, "new", adopt=True)})
    assert not old.apply({"a": block(local)})
    assert old.apply({}) and local.held()["token"] == "new"


@pytest.mark.parametrize(
    ("backend", "variables"),
    [
        ({"type": "s3", "config": {"bucket": "b", "key": "staging"}}, {}),
        ({"type": "http", "config": {}}, {"TF_HTTP_ADDRESS": "https://git.example/state/staging"}),
    ],
)
def test_another_backend_is_another_state_and_new_credentials_are_not(
    opened, outpub, monkeypatch, backend, variables
):
    local, core = opened("file"), Core()

    def use(**config):
        outpub.write(".terraform/terraform.tfstate", json.dumps({"backend": backend | {"config": config}}))

    use(bucket="b", key="prod", token="one")
    assert core.apply({"a": block(local)})
    use(bucket="b", key="prod", token="two")
    assert core.apply({"a": block(local, "rotated", create_before_destroy=True)}, replace="a")
    use(**({"bucket": "b", "key": "prod"} | backend["config"]))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert not Core().apply({"a": block(local)}) and local.held()["token"] == "rotated"


@pytest.mark.parametrize("create_before_destroy", [False, True])
def test_a_released_state_plans_no_change_and_can_be_replaced(local, create_before_destroy):
    core, versioned = (
        Core(),
        block(local, None, secrets_version="1", create_before_destroy=create_before_destroy),
    )
    assert core.apply({"a": block(local, secrets_version="1")})
    as_released(local, core)
    assert core.apply({"a": versioned}) and not core.has_changed
    for _ in range(2):
        assert core.apply({"a": versioned}, replace="a") and local.held() == HELD
    assert core.apply({}) and local.held() == {}


@pytest.mark.parametrize("secrets", [{"token": None}, {"token": ""}, {"token": "another"}, {}, None])
def test_the_only_copy_outlives_a_run_without_it_and_follows_a_new_url(local, secrets):
    core, moved = Core(), beside(local)
    assert core.apply({"a": block(local, secrets_version="1")})
    later = Block(local.url, {"name": "prod"}, secrets, secrets_version="1")
    for _ in range(2):
        assert core.apply({"a": later}) and local.held() == HELD
    assert not core.has_changed
    assert not core.apply({"a": replace(later, to=moved.url)}, replace="a") and "only copy" in core.said
    assert core.apply({"a": replace(later, to=moved.url)})
    assert (local.held(), moved.held()) == ({}, HELD)
    assert core.apply({"a": replace(later, to=moved.url)}, replace="a") and moved.held() == HELD


@pytest.mark.parametrize("store", ["file", "vault2"])
@pytest.mark.parametrize("value", [CANARY, {"password": CANARY}])
def test_the_only_copy_follows_its_key_to_an_exact_name_and_back(opened, store, value):
    target, core = opened(store), Core()
    assert core.apply({"a": block(target, value, secrets_version="1")})
    before, later = target.held(), block(target, None, secrets_version="1")
    assert core.apply({"a": replace(later, exact_names={"token": f"{target.scope}/own/name"})})
    assert target.backend.is_marked(f"{target.scope}/own", "name")
    assert "token" not in target.held()
    assert core.apply({"a": later}) and target.held() == before


@pytest.mark.parametrize("change", [{"secrets_version": "2"}, {"ignore": ["*token"]}])
def test_a_dropped_secret_goes_with_a_new_version_or_when_it_is_ignored(local, change):
    core, dropped = Core(), Block(local.url, {"name": "prod"}, secrets_version="1")
    assert core.apply({"a": block(local, secrets_version="1")})
    assert core.apply({"a": dropped}) and "may be the only copy" in core.said
    assert core.apply({"a": replace(dropped, **change)}) and local.held() == {"name": "prod"}


@pytest.mark.parametrize("token", [None, ""])
@pytest.mark.parametrize("how", ["update", "no version", "new url", "tainted", "renamed", "replaced"])
def test_a_new_version_without_its_value_fails(local, token, how):
    core = Core()
    assert core.apply({"a": block(local, secrets_version="1")})
    place = beside(local) if how in ("new url", "replaced") else local
    new = block(place, token, secrets_version=None if how in ("no version", "replaced") else "2")
    if how == "tainted":
        core.taint("a")
    assert not core.apply({"b" if how == "renamed" else "a": new}, replace="a" if how == "replaced" else ())
    assert "drop token from secrets" in core.said and local.held() == HELD


def test_a_secret_that_was_never_given_may_stay_null(local):
    core = Core()
    for version in "12":
        assert core.apply({"a": block(local, None, secrets_version=version)}, replace="a")
    assert local.held() == {"name": "prod"}


@pytest.mark.parametrize("how", ["renamed", "new owner", "destroy first", "two steps", "tainted"])
def test_a_new_resource_at_a_new_url_does_not_go_without_the_only_copy(local, how):
    core = Core()
    assert core.apply({"a": block(local, secrets_version="1")})
    new = block(beside(local), None, secrets_version="1", owner="new" if how == "new owner" else "eks")
    if how == "two steps":
        assert core.apply({"b": new}, target="b")
    if how == "tainted":
        core.taint("a")
    assert not core.apply(
        {"a" if how == "tainted" else "b": new}, plans_destroys_first=how == "destroy first"
    )
    assert "moved block" in core.said and local.held() == HELD


@pytest.mark.parametrize("plans_destroys_first", [False, True])
@pytest.mark.parametrize("way_out", ["moved", "version"])
def test_a_rename_with_a_new_url_leaves_no_secret_behind(local, plans_destroys_first, way_out):
    core, place = Core(), beside(local)
    new = block(place, "another", secrets_version="1")
    assert core.apply({"a": block(local, secrets_version="1")})
    assert not core.apply({"b": new}, plans_destroys_first=plans_destroys_first)
    assert "moved block" in core.said and (local.held(), place.held()) == (HELD, {})
    if way_out == "moved":
        core.move("a", "b")
    else:
        new.secrets_version = "2"
    assert core.apply({"b": new}, plans_destroys_first=plans_destroys_first) and local.held() == {}
    assert place.held()["token"] == (CANARY if way_out == "moved" else "another")


def test_two_resources_with_one_owner_are_applied_one_after_the_other(local, monkeypatch):
    """Terraform applies them at once. Each would plan from a store that the other is about to change."""
    service, plans, inside = Service(), [], threading.Barrier(2)
    for _ in range(2):
        config = packed(block(local).config)
        plan = service.plan(messages.PlanRequest(packed(None), config, b""))
        plans.append(messages.ApplyRequest(packed(None), plan.state, config, plan.private))

    def carry_out(*arguments, original=applying.carry_out):
        with suppress(threading.BrokenBarrierError):
            inside.wait(0.3)  # for the other one, if it can get here
        return original(*arguments)

    monkeypatch.setattr(applying, "carry_out", carry_out)
    with ThreadPoolExecutor(2) as pool:
        replies = list(pool.map(service.apply, plans))
    assert inside.broken and not any(reply.diagnostics for reply in replies)
    assert all(unpacked(reply.state)["holder"] in local.backend.path.read_text() for reply in replies)


@pytest.mark.parametrize("seed", range(3))
def test_a_rename_with_a_new_owner_adopts_a_secret_that_it_was_not_given(local, seed):
    core, new = Core(seed), block(local, None, secrets_version="1", owner="new", adopt=True)
    assert core.apply({"a": block(local, secrets_version="1")})
    assert core.apply({"b": new}) and local.held() == HELD
    assert core.apply({"b": block(local, "rotated", secrets_version="2", owner="new")})
    assert local.held()["token"] == "rotated"
    assert core.apply({}) and local.dump() == {}


def fail_creates(patch):
    def plan_change(change, original=applying.plan_change):
        if change.prior is None:
            raise StoreError("out of reach")
        return original(change)

    patch.setattr(applying, "plan_change", plan_change)


@pytest.mark.parametrize("address", ["a", "b"])
def test_a_destroy_after_a_replacement_whose_create_failed_leaves_nothing(local, monkeypatch, address):
    core, new = Core(), block(local) if address == "a" else block(local, owner="new", adopt=True)
    assert core.apply({"a": block(local)})
    with monkeypatch.context() as patch:
        fail_creates(patch)
        assert not core.apply({address: new}, replace="a") and local.held() == HELD
    assert core.apply({}) and local.dump() == {}


def test_a_replacement_whose_create_never_starts_says_how_to_remove_the_entries(local):
    core = Core()
    assert core.apply({"a": block(local)})
    assert not core.apply({"a": block(local)}, replace="a", blocked="a")
    assert "Apply again first" in core.said
    assert core.apply({"a": block(local)}) and core.apply({}) and local.dump() == {}


@pytest.mark.parametrize("is_submodule", [False, True])
def test_an_empty_readers_folder_stops_a_destroy_only_if_it_is_a_submodule(opened, tmp_path, is_submodule):
    target, core, folder = opened("file"), Core(), tmp_path / "repository" / "hand"
    folder.mkdir(parents=True)
    if is_submodule:
        (folder.parent / ".gitmodules").write_text('[submodule "hand"]\n\tpath = hand\n')
    assert core.apply({"a": block(target, readers=[str(folder)])})
    assert core.apply({}) != is_submodule
    assert target.held() == (HELD if is_submodule else {})


@pytest.mark.parametrize("writes", range(4))
def test_a_new_version_that_failed_in_a_replacement_is_written_by_the_next_apply(opened, writes):
    target, core = opened("vault2"), Core()
    assert core.apply({"a": Block(target.url, secrets={"token": "old"}, secrets_version="1")})
    new = Block(target.url, secrets={"token": "new"}, secrets_version="2", create_before_destroy=True)
    with failing_writes(target, after=writes):
        assert not core.apply({"a": new}, replace="a")
    assert core.apply({"a": new}, replace="a") and target.held() == {"token": "new"}


def test_one_vault_under_two_addresses_is_no_other_place_but_another_namespace_is(opened, monkeypatch):
    target, core = opened("vault2"), Core()
    assert core.apply({"a": block(target)})
    monkeypatch.setenv("VAULT_ADDR", target.backend.server.url)
    assert core.apply({"a": block(target, "rotated")}) and target.held()["token"] == "rotated"
    other = opened("vault2")  # the same server at a third address, where the entries then vanish
    for key in HELD:
        other.backend.api("DELETE", f"secret/metadata/{target.scope}/{key}")
    for blocks in ({"a": block(target)}, {}):
        assert not core.apply(blocks) and "this run reaches the mount secret" in core.said
    assert target.held() == {}


def test_a_new_url_with_the_same_names_empties_the_old_place_only_if_it_is_another(opened):
    old, new, core = opened("gcp"), opened("gcp"), Core()
    assert core.apply({"a": block(old, secrets_version="1")})
    assert core.apply({"a": block(old.using(**{"tag.team": "x"}), None, secrets_version="1")})
    assert old.held() == HELD
    assert core.apply({"a": block(new, None, secrets_version="1")})
    assert (old.held(), new.held()) == ({}, HELD)


@pytest.mark.parametrize("version", [None, "1"])
def test_a_resource_that_adopts_an_entry_never_removes_the_earlier_owners_fields(opened, version):
    target, mail = opened("file"), Core()
    shared = Block(target.url, exact_names={"app": f"{target.scope}/app"}, secrets_version=version)
    assert Core().apply({"a": replace(shared, owner="rds", secrets={"app": {"password": CANARY}})})
    adopting = replace(shared, owner="mail", secrets={"app": {"smtp": "x"}}, adopt=True)
    for _ in range(2):
        assert mail.apply({"a": adopting})
    assert json.loads(target.backend.get(target.scope, "app")) == {"password": CANARY, "smtp": "x"}
    assert mail.apply({}) and json.loads(target.backend.get(target.scope, "app")) == {"password": CANARY}


@pytest.mark.parametrize("store", ["file", "vault2"])
def test_the_field_names_of_a_secret_are_not_in_the_state(opened, store):
    target, core = opened(store), Core()
    assert core.apply({"a": Block(target.url, {"name": {"shown": "x"}}, {"token": {CANARY: "x"}})})
    fields = core.objects["a"].attributes["fields"]
    assert fields == {"name": ["shown" if store == "file" else "value"], "token": None}


@pytest.mark.parametrize(
    "seed", [*range(16), *(pytest.param(seed, marks=pytest.mark.full_run_only) for seed in range(16, 200))]
)
def test_a_declared_value_is_in_the_store_after_any_apply_that_succeeds(opened, seed):
    Story(Core(seed), opened("file", LAYOUTS[seed % 2]), seed).tell(steps=10)
