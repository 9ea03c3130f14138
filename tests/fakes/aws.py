"""The strict layer: a handler for tests.lab.front that makes moto refuse what AWS refuses.

    with Front(StrictAws(moto_url, write_rate=3)) as front: ...

It is still a fake. aws_ssm.py and aws_secretsmanager.py hold each service's rules with their sources.
"""

import json
import threading
import time
from functools import cache
from urllib.parse import parse_qsl

import botocore.session

from tests.fakes import aws_secretsmanager, aws_ssm
from tests.fakes.aws_call import Call, Refusal
from tests.lab.front import Reply, forward_to

_SERVICES = {"AmazonSSM": "ssm", "secretsmanager": "secretsmanager", "TrentService": "kms"}
_RULES = {**aws_ssm.RULES, **aws_secretsmanager.RULES}
_LISTINGS = {"ssm:DescribeParameters": "Parameters", "secretsmanager:ListSecrets": "SecretList"}
_RATED = ("ssm:PutParameter", "secretsmanager:CreateSecret", "secretsmanager:UpdateSecret")
# moto's listings fail if another thread writes meanwhile.
_ONE_AT_A_TIME = threading.Lock()


def action_of(request):
    """As IAM spells it, such as ssm:PutParameter."""
    target, _, operation = request.headers.get("X-Amz-Target", "").partition(".")
    if operation:
        return f"{_SERVICES.get(target, target)}:{operation}"
    return "sts:" + dict(parse_qsl(request.body.decode(errors="replace"))).get("Action", "")


def error_reply(code, message="", status=400):
    return Reply(status, {"__type": code, "message": message})


@cache
def moto_client(moto, service, region="eu-west-1"):
    keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
    return botocore.session.Session().create_client(service, region, endpoint_url=moto, **keys)


class StrictAws:
    """Set `policy` to an IAM policy's text to enforce it; `denied` then collects (action, resource).

    `write_rate` throttles writes beyond that many a second. With `empty_pages`, every listing begins with
    two empty pages that carry a token (https://github.com/minamijoyo/myaws/issues/31). `unrelated` is a
    number of parameters that every listing scans first, unless it asks for whole names (the same report).
    """

    def __init__(self, moto, policy=None, write_rate=None):
        self.policy = policy
        self.denied = []
        self.write_rate = write_rate
        self.empty_pages = False
        self.unrelated = 0
        self._forward = forward_to(moto)
        self._tokens, self._filled_at = 0.0, float("-inf")
        self._bucket = threading.Lock()
        self._stale, self._stale_replies = [], 0

    def lag(self, listed, replies=float("inf")):
        """Answer that many listings with these items, whatever the filter (ListSecrets' model)."""
        self._stale, self._stale_replies = listed, replies

    def __call__(self, request):
        action = action_of(request)
        if action in _RATED and not self._within_rate():
            return error_reply("ThrottlingException", "Rate exceeded")
        with _ONE_AT_A_TIME:
            if action.partition(":")[0] not in _SERVICES.values():
                return self._forward(request)
            call = Call(action, request, self._forward, self.policy and json.loads(self.policy), self.denied)
            try:
                return Reply(200, self._answer(call))
            except Refusal as refusal:
                return error_reply(refusal.code, refusal.message, refusal.status)

    def _answer(self, call):
        if member := _LISTINGS.get(call.action):
            call.require(call.action, "*")
            token = call.body.get("NextToken")
            if self.empty_pages and token in (None, "empty"):
                return {member: [], "NextToken": "first" if token else "empty"}
            if token == "first":
                del call.body["NextToken"]
            if page := self._scan(call):
                return page
            if self._stale_replies > 0:
                self._stale_replies -= 1
                return {member: self._stale}
        if call.action == "kms:DescribeKey":
            call.require_key("kms:DescribeKey", call.body["KeyId"], "NotFoundException")
        elif call.action not in _RULES:
            # No rule says which resource it touches.
            call.require(call.action, "*")
        return _RULES.get(call.action, Call.send)(call)

    def _scan(self, call):
        token = call.body.get("NextToken", "scanned-0")
        asks_for_names = any(f.get("Option") == "Equals" for f in call.body.get("ParameterFilters", []))
        if not self.unrelated or asks_for_names or not token.startswith("scanned-"):
            return None
        scanned = int(token.removeprefix("scanned-")) + 50
        if scanned <= self.unrelated:
            return {"Parameters": [], "NextToken": f"scanned-{scanned}"}
        call.body.pop("NextToken", None)
        return None

    def _within_rate(self):
        """A bucket that holds one second's worth. PutParameter's default quota is 3 a second:
        https://github.com/github-aws-runners/terraform-aws-github-runner/issues/2944
        """
        if not self.write_rate:
            return True
        with self._bucket:
            now = time.monotonic()
            self._tokens = min(self.write_rate, self._tokens + (now - self._filled_at) * self.write_rate)
            self._filled_at = now
            allowed = self._tokens >= 1
            self._tokens -= allowed
            return allowed
