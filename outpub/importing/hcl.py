"""The Terraform text that `import` prints."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from outpub.importing.state import Origin

GAP = "FILL IN"
_INDEX = r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]'
_MODULE_CALL = re.compile(rf"module\.[\w-]+(?:{_INDEX})?")


@dataclass(frozen=True, slots=True)
class NewOutput:
    expression: str | None  # within its module; None if nothing in the state has the value
    module: str
    sensitive: bool
    purpose: str

    def is_same_as(self, other: "NewOutput") -> bool:
        if self.expression is None:
            return self is other
        return (self.expression, self.module, self.sensitive) == (
            other.expression,
            other.module,
            other.sensitive,
        )


def without_indexes(address: str) -> str:
    return re.sub(_INDEX, "", address)


def expression_for(origin: Origin) -> str:
    """The attribute, as its own module names it."""
    expression = origin.address.removeprefix(f"{origin.module}.")
    for step in origin.steps:
        if isinstance(step, int):
            expression = f"one({expression})"
        elif re.fullmatch(r"[A-Za-z_][\w-]*", step, re.ASCII):
            expression += f".{step}"
        else:
            expression += f"[{json.dumps(step, ensure_ascii=False)}]"
    return expression


def output_blocks(outputs: Mapping[str, NewOutput]) -> dict[str, list[str]]:
    """By module, with "" for the root. A value inside a module needs an output at each level on its way out."""
    blocks: dict[str, list[str]] = {"": []}
    for name, output in outputs.items():
        if output.expression is None:
            value = f"null # {GAP}: {output.purpose}. Nothing has the same value or, for a short one, a like name too."
            blocks[""].append(_output(name, value, output.sensitive))
            continue
        calls, expression = _MODULE_CALL.findall(output.module), output.expression
        while True:
            block = _output(name, _without_templates(expression), output.sensitive)
            blocks.setdefault(without_indexes(".".join(calls)), []).append(block)
            if not calls:
                break
            expression = f"{calls.pop()}.{name}"
    return blocks


def removed_blocks(addresses: Iterable[str]) -> Iterator[str]:
    for address in dict.fromkeys(map(without_indexes, addresses)):
        yield f"removed {{\n  from = {address}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n"


def _output(name: str, value: str, sensitive: bool) -> str:
    body = f"  value     = {value}\n  sensitive = true\n" if sensitive else f"  value = {value}\n"
    return f'output "{name}" {{\n{body}}}\n'


def _without_templates(expression: str) -> str:
    """In a quoted key, these two would start an interpolation."""
    return expression.replace("${", "$${").replace("%{", "%%{")
