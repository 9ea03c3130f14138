"""Tells one Terraform state from another. The protocol does not, so this looks at the root module's folder."""

import hashlib
import json
import os
from pathlib import Path

# The settings that say where a backend keeps its state. The others, such as credentials, vary between runs.
_BACKEND_SETTINGS = (
    *("address", "bucket", "container_name", "hostname", "key", "name", "namespace", "organization", "path"),
    *("prefix", "schema_name", "secret_suffix", "storage_account_name", "workspace_dir"),
    *("workspace_key_prefix", "workspaces"),
)
_BACKEND_VARIABLES = {
    "http": ["TF_HTTP_ADDRESS"],
    "pg": ["PG_SCHEMA_NAME", "PGDATABASE", "PGHOST"],
    "kubernetes": ["KUBE_NAMESPACE"],
    "cloud": ["TF_CLOUD_ORGANIZATION"],
}


def workspace_id() -> str:
    """A short digest of the backend and the workspace that Terraform runs with."""
    # HCP Terraform runs each workspace in a new folder, with a backend of its own making.
    place = os.environ.get("TFC_WORKSPACE_ID") or [_backend(), _workspace()]
    return hashlib.sha256(json.dumps(place, sort_keys=True).encode()).hexdigest()[:8]


def _workspace() -> str:
    return os.environ.get("TF_WORKSPACE") or _data_file("environment").strip() or "default"


def _backend() -> object:
    try:
        backend = json.loads(_data_file("terraform.tfstate"))["backend"]
        kind, settings = backend["type"], dict(backend["config"])
    except (ValueError, LookupError, TypeError):
        kind, settings = "local", {}
    place = {name: settings[name] for name in _BACKEND_SETTINGS if settings.get(name)}
    place |= {name: os.environ.get(name) for name in _BACKEND_VARIABLES.get(kind, ())}
    if kind == "local":
        place["path"] = str(Path(place.get("path") or "terraform.tfstate").resolve())
    return kind, place


def _data_file(name: str) -> str:
    try:
        return Path(os.environ.get("TF_DATA_DIR") or ".terraform", name).read_text(errors="replace")
    except OSError:
        return ""
