"""A custom role, and the IAM condition that narrows its binding to our names."""

import json
from collections.abc import Sequence

from outpub.model.identity import PolicyRole

# A condition may have 12 logical operators, and a bundle takes two.
MOST_SCOPES = 5
_PLANNER = ["secrets.get", "secrets.list", "versions.access"]
_PERMISSIONS = {
    PolicyRole.READER: ["versions.access"],
    PolicyRole.PLANNER: _PLANNER,
    PolicyRole.WRITER: [*_PLANNER, "secrets.create", "secrets.delete", "secrets.update", "versions.add"],
}
_TO_TRIM = {
    PolicyRole.READER: [],
    PolicyRole.PLANNER: ["versions.list"],
    PolicyRole.WRITER: ["versions.list", "versions.destroy"],
}
# Resource names hold the project's number, which the URL does not give.
_NAME = "resource.name.extract('/secrets/{name}')"
# List and create are checked on the project, where there is no secret's name to test.
_ON_PROJECT = (
    "(resource.type != 'secretmanager.googleapis.com/Secret' && "
    "resource.type != 'secretmanager.googleapis.com/SecretVersion')"
)


def role_and_condition(
    role: PolicyRole, names: Sequence[str], prefixes: Sequence[str], *, trims_versions: bool
) -> str:
    permissions = _PERMISSIONS[role] + (_TO_TRIM[role] if trims_versions else [])
    document: dict[str, object] = {
        "role": {
            "title": f"outpub {role}",
            "stage": "GA",
            "includedPermissions": [f"secretmanager.{permission}" for permission in sorted(permissions)],
        }
    }
    tests = [f"{_NAME} == '{name}'" for name in names]
    tests += [f"{_NAME}.startsWith('{start}')" for start in (*(f"{name}/" for name in names), *prefixes)]
    if tests:
        expression = " || ".join(tests if role is PolicyRole.READER else [_ON_PROJECT, *tests])
        document["condition"] = {"title": f"outpub {role}", "expression": expression}
    return json.dumps(document, indent=2) + "\n"
