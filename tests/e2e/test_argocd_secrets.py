"""What outpub generates for Argo CD's own Secrets, and what it refuses to."""

import json
from base64 import b64encode

import pytest

from tests.lab.isolation import DATA
from tests.lab.product import CANARY, Secret
from tests.lab.project import EKS

HOOK = "argocd: {secret: {data: {webhook.github.secret: eks.token}%s}}"
PEM = "-----BEGIN CERTIFICATE-----\nQQ==\n-----END CERTIFICATE-----\n"


def cluster(**keys):
    return "argocd: " + json.dumps(
        {
            "clusters": {
                "spoke": {"mode": "create", "server": "https://a", "labels": {"a": "eks.cluster_name"}} | keys
            }
        }
    )


def templates(project, name="argocd_spoke"):
    return project.manifest(name)["spec"]["target"]["template"]["data"]


def test_a_secret_that_merges_into_argocd_secret_by_hand_keeps_its_keys_too(project):
    body = "secrets: {argocd/argocd-secret: {creationPolicy: Merge, deletionPolicy: Merge, %s}}"
    project.run(body % "data: {webhook.github.secret: eks.token}")
    assert templates(project, "argocd_argocd-secret") == {
        "webhook.github.secret": "{{ .data_webhook_github_secret }}"
    }
    by_template = "data: {h: eks.token}, template: {webhook.github.secret: '{{ index . \"h\" }}'}"
    assert "Use deletionPolicy Retain" in project.refused(body % by_template, code=1)


@pytest.mark.parametrize("mode", ["", ", mode: reference"])
def test_a_blank_webhook_secret_is_refused(project, mode):
    project.outputs("eks", {"token": Secret("")})
    assert "accept unsigned webhooks" in project.refused(HOOK % mode, code=1)


def test_a_reference_cannot_lose_its_key(project):
    assert "Remove deletionPolicy" in project.refused(
        HOOK % ", mode: reference, deletionPolicy: Merge", code=1
    )


def test_destroy_says_what_becomes_of_a_webhook(project, outpub):
    project.run(HOOK % ", mode: reference")
    assert "takes the guessable text" in outpub("destroy", "--yes").stderr
    project.run(HOOK % "")
    assert "webhook" not in outpub("destroy", "--yes", "--only", "rds").stderr
    assert "A Secret that has the key keeps it" in outpub("destroy", "--yes").stderr


def test_destroy_says_that_a_manifest_of_the_first_release_opens_the_webhook(outpub):
    for path in (DATA / "formats/0.1.0/project").rglob("*.*"):
        outpub.write(path.relative_to(DATA / "formats/0.1.0/project"), path.read_bytes())
    said = outpub("destroy", "--env", "current", "--yes").stderr
    assert "ESO will remove the key, and Argo CD then accepts unsigned webhooks" in said


def test_literals_in_a_clusters_config_get_argo_cds_types(project):
    config = {"tlsClientConfig": {"insecure": "false", "caData": PEM}, "execProviderConfig": {"args": [1]}}
    for given in (config, {"value": config}, json.dumps(config)):
        project.run(cluster(config=given))
        assert json.loads(templates(project)["config"]) == {
            "tlsClientConfig": {"insecure": False, "caData": b64encode(PEM.encode()).decode()},
            "execProviderConfig": {"args": ["1"]},
        }


def test_a_run_for_another_source_keeps_a_certificate_encoded(project, outpub):
    project.outputs("rds", {"ca": PEM})
    project.run(cluster(config={"tlsClientConfig": {"caData": "rds.ca"}}))
    assert "b64enc" in templates(project)["config"]
    outpub("render", "--only", "eks", "--check")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"config": {"tlsClientConfig": {"insecure": "eks.cluster_name"}}}, "insecure to be true or false"),
        ({"config": {"tlsClientConfig": {"caData": "eks.token"}}}, "caData to be base64"),
        ({"config": "eks.whole"}, "config.tlsClientConfig.caData to be base64"),
        ({"namespaces": "eks.subnets"}, 'add join: ","'),
        ({"namespaces": "eks.blank"}, "misread namespaces"),
        ({"namespaces": []}, "misread namespaces"),
        ({"clusterResources": "yes"}, "misread clusterResources"),
        ({"shard": "two"}, "misread shard"),
    ],
)
def test_what_argo_cd_would_misread_is_refused(project, keys, message):
    project.outputs("eks", EKS | {"blank": "", "whole": {"tlsClientConfig": {"caData": PEM}}})
    assert message in project.refused(cluster(**keys), code=1)


def test_a_misspelt_member_of_config_is_a_warning(project):
    assert "Did you mean bearerToken?" in project.run(cluster(config={"bearerTokn": "eks.token"})).stderr


URL = f"https://admin:{CANARY}@example.com"


@pytest.mark.parametrize(
    "body",
    [
        cluster(server=URL),
        cluster(server="eks.url"),
        cluster(config={"proxyUrl": URL}),
        cluster(config={"password": CANARY}),
        cluster(config={"value": {"tlsClientConfig": {"keyData": "QQ=="}}}),
        cluster(config=json.dumps({"bearerToken": CANARY})),
        cluster(config={"execProviderConfig": {"env": {"AZURE_CLIENT_SECRET": CANARY}}}),
        f"argocd: {{secret: {{data: {{a: eks.token, webhook.gogs.secret: {{value: {CANARY}}}}}}}}}",
        f"secrets: {{a/b: {{data: {{H: eks.token}}, template: {{U: 'pg://app:{CANARY}@{{{{ .H }}}}'}}}}}}",
        "flux: {f/map: {kind: ConfigMap, data: {U: eks.url}}}",
        "files: {values.yaml: {values: {url: eks.url}}}",
    ],
    ids=range(11),
)
def test_a_password_is_refused_wherever_it_would_be_committed_or_shown(project, body):
    project.outputs("eks", EKS | {"url": URL})
    said = project.refused(body, code=1)
    assert "would be committed" in said or "holds a password" in said


@pytest.mark.parametrize("password", ["$(PASSWORD)", "{{ .P }}", "{{.P}}", "<path:a#b>"])
def test_a_placeholder_in_a_url_is_no_password(project, password):
    project.run(f"files: {{values.yaml: {{values: {{url: {{value: 'pg://app:{password}@db:5432/x'}}}}}}}}")
