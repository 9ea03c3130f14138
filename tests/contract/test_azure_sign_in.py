"""Signing in through the real azure-identity, and where a token may go."""

import json
import os
import time

import pytest

from outpub.model.urls import Url
from outpub.remote.azure_sign_in import credential
from outpub.stores.azure import session
from outpub.stores.registry import rules_for
from tests.fakes import azure as key_vault
from tests.fakes.azure_entra import PROOF, TOKEN
from tests.lab.front import Front, Reply
from tests.lab.product import CANARY, Secret
from tests.lab.target import Target

OUTPUTS = {"host": "db", "port": "5432", "password": Secret()}


@pytest.fixture
def azure(open_backend):
    return open_backend("azure")


@pytest.fixture
def eks(outpub, azure):
    return Target(outpub, azure, "prod/eks")


@pytest.mark.parametrize("kind", ["environment", "workload-identity"])
def test_a_run_signs_in_once(eks, azure, kind):
    eks.using(credential=kind).apply(OUTPUTS, env={"AZURE_CLIENT_SECRET": PROOF})
    [sign_in] = [request for request in azure.entra.requests if request.method == "POST"]
    assert (b"client_secret=" in sign_in.body) == (kind == "environment")


def test_the_cli_credential_asks_az(eks, azure, tmp_path):
    token = json.dumps({"accessToken": TOKEN, "expires_on": int(time.time()) + 3600})
    (tmp_path / "az").write_text(f"#!/bin/sh\necho '{token}'\n")
    (tmp_path / "az").chmod(0o755)
    eks.using(credential="cli").apply(OUTPUTS, env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"})
    assert len(eks.held()) == 3 and not azure.entra.requests


def test_a_managed_identity_asks_its_hosts_endpoint(eks, azure):
    token = {"access_token": TOKEN, "expires_on": int(time.time()) + 3600, "token_type": "Bearer"}
    with Front(lambda request: Reply(200, token)) as host:
        # App Service's variables, which take the place of the metadata address.
        env = {"IDENTITY_ENDPOINT": host.url, "IDENTITY_HEADER": "x"}
        eks.using(credential="managed-identity").apply(OUTPUTS, env=env)
    assert host.requests[0].query["client_id"] == azure.env["AZURE_CLIENT_ID"]


@pytest.mark.parametrize("kind", ["default", "environment", "workload-identity"])
def test_missing_credentials_say_what_to_set(eks, kind):
    unset = dict.fromkeys(["AZURE_CLIENT_ID", "AZURE_FEDERATED_TOKEN_FILE"])
    assert "AZURE_CLIENT_ID" in eks.using(credential=kind).run("plan", OUTPUTS, env=unset, code=1).stderr


def test_a_refused_secret_gives_one_line_without_the_secret_or_the_sdks_log(eks, outpub):
    env = {"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential", "AZURE_CLIENT_SECRET": CANARY}
    [line] = outpub.process(*eks.command("plan", OUTPUTS), env=env, code=1).stderr.splitlines()
    assert "AADSTS7000215" in line


def test_a_token_that_the_vault_refuses_is_explained(eks, azure):
    azure.entra.handler = lambda request: Reply(200, {"access_token": "other", "expires_in": 3600})
    assert "tenant" in eks.run("plan", OUTPUTS, code=1).stderr


def test_a_firewall_is_not_reported_as_a_missing_role(eks, azure):
    azure.front.fault = lambda *_: key_vault.error(403, "Forbidden", "Not authorized.", "ForbiddenByFirewall")
    assert "network rules" in eks.run("plan", OUTPUTS, code=1).stderr


def test_an_untrusted_certificate_is_explained(eks, azure):
    assert "not trusted" in eks.run("plan", OUTPUTS, env={"REQUESTS_CA_BUNDLE": None}, code=1).stderr
    assert not azure.front.requests


def test_a_host_that_is_not_loopback_gets_no_token_for_another_domain(eks, azure, monkeypatch):
    monkeypatch.setattr(session, "is_loopback", lambda address: False)
    assert "another domain" in eks.run("plan", OUTPUTS, code=1).stderr
    assert not azure.entra.requests
    assert not any("Authorization" in request.headers for request in azure.front.requests)


@pytest.mark.parametrize(
    "send_on",
    [lambda to: Reply(307, headers={"Location": to}), lambda to: Reply(200, {"value": [], "nextLink": to})],
    ids=["redirect", "next page"],
)
def test_the_vault_cannot_send_a_run_to_another_server(eks, azure, send_on):
    with Front(azure.fake, azure.tls) as other:
        azure.front.fault = lambda *_: send_on(f"{other.url}/secrets?api-version=7.4")
        error = eks.run("plan", OUTPUTS, code=1).stderr
    assert not other.requests and ("307" in error or "another host" in error)


@pytest.mark.parametrize(
    ("cloud", "vault", "authority"),
    [
        ("public", "https://kv1.vault.azure.net", "https://login.microsoftonline.com"),
        ("china", "https://kv1.vault.azure.cn", "https://login.chinacloudapi.cn"),
        ("usgovernment", "https://kv1.vault.usgovcloudapi.net", "https://login.microsoftonline.us"),
    ],
)
def test_each_cloud_has_its_own_hosts(monkeypatch, cloud, vault, authority):
    """Only builds the objects: nothing is contacted."""
    for name in ("AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"):
        monkeypatch.setenv(name, "x")
    rules = rules_for(Url.parse(f"azure://kv1/prod?cloud={cloud}"))
    assert rules.endpoint == vault
    assert credential("environment", rules.cloud.authority)._credential._authority == authority
