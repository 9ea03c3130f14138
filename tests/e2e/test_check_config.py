"""With a config, `check` also knows outpub's own entries and consumers."""

import json

import pytest

import outpub as api
from tests.estate import deployment, manifest, reading
from tests.lab.project import EKS, HEAD

IN_SSM = HEAD.replace("file://store.json?scope=prod", "ssm://prod")
BODY = """
readers: [gitops]
entries:
  /prod/db: {fields: {host: rds.endpoint, role: {value: x}}}
secrets:
  billing/db: {data: {VALUE: eks.role_arn, URL: {text: "https://{rds.endpoint}"}}}
  billing/all: {all: eks}
argocd:
  clusters:
    in-cluster: {mode: create, labels: {env: {value: prod}}, annotations: {cluster_name: eks.cluster_name}}
files:
  values.yaml: {values: {zones: eks.subnets}}
"""


def application_set(annotation, env="prod"):
    generators = [{"clusters": {"selector": {"matchLabels": {"env": env}}}}]
    template = {"metadata": {"name": f"{{{{ .metadata.annotations.{annotation} }}}}"}}
    return manifest(
        "ApplicationSet",
        "argocd/addons",
        "argoproj.io/v1alpha1",
        spec={"generators": generators, "template": template},
    )


def checked(project, manifests, *flags, code=0):
    project.outpub.write("gitops/all.yaml", manifests)
    return project.run(BODY, "check", "--format", "json", *flags, head=IN_SSM, code=code).json


def plan_without(project, name):
    changes = {
        key: {
            "actions": ["no-op"],
            "before": "x",
            "after": "x",
            "before_sensitive": False,
            "after_sensitive": False,
        }
        for key in EKS
    }
    changes[name] |= {"actions": ["delete"], "after": None}
    plan = {"format_version": "1.2", "planned_values": {}, "output_changes": changes, "complete": True}
    return ["--tfplan", f"eks={project.outpub.write('../plan.json', json.dumps(plan))}"]


def test_generated_and_hand_written_readers_are_followed_alike(project):
    project.run(BODY, "render", head=IN_SSM)
    manifests = deployment("URL") + application_set("cluster_name") + reading("/prod/db", "host", "shop/db")
    links = checked(project, manifests)["links"]
    assert {link["verdict"] for link in links} == {"ok"}
    chains = [(link["writer"], link["entry"], link["reader"], link["workloads"]) for link in links]
    assert len(links) == 10
    assert ("rds.endpoint", "/prod/rds/endpoint", "billing/db", ["Deployment billing/api"]) in chains
    assert (
        "eks.cluster_name",
        "/prod/eks/cluster_name",
        "argocd/in-cluster",
        ["ApplicationSet argocd/addons"],
    ) in chains
    assert ("eks.subnets", None, "values.yaml", []) in chains
    assert ("the outputs of rds", "/prod/db", "shop/db", []) in chains


@pytest.mark.parametrize(
    ("manifests", "code"),
    [
        (deployment("VALEU"), 3),
        (application_set("cluster"), 3),
        (application_set("cluster", env="dev"), 0),
        (reading("/prod/db", "added-by-hand", "shop/db"), 0),
    ],
)
def test_a_key_or_an_annotation_that_the_config_does_not_give(project, manifests, code):
    assert checked(project, manifests, code=code)["summary"]["broken"] == bool(code)


@pytest.mark.parametrize(
    ("output", "manifests", "readers"),
    [
        ("role_arn", deployment(), ["billing/db"]),
        ("subnets", "", ["values.yaml"]),
        ("tags", deployment(None, secret="all"), ["billing/all"]),
        ("tags", deployment("tags", secret="all"), ["billing/all"]),
        ("tags", reading("/prod/eks/tags", label="shop/tags"), ["shop/tags"]),
    ],
)
def test_a_plan_that_removes_an_output(project, output, manifests, readers):
    links = checked(project, manifests, *plan_without(project, output), code=3 if readers else 0)["links"]
    assert [link["reader"] for link in links if link["verdict"] == "broken"] == readers


def test_a_source_that_cannot_be_read_hides_no_other(project):
    (project.folder / "rds.tfstate").unlink()
    report = checked(project, deployment("URL"), code=1)
    assert report["summary"] == {"broken": 0, "unknown": 1, "unwritten": 0, "ok": 8, "breaks": 0}


def test_verify_gives_one_report_for_a_fleet(project):
    head = HEAD.replace("scope=prod", "scope=${env}").replace(
        "out: out", "environments: {dev: {}, prod: {}, test: {}}"
    )
    project.run("", "apply", "--env", "prod", head=head)
    assert "dev: store: " in project.outpub("verify", "--env", "dev", "--env", "prod", code=2).stdout
    rows = api.verify(all_envs=True).rows
    assert {row.env for row in rows if row.first_stale} == {"dev", "test"}
    assert not api.verify(env="prod").has_drift
