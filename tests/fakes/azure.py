"""A fake of Azure Key Vault's secrets API. It has never been compared with the real service.

Sources of its rules:
  [sdk]       azure-keyvault-secrets: _generated/ and _shared/challenge_auth_policy.py
  [about]     learn.microsoft.com/azure/key-vault: secrets/about-secrets and
              general/about-keys-secrets-certificates
  [tags]      github.com/Azure/AzureKeyVault/issues/17
  [empty]     github.com/james-gould/azure-keyvault-emulator/issues/386
  [pages]     github.com/Azure/azure-sdk-for-go/issues/10711
  [disabled]  github.com/ansible-collections/azure/issues/1989
  [order]     github.com/nagyesta/lowkey-vault/issues/467
  [deleted]   github.com/external-secrets/external-secrets/issues/3519
  [settling]  github.com/Azure/azure-sdk-for-net/issues/31581
  [assumed]   no source was found; the fake takes the reading that is harder on a client
"""

import copy
import itertools
import re
import threading
import uuid
from dataclasses import dataclass, field

from tests.fakes.azure_entra import TENANT, TOKEN
from tests.fakes.azure_rbac import allows
from tests.lab.front import Reply

_PATH = re.compile(r"/(secrets|deletedsecrets)(?:/([^/]+)(?:/([^/]*))?)?")
_LIST = "readMetadata/action"


def error(status, code, message, inner=None):
    return Reply(
        status,
        {"error": {"code": code, "message": message, **({"innererror": {"code": inner}} if inner else {})}},
    )


class Refusal(Exception):
    pass


def require(condition, message, status=400, code="BadParameter", inner=None):
    if not condition:
        raise Refusal(status, code, message, inner)


@dataclass
class Secret:
    name: str
    versions: list = field(default_factory=list)  # oldest first
    deleted: bool = False
    # How many more requests find it neither live nor deleted. [settling]
    unsettled: int = 0


class KeyVault:
    def __init__(self):
        self.secrets = {}  # by lower-case name [about]
        self.policy = None  # what `outpub policy` printed; None allows everything
        self.resource = "https://vault.azure.net"
        self.empty_pages = False  # before each page, one with only a link [pages]
        self.settling = 0  # `unsettled` after a delete or a recovery
        self.lock = threading.RLock()
        self._stale_listing = None
        self._clock = itertools.count(1_700_000_000)

    def freeze_listing(self):
        """From now on, listings show this moment. [assumed]"""
        self._stale_listing = copy.deepcopy(self.secrets)

    def put(self, name, value, **properties):
        """A new version has only the tags and the content type that came with it. [tags]"""
        secret = self.secrets.setdefault(name.lower(), Secret(name))
        attributes = {"enabled": True, "created": next(self._clock)}
        secret.versions.append(
            {"id": uuid.uuid4().hex, "value": value, "attributes": attributes, **properties}
        )
        return secret

    def __call__(self, request):
        base = f"https://{request.headers['Host']}"
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":  # [sdk]
            reply = error(401, "Unauthorized", "AKV10000: Request is missing a Bearer or PoP token.")
            reply.headers["WWW-Authenticate"] = (
                f'Bearer authorization="{base}/{TENANT}", resource="{self.resource}"'
            )
            return reply
        try:
            with self.lock:
                return Reply(200, copy.deepcopy(self._answer(request, base)))
        except Refusal as refusal:
            return error(*refusal.args)

    def _answer(self, request, base):
        require("api-version" in request.query, "api-version must be specified")  # [sdk]
        kind, name, rest = _PATH.fullmatch(request.path).groups()
        action, operation = self._route(request.method, kind, name, rest)
        permitted = allows(self.policy, action, name)
        require(permitted, "Caller is not authorized.", 403, "Forbidden", "ForbiddenByRbac")
        if name is None:
            secrets = self.secrets if self._stale_listing is None else self._stale_listing
            live = [s for _, s in sorted(secrets.items()) if not s.deleted and not s.unsettled]
            return self._page(request, base, [_item(base, s, s.versions[-1], versioned=False) for s in live])
        require(
            re.fullmatch(r"[0-9A-Za-z-]{1,127}", name), "The request URI contains an invalid name."
        )  # [about]
        secret = self.secrets.get(name.lower())
        if secret and secret.unsettled:
            secret.unsettled -= 1
            state = "ObjectIsBeingDeleted" if secret.deleted else "ObjectIsBeingRecovered"
            require(request.method == "GET", "Secret is currently being changed.", 409, "Conflict", state)
            secret = None
        if request.method == "PUT":
            return self._set(request, base, name, secret)
        there = secret and secret.deleted == (kind == "deletedsecrets")
        require(there, f"A secret with (name/id) {name} was not found.", 404, "SecretNotFound")
        return operation(request, base, secret, rest)

    def _route(self, method, kind, name, rest):
        if kind == "deletedsecrets":
            return ("recover/action", self._recover) if method == "POST" else (_LIST, self._get_deleted)
        if name is None or rest == "versions":
            return _LIST, self._versions
        return {
            "GET": ("getSecret/action", self._get),
            "PUT": ("setSecret/action", None),
            "PATCH": ("update/action", self._update),
            "DELETE": ("delete", self._delete),
        }[method]

    def _set(self, request, base, name, secret):
        sent, message = request.json, f"Secret {name} is currently in a deleted but recoverable state."
        require(
            not (secret and secret.deleted), message, 409, "Conflict", "ObjectIsDeletedButRecoverable"
        )  # [deleted]
        require(isinstance(sent.get("value"), str), "Property value is required.")  # [sdk]; "" passes [empty]
        require(len(sent["value"].encode()) <= 25 * 1024, "The secret is too large.")  # [about]
        _check_change(secret, sent)
        secret = self.put(
            name, sent["value"], **{key: sent[key] for key in ("tags", "contentType") if key in sent}
        )
        secret.versions[-1]["attributes"].update(sent.get("attributes") or {})
        return self._get(request, base, secret, "")

    def _get(self, _request, base, secret, version_id):
        version, message = _version(secret, version_id), "Operation get is not allowed on a disabled secret."
        require(version["attributes"]["enabled"], message, 403, "Forbidden", "SecretDisabled")  # [disabled]
        return {**_item(base, secret, version), "value": version["value"]}

    def _versions(self, request, base, secret, _):
        versions = sorted(secret.versions, key=lambda version: version["id"])  # [order]
        return self._page(request, base, [_item(base, secret, version) for version in versions])

    def _update(self, request, base, secret, version_id):
        _check_change(secret, request.json)
        version = _version(secret, version_id)
        version.update({key: request.json[key] for key in ("tags", "contentType") if key in request.json})
        version["attributes"].update(request.json.get("attributes") or {})
        return _item(base, secret, version)

    def _delete(self, request, base, secret, _):
        _check_change(secret, {})
        secret.deleted, secret.unsettled = True, self.settling
        return self._get_deleted(request, base, secret, None)

    def _get_deleted(self, _request, base, secret, _):
        return {
            **_item(base, secret, secret.versions[-1]),
            "recoveryId": f"{base}/deletedsecrets/{secret.name}",
        }

    def _recover(self, _request, base, secret, _):
        secret.deleted, secret.unsettled = False, self.settling
        return _item(base, secret, secret.versions[-1])

    def _page(self, request, base, items):
        size, token = int(request.query.get("maxresults", 25)), request.query.get("$skiptoken", "at0")
        require(1 <= size <= 25, "invalid maxresults")  # [sdk]
        link, start = f"{base}{request.path}?api-version=7.4&maxresults={size}&$skiptoken=", int(token[2:])
        if self.empty_pages and token.startswith("at"):
            return {"value": [], "nextLink": f"{link}go{start}"}
        end = start + size
        return {"value": items[start:end], "nextLink": f"{link}at{end}" if end < len(items) else None}


def _version(secret, version_id):
    found = [version for version in secret.versions if version_id in (None, "", version["id"])]
    require(found, "The version was not found.", 404, "SecretNotFound")
    return found[-1]


def _item(base, secret, version, versioned=True):
    address = f"{base}/secrets/{secret.name}" + (f"/{version['id']}" if versioned else "")
    return {**{key: value for key, value in version.items() if key != "value"}, "id": address}


def _check_change(secret, sent):
    managed = secret and secret.versions[-1].get("managed")
    require(not managed, "The secret belongs to a certificate.", 403, "Forbidden")  # [sdk]
    tags = sent.get("tags", {})
    require(len(tags) <= 15, "Too many tags.")  # [about]
    # 256 is the lower of the two limits that Microsoft has published. [about]
    require(all(len(key) <= 256 and len(value) <= 256 for key, value in tags.items()), "A tag is too long.")
