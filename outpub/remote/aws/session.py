"""Requests to AWS for one URL: made as the right identity, and in the right account."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urlsplit

import botocore.session
from botocore import xform_name
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.loaders import Loader
from botocore.parsers import ResponseParserError

from outpub.model.errors import StoreError
from outpub.remote.aws.access import Access
from outpub.remote.aws.errors import NEEDS_MFA, from_reply, from_sdk
from outpub.remote.deadlines import CONNECT_TIMEOUT, REQUEST_DEADLINE, within_deadline
from outpub.remote.endpoint import empty_reply
from outpub.remote.pacing import Pacer

Reply: TypeAlias = dict[str, Any]

# An assumed role lasts an hour, and a first publish at SSM's 3 writes a second can take longer.
RENEW_ROLE_AFTER = 45 * 60
_MOST_CONNECTIONS = 32  # no fewer than any store's concurrency
_EMPTY_REPLIES = ("ssm:AddTagsToResource", "secretsmanager:TagResource")
_AWS_DOMAINS = (".amazonaws.com", ".amazonaws.com.cn", ".amazonaws.eu", ".api.aws")
_role_sessions: dict[str, Any] = {}
_asking = threading.Lock()
_loading = threading.Lock()  # the shared API models are read by one thread at a time


class Session:
    """Actions are spelled as in IAM, and each is its own lane. Without a pacer, a request is made once."""

    def __init__(self, access: Access, service: str, pacer: Pacer | None = None) -> None:
        self._access = access
        self._service = service
        self._pacer = pacer
        self._lock = threading.RLock()
        self._clients: dict[str, Any] = {}
        self._role_keys: dict[str, str] = {}
        self._role_due = 0.0
        self._account = access.role.split(":")[4] if access.role else access.account
        with _translated("", access.place):
            self._session = _session(access)
            _ask_for_mfa_once(self._session, access.place)
        about = self._client(service).meta
        self.region: str = about.region_name
        if pacer:
            account = access.role.split(":")[4] if access.role else access.profile
            pacer.share_quota(service, about.endpoint_url, self.region, account)
        if access.account:
            self._check_account()

    def call(self, action: str, subject: str | None = None, /, **parameters: object) -> Reply:
        """Makes one request. `subject` is the entry that an error should name, if not the store."""
        client = self._client(action.partition(":")[0])
        return self._send(client, action, subject or self._access.place, parameters)

    def pages(self, action: str, member: str, /, **parameters: object) -> Iterator[Reply]:
        """The items of every page. An empty page may still carry a token."""
        while True:
            page = self.page(action, **parameters)
            yield from page.get(member, [])
            if not page.get("NextToken"):
                return
            parameters["NextToken"] = page["NextToken"]

    def page(self, action: str, /, **parameters: object) -> Reply:
        page = self.call(action, **parameters)
        if page.get("NextToken") and page["NextToken"] == parameters.get("NextToken"):
            raise StoreError(f"{self._access.place}: {action} repeats one page for ever. Check endpoint.")
        return page

    def destination(self) -> str:
        """The account and region that the session reaches.

        Asks STS only if no reply has shown the account, and only once: a network may have no way to it.
        """
        if self._account is None:
            with suppress(StoreError):
                identity = within_deadline(self._caller_identity, "STS", CONNECT_TIMEOUT)
                self._account = identity.get("Account")
        account = f"AWS account {self._account}" if self._account else "an AWS account that STS did not name"
        return f"{account} in {self.region}"

    def _caller_identity(self) -> Reply:
        with _translated("sts:GetCallerIdentity", self._access.place):
            return dict(self._client("sts").get_caller_identity())

    def _note_account(self, reply: Reply) -> None:
        for member in ("Parameters", "SecretList", "SecretValues"):
            for item in reply.get(member, ())[:1]:
                self._account = self._account or "".join(item.get("ARN", "").split(":")[4:5]) or None

    def _check_account(self) -> None:
        actual = self.call("sts:GetCallerIdentity")["Account"]
        if actual != self._access.account:
            raise StoreError(
                f"{self._access.place} expects account {self._access.account}, but the credentials are for "
                f"{actual}. Check the profile and the role."
            )

    def _client(self, service: str) -> Any:
        # Clients may be shared by threads, but a session may not.
        with self._lock:
            if self._access.role and time.time() >= self._role_due:
                self._assume_role()
            if service not in self._clients:
                self._clients[service] = self._new_client(service, self._role_keys)
            return self._clients[service]

    def _assume_role(self) -> None:
        parameters = {"RoleArn": self._access.role, "RoleSessionName": "outpub"}
        if external_id := self._access.external_id:
            parameters["ExternalId"] = external_id
        subject = f"{self._access.place}: role {self._access.role}"
        keys = self._send(self._new_client("sts", {}), "sts:AssumeRole", subject, parameters)["Credentials"]
        self._role_keys = {
            "aws_access_key_id": keys["AccessKeyId"],
            "aws_secret_access_key": keys["SecretAccessKey"],
            "aws_session_token": keys["SessionToken"],
        }
        self._role_due = time.time() + RENEW_ROLE_AFTER
        self._clients.clear()

    def _new_client(self, service: str, keys: dict[str, Any]) -> Any:
        endpoint = self._access.endpoint
        with _loading, _translated("", self._access.place):
            # An endpoint of AWS's own serves one service; an emulator serves STS and KMS too.
            if service != self._service and (urlsplit(endpoint or "").hostname or "").endswith(_AWS_DOMAINS):
                endpoint = None
            return self._session.create_client(service, endpoint_url=endpoint, **keys)

    def _send(self, client: Any, action: str, subject: str, parameters: Reply) -> Reply:
        def exchange() -> Reply:
            with _translated(action, subject):
                return dict(getattr(client, xform_name(action.partition(":")[2]))(**parameters))

        def request() -> Reply:
            reply = within_deadline(exchange, str(urlsplit(client.meta.endpoint_url).hostname))
            # The SDK takes any page that comes with status 200 as an empty reply.
            if set(reply) <= {"ResponseMetadata"} and action not in _EMPTY_REPLIES:
                raise empty_reply(f"{action} for {subject}", "AWS")
            self._note_account(reply)
            return reply

        return self._pacer.call(action, request) if self._pacer else request()


def _session(access: Access) -> botocore.session.Session:
    session = botocore.session.Session(profile=access.profile)
    session.register_component("data_loader", _models())
    # The AWS CLI and Terraform read AWS_REGION, but botocore does not.
    if region := access.region or os.environ.get("AWS_REGION"):
        session.set_config_variable("region", region)
    session.set_default_client_config(
        Config(
            retries={"mode": "standard", "total_max_attempts": 1},
            connect_timeout=CONNECT_TIMEOUT,
            read_timeout=REQUEST_DEADLINE,
            user_agent_extra="outpub",
            max_pool_connections=_MOST_CONNECTIONS,
        )
    )
    return session


def _ask_for_mfa_once(session: botocore.session.Session, place: str) -> None:
    """Asks for an MFA code once for all clients.

    Left to itself, each client asks, and does so while its first request's deadline runs.
    """
    if "mfa_serial" not in session.get_scoped_config():
        return
    session.get_component("credential_provider").get_provider("assume-role").cache = _role_sessions
    credentials = session.get_credentials()
    if credentials and credentials.method == "assume-role":
        with _asking:
            try:
                Path("/dev/tty" if os.name == "posix" else "CON").open().close()
            except OSError:
                raise StoreError(f"{place}: {NEEDS_MFA}") from None
            credentials.get_frozen_credentials()


class _Models(Loader):
    def list_available_services(self, type_name: str) -> list[str]:
        """The names of the SDK's model folders.

        botocore would look inside 400 folders just to check a service's name.
        """
        return [folder.name for folder in Path(self.BUILTIN_DATA_PATH).iterdir()]


@cache
def _models() -> Loader:
    """The loader of the API models.

    Reading the API models is most of the cost of a client, so all stores share them.
    """
    return _Models()


@contextmanager
def _translated(action: str, subject: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        raise from_reply(error, action, subject) from None
    except (BotoCoreError, ResponseParserError, OSError, ValueError, RuntimeError, EOFError) as error:
        raise from_sdk(error, subject) from None
