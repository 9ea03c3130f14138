"""What all Kubernetes objects share."""

import re
from collections.abc import Mapping

from outpub.yaml_files.text import dump_yaml

MANAGED_BY = {"app.kubernetes.io/managed-by": "outpub"}
SYNC_WAVE = "argocd.argoproj.io/sync-wave"
NO_FLUX_SUBSTITUTION = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_WORD = r"[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?"


def document(
    notice: str,
    api_version: str,
    kind: str,
    namespace: str | None,
    name: str,
    body: Mapping[str, object],
    *,
    labels: Mapping[str, str] = MANAGED_BY,
    annotations: Mapping[str, str] | None = None,
) -> str:
    """The text of one object. It opts out of Flux's substitution if that would change it."""

    def text_with(annotations: Mapping[str, str] | None) -> str:
        metadata = without_blanks(name=name, namespace=namespace, labels=labels, annotations=annotations)
        return dump_yaml({"apiVersion": api_version, "kind": kind, "metadata": metadata, **body})

    text = text_with(annotations)
    if flux_would_substitute(text):
        text = text_with({**NO_FLUX_SUBSTITUTION, **(annotations or {})})
    return f"# {notice}\n{text}"


def flux_would_substitute(text: str) -> bool:
    """Whether Flux would change the text. Flux takes `${` for the start of a variable, and turns `$$` into `$`."""
    return "${" in text or "$$" in text


def without_blanks(**fields: object) -> dict[str, object]:
    """The mapping without its empty fields. The API drops them, and Argo CD would see that as a difference."""
    return {name: value for name, value in fields.items() if value}


def split_name(key: str) -> tuple[str | None, str]:
    namespace, slash, name = key.partition("/")
    return (namespace, name) if slash else (None, key)


def name_problem(name: str) -> str | None:
    if len(name) <= 253 and re.fullmatch(rf"{_DNS_LABEL}(\.{_DNS_LABEL})*", name):
        return None
    return f"{name!r} is not a Kubernetes name. Use lower-case letters, digits, - and dots."


def namespace_problem(name: str | None) -> str | None:
    if name is None or (len(name) <= 63 and re.fullmatch(_DNS_LABEL, name)):
        return None
    return f"{name!r} is not a namespace's name. Use at most 63 lower-case letters, digits and -."


def data_key_problem(key: str, kind: str = "Secret") -> str | None:
    if re.fullmatch(r"[-._a-zA-Z0-9]{1,253}", key) and key != "." and not key.startswith(".."):
        return None
    return f"{key!r} cannot be a {kind}'s key. Use letters, digits, -, _ and dots."


def metadata_key_problem(key: str) -> str | None:
    prefix, slash, name = key.rpartition("/")
    if re.fullmatch(_WORD, name) and not (slash and name_problem(prefix)):
        return None
    return (
        f"{key!r} cannot name a label or an annotation. Use at most 63 letters, digits, -, _ and dots, "
        "after an optional DOMAIN/."
    )


def is_label_value(text: str) -> bool:
    return bool(re.fullmatch(f"({_WORD})?", text))
