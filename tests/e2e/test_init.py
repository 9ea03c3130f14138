import json
import re
import shutil

import pytest
import yaml

from tests.lab.eso import data_of
from tests.lab.product import SAMPLES, Secret, state
from tests.lab.programs import need, run, wait_for

SAMPLE = SAMPLES / "terraform.tfstate"
FILE_STORE = "file://store.json?scope=prod/eks"


def config_in(outpub):
    return yaml.safe_load((outpub.folder / "outpub.yaml").read_text())


def files_in(outpub):
    return {path.relative_to(outpub.folder).as_posix() for path in outpub.folder.rglob("*") if path.is_file()}


def test_the_sample_state_works_at_once_in_every_store(outpub, target):
    outpub("init", SAMPLE, "--to", target.url)
    assert not target.dump()
    written = "".join((outpub.folder / name).read_text() for name in files_in(outpub))
    assert "demo-eks" not in written and "subnet-0aaa" not in written
    outpub("apply")
    target.keys.add("cluster_name")
    assert target.held()["cluster_name"] == "demo-eks"
    rows = outpub("verify", "--format", "json").json["rows"]
    assert {"alert_template", "database", "webhook_token"} <= {row["key"] for row in rows}


def test_moving_from_flags_to_the_config_changes_nothing(outpub, backend, scope):
    flags = [SAMPLE, "--to", backend.url(scope), "--base64", "alert_*", "--exclude", "velero_*"]
    flags += ["--sensitive", "owner", "--secret", "apps/eks", "--secret-store", "ours", "--out", "gitops"]
    outpub("apply", *flags)
    manifest = outpub.folder / "gitops/apps_eks.yaml"
    before = backend.dump(scope), yaml.safe_load(manifest.read_text())
    outpub("init", *flags)
    assert {c["action"] for c in outpub("apply", "--prune", "--format", "json").json["changes"]} == {
        "unchanged"
    }
    assert (backend.dump(scope), yaml.safe_load(manifest.read_text())) == before


@pytest.mark.parametrize(
    ("url", "store", "provider"),
    [
        ("ssm://prod/eks", "ssm://prod?region=eu-west-1", "aws"),
        ("ssm://eks?region=us-east-1&tag.team=a%20b", "ssm://?region=us-east-1&tag.team=a%20b", "aws"),
        (
            "secretsmanager:///a/b/eks/?layout=bundle",
            "secretsmanager://a/b?region=eu-west-1&layout=bundle",
            "aws",
        ),
        ("vault://eks/eks", "vault://eks", "vault"),
        ("vault://a/b/prod/eks?mount=a/b", "vault://a/b/prod?mount=a/b", "vault"),
        ("gcp://acme/prod/eks", "gcp://acme/prod", "gcpsm"),
        ("azure://acme/eks", "azure://acme", "azurekv"),
    ],
)
def test_the_urls_last_part_names_the_source(outpub, url, store, provider):
    outpub("init", SAMPLE, "--to", url)
    config = config_in(outpub)
    assert list(config["sources"]) == ["eks"]
    assert [declared["url"] for declared in config["stores"].values()] == [store]
    manifest = outpub.folder / "manifests/ClusterSecretStore_outpub.yaml"
    text = manifest.read_text()
    assert list(yaml.safe_load(text)["spec"]["provider"]) == [provider]
    outpub("render")
    assert manifest.read_text() == text


def test_vaults_address_and_namespace_are_written_down_for_eso(outpub):
    env = {"VAULT_ADDR": "https://127.0.0.1:8200", "VAULT_NAMESPACE": "team"}
    outpub("init", SAMPLE, "--to", "vault://secret/prod/eks", env=env)
    manifest = yaml.safe_load((outpub.folder / "manifests/ClusterSecretStore_outpub.yaml").read_text())
    vault = manifest["spec"]["provider"]["vault"]
    assert (vault["server"], vault["namespace"]) == ("https://127.0.0.1:8200", "team")


def test_the_schema_and_the_commented_examples_work(outpub):
    outpub("init", SAMPLE, "--to", FILE_STORE)
    text = (outpub.folder / "outpub.yaml").read_text()
    schema = text.splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    assert (outpub.folder / schema).read_text() == outpub("validate", "--schema").stdout
    outpub.write("outpub.yaml", re.sub(r"(?m)^( *)# (?=apps/example:|files:|entries:|  )", r"\1", text))
    outpub("apply")
    assert {"values.yaml", "manifests/apps_example.yaml"} <= files_in(outpub)
    assert "my-entry" in (outpub.folder / "store.json").read_text()


def test_what_a_store_cannot_take_is_left_out_with_the_reason(outpub):
    outputs = {"huge[0]": Secret("x" * 30_000), "a_b": "1", "a-b": "2", "${odd} key: 1": "3"}
    source = outpub.write("${env} #1.tfstate", state(outputs)).name
    warnings = outpub("init", source, "--to", "azure://acme/prod/no").stderr
    assert "huge[0] is left out" in warnings and "same entry as a-b" in warnings
    listed = outpub("outputs", "--format", "json").json
    assert {(row["source"], row["name"]) for row in listed} == {("no", "a-b"), ("no", "${odd} key: 1")}


def test_stdin_and_a_state_with_no_outputs_give_working_configs(outpub):
    done = outpub("init", "-", "--to", FILE_STORE, stdin=state({}))
    assert "| outpub apply" in done.stdout and "declares no Secret" in done.stderr
    assert "prod/eks/a" in outpub("apply", stdin=state({"a": "1"})).stdout


@pytest.mark.parametrize("name", ["outpub.yaml", "manifests/ClusterSecretStore_outpub.yaml"])
def test_nothing_is_overwritten_or_left_behind(outpub, name):
    mine = outpub.write(name, "mine: true\n")
    assert "overwrit" in outpub("init", SAMPLE, "--to", "ssm://prod/eks", code=1).stderr
    assert files_in(outpub) == {name} and mine.read_text() == "mine: true\n"


def test_an_existing_schema_is_kept(outpub):
    mine = outpub.write("outpub.schema.json", "{}")
    assert "schema" not in outpub("init", SAMPLE, "--to", FILE_STORE).stdout
    assert mine.read_text() == "{}"


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ([SAMPLE, "--to", "ssm://prod/eks"], "Add ?region=REGION"),
        ([SAMPLE, "--to", "gcp://acme/prod/eks.v2"], "gcp://acme/prod/eks-v2"),
        ([SAMPLE, "--to", "file://store.json"], "file://store.json?scope=outputs"),
        ([SAMPLE, "--to", FILE_STORE, "--to", "gcp://acme/eks"], "Pass one --to"),
        ([SAMPLE, "--to", FILE_STORE, "--secret", "Apps/x"], "--secret"),
        (["none.tfstate", "--to", FILE_STORE], "none.tfstate"),
    ],
)
def test_bad_input_gets_a_remedy_and_no_file(outpub, arguments, remedy):
    assert remedy in outpub("init", *arguments, code=1, env={"AWS_DEFAULT_REGION": None}).stderr
    assert not files_in(outpub)


def test_a_terragrunt_tree_becomes_one_source_a_unit(outpub, open_backend, scope):
    need("terragrunt"), need("tofu")
    ssm = open_backend("ssm")
    for unit, outputs in {"vpc": {"id": "v"}, "addons/alerts": {"text": "{{ a }}"}, "later": None}.items():
        path = json.dumps(str(outpub.folder / f"states/{unit}.tfstate"))
        outpub.write(f"live/{unit}/terragrunt.hcl", "")
        outpub.write(f"live/{unit}/main.tf", f'terraform {{\n  backend "local" {{ path = {path} }}\n}}\n')
        if outputs:
            typed = state(outputs).replace('"dynamic"', '"string"').replace("1.15.5", "1.6.0")
            outpub.write(f"states/{unit}.tfstate", typed)
    assert "later" in outpub("init", "live", "--to", ssm.url(scope)).stderr
    outpub("apply")
    assert set(ssm.dump(scope)) == {f"/{scope}/vpc/id", f"/{scope}/addons-alerts/text.base64"}
    assert [secret["all"] for secret in config_in(outpub)["secrets"].values()] == ["addons-alerts", "vpc"]


@pytest.mark.xdist_group("cluster")
def test_a_state_becomes_a_secret_in_three_commands(outpub, eso, open_backend, scope):
    open_backend("ssm")
    outpub.env |= eso.kube.env
    shutil.copy(SAMPLE, outpub.folder)

    outpub("init", "terraform.tfstate", "--to", f"ssm://{scope}?region=eu-west-1", "--secret", "default/eks")
    outpub("apply")
    run("kubectl", "apply", "-k", "manifests", env=eso.kube.env)

    data = data_of(wait_for(lambda: eso.kube.get("secret", "eks"), "the Secret"))
    outputs = json.loads(SAMPLE.read_text())["outputs"]
    assert set(data) == set(outputs) - {"empty_string"}
    assert all(data[name] == outputs[name]["value"] for name in ("alert_template", "webhook_token", "owner"))
    eso.settled("eks", "default")
    assert "No drift in 17 rows." in outpub("verify", "--cluster").stdout
