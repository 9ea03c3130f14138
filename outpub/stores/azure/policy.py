"""A custom role, and the condition that narrows its assignment to our names."""

import json
from collections.abc import Sequence

from outpub.model.identity import PolicyRole

# Keeps a condition well under Azure's 8 KB.
MOST_SCOPES = 10
_SECRETS = "Microsoft.KeyVault/vaults/secrets"
_GET, _LIST, _SET = "getSecret/action", "readMetadata/action", "setSecret/action"
_ACTIONS = {
    PolicyRole.READER: [_GET],
    PolicyRole.PLANNER: [_GET, _LIST],
    PolicyRole.WRITER: [_GET, _LIST, _SET, "update/action", "delete", "recover/action"],
}


def role_and_condition(role: PolicyRole, names: Sequence[str], prefixes: Sequence[str]) -> str:
    document: dict[str, object] = {
        "role": {
            "Name": f"outpub {role}",
            "Description": f"What outpub's {role} needs in a key vault.",
            "Actions": [],
            "DataActions": [f"{_SECRETS}/{action}" for action in _ACTIONS[role]],
            "AssignableScopes": ["/subscriptions/SUBSCRIPTION_ID"],
        }
    }
    if names or prefixes:
        # A listing has no name to test, and a secret that is being set may not be a resource yet.
        clauses = [
            _clause([a for a in _ACTIONS[role] if a not in (_LIST, _SET)], "Resource", names, prefixes)
        ]
        if role is PolicyRole.WRITER:
            clauses.append(_clause([_SET], "Request", names, prefixes))
        document |= {"condition": " AND ".join(clauses), "conditionVersion": "2.0"}
    return json.dumps(document, indent=2) + "\n"


def _clause(actions: Sequence[str], source: str, names: Sequence[str], prefixes: Sequence[str]) -> str:
    other_action = " AND ".join(f"!(ActionMatches{{'{_SECRETS}/{action}'}})" for action in actions)
    tests = [f"StringEquals '{name}'" for name in names] + [f"StringStartsWith '{p}'" for p in prefixes]
    our_name = " OR ".join(f"@{source}[{_SECRETS}:name] {test}" for test in tests)
    return f"(({other_action}) OR ({our_name}))"
