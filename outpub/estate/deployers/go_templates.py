"""Runs Go templates with Sprig, as ApplicationSets and ResourceSets have them. Helm does the work."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from outpub.estate.rendering.documents import Located, as_yaml, texts_below
from outpub.estate.rendering.programs import MissingProgramError, RunawayError, output_of
from outpub.estate.rendering.workshop import Workshop, digest_of, scratch_folder
from outpub.model.errors import ConfigError

_ACTION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
# Argo CD's own functions, which Helm lacks. Text in quotes is matched so that it is passed over.
_OWN_FUNCTION = re.compile(
    r'"(?:[^"\\]|\\.)*"|(?<![\w.$])(normalize|slugify)\b(?:\s+\d+)?(?:\s+(?:true|false))?'
)
_HELPERS = """
{{- define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}
{{- define "slugify" }}{{ regexReplaceAll "[^a-z0-9]+" (lower .) "-" | trimAll "-" }}{{ end }}
"""
# A comment, so that helm does not parse the results as objects.
_RESULTS = """{{- range $item := .Values.items }}{{ range $number := until (int $.Values.count) }}
#= {{ include (printf "text%d" $number) $item | toJson }}
{{- end }}{{ end }}
kind: Results
"""


def each_filled(data: Any, items: Sequence[Mapping[str, Any]], workshop: Workshop) -> list[Any]:
    """The data once for each item, with every text in it run as a template. Raises ConfigError."""
    holder = {"": data}
    keys = (key for mapping, _, _ in texts_below(holder) for key in mapping)
    texts = list(
        dict.fromkeys(text for text in (*keys, *(text for _, _, text in texts_below(holder))) if "{{" in text)
    )
    if not (texts and items):
        return [data for _ in items]
    defined = "".join(
        f'{{{{ define "text{number}" }}}}{_for_helm(text)}{{{{ end }}}}' for number, text in enumerate(texts)
    )
    values = as_yaml({"items": list(items), "count": len(texts)})
    output = workshop.renders.once(digest_of(defined, values), partial(_run, defined, values))
    results = iter(json.loads(line[3:]) for line in output.split("\n") if line.startswith("#= "))
    tables = [{text: next(results, text) for text in texts} for _ in items]
    return [with_texts(data, partial(_looked_up, table)) for table in tables]


def _looked_up(table: Mapping[str, str], text: str) -> str:
    return table.get(text, text)


def with_texts(data: Any, change: Callable[[str], str], done: dict[int, Any] | None = None) -> Any:
    """The data with each text and key changed. Each keeps its line."""
    done = {} if done is None else done
    if isinstance(data, str):
        return change(data)
    if id(data) in done or not isinstance(data, list | dict):  # an alias must not multiply the work
        return done.get(id(data), data)
    if isinstance(data, list):
        done[id(data)] = [with_texts(item, change, done) for item in data]
    else:
        done[id(data)] = mapping = Located(
            (change(key), with_texts(member, change, done)) for key, member in data.items()
        )
        mapping.lines = {change(key): line for key, line in getattr(data, "lines", {}).items()}
    return done[id(data)]


def _for_helm(text: str) -> str:
    def function(match: re.Match[str]) -> str:
        return f'include "{match[1]}"' if match[1] else match[0]

    return _ACTION.sub(lambda action: _OWN_FUNCTION.sub(function, action[0]), text)


def _run(defined: str, values: str) -> str:
    files = {
        "Chart.yaml": "apiVersion: v2\nname: templates\nversion: 1.0.0\n",
        "values.yaml": values,
        "templates/_texts.tpl": _HELPERS + defined,
        "templates/results.yaml": _RESULTS,
    }
    with scratch_folder() as scratch:
        (scratch / "chart/templates").mkdir(parents=True)
        for name, text in files.items():
            (scratch / "chart" / name).write_text(text, "utf-8", "replace")
        try:
            return output_of(["helm", "template", "chart"], scratch)
        except (MissingProgramError, RunawayError):
            raise
        except ConfigError:
            # Helm's message is about a chart that the user never wrote.
            raise ConfigError(
                "its template fails. Check its syntax, and the parameters that it uses."
            ) from None
