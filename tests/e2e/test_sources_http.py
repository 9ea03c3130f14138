import gzip
import ssl
from base64 import b64encode

import pytest

from tests.fakes.hcp import TOKEN, FakeHcp
from tests.lab.front import HANG_UP, Front, Reply, self_signed
from tests.lab.product import CANARY
from tests.lab.programs import free_port
from tests.sources import (
    PROGRAMS,
    STATE,
    apply,
    assert_platform,
    assert_same_as_output_json,
    failing,
    read,
    refusal,
    root_module,
    short_pauses,  # noqa: F401
)

BASIC = "Basic " + b64encode(f"ci:{CANARY}".encode()).decode()


class HttpBackend:
    def __init__(self, state=STATE):
        self.state = state

    def __call__(self, request):
        if request.headers["Authorization"] != BASIC:
            return Reply(401, CANARY.encode())
        if request.method == "POST":
            self.state = request.body
        return Reply(body=self.state) if self.state else Reply(404)


@pytest.fixture
def tls(tmp_path, monkeypatch):
    pair = self_signed(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(pair[0]))
    return pair


@pytest.fixture
def server(tls, monkeypatch):
    monkeypatch.setenv("TF_HTTP_USERNAME", "ci")
    monkeypatch.setenv("TF_HTTP_PASSWORD", CANARY)
    with Front(HttpBackend(), tls) as front:
        yield front


@pytest.fixture
def elsewhere(tls):
    with Front(lambda request: Reply(body=STATE), tls) as front:
        yield front


@pytest.mark.parametrize("program", PROGRAMS)
def test_what_the_http_backend_wrote_is_read_back(program, server, tls, tmp_path, monkeypatch):
    address = f"{server.url}/api/v4/projects/acme%2Finfra/terraform/state/eks"
    server.handler.state = None
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "TLS connection failed" in refusal(address)
    monkeypatch.setenv("TF_HTTP_CLIENT_CA_CERTIFICATE_PEM", tls[0].read_text())
    monkeypatch.setenv("TF_HTTP_ADDRESS", address)
    assert "has no state there" in refusal(address)
    folder = root_module(tmp_path / "eks", 'terraform {\n backend "http" {}\n}', "edge")
    apply(program, folder)
    assert_same_as_output_json(read(address), program, folder)
    assert all("acme%2Finfra" in request.target for request in server.requests)


def test_a_client_certificate_is_presented(server, tls, monkeypatch):
    context = server._server.socket.context
    context.load_verify_locations(tls[0])
    context.verify_mode = ssl.CERT_REQUIRED
    refusal(server.url)
    monkeypatch.setenv("TF_HTTP_CLIENT_CERTIFICATE_PEM", tls[0].read_text())
    assert "needs its key" in refusal(server.url)
    monkeypatch.setenv("TF_HTTP_CLIENT_PRIVATE_KEY_PEM", tls[1].read_text())
    assert_platform(read(server.url))


def test_credentials_follow_a_redirect_only_on_the_same_host(server, elsewhere):
    server.fault = failing(1, Reply(307, headers={"Location": "/moved"}))
    assert_platform(read(server.url))
    server.fault = failing(1, Reply(302, headers={"Location": elsewhere.url}))
    assert_platform(read(server.url))
    assert [request.headers["Authorization"] for request in elsewhere.requests] == [None]


def test_credentials_for_one_address_go_to_no_other(server, elsewhere, monkeypatch):
    monkeypatch.setenv("TF_HTTP_ADDRESS", f"{server.url}/state")
    assert_platform(read(elsewhere.url))
    assert [request.headers["Authorization"] for request in elsewhere.requests] == [None]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(204), "has no state there"),
        (Reply(200), "has no state there"),
        (Reply(403, CANARY.encode()), "TF_HTTP_PASSWORD"),
        (Reply(500, CANARY.encode()), "answered 500"),
        (Reply(200, f"<html>{CANARY}</html>".encode()), "a web page"),
        (Reply(302, headers={"Location": "/again"}), "keeps redirecting"),
        (Reply(302, headers={"Location": f"http://127.0.0.1:9/{CANARY}"}), "without TLS"),
    ],
)
def test_a_failure_is_named_without_the_query_or_the_reply(server, reply, cause):
    server.fault = lambda request, handler: reply
    message = refusal(f"{server.url}/state?X-Amz-Signature={CANARY}")
    assert message.startswith(f"{server.url}/state: ") and cause in message


@pytest.mark.parametrize(
    "fault",
    [
        Reply(502),
        HANG_UP,
        Reply(200, STATE[:900], {"Content-Length": len(STATE), "Connection": "close"}),
        Reply(200, gzip.compress(STATE), {"Content-Encoding": "gzip"}),
    ],
    ids=["bad gateway", "no reply", "half a reply", "gzip"],
)
def test_the_state_arrives_through_a_rough_network(server, fault):
    server.fault = failing(2, fault)
    assert_platform(read(server.url))


def test_an_unreachable_server_is_named():
    assert "no reply from the server" in refusal(f"http://127.0.0.1:{free_port()}/state")


@pytest.fixture
def hcp(tls, elsewhere, monkeypatch):
    monkeypatch.setenv("TF_TOKEN_127_0_0_1", TOKEN)
    with Front(FakeHcp(STATE, elsewhere.url), tls) as front:
        front.location = f"tfe://127.0.0.1:{front.port}/acme/eks-prod"
        yield front


def test_hcp_gives_the_state_and_its_storage_never_sees_the_token(hcp, elsewhere):
    found = read(hcp.location)
    assert_platform(found)
    assert found.owner.lineage and not found.warnings
    assert [request.headers["Authorization"] for request in elsewhere.requests] == [None]
    assert read(hcp.location.replace("eks-prod", "eks-?workspace=prod")) == found


def test_an_hcp_token_for_outputs_alone_gets_the_sensitive_ones_too(hcp):
    hcp.handler.may_read_state, hcp.handler.processing = False, 5
    found = read(hcp.location)
    assert_platform(found)
    assert "lineage and serial are not checked" in found.warnings[0]
    hcp.handler.reveals = False
    assert "the sensitive output database was withheld" in refusal(hcp.location)


def test_hcp_failures_are_told_apart(hcp, monkeypatch):
    assert "acme has no workspace eks-dev" in refusal(hcp.location.replace("prod", "dev"))
    hcp.handler.state = None
    assert "the workspace has no state" in refusal(hcp.location)
    hcp.fault = failing(1, Reply(200, b"<html>"))
    assert "not that of HCP Terraform's API" in refusal(hcp.location)
    monkeypatch.setenv("TF_TOKEN_127_0_0_1", CANARY)
    assert "Check the token in TF_TOKEN_127_0_0_1" in refusal(hcp.location)


def test_hcp_uses_only_its_own_hosts_token_or_login(hcp, monkeypatch, tmp_path):
    monkeypatch.delenv("TF_TOKEN_127_0_0_1")
    monkeypatch.setenv("TF_TOKEN_app_terraform_io", TOKEN)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "there is no token" in refusal(hcp.location) and not hcp.requests
    (tmp_path / ".terraform.d").mkdir()
    login = f'{{"credentials": {{"127.0.0.1:{hcp.port}": {{"token": "{TOKEN}"}}}}}}'
    (tmp_path / ".terraform.d" / "credentials.tfrc.json").write_text(login)
    assert_platform(read(hcp.location))


def test_hcp_is_found_by_service_discovery(hcp):
    def elsewhere_on_the_host(request, handler):
        if request.path == "/.well-known/terraform.json":
            return Reply(200, {"tfe.v2": "/tfe/api/v2/"})
        if request.path.startswith("/api/v2/"):
            return Reply(404, {})
        request.target = request.target.removeprefix("/tfe")
        return handler(request)

    hcp.fault = elsewhere_on_the_host
    assert_platform(read(hcp.location))
