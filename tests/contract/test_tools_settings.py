"""Settings that Terraform, Vault and the clouds' own programs honour."""

import json
import subprocess
from base64 import b64encode

import pytest

from outpub.sources.backends.azurerm import AzureState
from outpub.sources.backends.hcp_tokens import token_for
from tests.fakes.aws import moto_client
from tests.fakes.azure_entra import CLIENT_ID, PROOF, TENANT
from tests.lab.front import Front, Reply, forward_to, self_signed
from tests.lab.product import state
from tests.lab.target import Target
from tests.lab.vaults import generated_policy, token_with

NAME = {"name": "prod"}


def test_a_report_says_where_it_wrote(target):
    places = (
        "AWS account 123456789012 in eu-west-1",
        "of Vault at http",
        "GCP Secret Manager ",
        "test-vault",
        "store.json",
    )
    (line,) = (
        line for line in target.run("apply", NAME).stdout.splitlines() if line.startswith("Written to")
    )
    assert any(place in line for place in places)
    assert "Written to" not in target.run("apply", NAME).stdout


def test_s3_takes_any_region_an_empty_prefix_and_a_customers_key(outpub, moto, scope):
    s3 = moto_client(moto, "s3", "us-east-1")
    s3.create_bucket(Bucket="settings")
    s3.put_object(Bucket="settings", Key=f"prod/{scope}", Body=state(NAME))
    with Front(forward_to(moto)) as front:
        url = (
            f"s3://settings/{scope}?region=fr-par&endpoint={front.url}&workspace=prod&workspace-key-prefix=/"
        )
        key = b64encode(b"k" * 32).decode()
        assert "prod" in outpub("outputs", url, env={"AWS_SSE_CUSTOMER_KEY": key}).stdout
        assert front.requests[0].headers["x-amz-server-side-encryption-customer-key"] == key


def test_a_profile_that_needs_mfa_says_so_with_no_terminal(outpub, moto):
    config = """
[profile base]
aws_access_key_id = a
aws_secret_access_key = b
[profile admin]
source_profile = base
role_arn = arn:aws:iam::111122223333:role/admin
mfa_serial = arn:aws:iam::111122223333:mfa/operator
"""
    settings = [f"AWS_CONFIG_FILE={outpub.write('config', config)}", f"AWS_ENDPOINT_URL={moto}"]
    command = ["env", *settings, "outpub", "plan", "-", "--to", "ssm://prod/eks?profile=admin"]
    done = subprocess.run(command, input=state(NAME), capture_output=True, text=True, start_new_session=True)
    assert done.returncode == 1 and "needs an MFA code" in done.stderr


@pytest.mark.parametrize(
    ("query", "region"),
    [("", "us-gov-west-1"), ("?role=arn:aws-us-gov:iam::111122223333:role/x", "eu-west-1")],
)
def test_a_policy_follows_the_partition(outpub, query, region):
    said = outpub("policy", "writer", "--to", f"ssm://prod/eks{query}", env={"AWS_REGION": region}).stdout
    assert "arn:aws-us-gov:ssm" in said and "arn:aws:" not in said


def test_a_secret_can_be_deleted_with_no_recovery_window(outpub, open_backend, scope):
    target = Target(outpub, open_backend("secretsmanager"), scope, options={"recovery-days": 0})
    target.apply(NAME)
    target.destroy()
    assert target.backend.writes()[-1].json["ForceDeleteWithoutRecovery"] and not target.held()


def test_vaults_agent_address_and_token_helper(kv2, outpub):
    helper = outpub.write("keychain", f'#!/bin/sh\n[ "$1" = get ] && echo {kv2.backend.server.token}\n')
    helper.chmod(0o755)
    config = outpub.write("vault.hcl", f'# token_helper = "/old"\ntoken_helper = "{helper}"\n')
    env = {"VAULT_AGENT_ADDR": kv2.backend.front.url, "VAULT_ADDR": "http://127.0.0.1:9"}
    kv2.apply(NAME, env=env | {"VAULT_TOKEN": None, "VAULT_CONFIG_PATH": str(config)})
    assert kv2.held() == NAME


def test_vaults_server_name_and_proxy(kv2, tmp_path):
    tls = self_signed(tmp_path)
    with Front(kv2.backend.front.handler, tls) as front:
        env = {"VAULT_ADDR": front.url, "VAULT_CACERT": str(tls[0])}
        kv2.plan(NAME, env=env | {"VAULT_TLS_SERVER_NAME": "localhost"})
        assert "TLS" in kv2.plan(NAME, env=env | {"VAULT_TLS_SERVER_NAME": "other.example"}, code=1).errors
    kv2.plan(NAME, env={"VAULT_ADDR": "http://127.0.0.1:9", "VAULT_PROXY_ADDR": kv2.backend.front.url})


def test_vaults_reader_may_look_up_and_revoke_its_own_token(kv2):
    token = token_with(kv2.backend, generated_policy(kv2, "reader"))["VAULT_TOKEN"]
    for method, path in (("GET", "lookup-self"), ("POST", "revoke-self")):
        url = f"{kv2.backend.server.url}/v1/auth/token/{path}"
        assert kv2.backend.session.request(method, url, headers={"X-Vault-Token": token}).ok


def test_vaults_api_path_in_a_url_gets_a_hint(kv2):
    assert f"did you mean vault://secret/{kv2.scope}?" in kv2.at(f"data/{kv2.scope}").plan(NAME).warnings


def test_key_vault_gets_a_content_type_and_an_expiry_date_and_terraforms_credentials(outpub, open_backend):
    target = Target(outpub, open_backend("azure"), "prod/eks")
    target.apply(NAME)
    governed = target.using(**{"content-type": "text/plain", "expires-days": 90})
    assert governed.apply(NAME).changes["name"]["notes"] == ["new content type", "new expiry date"]
    env = {"ARM_TENANT_ID": TENANT, "ARM_CLIENT_ID": CLIENT_ID, "ARM_CLIENT_SECRET": PROOF}
    governed.apply({"name": "new"}, env=env | {"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential"})
    with governed.untouched():
        governed.apply({"name": "new"})


def test_a_secret_store_for_azure_can_name_its_tenant(project):
    store = {"url": "azure://acme/prod?tenant=1111", "secretStore": {"name": "kv", "create": {"auth": "aks"}}}
    head = f"version: 1\nsources: {{eks: eks.tfstate}}\nout: out\nstores: {json.dumps({'main': store})}\n"
    project.run("secrets: {a/b: {all: eks}}", "render", head=head)
    assert project.manifest("ClusterSecretStore_kv")["spec"]["provider"]["azurekv"]["tenantId"] == "1111"


def test_arm_environment_chooses_the_cloud_of_a_state(monkeypatch):
    monkeypatch.setenv("ARM_ENVIRONMENT", "usgovernment")
    assert AzureState("azurerm://acme/states/eks")._endpoint == "https://acme.blob.core.usgovcloudapi.net"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            ".terraformrc",
            '# credentials "tfe.example" { token = "old" }\ncredentials "TFE.example" {\n token = "t"\n}',
        ),
        (".config/opentofu/credentials.tfrc.json", '{"credentials": {"tfe.example": {"token": "t"}}}'),
    ],
)
def test_an_hcp_token_is_found_where_the_programs_keep_it(outpub, monkeypatch, name, text):
    monkeypatch.setenv("HOME", str(outpub.folder))
    monkeypatch.delenv("TF_CLI_CONFIG_FILE")
    outpub.write(name, text)
    assert (token_for("tfe.example"), token_for("other.example")) == ("t", None)


def test_a_state_in_kubernetes_is_where_terraforms_backend_has_it(outpub):
    with Front(lambda _: Reply(404, {})) as dev, Front(lambda _: Reply(404, {})) as prod:

        def kubeconfig(name, **servers):
            clusters = [{"name": key, "cluster": {"server": front.url}} for key, front in servers.items()]
            contexts = [{"name": key, "context": {"cluster": key}} for key in servers]
            return str(
                outpub.write(
                    name, json.dumps({"clusters": clusters, "contexts": contexts, "current-context": "dev"})
                )
            )

        env = {
            "KUBECONFIG": kubeconfig("a", dev=dev),
            "KUBE_CONFIG_PATH": kubeconfig("b", dev=dev, prod=prod),
        }
        outpub("outputs", "kubernetes://infra/eks", env=env | {"KUBE_CTX": "prod"}, code=1)
        assert prod.requests and not dev.requests
