"""A prune spares whatever a known reader names."""

import json
from pathlib import Path
from textwrap import dedent

import pytest
import yaml

import outpub as api
from tests.estate import manifest, state_of
from tests.lab.programs import run
from tests.lab.project import EKS

ROLE = "prod/eks/role_arn"
FEWER = {name: value for name, value in EKS.items() if name != "role_arn"}
FETCHES = {
    "data": {"data": [{"secretKey": "ROLE", "remoteRef": {"key": ROLE}}]},
    "extract": {"dataFrom": [{"extract": {"key": ROLE}}]},
    "find by path": {"dataFrom": [{"find": {"path": "prod/eks"}}]},
    "find by name": {"dataFrom": [{"find": {"name": {"regexp": "role_.*$"}}}]},
    "a variable": {"data": [{"secretKey": "ROLE", "remoteRef": {"key": "${env}/eks/role_arn"}}]},
}


def reader(spec):
    metadata = {"name": "theirs", "namespace": "team"}
    head = {"apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret", "metadata": metadata}
    return yaml.safe_dump(head | {"spec": spec})


@pytest.fixture
def orphaned(project):
    project.run("")
    project.outputs("eks", FEWER, serial=2)
    return project


@pytest.mark.parametrize("spec", FETCHES.values(), ids=FETCHES)
def test_a_reader_in_another_repository_keeps_an_entry_until_it_is_ignored(orphaned, spec):
    orphaned.outpub.write("../gitops/apps/theirs.yml", reader(spec))
    said = orphaned.run("readers: [../gitops]", "apply", "--prune").stdout
    assert "team/theirs at ../gitops/apps/theirs.yml:" in said and ROLE in orphaned.stored()
    orphaned.run("", "apply", "--prune", "--readers", "../gitops")
    assert ROLE in orphaned.stored()
    orphaned.run("readers: [../gitops]", "apply", "--prune", "--ignore", "*/role_arn")
    assert ROLE not in orphaned.stored()


def test_a_reader_of_other_entries_keeps_nothing(orphaned):
    orphaned.outpub.write("out/theirs.yaml", reader({"dataFrom": [{"find": {"path": "prod/rds"}}]}))
    orphaned.run("", "apply", "--prune")
    assert ROLE not in orphaned.stored()


def test_no_prune_runs_while_a_declared_reader_cannot_be_read(orphaned):
    assert "gone" in orphaned.refused("readers: [gone]", "--prune", code=1)


def test_an_entry_stays_until_the_manifest_that_drops_it_is_committed(project):
    def commit():
        run("git", "add", "out")
        run("git", "commit", "-m", "manifests")

    run("git", "init")
    project.run("secrets: {apps/eks: {all: eks}}")
    commit()
    project.outputs("eks", FEWER, serial=2)
    for _ in range(2):
        project.run("secrets: {apps/eks: {all: eks}}", "apply", "--prune")
        assert ROLE in project.stored()
    commit()
    project.outpub("apply", "--prune")
    assert ROLE not in project.stored()


def test_a_run_with_flags_heeds_the_config_in_its_folder(orphaned):
    orphaned.outpub.write("out/theirs.yaml", reader(FETCHES["data"]))
    orphaned.outpub("apply", "eks.tfstate", "--to", "file://store.json?scope=prod/eks", "--prune")
    assert ROLE in orphaned.stored()


@pytest.mark.parametrize("spec", FETCHES.values(), ids=FETCHES)
def test_destroy_is_refused_while_an_entry_is_read_until_that_is_ignored(orphaned, spec):
    orphaned.outpub.write("gitops/theirs.yaml", reader(spec))
    before = orphaned.stored()
    said = orphaned.outpub("destroy", "--yes", "--readers", "gitops", code=3).stderr
    assert f"{ROLE} is still read by team/theirs" in said and f"--ignore {ROLE}" in said
    with pytest.raises(api.RefusedError):
        api.destroy(to="file://store.json?scope=prod/eks", readers="gitops")
    assert orphaned.stored() == before
    orphaned.outpub("destroy", "--yes", "--readers", "gitops", "--ignore", "prod/eks/*")
    assert orphaned.stored() == {}


def test_only_the_configs_own_manifests_do_not_stop_destroy(project):
    secret = "secrets: {team/own: {data: {ROLE: eks.role_arn}}}"
    project.run(secret)
    generated = project.text("out/team_own.yaml")
    for text in (generated.replace("outpub.yaml", "other.yaml"), reader(FETCHES["data"])):
        theirs = project.outpub.write("out/theirs.yaml", text)
        project.outpub("destroy", "--yes", code=3)
    theirs.write_text("spec: {data: [{remoteRef: {key: eks/token}")
    assert "out/theirs.yaml" in project.outpub("destroy", "--yes", code=1).stderr
    theirs.unlink()
    assert "will stop refreshing" in project.outpub("destroy", "--yes", "--readers", "out").stderr
    assert project.stored() == {}


@pytest.mark.parametrize("key", ["include", "exclude"])
def test_destroy_in_python_refuses_a_filter(orphaned, key):
    with pytest.raises(api.OutpubError, match=f"{key} does not apply"):
        api.destroy(to="file://store.json?scope=prod/eks", **{key: "token"})
    assert ROLE in orphaned.stored()


def test_another_teams_config_keeps_the_plain_outputs_that_it_uses(orphaned):
    theirs = """
        version: 1
        environments: {prod: {}}
        sources: {platform: "file://../OURS/store.json?scope=${env}/eks"}
        files: {values.yaml: {values: {role: {text: "{platform.role_arn}/x"}}}}
        """.replace("OURS", Path.cwd().name)
    orphaned.outpub.write("../team/outpub.yaml", dedent(theirs))
    assert "team/outpub.yaml:5 reads it" in orphaned.run("readers: [../team]", "apply", "--prune").stdout
    assert ROLE in orphaned.stored()


CHART = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"
MOUNTED = {
    "provider": "aws",
    "parameters": {"objects": f"- {{objectName: {ROLE}, objectType: secretsmanager}}"},
}
MOVED = [{"op": "replace", "path": "/spec/data/0/remoteRef/key", "value": "other"}]


@pytest.mark.parametrize(
    "files",
    [
        {"all.yaml": manifest("SecretProviderClass", "a/b", "secrets-store.csi.x-k8s.io/v1", spec=MOUNTED)},
        {
            "Chart.yaml": CHART,
            "templates/a.yaml": reader({"data": "DATA"}).replace("DATA", "{{ toJson .Values.data }}"),
            "values-prod.yaml": yaml.safe_dump(FETCHES["data"]),
        },
        {"kustomization.yaml": "resources: []", "left-out.yaml": reader(FETCHES["data"])},
        {
            "base.yaml": reader(FETCHES["data"]),
            "kustomization.yaml": yaml.safe_dump(
                {
                    "resources": ["base.yaml"],
                    "patches": [{"target": {"kind": "ExternalSecret"}, "patch": yaml.safe_dump(MOVED)}],
                }
            ),
        },
    ],
    ids=["another kind", "a chart's values", "left out", "a patched base"],
)
def test_a_reader_that_may_be_deployed_keeps_an_entry(orphaned, files):
    for name, text in files.items():
        orphaned.outpub.write(f"gitops/{name}", text)
    orphaned.run("readers: [gitops]", "apply", "--prune")
    assert ROLE in orphaned.stored()


@pytest.mark.parametrize(("text", "code"), [("spec: {data: [{remoteRef: {key: a}", 1), ("replicas: {", 0)])
def test_a_damaged_file_stops_a_prune_if_it_may_hold_a_reader(orphaned, text, code):
    orphaned.outpub.write("gitops/damaged.yaml", text)
    orphaned.outpub("apply", "--prune", "--readers", "gitops", code=code)
    assert (ROLE in orphaned.stored()) == bool(code)


def test_a_damaged_file_that_the_user_names_always_stops_a_prune(orphaned):
    orphaned.outpub.write("damaged.yaml", "replicas: {")
    orphaned.outpub("apply", "--prune", "--readers", "damaged.yaml", code=1)
    assert ROLE in orphaned.stored()


def test_a_run_with_flags_prunes_nothing_while_the_config_in_its_folder_is_damaged(orphaned):
    orphaned.outpub.write("outpub.yaml", "version: 1\nreaders: {")
    orphaned.outpub("apply", "eks.tfstate", "--to", "file://store.json?scope=prod/eks", "--prune", code=1)
    assert ROLE in orphaned.stored()


def test_a_run_with_flags_heeds_the_readers_of_the_config_in_its_folder(orphaned):
    orphaned.outpub.write("gitops/theirs.yaml", reader(FETCHES["data"]))
    orphaned.run("readers: [gitops]")
    orphaned.outpub("apply", "eks.tfstate", "--to", "file://store.json?scope=prod/eks", "--prune")
    assert ROLE in orphaned.stored()


@pytest.mark.parametrize(
    "resources",
    [
        {"data.aws_ssm_parameter.role": {"name": f"/{ROLE}"}},
        {
            "aws_ecs_task_definition.api": {
                "container_definitions": json.dumps([{"secrets": [{"valueFrom": ROLE}]}])
            }
        },
    ],
)
def test_a_resource_of_a_source_keeps_what_it_reads(orphaned, resources):
    path = orphaned.outpub.folder / "eks.tfstate"
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"resources": json.loads(state_of(resources))["resources"]})
    )
    assert next(iter(resources)) in orphaned.run("", "apply", "--prune").stdout
    assert ROLE in orphaned.stored()


def test_a_secret_of_the_config_keeps_an_entry_that_it_names_even_if_that_is_ignored(orphaned):
    secret = f"secrets: {{apps/eks: {{data: {{ROLE: {{entry: {ROLE}}}}}}}}}"
    orphaned.run(secret, "apply", "--prune", "--ignore", ROLE)
    assert ROLE in orphaned.stored()
