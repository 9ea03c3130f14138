"""What the Terraform module asks for. The protocol is a stored format: see docs/reference/hook-protocol.md."""

import gzip
import json
import re
import zlib
from base64 import b64decode
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from outpub.config.from_flags import config_from_flags, stores_from_urls
from outpub.config.types import Config
from outpub.model.errors import ConfigError, suggestion
from outpub.model.marks import Owner
from outpub.model.outputs import Snapshot
from outpub.model.sources import Source
from outpub.model.values import Json, Value, parse_json

VERSION = 1
SETTINGS = "OUTPUB_HOOK"
PART = "OUTPUB_HOOK_VALUES_"
_REMEDY = "Use the Terraform module as it is shipped, with an outpub at least as new."
_VARIABLES = {"--secret-store": "external_secret.secret_store", "--secret": "external_secret.name"}


@dataclass(frozen=True, slots=True)
class HookCall:
    action: Literal["publish", "remove"]
    anchor: str
    adopt: bool
    config: Config


def take_call(environment: MutableMapping[str, str]) -> HookCall | None:
    """The module's call, or None if there is nothing to do.

    Takes its variables out of the environment, or a credential helper would inherit them.
    """
    taken = {name: environment.pop(name) for name in list(environment) if name.startswith(SETTINGS)}
    match settings := _settings(taken):
        case {"action": "keep"}:
            return None
        case {"action": "publish" | "remove" as action, "anchor": str(anchor), "to": list(urls)} if (
            anchor and urls and all(isinstance(url, str) for url in urls)
        ):
            external_secret = settings.get("external_secret")
            if action == "publish":
                config = _publishing(_snapshot(_payload(taken, settings), anchor), urls, external_secret)
            else:
                config = _removing(urls, external_secret)
            return HookCall(action, anchor, settings.get("adopt") is True, config)
    raise ConfigError(f"{SETTINGS} needs a known action, an anchor and a list of URLs. {_REMEDY}")


def _settings(variables: Mapping[str, str]) -> dict[str, Any]:
    if SETTINGS not in variables:
        raise ConfigError(
            f"{SETTINGS} is not set: this command is for the Terraform module. By hand, use outpub apply."
        )
    try:
        settings = json.loads(variables[SETTINGS])
    except (ValueError, RecursionError):
        settings = None
    if not isinstance(settings, dict) or type(version := settings.get("version")) is not int or version < 1:
        raise ConfigError(f"{SETTINGS} is not a JSON object with a version. {_REMEDY}")
    if version > VERSION:
        raise ConfigError(
            f"the Terraform module speaks version {version} of the hook protocol, and this outpub only "
            f"{VERSION}. Upgrade outpub."
        )
    return settings


def _payload(variables: Mapping[str, str], settings: Mapping[str, Any]) -> Json:
    try:
        packed = "".join(variables[f"{PART}{index}"] for index in range(settings["parts"]))
        return parse_json(gzip.decompress(b64decode(packed, validate=True)))
    except (KeyError, TypeError, ValueError, OSError, EOFError, zlib.error, RecursionError):
        raise ConfigError(
            f"the values in {PART}* are missing or damaged. If a wrapper starts outpub, have it pass on "
            "the whole environment."
        ) from None


def _snapshot(payload: Json, anchor: str) -> Snapshot:
    match payload:
        case {"values": dict(values), "plain": list(listed), "sensitive": list(flagged)}:
            plain, marked = set(map(str, listed)), set(map(str, flagged))
        case _:
            raise ConfigError(f"{PART}* must hold values, plain and sensitive. {_REMEDY}")
    if "" in values:
        raise ConfigError("values has an empty key, which no entry can be named after. Give it a name.")
    warnings = [
        f"{key} is listed in plain, but Terraform marks it sensitive, so it stays secret."
        for key in sorted(plain & marked)
    ]
    warnings += [
        f"plain lists {key}, which is not a key of values.{suggestion(key, values)}"
        for key in sorted(plain - values.keys())
    ]
    outputs = {
        key: Value(data, sensitive=key in marked or key not in plain)
        for key, data in values.items()
        if data is not None
    }
    return Snapshot(outputs, Owner(anchor=anchor), tuple(warnings))


def _publishing(snapshot: Snapshot, urls: list[str], external_secret: object) -> Config:
    source = Source(name="values", location=snapshot, stores=())
    match external_secret:
        case None:
            return config_from_flags(source, stores_from_urls(urls))
        case {"folder": str(folder), "name": str(name), "secret_store": str(store)} if folder and name:
            if not snapshot.outputs:
                raise ConfigError("external_secret would have no keys. Give it values, or set it to null.")
            try:
                return config_from_flags(source, stores_from_urls(urls, store), out=Path(folder), secret=name)
            except ConfigError as error:
                raise ConfigError(*map(_in_module_terms, error.problems)) from None
    raise ConfigError("external_secret needs a folder and a name, and neither may be empty.")


def _removing(urls: list[str], external_secret: object) -> Config:
    """The config of a destroy.

    Only the folder counts, for its readers, so a faulty external_secret does not block a destroy.
    """
    config = _publishing(Snapshot({}), urls, None)
    match external_secret:
        case {"folder": str(folder)} if folder:
            return replace(config, out_folders=(Path(folder),))
    return config


def _in_module_terms(problem: str) -> str:
    return re.sub(r"^--secret(-store)?", lambda flag: _VARIABLES[flag[0]], problem)
