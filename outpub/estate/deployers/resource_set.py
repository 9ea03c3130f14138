"""Flux Operator's ResourceSet: its resources, once for each of its inline inputs."""

import re
from collections.abc import Iterator

from outpub.estate.deployers.base import Deploys, Lookups, Step
from outpub.estate.deployers.generators import MOST_PARAMETER_SETS, UNKNOWN
from outpub.estate.deployers.go_templates import each_filled, with_texts
from outpub.estate.facts import Unread
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.origins import Doubt
from outpub.estate.rendering.documents import as_yaml
from outpub.estate.rendering.jobs import TextJob
from outpub.manifests.external_secret_spec import mappings_in, text_at
from outpub.model.errors import ConfigError

_TOKEN = re.compile(r"<<(.*?)>>|\{\{", re.DOTALL)
_LINE_OF_ACTIONS = re.compile(r"(?m)^ *<<.*>> *\n")  # such as an `if`, which gives no value
_INPUT = re.compile(r"(?<![\w.$\"])inputs\b")


def follow(obj: KubeObject, lookups: Lookups) -> Iterator[Step]:
    resources, text = mappings_in(obj.spec.get("resources")), text_at(obj.spec, "resourcesTemplate")
    origin = obj.origin
    # The operator adds these to each input.
    provider = {
        "apiVersion": text_at(obj.data, "apiVersion"),
        "kind": origin.kind,
        "name": origin.name,
        "namespace": origin.namespace or UNKNOWN,
    }
    inputs = [
        {"inputs": {"id": UNKNOWN, **each, "provider": provider}}
        for each in mappings_in(obj.spec.get("inputs"))
    ]
    # With no inputs at all, the operator applies the resources once.
    is_unknown = bool(obj.spec.get("inputsFrom")) and not inputs
    try:
        if len(inputs) > MOST_PARAMETER_SETS:
            raise ConfigError(f"it has more than the limit of {MOST_PARAMETER_SETS:,} inputs. Split it.")
        filled = (
            []
            if is_unknown
            else each_filled(
                with_texts([resources, text], _in_go), inputs or [{"inputs": {}}], lookups.workshop
            )
        )
    except ConfigError as error:
        yield Unread(
            str(obj.origin.location),
            f"{obj.origin} is not filled in: {error.problems[0]}",
            hides_readers=False,
        )
        filled, is_unknown = [], True
    if is_unknown:
        filled = [with_texts([resources, text], _with_unknowns)]
    # An object that uses no input is the same each time, and is applied once.
    documents = dict.fromkeys(
        each for objects, more in filled for each in (*map(as_yaml, objects), *re.split(r"(?m)^---\n", more))
    )
    yield Deploys(
        TextJob("\n---\n".join(documents), obj.origin.location),
        doubt=Doubt.MAY_NOT_EXIST if is_unknown else None,
    )


def _with_unknowns(text: str) -> str:
    return re.sub("<<.*?>>", UNKNOWN, _LINE_OF_ACTIONS.sub("", text))


def _in_go(text: str) -> str:
    """The text with Go's usual brackets, and `inputs` as a field."""
    return _TOKEN.sub(
        lambda token: '{{ "{{" }}' if token[1] is None else f"{{{{{_INPUT.sub('$.inputs', token[1])}}}}}",
        text,
    )
