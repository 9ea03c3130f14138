"""The places where Kubernetes, Argo CD or Flux take only text, and would reject a number or a mapping."""

import re

from outpub.model.references import Steps
from outpub.model.values import Json, as_text

_METADATA = re.compile(r"(annotations|labels|nodeSelector)$", re.IGNORECASE)


def is_metadata(step: str | int) -> bool:
    """Whether a chart would call a mapping of annotations or labels so, as with podAnnotations."""
    return bool(_METADATA.search(str(step)))


def is_text_mapping(kind: str, steps: Steps) -> bool:
    """Whether the mapping at this path takes only text. `steps` start at the top of an object of that kind."""
    match steps:
        case ("data" | "stringData" | "binaryData",):
            return kind in ("ConfigMap", "Secret")
        case (
            (*_, "metadata", "annotations" | "labels") | (*_, "matchLabels") | (*_, "postBuild", "substitute")
        ):
            return True
    return False


def is_text(kind: str, steps: Steps) -> bool:
    match steps:
        case (*_, "env" | "extraEnv" | "extraEnvVars", int(), "value"):
            return True
        case (*_, "helm", "parameters", int(), "value"):
            return True
        case (*_, "helm", "values"):
            return kind in ("Application", "ApplicationSet")
        case (*_, parent, str(key)) if "/" in key and is_metadata(parent):
            return True
    return is_text_mapping(kind, steps[:-1])


def with_texts(kind: str, steps: Steps, data: Json) -> Json:
    """The data for that path, with text wherever only text will do."""
    if data is not None and is_text(kind, steps):
        return as_text(data)
    if isinstance(data, dict):
        return {key: with_texts(kind, (*steps, key), member) for key, member in data.items()}
    if isinstance(data, list):
        return [with_texts(kind, (*steps, index), item) for index, item in enumerate(data)]
    return data
