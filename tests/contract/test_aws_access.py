"""Which identity and account outpub uses on AWS, and what it says when it cannot get in."""

import time
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest

from outpub.remote import deadlines, retries
from outpub.remote.aws import session
from tests.fakes.aws import action_of, error_reply
from tests.fakes.aws_call import ACCOUNT
from tests.lab.aws_stores import connected
from tests.lab.front import Reply
from tests.lab.product import Secret
from tests.lab.target import Target

OUTPUTS = {"password": Secret()}
ROLE = f"arn:aws:iam::{ACCOUNT}:role/publisher"
NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
STS_DENIAL = Reply(403, b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")


@pytest.fixture
def ssm(outpub, open_backend, scope):
    """Both stores sign in through the same code."""
    return Target(outpub, open_backend("ssm"), scope)


def signers(target):
    """{action: (access key, region)}"""
    return {
        action_of(request): tuple(request.headers["Authorization"].split("=")[1].split("/")[0:3:2])
        for request in target.backend.front.requests
    }


def test_the_wrong_account_stops_the_run_before_any_other_request(aws_target):
    result = aws_target.using(account="111122223333").run("apply", OUTPUTS, code=1)
    assert "111122223333" in result.stderr and ACCOUNT in result.stderr
    assert aws_target.backend.actions() == ["sts:GetCallerIdentity"]
    assert aws_target.using(account=ACCOUNT).apply(OUTPUTS).done == {"password"}


def test_a_role_is_assumed_once_and_signs_every_later_request(ssm):
    ssm.using(role=ROLE, account=ACCOUNT, **{"external-id": "acme-7"}).apply(OUTPUTS)
    first = dict(parse_qsl(ssm.backend.front.requests[0].body.decode()))
    assert (first["Action"], first["RoleArn"], first["ExternalId"]) == ("AssumeRole", ROLE, "acme-7")
    assert ssm.backend.actions().count("sts:AssumeRole") == 1
    assert [action for action, (key, _) in signers(ssm).items() if key == "testing"] == ["sts:AssumeRole"]


def test_a_long_run_assumes_its_role_again_before_it_expires(ssm, monkeypatch):
    client = connected(ssm.using(role=ROLE))
    client.scopes_under(ssm.scope)
    before = signers(ssm)["ssm:DescribeParameters"]
    monkeypatch.setattr(session, "time", SimpleNamespace(time=lambda: time.time() + 55 * 60))
    client.scopes_under(ssm.scope)
    assert signers(ssm)["ssm:DescribeParameters"] != before


def test_a_role_that_may_not_be_assumed_is_named(ssm):
    ssm.backend.front.fault = lambda *_: STS_DENIAL
    result = ssm.using(role=ROLE).run("plan", OUTPUTS, code=1)
    assert ROLE in result.stderr and "trust policy" in result.stderr


def test_a_profile_gives_the_keys_and_the_region(ssm, outpub):
    config = outpub.write(
        "config", "[profile ci]\nregion=eu-north-1\naws_access_key_id=CIKEY\naws_secret_access_key=x\n"
    )
    command = ssm.command("plan", OUTPUTS)[:-1]
    env = {"AWS_CONFIG_FILE": str(config), "AWS_DEFAULT_REGION": None}
    outpub(*command, f"ssm://{ssm.scope}?profile=ci", env=env)
    assert set(signers(ssm).values()) == {("CIKEY", "eu-north-1")}


def test_a_profile_whose_own_role_is_refused_is_not_taken_for_a_denied_read(ssm, outpub):
    text = f"[profile ci]\nrole_arn={ROLE}\ncredential_source=Environment\n"
    ssm.backend.front.fault = lambda *_: STS_DENIAL
    env = {"AWS_CONFIG_FILE": str(outpub.write("config", text))}
    assert (
        "cannot get AWS credentials" in ssm.using(profile="ci").run("plan", OUTPUTS, env=env, code=1).stderr
    )


def test_the_url_comes_before_aws_region_and_that_before_the_default(ssm, outpub):
    for query, region in [("", "eu-north-1"), ("?region=us-east-2", "us-east-2")]:
        outpub(
            *ssm.command("plan", OUTPUTS)[:-1], f"ssm://{ssm.scope}{query}", env={"AWS_REGION": "eu-north-1"}
        )
        assert set(signers(ssm).values()) == {("testing", region)}


def test_the_endpoint_option_serves_sts_too(ssm):
    target = ssm.using(endpoint=ssm.backend.front.url, account=ACCOUNT)
    target.apply(OUTPUTS, env={"AWS_ENDPOINT_URL": f"{ssm.backend.moto}"})
    assert {"sts:GetCallerIdentity", "ssm:PutParameter"} <= set(ssm.backend.actions())


@pytest.mark.parametrize(
    ("query", "env", "said"),
    [
        ("", NO_KEYS, "no AWS credentials"),
        ("", {"AWS_SECRET_ACCESS_KEY": None}, "no AWS credentials"),
        ("", {"AWS_DEFAULT_REGION": None}, "?region="),
        ("", {"AWS_REGION": "eu west"}, "?region="),
        ("?profile=nobody", {}, "no AWS profile nobody"),
        ("", {"AWS_PROFILE": "nobody"}, "no AWS profile nobody"),
        ("", {"AWS_CREDENTIAL_EXPIRATION": "2020-01-01T00:00:00Z"}, "expired"),
        ("", {"AWS_ENDPOINT_URL": "not an address"}, "AWS_ variables"),
        ("", {**NO_KEYS, "AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": "absent"}, "token file"),
    ],
)
def test_a_gap_in_the_set_up_is_explained_before_any_request(ssm, outpub, query, env, said):
    result = outpub(*ssm.command("apply", OUTPUTS)[:-1], f"ssm://{ssm.scope}{query}", env=env, code=1)
    assert said in result.stderr and ssm.scope in result.stderr
    assert not ssm.backend.front.requests


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (error_reply("ExpiredTokenException"), "have expired"),
        (error_reply("UnrecognizedClientException"), "does not know these credentials"),
        (error_reply("AccessDeniedException"), "outpub policy"),
        (Reply(200, b"<html>Please sign in</html>"), "is not AWS's"),
        (Reply(404, b"<html>Not found</html>"), "HTTP 404"),
    ],
)
def test_a_refused_read_is_explained_and_never_taken_for_an_empty_store(aws_target, reply, said):
    aws_target.backend.front.fault = lambda *_: reply
    assert said in aws_target.run("apply", OUTPUTS, code=1).stderr
    assert not aws_target.backend.writes()


def test_the_sdk_makes_no_retries_of_its_own(ssm, monkeypatch):
    monkeypatch.setattr(retries, "TRANSIENT_DEADLINE", 0)
    ssm.backend.front.fault = lambda *_: ssm.backend.error("unavailable")
    ssm.using(account=ACCOUNT).run("plan", OUTPUTS, env={"AWS_MAX_ATTEMPTS": "5"}, code=1)
    assert ssm.backend.actions() == ["sts:GetCallerIdentity"]


def test_a_silent_endpoint_is_given_up(ssm, monkeypatch):
    monkeypatch.setattr(deadlines, "REQUEST_DEADLINE", 0.05)
    monkeypatch.setattr(retries, "UNREACHABLE_DEADLINE", 0)
    ssm.backend.front.fault = lambda *_: time.sleep(1) or Reply()
    assert "no reply from 127.0.0.1" in ssm.run("plan", OUTPUTS, code=1).stderr


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("ssm://p?account=123", "12 digits"),
        ("ssm://p?region=eu-west", "eu-west-1"),
        ("ssm://p?role=publisher", "arn:aws:iam"),
        ("ssm://p?external-id=acme", "role=ARN"),
        ("ssm://p?kms-key=mykey", "alias/NAME"),
        ("ssm://p?endpoint=localhost:4566", "https://HOST"),
        ("ssm://p?tier=gold", "intelligent-tiering"),
        ("ssm://p?recovery-days=7", "no option recovery-days"),
        ("ssm://p?tag.aws:x=1", "reserves"),
        ("ssm://p?tag.team=a,b", "tag.team"),
        ("ssm://p?" + "&".join(f"tag.t{n}=x" for n in range(51)), "allows 50"),
        ("secretsmanager://p?tier=advanced", "no option tier"),
        ("secretsmanager://p?recovery-days=3", "7 to 30"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_option_is_refused_with_its_remedy(outpub, url, said):
    assert said in outpub("policy", "writer", "--to", url, code=1).stderr
