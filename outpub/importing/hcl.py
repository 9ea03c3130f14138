"""The Terraform text that `import` prints."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass

from outpub.importing.addresses import keys_in, module_calls, without_indexes
from outpub.importing.state import ValuePlace

GAP = "FILL IN"


@dataclass(frozen=True, slots=True)
class NewOutput:
    expression: str | None  # within its module; None if the state does not tell where the value comes from
    module: str
    sensitive: bool
    stem: str  # of its name within a module, which all that module's instances share
    hint: str = ""  # for whoever has to write the expression


def expression_for(origin: ValuePlace) -> str:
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


def free_name(wanted: str, *taken: Container[str]) -> str:
    """A valid name for an output, numbered if it has to be."""
    name = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_") or "value"
    name = f"_{name}" if name[0].isdigit() else name
    free, number = name, 1
    while any(free in names for names in taken):
        number += 1
        free = f"{name}_{number}"
    return free


def output_blocks(outputs: Mapping[str, NewOutput]) -> dict[str, list[str]]:
    """By module, with "" for the root. A value inside a module needs an output at each level on its way out."""
    blocks: dict[str, dict[str, str]] = {"": {}}
    # Two calls may have one folder, so a name means one expression in every module.
    inner_names: dict[tuple[str, bool], str] = {}
    used: set[str] = set()
    for name, output in outputs.items():
        if output.expression is None:
            blocks[""][name] = _output(name, f"null # {GAP}: {output.hint}", output.sensitive)
            continue
        calls, expression = list(module_calls(output.module)), output.expression
        while calls:
            module = ".".join(calls)
            # Every instance of the module evaluates it, and another may lack that key or member.
            if keys_in(module) and re.search(r"[\[(]", expression):
                expression = f"try({expression}, null)"
            if (expression, output.sensitive) not in inner_names:
                inner_names[expression, output.sensitive] = free_name(output.stem, used)
            used.add(inner := inner_names[expression, output.sensitive])
            block = _output(inner, _without_templates(expression), output.sensitive)
            blocks.setdefault(without_indexes(module), {})[inner] = block
            expression = f"{calls.pop()}.{inner}"
        blocks[""][name] = _output(name, _without_templates(expression), output.sensitive)
    return {module: list(found.values()) for module, found in blocks.items()}


def removed_blocks(addresses: Iterable[str]) -> Iterator[str]:
    for address in dict.fromkeys(map(without_indexes, addresses)):
        yield f"removed {{\n  from = {address}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n"


def _output(name: str, value: str, sensitive: bool) -> str:
    body = f"  value     = {value}\n  sensitive = true\n" if sensitive else f"  value = {value}\n"
    return f'output "{name}" {{\n{body}}}\n'


def _without_templates(expression: str) -> str:
    """Escapes `${` and `%{`, which would start an interpolation in a quoted key."""
    return expression.replace("${", "$${").replace("%{", "%%{")
