"""The attributes of `outpub_entries`. They are a stored format: users' states hold them."""

import json
import re

from outpub.provider.messages import Attribute, Block, Schema

TYPE, VERSION = "outpub_entries", 2
PUBLISHED, ABSENT, MISSING, CHANGED = "published", "absent", "missing", "changed by hand"
_TEXTS, _TEXT_BY_KEY = ["list", "string"], ["map", "string"]


def _attribute(name: str, kind: object, description: str, **flags: bool) -> Attribute:
    return Attribute(name, json.dumps(kind).encode(), description, **flags)


ARGUMENTS = [
    _attribute("to", "string", "The store and scope, such as ssm://prod/eks.", required=True),
    _attribute("owner", "string", "A stable name for this resource, which marks its entries.", required=True),
    _attribute("plain", "dynamic", "Values that are not secret, by key. Plans show them.", optional=True),
    _attribute(
        "secrets",
        "dynamic",
        "Secret values, by key. They are in no plan and no state.",
        optional=True,
        sensitive=True,
        write_only=True,
    ),
    _attribute(
        "secrets_version",
        "string",
        "If set, an existing secret is written only when this changes.",
        optional=True,
    ),
    _attribute("exact_names", _TEXT_BY_KEY, "Entry names of your own, by key.", optional=True),
    _attribute(
        "readers", _TEXTS, "Files and folders of manifests. A plan that would break one fails.", optional=True
    ),
    _attribute("ignore", _TEXTS, "Globs of entries whose readers may break.", optional=True),
    _attribute("adopt", "bool", "Take over entries that have no mark or another owner.", optional=True),
    _attribute(
        "external_secret",
        _TEXT_BY_KEY,
        "An ExternalSecret to write: folder, name and secret_store.",
        optional=True,
    ),
]
RESULTS = [
    _attribute("names", _TEXT_BY_KEY, "Each key's entry.", computed=True),
    _attribute(
        "status", _TEXT_BY_KEY, "For each key: published, absent, missing or changed by hand.", computed=True
    ),
    _attribute(
        "fields", ["map", _TEXTS], "The field names of each key's entry, for outpub check.", computed=True
    ),
    _attribute("revision", "number", "Rises with each apply of this resource.", computed=True),
    _attribute("written_to", "string", "The account, project or vault of the last apply.", computed=True),
    _attribute("holder", "string", "This instance's id in the marks of its entries.", computed=True),
]
RESOURCE = Schema(VERSION, Block([*ARGUMENTS, *RESULTS]))


def upgraded(version: int, state: bytes) -> bytes:
    """A state of version 1 lacks only `holder`, which Terraform then reads as null."""
    if version == VERSION:
        return state
    # Its marks have no id to show that a later run reaches the same account, so an unknown one is left out.
    return re.sub(rb'("written_to": *)"an AWS account that STS did not name[^"]*"', rb"\1null", state)
