"""Tells shapes apart by the types of their members: an output may be named `version` or `values`."""

import re
from enum import Enum, auto

from outpub.model.errors import SourceError
from outpub.model.values import Json, Number
from outpub.sources.formats.documents import Document, Found


class Shape(Enum):
    STATE = auto()
    OUTPUT = auto()
    SHOW = auto()
    PLAN = auto()
    ENCRYPTED = auto()
    SECRETS = auto()
    BACKEND_POINTER = auto()
    EVENT = auto()


_HUMAN = re.compile(r"^(?:\x1b\[[0-9;]*m)*[\w-]+ = \S|No outputs found", re.MULTILINE)
_YAML_SECRET = re.compile(r"^ *kind: Secret$|^ +tfstate: H4sI", re.MULTILINE)


def shape_of(document: Document) -> Shape | None:
    match document:
        case {"encryption_version": str(), "encrypted_data": str()}:
            return Shape.ENCRYPTED
        case {"version": Number(), "backend": dict()} if not _has_content(document.get("modules")):
            return Shape.BACKEND_POINTER
        case {"version": Number()} if document.keys() & {"outputs", "modules", "lineage"}:
            return Shape.STATE
        case {"version": str(), "lineage": str(), "outputs": dict()}:
            return Shape.STATE
        case {"format_version": str()} if document.keys() & {"planned_values", "output_changes", "errored"}:
            return Shape.PLAN
        case {"format_version": str()} if document.keys() <= {
            "format_version", "terraform_version", "values", "checks"
        }:  # fmt: skip
            return Shape.SHOW
        case {"format_version": str(), "values": dict()}:
            return Shape.SHOW
        case {"kind": "Secret"} | {"kind": "List" | "SecretList", "items": list()}:
            return Shape.SECRETS
        case {"@module": "terraform.ui" | "tofu.ui"}:
            return Shape.EVENT
    return Shape.OUTPUT if all(map(_is_output, document.values())) else None


def the_document(found: Found, command: str) -> tuple[Shape, Document]:
    """The one document that matters. JSON of no known shape is a log line, or something a hook printed."""
    known = [(shape, document) for document in found.documents if (shape := shape_of(document))]
    wanted = [(shape, document) for shape, document in known if shape is not Shape.EVENT]
    if len(wanted) > 1:
        raise SourceError(
            f"it holds {len(wanted)} documents with no names, as `terragrunt run --all` prints them. "
            f"Give outpub the Terragrunt folder instead, or for one unit use: {command}"
        )
    human = _HUMAN.search(found.log)
    # Human-readable output can hold an empty object, in a heredoc.
    if wanted and (wanted[0][1] or not human):
        return wanted[0]
    if known and not wanted:
        problem = "it is the event stream of `apply -json` or `plan -json`, which leaves sensitive values out"
    elif human:
        problem = "it is Terraform's output for people, which hides sensitive values"
    elif _YAML_SECRET.search(found.log):
        problem, command = "it is a Kubernetes Secret in YAML", "kubectl get secret NAME -o json"
    elif found.documents:
        problem = (
            "it is JSON, but does not give each output's name, value and sensitivity. "
            "`output -json NAME` and `terragrunt stack output` leave those out"
        )
    else:
        problem = "no line of it starts a JSON object. It may be a single value, a log or a web page"
    raise SourceError(f"{problem}. Use: {command}")


def _is_output(entry: Json) -> bool:
    if not isinstance(entry, dict) or "value" not in entry:
        return False
    return isinstance(entry.get("sensitive"), bool) or entry.keys() <= {"value", "type", "sensitive"}


def _has_content(modules: Json) -> bool:
    """A real state from before 0.12 can have a backend too, but a pointer never has outputs."""
    return isinstance(modules, list) and any(isinstance(m, dict) and m.get("outputs") for m in modules)
