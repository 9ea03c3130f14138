"""`text`, `default`, `optional`, `when` and members of JSON text, wherever a reference goes."""

import json

import pytest
import yaml

from tests.lab.eso import data_of
from tests.lab.product import CANARY, Secret
from tests.lab.project import EKS

FORMS = """{
  arn: {text: "{eks.role_arn}/* {{x}}"}, fallback: {from: eks.absent, default: 3},
  present: {from: eks.cluster_name, default: other}, gone: {from: eks.absent, optional: true},
  member: eks.encoded.name, elsewhere: {from: eks.cluster_name, when: [dev]}}"""
RESULT = {"arn": f"{EKS['role_arn']}/* {{x}}", "fallback": 3, "present": "prod-eks", "member": "inner"}
AS_TEXT = {key: str(value) for key, value in RESULT.items()}


def test_every_form_works_in_files_config_maps_flux_and_entries(project):
    project.outputs("eks", EKS | {"encoded": '{"name": "inner"}'})
    body = (
        f"environments: {{dev: {{}}, prod: {{}}}}\nfiles: {{values.yaml: {{values: {FORMS}}}}}\n"
        f"configMaps: {{apps/env: {{data: {FORMS}, labels: {{cluster: eks.cluster_name}}}}}}\n"
        f"flux: {{flux-system/vars: {{kind: ConfigMap, data: {FORMS}}}}}\n"
        f"entries: {{prod/all: {{fields: {FORMS}}}}}\n"
    )
    project.run(body, "apply", "--env", "prod")
    assert yaml.safe_load(project.text("values.yaml")) == json.loads(project.stored()["prod/all"]) == RESULT
    config_map = project.manifest("ConfigMap_apps_env")
    assert config_map["data"] == project.manifest("ConfigMap_flux-system_vars")["data"] == AS_TEXT
    assert config_map["metadata"]["labels"]["cluster"] == "prod-eks"
    project.outpub("verify", "--env", "prod")

    project.outputs("eks", EKS | {"encoded": '{"name": "inner"}', "role_arn": "moved"}, serial=2)
    assert "has another value for arn" in project.outpub("verify", "--env", "prod", code=2).stdout


@pytest.mark.parametrize(
    "consumer",
    [
        "files: {v.yaml: {values: {a: TEXT}}}",
        "configMaps: {a/b: {data: {a: TEXT}}}",
        "configMaps: {a/b: {all: eks}}",
        "flux: {a/b: {kind: ConfigMap, data: {a: TEXT}}}",
        "secrets: {a/b: {data: {a: TEXT}, annotations: {a: TEXT}}}",
        "argocd: {clusters: {c: {mode: merge, annotations: {a: TEXT}}}}",
    ],
)
def test_a_text_with_a_sensitive_part_reaches_neither_git_nor_an_annotation(project, consumer):
    refusal = project.refused(consumer.replace("TEXT", '{text: "{eks.cluster_name}:{eks.token}"}'))
    assert "eks.token" in refusal and "sensitive" in refusal


@pytest.mark.parametrize(
    ("consumer", "message"),
    [
        ("files: {v.yaml: {values: {a: {entry: x}}}}", "an entry counts as sensitive"),
        ("secrets: {a/b: {data: {a: {text: 'pg://app:hunter2@{rds.endpoint}'}}}}", "password in a URL"),
        ("secrets: {a/b: {data: {a: {from: eks.x, default: 1, optional: true}}}}", "Keep one"),
        ("argocd: {secret: {data: {webhook.github.secret: {from: eks.token, optional: true}}}}", "unsigned"),
    ],
)
def test_a_form_that_would_do_harm_is_an_error(project, consumer, message):
    problem = project.refused(consumer, code=1)
    assert message in problem and "hunter2" not in problem


def test_a_misspelt_output_does_not_take_its_default_unnoticed(project):
    result = project.run("files: {v.yaml: {values: {a: {from: eks.cluster_nam, default: x}}}}")
    assert "Did you mean cluster_name?" in result.stderr


def test_a_text_of_two_sources_stays_as_it_is_when_only_one_runs(project):
    project.run("configMaps: {a/b: {data: {t: {text: '{eks.cluster_name}@{rds.endpoint}'}}}}")
    project.outputs("eks", EKS | {"cluster_name": "new"}, serial=2)
    assert "Run without --only" in project.outpub("apply", "--only", "eks").stderr
    assert project.manifest("ConfigMap_a_b")["data"] == {"t": "prod-eks@db.example"}


def test_a_published_scopes_sensitive_values_reach_secrets_only(project):
    project.run("")
    head = 'version: 1\nsources: {eks: "file://store.json?scope=prod/eks"}\nout: theirs\n'
    assert "sensitive" in project.refused("configMaps: {a/b: {data: {t: eks.token}}}", head=head)
    project.run("secrets: {a/b: {data: {t: eks.token}}}", head=head)
    assert "key: prod/eks/token" in project.text("theirs/a_b.yaml")
    assert "(sensitive)" in project.outpub("outputs").stdout
    assert "no entry that outpub published" in project.refused("", head=head.replace("prod/", "dev/"), code=1)


@pytest.mark.xdist_group("cluster")
def test_eso_composes_texts_and_follows_a_rotation(eso_project, scope):
    outputs = {"host": "db.example", "password": Secret(), "db": Secret('{"user": "app"}')}
    eso_project.deploy(
        outputs,
        f"""
        entries:
          {scope}/db: {{fields: {{tls.crt: eks.host, port: {{value: 5432}}}}}}
        secrets:
          NAMESPACE/db:
            data:
              URL: {{text: "pg://{{eks.db.user}}:{{eks.password}}@{{eks.host}}/{{{{{{eks.host}}}}}}"}}
              REPLICA: {{from: eks.replica, default: ""}}
              GONE: {{from: eks.replica, optional: true}}
              CRT: {{entry: {scope}/db, field: tls.crt}}
              PORT: {{entry: {scope}/db, field: port}}
            annotations: {{where: {{text: "at {{eks.host}}"}}}}
        """,
    )
    secret = eso_project.secret("db")
    url = f"pg://app:{CANARY}@db.example/{{db.example}}"
    assert data_of(secret) == {"URL": url, "REPLICA": "", "CRT": "db.example", "PORT": "5432"}
    assert secret["metadata"]["annotations"]["where"] == "at db.example"
    env = eso_project.eso.kube.env
    eso_project.outpub("verify", "--cluster", env=env)

    eso_project.publish(outputs | {"password": Secret("rotated")})
    assert (
        "another value for its key URL" in eso_project.outpub("verify", "--cluster", env=env, code=2).stdout
    )
    eso_project.outpub("apply", "--refresh", env=env)
    assert data_of(eso_project.secret("db"))["URL"] == url.replace(CANARY, "rotated")
