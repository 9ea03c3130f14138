"""The Terraform module's life cycle, with real terraform and tofu, against moto and a real Vault."""

import random
import re
import shutil
from base64 import b64encode

import pytest
import yaml

from tests.fakes.aws import action_of
from tests.lab.product import CANARY
from tests.module_root import Root, both_programs

FILE = "file://store.json?scope=prod/eks"
DEPENDANT = """
resource "terraform_data" "dependant" {
  input = module.publish[*].names
  lifecycle { create_before_destroy = true }
}
"""


def traffic(ssm, vault):
    """The keys (written, deleted) since the last call, which must be the same in both stores."""
    in_ssm, in_vault = ([], []), ([], [])
    for request in ssm.writes():
        names = request.json.get("Names") or [request.json.get("Name") or request.json["ResourceId"]]
        in_ssm["Delete" in action_of(request)].extend(name.rpartition("/")[2] for name in names)
    for request in vault.writes():
        # A new entry's mark is a request of its own.
        if request.method == "DELETE" or "/data/" in request.path:
            in_vault[request.method == "DELETE"].append(request.path.rpartition("/")[2])
    ssm.front.requests.clear()
    vault.front.requests.clear()
    assert list(map(sorted, in_ssm)) == list(map(sorted, in_vault))
    return tuple(map(sorted, in_ssm))


def in_file(root):
    text = (root.folder / "store.json").read_text()
    return sorted(set(re.findall(r'"prod/eks/(\w+)"', text)))


@both_programs
@pytest.mark.full_run_only("tofu")
def test_each_step_of_the_life_cycle_writes_and_deletes_only_what_it_must(
    program, outpub, open_backend, scope
):
    ssm, vault = stores = open_backend("ssm"), open_backend("vault2")
    ssm.put_foreign(scope, "theirs", "not ours")
    values = {"arn": "arn:first-value", "extra": "dropped later"}
    root = Root(
        program, outpub, "merge(var.settings.values, { id = terraform_data.upstream.id, token = var.secret })",
        DEPENDANT, to=[store.url(scope) for store in stores], values=values, plain=["arn", "token"],
    )  # fmt: skip

    assert "(known after apply)" in root("plan", "-out=saved")
    assert not ssm.front.requests and not vault.front.requests
    log = root("apply", "saved", env={"TF_LOG": "TRACE"})
    assert traffic(*stores) == (["arn", "extra", "id", "token"], [])
    assert [store.get(scope, "token") for store in stores] == [CANARY, CANARY]
    assert f"[id={vault.get(scope, 'id')}]" in log
    types = {key: ssm.describe(scope, key)["Type"] for key in ("arn", "extra", "token")}
    assert types == {"arn": "String", "extra": "SecureString", "token": "SecureString"}
    assert "token is listed in plain, but Terraform marks it sensitive" in log
    assert f"+ /{scope}/arn" in log
    assert not [value for value in values.values() if value in log + root.state]

    assert "No changes" in root.apply()
    assert not ssm.front.requests and not vault.front.requests

    root.secret = CANARY + "-rotated"
    root.apply()
    assert traffic(*stores) == (["token"], [])
    assert ssm.get(scope, "token") == root.secret

    root.apply(values={"arn": "arn:first-value", "extra": None})
    assert traffic(*stores) == ([], ["extra"])

    vault.front.fault = lambda request, handler: vault.error("denied", CANARY)
    root.apply(values={"arn": "arn:second-value"}, code=1)
    assert traffic(*stores) == ([], [])
    vault.front.fault = None
    root.apply()
    assert traffic(*stores) == (["arn"], [])

    # A failed publish leaves the publisher tainted, and Terraform skips a tainted resource's destroy provisioner.
    vault.front.fault = lambda request, handler: vault.error("denied")
    root.apply(values={"arn": "arn:third-value"}, code=1)
    root.destroy(code=1)
    assert traffic(*stores) == ([], [])
    vault.front.fault = None
    root.destroy()
    assert traffic(*stores) == ([], ["arn", "id", "token"])
    assert list(ssm.dump(scope)) == [f"/{scope}/theirs"] and not vault.dump(scope)


@both_programs
@pytest.mark.full_run_only("tofu")
def test_a_megabyte_of_values_arrives_exactly(program, outpub, open_backend, scope):
    vault, noise = open_backend("vault2"), random.Random(1)
    values = {f"blob{n}": b64encode(noise.randbytes(200_000)).decode() for n in range(4)}
    assert sum(map(len, values.values())) > 2**20
    values |= {"text": 'a\0\r\n "$(b)" `c` ${d} <é😀> ', "empty": ""}
    typed = '{ big = 12345678901234567890123, small = 0.0000001, map = { b = [true, null], a = "<é>" } }'
    root = Root(program, outpub, f"merge(var.settings.values, {typed})", to=[vault.url(scope)], values=values)
    root.apply()
    as_json = {"big": "12345678901234567890123", "small": "0.0000001", "map": '{"a":"<é>","b":[true,null]}'}
    assert {name.rpartition("/")[2]: held[0] for name, held in vault.dump(scope).items()} == values | as_json
    assert len(root.state) < 10_000

    too_much = {"blob": b64encode(noise.randbytes(1_400_000)).decode()}
    assert "The values are too large" in root("plan", values=too_much, code=1)


@both_programs
@pytest.mark.full_run_only("terraform")
def test_entries_can_be_kept_on_destroy_and_adopted_by_the_next_module(program, outpub, open_backend, scope):
    ssm = open_backend("ssm")
    root = Root(program, outpub, to=[ssm.url(scope)], values={"a": "1"})
    root.apply()
    ssm.front.requests.clear()
    # The way out when a store is gone: the setting counts, though the apply that brings it fails.
    root.apply(remove_on_destroy=False, to=["ssm://a//b"], code=1)
    assert "The entries are kept" in root.destroy()
    assert not ssm.front.requests

    root.settings["to"] = [ssm.url(scope)]
    assert "Set adopt = true" in root.apply(remove_on_destroy=True, values={"a": "2"}, code=1)
    root.apply(count=0)
    assert ssm.get(scope, "a") == "1" and not ssm.writes()

    root.apply(count=1, adopt=True)
    assert ssm.get(scope, "a") == "2"
    assert root.outputs["anchor"] in ssm.describe(scope, "a")["Description"]
    root.apply(count=0)
    assert not ssm.dump(scope)


@both_programs
@pytest.mark.full_run_only("tofu")
def test_a_dropped_key_outlives_the_manifest_that_names_it_by_one_apply(program, outpub):
    secret = {"folder": "gitops", "name": "apps/eks", "secret_store": "main"}
    values = {"a": "1", "b": "2", "odd key": "3", "yes": "4"}
    with_unknown = "merge(var.settings.values, { a = terraform_data.upstream.id })"
    root = Root(program, outpub, with_unknown, to=[FILE], values=values, external_secret=secret)
    manifest = root.folder / "gitops" / "apps_eks.yaml"
    root.apply()
    root.assert_settled()
    committed = manifest.read_text()
    spec = yaml.safe_load(committed)["spec"]
    assert spec["secretStoreRef"]["name"] == "main"
    assert sorted(item["remoteRef"]["key"] for item in spec["data"]) == [f"prod/eks/{key}" for key in values]

    assert "named it when this run began" in root.apply(values=values | {"b": None})
    assert "prod/eks/b" not in manifest.read_text() and "b" in in_file(root)

    # A fresh checkout, where the new manifest was never committed: the cluster still reads b.
    rewritten = manifest.read_text()
    manifest.write_text(committed)
    root.assert_settled()

    manifest.write_text(rewritten)
    root.apply()
    assert in_file(root) == ["a", "yes"]
    root.assert_settled()

    moved = root.folder.with_name("moved")
    root.folder = root.folder.rename(moved)
    assert root.destroy().count("is still read by apps/eks") == 3
    assert in_file(root) == []
    assert list(outpub.folder.iterdir()) == [moved]


@both_programs
def test_a_nested_secret_keeps_a_value_secret_and_an_empty_string_drops_one(
    program, outpub, open_backend, scope
):
    ssm = open_backend("ssm")
    values = '{ db = { host = "h", password = var.secret }, name = ["n", sensitive("n")][var.settings.hide] }'
    values = f"merge({values}, {{ note = var.settings.note }})"
    root = Root(program, outpub, values, to=[ssm.url(scope)], plain=["db", "name"], hide=0)
    root.apply(note="text")
    assert ssm.get(scope, "note") == "text"
    assert [ssm.describe(scope, key)["Type"] for key in ("db", "name")] == ["SecureString", "String"]
    root.apply(hide=1, note="")
    assert f"/{scope}/note" not in ssm.dump(scope)
    assert ssm.describe(scope, "name")["Type"] == "SecureString"


def test_the_digest_in_state_is_salted_and_plans_do_not_show_it(outpub):
    root = Root("terraform", outpub, "sensitive({ pin = var.secret })", to=[FILE])
    digests = []
    for _ in range(2):
        log = root.apply()
        [digest] = re.findall("[0-9a-f]{64}", root.state)
        assert digest not in log + root("plan", "-destroy")
        digests.append(digest)
        root.destroy()
    assert digests[0] != digests[1]


def test_the_executable_and_environment_serve_both_publish_and_destroy(outpub, open_backend, scope):
    vault = open_backend("vault2")
    program = outpub.write(
        "root/my tools/outpub; run", f'#!/bin/sh\necho "ran with $*"\nexec {shutil.which("outpub")} "$@"\n'
    )
    program.chmod(0o755)
    root = Root(
        "tofu", outpub, "{ token = var.secret }", to=[vault.url(scope)], executable="./my tools/outpub; run",
        environment={"VAULT_ADDR": outpub.env.pop("VAULT_ADDR")},
    )  # fmt: skip
    assert "ran with hook " in root.apply()
    assert vault.get(scope, "token") == CANARY
    assert "ran with hook " in root.destroy()
    assert not vault.dump(scope)


def test_destroying_an_upstream_resource_keeps_the_entries(outpub):
    root = Root("tofu", outpub, "{ id = terraform_data.upstream.id }", to=[FILE])
    root.apply()
    root.destroy("-target=terraform_data.upstream")
    assert in_file(root) == ["id"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"to": []}, "Give one or more URLs"),
        ({"to": ["smm://prod/eks"]}, "The stores are ssm"),
        ({"to": ["ssm://prod/a%20b"]}, "without percent-encoding"),
        ({"values": CANARY}, "values must be a map or an object"),
        ({"values": [CANARY]}, "values must be a map or an object"),
        ({"environment": {"VAULT_TOKEN": CANARY}}, "cannot hold a credential"),
    ],
)
def test_bad_variables_stop_the_plan_without_showing_a_value(outpub, settings, message):
    root = Root("terraform", outpub, **{"to": [FILE], "values": {"a": "1"}, **settings})
    assert message in root("plan", code=1)
