"""The outputs that a Terraform plan would leave."""

from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from outpub.model.errors import SourceError
from outpub.model.outputs import Snapshot
from outpub.model.values import UNKNOWN, Json, Value
from outpub.sources import locations
from outpub.sources.backends import local
from outpub.sources.formats.detect import Format, choose_document
from outpub.sources.formats.documents import Document, find_documents
from outpub.sources.formats.outputs import checked
from outpub.sources.formats.resources import Reducer

_COMMAND = "terraform plan -out PLAN && terraform show -json PLAN"


def read_tfplan(path: Path, reducer: Reducer | None = None) -> Snapshot:
    """Reads `terraform show -json PLAN`, from stdin if the path is `-`."""
    with locations.naming(str(path)):
        try:
            if str(path) == "-":
                contents = find_documents(local.stdin(), reducer)
            else:
                with path.open("rb") as file:
                    contents = find_documents(file, reducer)
        except OSError as error:
            raise local.explain(error, path) from None
        kind, plan = choose_document(contents, _COMMAND)
        if kind is not Format.PLAN:
            raise SourceError(f"it is not a plan in JSON. Use: {_COMMAND}")
        return replace(_snapshot(plan), scan=contents.scan)


def _snapshot(plan: Document) -> Snapshot:
    changes = _object(plan, "output_changes")
    declared = _object(plan, "configuration", "root_module", "outputs")
    planned = _object(plan, "planned_values", "outputs")
    # Despite its name, prior_state holds the planned values. Only its names and flags are of use.
    prior = _object(plan, "prior_state", "values", "outputs")
    destroying = _is_destroy(changes, declared, planned)
    _check_complete(plan, {*prior, *(() if destroying else declared)} - changes.keys())
    outputs: dict[str, Value] = {}
    applied: dict[str, Value] = {}
    nulls = set()
    for name in changes:
        change = _change(changes, name)
        sensitive = _is_sensitive(change, [_object(section, name) for section in (declared, planned, prior)])
        after = checked(name, change.get("after"), sensitive)
        if (data := _with_unknowns(after.data, change.get("after_unknown"))) is not None:
            outputs[name] = checked(name, data, sensitive)
        elif name in planned or (name in declared and not destroying):
            nulls.add(name)
        if change.get("before") is not None:
            # A destroy plan takes its flags from the configuration, which may just have dropped one.
            applied[name] = checked(name, change["before"], sensitive or destroying)
    # An update that keeps the value can only be a change of sensitivity.
    updated = _with_action(changes, "update")
    turning = frozenset(
        name
        for name in updated & outputs.keys()
        if applied.get(name) == outputs[name] and _object(planned, name).get("sensitive")
    )
    return Snapshot(outputs, applied=applied, nulls=frozenset(nulls), turning_sensitive=turning)


def _with_action(changes: Document, action: str) -> set[str]:
    return {name for name in changes if _object(changes, name).get("actions") == [action]}


def _is_destroy(changes: Document, declared: Document, planned: Document) -> bool:
    deleted = _with_action(changes, "delete")
    return deleted == changes.keys() and not planned and bool(deleted & declared.keys())


def _change(changes: Document, name: str) -> Document:
    change = _object(changes, name)
    if not isinstance(change.get("actions"), list):
        raise SourceError(f"one of its output changes is damaged. Use: {_COMMAND}")
    return change


def _is_sensitive(change: Document, declarations: list[Document]) -> bool:
    """Whether the output is sensitive before or after the change.

    Both programs flag both sides if either is sensitive, so a flag says nothing about one side.
    """
    if any(declaration.get("sensitive") for declaration in declarations):
        return True
    return any(change.get(f"{side}_sensitive") is not False for side in ("before", "after"))


def _check_complete(plan: Document, unplanned: set[str]) -> None:
    if plan.get("errored") not in (None, False):
        raise SourceError(f"the plan failed, so it is not whole. Fix its errors, then use: {_COMMAND}")
    # OpenTofu, and Terraform before 1.8, do not say: a partial plan shows in the outputs that it leaves out.
    if plan.get("complete", not unplanned) is not True:
        raise SourceError(
            "the plan leaves changes out, as with -target or -exclude, so a broken link could be missed. "
            f"Use: {_COMMAND}"
        )


def _with_unknowns(data: Json, unknown: Json) -> Json:
    """Puts UNKNOWN where the plan does not know a value.

    An unknown member is left out of an object and is null in a list; `unknown` mirrors the value.
    """
    if unknown is True:
        return UNKNOWN
    if isinstance(data, dict) and isinstance(unknown, dict):
        return {key: _with_unknowns(data.get(key), unknown.get(key)) for key in {**data, **unknown}}
    if isinstance(data, list) and isinstance(unknown, list):
        return [_with_unknowns(*pair) for pair in zip_longest(data, unknown)]
    return UNKNOWN if data is None and unknown else data


def _object(document: Document, *path: str) -> Document:
    for key in path:
        member = document.get(key)
        document = member if isinstance(member, dict) else {}
    return document
