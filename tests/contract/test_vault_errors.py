"""A wrong URL, a wrong server or a value that Vault would refuse gets a short error and no write."""

import pytest

from outpub.remote import retries
from tests.lab.front import Front, Reply
from tests.lab.product import CANARY, Secret, state
from tests.lab.programs import free_port, listening, run, serving

pytestmark = pytest.mark.usefixtures("quick_retries")
STATE = state({"password": Secret()})


@pytest.fixture(autouse=True)
def give_up_at_once(monkeypatch):
    monkeypatch.setattr(retries, "UNREACHABLE_DEADLINE", 0)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("vault://", "needs a mount"),
        ("vault://secret/a/../b", ".. part"),
        ("vault://prod/eks?mount=team/kv", "vault://team/kv/prod/eks?mount=team/kv"),
        ("vault://secret/a?kv=3", "not one of 2, 1"),
        ("vault://secret/a?endpoint=vault.example.com", "https://"),
        ("vault://secret/a?auth=kubernetes", "role=NAME"),
        ("vault://secret/a?role=ci", "only for auth=jwt"),
        ("vault://secret/a?auth-mount=ci", "only for a login"),
        ("vault://secret/a?kv=1&delete=soft", "no soft delete"),
        ("vault://secret/a?kv=1&tag.team=x", "no custom metadata"),
        ("vault://secret/a?tag.team=", "1 to 512 bytes"),
        ("vault://secret/a?tag.team=a%0Ab", "printable"),
        ("vault://secret/a?tag.outpub.mark=x", "keeps its mark"),
        ("vault://secret/a?" + "&".join(f"tag.t{number}=x" for number in range(64)), "63 tags"),
        ("vault://secret?layout=bundle", "names no scope"),
        (f"vault://secret/a?token={CANARY}", "holds a credential"),
        ("vault://secret/a", "VAULT_ADDR"),
    ],
)
def test_a_bad_url_is_explained(outpub, url, said):
    assert said in outpub("apply", "-", "--to", url, stdin=STATE, code=1).stderr


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("vault://kv1/a", "is KV 1, not 2"),
        ("vault://secret/a?kv=1", "is KV 2, not 1"),
        ("vault://nowhere/a", "no mount nowhere"),
        ("vault://cubbyhole/a?kv=1", "cubbyhole engine"),
    ],
)
def test_a_mount_that_is_not_what_the_url_says_is_not_written(kv2, url, said):
    with kv2.untouched():
        assert said in kv2.outpub("apply", "-", "--to", url, stdin=STATE, code=1).stderr


@pytest.mark.parametrize(
    ("outputs", "said"),
    [
        ({"big": Secret(CANARY.ljust(2**20 + 1, "x"))}, "1048577 bytes"),
        ({"n" * 500: "x"}, "custom metadata takes 512"),
        ({"..": "x"}, ".. part"),
    ],
)
def test_what_vault_would_refuse_is_found_before_any_write(kv2, outputs, said):
    with kv2.untouched():
        assert said in kv2.run("apply", {"host": "db", **outputs}, code=1).stderr


def test_the_largest_value_is_stored(kv):
    largest = {"big": "x" * 2**20}
    kv.apply({"big": Secret(largest["big"])})
    assert kv.held() == largest


def test_a_value_over_the_servers_own_limit_is_not_sent_again(kv2):
    def too_large(request, handler):
        if b'"cas"' in request.body:
            request.body = request.body.replace(CANARY.encode(), b"x" * (2**20 + 1))
        return handler(request)

    kv2.backend.front.fault = too_large
    assert "larger than this Vault takes" in kv2.apply({"password": Secret()}, code=1).errors
    assert len([request for request in kv2.backend.writes() if "/data/" in request.path]) == 1


def test_a_server_that_is_down_is_named(outpub):
    address = f"http://127.0.0.1:{free_port()}"
    result = outpub("apply", "-", "--to", f"vault://secret/a?endpoint={address}", stdin=STATE, code=1)
    assert f"no reply from Vault at {address}" in result.stderr


@pytest.mark.parametrize("status", [200, 404])
def test_a_web_page_in_place_of_a_secret_is_not_taken_for_an_empty_store(kv2, status):
    kv2.backend.front.fault = lambda request, handler: (
        handler(request) if "/sys/" in request.path else Reply(status, b"<html></html>")
    )
    with kv2.untouched():
        assert "Vault's address?" in kv2.run("apply", {"host": "db"}, code=1).stderr


def test_a_standbys_redirect_is_followed(kv2):
    def standby(request):
        return Reply(307, headers={"Location": kv2.backend.front.url + request.target})

    with Front(standby) as front:
        kv2.using(endpoint=front.url).apply({"host": "db"})
    assert kv2.held() == {"host": "db"}


def test_vaults_own_rate_limit_is_ridden_out(kv2):
    quota, statuses = "sys/quotas/rate-limit/test", []

    def lift_once_reached(request, handler):
        reply = handler(request)
        statuses.append(reply.status)
        if reply.status == 429:
            kv2.backend.api("DELETE", quota)
        return reply

    kv2.backend.api("POST", quota, {"path": "secret/", "rate": 2, "interval": "1h"})
    kv2.backend.front.fault = lift_once_reached
    try:
        kv2.apply({"host": "db"})
    finally:
        kv2.backend.api("DELETE", quota)
    assert 429 in statuses and kv2.held() == {"host": "db"}


def test_a_sealed_vault_is_said_to_be_sealed(outpub, tmp_path):
    port, log = free_port(), tmp_path / "log"
    env = {"VAULT_ADDR": f"http://127.0.0.1:{port}", "VAULT_TOKEN": "test-root"}
    options = [f"-dev-listen-address=127.0.0.1:{port}", "-dev-root-token-id=test-root", "-dev-no-store-token"]

    def ready():
        return listening(port) and "Development mode" in log.read_text()

    with serving("vault", "server", "-dev", *options, log=log, ready=ready):
        run("vault", "operator", "seal", env=env)
        assert (
            "Unseal it"
            in outpub("apply", "-", "--to", "vault://secret/a", stdin=STATE, env=env, code=1).stderr
        )
