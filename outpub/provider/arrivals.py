"""A resource's first state, when it comes from `import` or from the module's anchor."""

import json

from outpub.model.errors import ConfigError
from outpub.model.marks import Owner
from outpub.provider import schema
from outpub.provider.change import NextState
from outpub.provider.memory import Memory
from outpub.provider.settings import Settings
from outpub.publishing.connections import Connections


def imported(identifier: str, connections: Connections) -> NextState:
    """The identifier is URL or URL#OWNER."""
    url, _, anchor = identifier.partition("#")
    store = Settings(to=url, owner=anchor).store
    found = (
        [*connections.read(store, {store.rules.prefix: []})[store.rules.prefix]] if store.rules.prefix else []
    )
    found += connections.exact_names(store, "", must_know=False)
    marks = {stored.name: stored.mark for stored in found if stored.mark and not stored.deleted}
    marks = {name: mark for name, mark in marks.items() if mark.scope == store.rules.prefix}
    owners = {Owner(mark.owner.lineage, None, mark.owner.anchor) for mark in marks.values()}
    owners = {owner for owner in owners if owner.anchor == anchor} if anchor else owners
    if not owners:
        raise ConfigError(
            f"{store.name} has no entry of outpub's{f' with the owner {anchor}' if anchor else ''}. To take over "
            "other entries, import nothing and set adopt = true."
        )
    if len(owners) > 1:
        raise ConfigError(
            f"{store.name} has entries of {' and of '.join(sorted(map(str, owners)))}. Import URL#OWNER."
        )
    (owner,) = owners
    names = {mark.output: name for name, mark in marks.items() if mark.owner.same_as(owner)}
    return _first_state(url, owner, names)


def moved(source_type: str, source_state: bytes) -> NextState:
    match source_type, json.loads(source_state or b"{}"):
        case "terraform_data", {"id": str(anchor), "input": {"value": {"settings": {"to": [str(url), *_]}}}}:
            return _first_state(url, Owner(anchor=anchor), {})
    raise ConfigError(
        f"only the terraform_data.anchor of outpub's module can be moved to {schema.TYPE}. For another resource, "
        "use a removed block with destroy = false, and set adopt = true."
    )


def _first_state(url: str, owner: Owner, names: dict[str, str]) -> NextState:
    state = dict.fromkeys(attribute.name for attribute in (*schema.ARGUMENTS, *schema.RESULTS))
    return NextState({**state, "to": url, "owner": owner.anchor, "names": names}, Memory(earlier_owner=owner))
