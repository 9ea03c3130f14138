"""The outputs in a state, in `output -json` and in `show -json`."""

import re
from collections.abc import Mapping

from outpub.model.errors import SourceError
from outpub.model.marks import Owner
from outpub.model.outputs import Snapshot
from outpub.model.values import Json, Number, Value
from outpub.sources.formats.documents import Document
from outpub.sources.formats.scanner import DEEPEST

_SURROGATE = re.compile("[\ud800-\udfff]")
_PULL = "Fetch it again with: terraform state pull"


def from_state(state: Document) -> Snapshot:
    match state:
        case {"version": Number("4")}:
            # Only this format leaves the flag out when it is false.
            return Snapshot(_outputs(state.get("outputs"), unflagged_is_plain=True), _owner(state))
        case {"version": Number("1" | "2" | "3"), "modules": list(modules)}:
            for module in modules:
                if isinstance(module, dict) and module.get("path") == ["root"]:
                    entries = module.get("outputs")
                    if state["version"] == Number("1") and isinstance(entries, dict):
                        entries = {name: {"value": data} for name, data in entries.items()}
                    return Snapshot(_outputs(entries), _owner(state))
            raise SourceError(f"the state has no root module. {_PULL}")
    raise SourceError("the state's version is not a whole number from 1 to 4. Use: terraform output -json")


def from_output_json(document: Document) -> Snapshot:
    outputs = _outputs(document)
    for name, entry in document.items():
        # Terraform drops null outputs, so this null stands for a secret. As "gone", it would be pruned.
        if name not in outputs and isinstance(entry, dict) and entry.get("sensitive") is True:
            raise SourceError(
                f"the value of the sensitive output {name} was withheld. Use: terraform state pull"
            )
    return Snapshot(outputs)


def from_show_json(document: Document) -> Snapshot:
    values = document.get("values") or {}
    if not isinstance(values, dict):
        raise SourceError("its values are not an object. Make it again with: terraform show -json")
    return Snapshot(_outputs(values.get("outputs"), needs_value=False))


def checked(name: str, data: Json, sensitive: bool) -> Value:
    """Makes an output's value, and refuses invalid Unicode or deep nesting.

    Every output passes through here, so that later steps can encode it and recurse into it.
    """
    if not name or not name.isprintable():
        raise SourceError("an output's name is empty or is not printable UTF-8 text. Save the file as UTF-8.")
    level = [data]
    for _ in range(DEEPEST + 1):
        if any(isinstance(item, str) and _SURROGATE.search(item) for item in level):
            raise SourceError(
                f"the output {name} is not valid Unicode: the file has another encoding, or half of a "
                "surrogate pair. Save it as UTF-8."
            )
        level = [child for item in level for child in _children(item)]
        if not level:
            return Value(data, sensitive)
    raise SourceError(f"the output {name} is nested deeper than the limit of {DEEPEST} levels. Flatten it.")


def _children(data: Json) -> list[Json]:
    if isinstance(data, dict):
        return [*data, *data.values()]
    return data if isinstance(data, list) else []


def _outputs(
    entries: Json, unflagged_is_plain: bool = False, needs_value: bool = True
) -> Mapping[str, Value]:
    if not isinstance(entries, dict | None):
        raise SourceError(f"its outputs are not an object. {_PULL}")
    outputs = {}
    for name, entry in (entries or {}).items():
        fields = entry if isinstance(entry, dict) else {}
        value = checked(
            name, fields.get("value"), fields.get("sensitive", not unflagged_is_plain) is not False
        )
        if not isinstance(entry, dict) or (needs_value and "value" not in entry):
            raise SourceError(f"the output {name} has no value field. {_PULL}")
        if value.data is not None:
            outputs[name] = value
    return outputs


def _owner(state: Document) -> Owner:
    match state.get("lineage"), state.get("serial"):
        case None | "", _:
            return Owner()
        case str(lineage), serial if lineage.isprintable() and len(lineage) <= 128:
            if serial is None:
                return Owner(lineage)
            if isinstance(serial, Number) and re.fullmatch("[0-9]{1,20}", serial.digits):
                return Owner(lineage, int(serial.digits))
    raise SourceError(f"the state's lineage or serial is damaged. {_PULL}")
