"""Signing in through the real google-auth, with a token endpoint on loopback."""

import json

import pytest

from outpub.remote.google_sign_in import credentials
from tests.lab.front import Front, Reply, self_signed
from tests.lab.product import CANARY, Secret
from tests.lab.target import Target

OUTPUTS = {"host": "db", "password": Secret()}


@pytest.fixture
def gcp(open_backend):
    return open_backend("gcp")


@pytest.fixture
def exchange():
    """The token service of workload identity federation."""
    with Front(lambda request: Reply(200, {"access_token": "FAKE-token", "expires_in": 3600})) as front:
        yield front


@pytest.fixture
def eks(outpub, gcp, exchange, tmp_path):
    """The fake behind TLS, insisting on the token that the credentials file leads to."""
    tls, gcp.fake.token = self_signed(tmp_path), "FAKE-token"
    (tmp_path / "jwt").write_text(CANARY)
    account = {
        "type": "external_account",
        "audience": "outpub-tests",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": exchange.url,
        "credential_source": {"file": str(tmp_path / "jwt")},
    }
    (tmp_path / "account").write_text(json.dumps(account))
    outpub.env.update(
        GOOGLE_APPLICATION_CREDENTIALS=str(tmp_path / "account"), REQUESTS_CA_BUNDLE=str(tls[0])
    )
    with Front(gcp.fake, tls) as front:
        yield Target(outpub, gcp, "prod/eks", options={"endpoint": front.url})


def test_a_run_signs_in_once_and_the_sdks_log_cannot_be_switched_on(eks, outpub, exchange):
    env = {"GOOGLE_SDK_PYTHON_LOGGING_SCOPE": "google.cloud.secretmanager_v1"}
    result = outpub.process(*eks.command("apply", OUTPUTS, "--verbose"), env=env)
    assert "google." not in result.stderr and "FAKE-token" not in result.text
    assert len(eks.held()) == 2 and len(exchange.requests) == 1


def test_a_plain_loopback_endpoint_gets_no_token(eks, gcp, exchange):
    gcp.fake.token = None
    eks.using(endpoint=gcp.front.url).apply(OUTPUTS)
    assert not exchange.requests and not any("Authorization" in r.headers for r in gcp.front.requests)


@pytest.mark.parametrize("content", [None, CANARY, "[]", '{"type": "service_account"}'])
def test_missing_or_broken_credentials_say_what_to_set(eks, tmp_path, content):
    (tmp_path / "account").write_text(content or "")
    env = {} if content else {"GOOGLE_APPLICATION_CREDENTIALS": None}
    assert "application-default login" in eks.run("plan", OUTPUTS, env=env, code=1).stderr


@pytest.mark.parametrize(
    "reply",
    [
        Reply(400, {"error": "invalid_grant", "error_description": CANARY}),
        Reply(200, {"access_token": "other", "expires_in": 3600}),
    ],
    ids=["by the token service", "by Secret Manager"],
)
def test_refused_credentials_are_explained(eks, exchange, reply):
    exchange.handler = lambda request: reply
    assert "did not accept the credentials" in eks.run("plan", OUTPUTS, code=1).stderr


def test_an_untrusted_certificate_is_explained(eks):
    assert "not trusted" in eks.run("plan", OUTPUTS, env={"REQUESTS_CA_BUNDLE": None}, code=1).stderr


def test_terraforms_variables_come_before_the_default_credentials(eks, tmp_path, exchange):
    unusable = {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "gone")}
    eks.plan(OUTPUTS, env=unusable | {"GOOGLE_OAUTH_ACCESS_TOKEN": "FAKE-token"})
    assert not exchange.requests
    for key in (str(tmp_path / "account"), (tmp_path / "account").read_text()):
        eks.plan(OUTPUTS, env=unusable | {"GOOGLE_CREDENTIALS": key})
    assert "GOOGLE_CREDENTIALS is not" in eks.plan(OUTPUTS, env={"GOOGLE_CREDENTIALS": CANARY}, code=1).errors


def test_a_service_account_is_impersonated(monkeypatch):
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "FAKE-token")
    monkeypatch.setenv("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT", "ci@acme.example")
    monkeypatch.setenv("GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "state@acme.example")
    assert credentials().service_account_email == "ci@acme.example"
    assert credentials(for_state=True).service_account_email == "state@acme.example"


def test_a_refused_federation_shows_its_code(eks, exchange):
    exchange.handler = lambda _: Reply(400, {"error": "invalid_grant", "error_description": CANARY})
    assert "(invalid_grant)" in eks.plan(OUTPUTS, code=1).errors
