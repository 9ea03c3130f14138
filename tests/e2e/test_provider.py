"""The life cycle of `outpub_entries`, under real Terraform and OpenTofu."""

import json

import pytest

from tests.estate import deployment, external_secret, reading
from tests.lab.product import CANARY, Secret, state
from tests.lab.stores import SERVED
from tests.lab.target import Target
from tests.module_root import both_programs
from tests.provider_root import ProviderRoot, resource

BODY = 'plain = { name = "prod", port = 5432 }\nsecrets = { token = var.secret }'
HELD = {"name": "prod", "port": "5432", "token": CANARY}


@pytest.fixture
def local(outpub, open_backend, scope):
    return Target(outpub, open_backend("file"), scope, keys={*HELD})


@pytest.fixture
def ssm(outpub, open_backend, scope):
    return Target(outpub, open_backend("ssm"), scope, keys={*HELD})


@both_programs
@pytest.mark.full_run_only("terraform")
def test_drift_shows_by_key_and_only_that_is_repaired(outpub, open_backend, scope, program):
    target = Target(outpub, open_backend("vault2"), scope, keys={*HELD})
    root = ProviderRoot(program, outpub, resource(target.url, BODY))
    assert root.changing_keys() == ["name", "port", "token"]
    root("apply", "saved.tfplan", env={"TF_LOG": "trace"})
    assert target.held() == HELD and "Vault" in root.attributes["written_to"]
    with target.untouched():
        root.assert_settled()

    target.tamper("token", "by hand")
    target.backend.api("DELETE", f"secret/metadata/{scope}/name")
    port = target.dump()[f"{scope}/port"]
    assert root.changing_keys() == ["name", "token"]
    root("apply", "saved.tfplan")
    assert target.held() == HELD and target.dump()[f"{scope}/port"] == port

    root.secret = f"{CANARY}-rotated"
    assert root.changing_keys() == ["token"]
    target.tamper("port", "edited after the plan")
    root("apply", "saved.tfplan")
    assert target.held() == HELD | {"token": root.secret}

    root.apply("")
    assert target.held() == {}


@pytest.mark.parametrize("store", SERVED)
@pytest.mark.full_run_only("ssm", "secretsmanager", "vault1", "gcp", "azure")
def test_both_layouts_and_exact_names_in_every_store(outpub, open_backend, scope, store):
    backend = open_backend(store)
    entries, bundle = (
        Target(outpub, backend, f"{scope}/a", keys={*HELD}),
        Target(outpub, backend, f"{scope}/b", "bundle"),
    )

    def text(body, fields):
        exact = f'exact_names = {{ db = "{backend.name(f"{scope}/c/pg", None)}" }}\nsecrets = {{ db = {{ {fields} }} }}'
        return (
            resource(entries.url, body, "a")
            + resource(bundle.url, body, "b")
            + resource(backend.url(f"{scope}/c"), exact, "c")
        )

    root = ProviderRoot("terraform", outpub)
    root.apply(text(BODY, "port = 5432, password = var.secret"))
    assert entries.held() == bundle.held() == HELD
    assert json.loads(backend.get(f"{scope}/c/pg", None)) == {"port": 5432, "password": CANARY}
    root.assert_settled()
    root.apply(text('plain = { name = "prod" }', "port = 1"))
    assert entries.held() == bundle.held() == {"name": "prod"}
    assert json.loads(backend.get(f"{scope}/c/pg", None)) == {"port": 1}
    root("destroy", "-auto-approve")
    assert entries.held() == bundle.held() == {} and backend.get(f"{scope}/c/pg", None) is None


def test_values_are_encoded_as_the_command_line_encodes_them(local, outpub):
    values = """{
      big = 123456789012345678901234567890, tenth = 0.1, half = 0.5, tiny = 1e-7, on = true, none = null
      set = toset(["b", "a"]), nested = { list = [1, null, "ü"], map = tomap({ x = 1 }) }
      later = terraform_data.later.id == "" ? "x" : null, "odd key" = terraform_data.later.output
    }"""
    more = 'resource "terraform_data" "later" { input = "y" }\n'
    more += f'locals {{\n v = {values}\n}}\noutput "v" {{ value = local.v }}\n'
    root = ProviderRoot("terraform", outpub)
    root.apply(resource(local.url, "plain = local.v") + more)
    root.assert_settled()
    held = {name.rpartition("/")[2]: found[0] for name, found in local.dump().items()}
    output = json.loads((outpub.folder / "terraform.tfstate").read_text(), parse_float=str, parse_int=str)[
        "outputs"
    ]["v"]["value"]
    assert held.pop("set") == '["a","b"]' and held.pop("on") == "true"
    assert held.pop("nested") == '{"list":[1,null,"ü"],"map":{"x":1}}'
    assert held == {key: output[key] for key in ("big", "tenth", "half", "tiny", "odd key")}
    assert root.attributes["status"]["later"] == "absent"


def test_another_owners_entry_is_an_error_at_plan_until_it_is_adopted(local, outpub):
    local.put_foreign("name", "theirs")
    root = ProviderRoot("terraform", outpub)
    assert "Set adopt = true" in root.refused(resource(local.url, BODY))
    root.apply(resource(local.url, f"{BODY}\nadopt = true"))
    assert "the owner prod-eks" in root.refused(
        resource(local.url, BODY) + resource(local.url, BODY, "other", "other")
    )
    root.apply(resource(local.url, BODY, owner="renamed"))
    assert local.held() == HELD and "prod-eks" not in json.dumps(local.dump())


def test_a_plan_that_breaks_a_reader_fails_with_its_line(ssm, outpub, scope):
    def text(values, more=""):
        return resource(ssm.url, f'plain = {{ {values} }}\nreaders = ["gitops"]\n{more}')

    extract = external_secret({"dataFrom": [{"extract": {"key": f"/{scope}/db"}}]})
    outpub.write(
        "gitops/all.yaml", reading(f"/{scope}/name", label="apps/eks") + extract + deployment("host")
    )
    root = ProviderRoot("terraform", outpub)
    root.apply(text('name = "prod", db = { host = "a", port = 1 }'))
    with ssm.untouched():
        assert "read by apps/eks at gitops/all.yaml:14" in root.refused(text('db = { host = "a" }'))
        assert "removes the field host" in root.refused(text('name = "prod", db = { port = 1 }'))
        assert "gitops/all.yaml:14" in root.refused("")
    assert "Links: 3 ok." in outpub("check", "terraform.tfstate", "--readers", "gitops").stdout
    root.apply(text('db = { host = "b" }', 'ignore = ["*/name"]'))
    assert "name" not in ssm.held()


def test_another_url_gets_the_entries_before_the_old_one_loses_them(ssm, outpub, scope):
    root, new = ProviderRoot("terraform", outpub), Target(outpub, ssm.backend, f"{scope}2", keys={*HELD})
    root.apply(resource(f"ssm://{scope}", BODY))
    elsewhere = {"AWS_DEFAULT_REGION": "us-west-2"}
    assert "this run reaches AWS account" in root("destroy", "-auto-approve", env=elsewhere, code=1)
    root.apply(resource(ssm.url, BODY))
    assert ssm.held() == HELD, "the same place, spelled with its region"
    assert root.attributes["written_to"] == "AWS account 123456789012 in eu-west-1"
    ssm.backend.front.requests.clear()
    root.apply(resource(new.url, BODY))
    assert (ssm.held(), new.held()) == ({}, HELD)
    assert [a for a in ssm.backend.actions() if "Put" in a or "Delete" in a][-1] == "ssm:DeleteParameters"
    root.apply(resource(f"ssm://{scope}2", BODY), env=elsewhere)
    assert new.held() == {}


def test_a_resource_removes_only_what_it_published_and_a_rename_loses_nothing(local, outpub):
    root = ProviderRoot("terraform", outpub)
    root.apply(
        resource(local.url, 'plain = { name = "prod" }', "a")
        + resource(local.url, "plain = { port = 5432 }", "b")
    )
    root.apply(
        resource(local.url, 'plain = { name = "new" }', "a")
        + resource(local.url, "plain = { port = 5432 }", "c")
    )
    root("apply", "-auto-approve", "-replace=outpub_entries.a")
    assert local.held() == {"name": "new", "port": "5432"}


def test_a_secret_with_a_version_is_written_only_when_that_changes_or_it_is_missing(local, outpub):
    root = ProviderRoot("terraform", outpub)
    root.apply(resource(local.url, f"{BODY}\nsecrets_version = 1"))
    root.secret = f"{CANARY}-2"
    root.assert_settled()
    root.apply(resource(local.url, f"{BODY}\nsecrets_version = 1").replace("5432", "1"))
    assert local.held()["token"] == CANARY
    root.apply(resource(local.url, f"{BODY}\nsecrets_version = 2"))
    assert local.held()["token"] == root.secret
    local.backend.path.unlink()
    root.apply()
    assert local.held()["token"] == root.secret


def test_the_manifest_is_the_command_lines_and_keeps_a_dropped_entry_for_one_more_apply(ssm, outpub):
    manifest = 'external_secret = { folder = "out", name = "apps/eks" }'
    root = ProviderRoot("terraform", outpub)
    root.apply(resource(ssm.url, f"{BODY}\n{manifest}"))
    outpub.write("outputs.json", state({"name": "prod", "port": 5432, "token": Secret()}, lineage=None))
    outpub("render", "outputs.json", "--to", ssm.url, "--secret", "apps/eks", "--out", "out", "--check")
    prefix = ssm.backend.url(ssm.scope.partition("/")[0])
    config = {"version": 1, "sources": {"eks": {"external": True}}, "stores": {"main": prefix}}
    outpub.write("team/outpub.yaml", json.dumps(config | {"secrets": {"a/b": {"data": {"T": "eks.token"}}}}))
    outpub("verify", "-c", "team/outpub.yaml")

    root.apply(resource(ssm.url, f'plain = {{ name = "prod" }}\n{manifest}'))
    assert ssm.held() == HELD and "token" not in (outpub.folder / "out/apps_eks.yaml").read_text()
    assert "will be removed" in root.apply()
    assert ssm.held() == {"name": "prod"}
    root.assert_settled()


@pytest.mark.parametrize(
    ("to", "body", "message"),
    [
        ("sms://a", "", "Did you mean ssm?"),
        ("ssm://", "plain = { a = 1 }", "names no scope"),
        ("ssm://a", "secrets = [var.secret]", "secrets is not a map"),
        ("ssm://a", "plain = { a = 1 }\nsecrets = { a = var.secret }", "a is in both"),
        ("ssm://a", 'plain = { key = 1 }\nexact_names = { kye = "/a/b" }', "Did you mean key?"),
    ],
)
def test_a_wrong_argument_is_explained(outpub, to, body, message):
    assert message in ProviderRoot("terraform", outpub).refused(resource(to, body))
