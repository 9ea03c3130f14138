"""Tells formats apart by the types of their members: an output may be named `version` or `values`."""

import re
from enum import Enum, auto

from outpub.model.errors import SourceError
from outpub.model.values import Json, Number
from outpub.sources.formats.documents import Contents, Document


class Format(Enum):
    STATE = auto()
    OUTPUT = auto()
    SHOW = auto()
    PLAN = auto()
    ENCRYPTED = auto()
    SECRETS = auto()
    BACKEND_POINTER = auto()
    EVENT = auto()


_HUMAN = re.compile(r"^(?:\x1b\[[0-9;]*m)*[\w-]+ = \S|No outputs contents", re.MULTILINE)
_YAML_SECRET = re.compile(r"^ *kind: Secret$|^ +tfstate: H4sI", re.MULTILINE)


def format_of(document: Document) -> Format | None:
    match document:
        case {"encryption_version": str(), "encrypted_data": str()}:
            return Format.ENCRYPTED
        case {"version": Number(), "backend": dict()} if not _has_content(document.get("modules")):
            return Format.BACKEND_POINTER
        case {"version": Number()} if document.keys() & {"outputs", "modules", "lineage"}:
            return Format.STATE
        case {"version": str(), "lineage": str(), "outputs": dict()}:
            return Format.STATE
        case {"format_version": str()} if document.keys() & {"planned_values", "output_changes", "errored"}:
            return Format.PLAN
        case {"format_version": str()} if document.keys() <= {
            "format_version", "terraform_version", "values", "checks"
        }:  # fmt: skip
            return Format.SHOW
        case {"format_version": str(), "values": dict()}:
            return Format.SHOW
        case {"kind": "Secret"} | {"kind": "List" | "SecretList", "items": list()}:
            return Format.SECRETS
        case {"@module": "terraform.ui" | "tofu.ui"}:
            return Format.EVENT
    return Format.OUTPUT if all(map(_is_output, document.values())) else None


def choose_document(contents: Contents, command: str) -> tuple[Format, Document]:
    """Picks the state, outputs or plan. JSON of no known format is a log line, or a hook's output."""
    known = [(kind, document) for document in contents.documents if (kind := format_of(document))]
    wanted = [(kind, document) for kind, document in known if kind is not Format.EVENT]
    if len(wanted) > 1:
        raise SourceError(
            f"it holds {len(wanted)} documents with no names, as `terragrunt run --all` prints them. "
            f"Give outpub the Terragrunt folder instead, or for one unit use: {command}"
        )
    # Human-readable output can hold an empty object, in a heredoc.
    if wanted and (wanted[0][1] or not _HUMAN.search(contents.log)):
        return wanted[0]
    raise SourceError(_why_unusable(contents, command, only_events=bool(known) and not wanted))


def _why_unusable(contents: Contents, command: str, *, only_events: bool) -> str:
    if only_events:
        problem = "it is the event stream of `apply -json` or `plan -json`, which leaves sensitive values out"
    elif _HUMAN.search(contents.log):
        problem = "it is Terraform's output for people, which hides sensitive values"
    elif _YAML_SECRET.search(contents.log):
        problem, command = "it is a Kubernetes Secret in YAML", "kubectl get secret NAME -o json"
    elif contents.documents:
        problem = (
            "it is JSON, but does not give each output's name, value and sensitivity. "
            "`output -json NAME` and `terragrunt stack output` leave those out"
        )
    else:
        problem = "no line of it starts a JSON object. It may be a single value, a log or a web page"
    return f"{problem}. Use: {command}"


def _is_output(entry: Json) -> bool:
    if not isinstance(entry, dict) or "value" not in entry:
        return False
    return isinstance(entry.get("sensitive"), bool) or entry.keys() <= {"value", "type", "sensitive"}


def _has_content(modules: Json) -> bool:
    """Whether any module has outputs.

    A real state from before 0.12 can have a backend too, but a pointer never has outputs.
    """
    return isinstance(modules, list) and any(isinstance(m, dict) and m.get("outputs") for m in modules)
