"""Secrets Store CSI's SecretProviderClass: it copies entries into a volume's files, and those into Secrets."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from outpub.estate.facts import Copies, Fact, Intake, Need, Unread
from outpub.estate.kinds.direct_reads import as_path, entries, in_aws, in_vault
from outpub.estate.kinds.objects import KubeObject, known, plain_of
from outpub.estate.kinds.secret_makers import mentions
from outpub.estate.places import SECRET, Entries
from outpub.estate.rendering.documents import Located, documents_in
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.model.links import UNFILLED, EntryName, gcp_project

_AWS_TYPES = {"secretsmanager": "secretsmanager", "ssmparameter": "ssm"}
_AWS_KEYS = {
    key.lower(): key
    for key in (
        "objectName",
        "objectType",
        "objectAlias",
        "objectVersion",
        "objectVersionLabel",
        "jmesPath",
        "path",
        "failoverObject",
    )
}
_GCP_VERSION = re.compile(r"projects/([^/]+)/(?:locations/([^/]+)/)?secrets/([^/]+)(?:/versions/([^/]+))?")
_JMES_FIELD = re.compile(r'"([^"\\]+)"|(\w+(?:\.\w+)*)')


class _File(NamedTuple):
    name: str
    place: Entries
    written_at: str  # the key of the listed object that names the entry
    field: str = ""
    version: str = ""


def facts(obj: KubeObject) -> Iterator[Fact | Unread]:
    origin, parameters = obj.origin, mapping_at(obj.spec, "parameters")
    provider = text_at(obj.spec, "provider")
    key = "secrets" if "secrets" in parameters else "objects"
    listed = _listed(text_at(parameters, key))
    files = _files(obj, key, listed or ()) if provider in _PROVIDERS else {}
    if provider not in _PROVIDERS:
        yield from _of_another_provider(obj, key, listed or ())
    if listed is None:
        yield _unlisted(obj, parameters, key)
    is_closed = provider in _PROVIDERS and bool(listed) and all(map(known, files))
    is_closed &= not any("objectVersionHistory" in item for _, item in listed or ())
    yield replace(_copy(obj, origin.kind, origin.name, files), has_other_keys=not is_closed)
    for secret in mappings_in(obj.spec.get("secretObjects")):
        yield from _synced(obj, secret, files, is_closed=is_closed)


def _files(obj: KubeObject, key: str, listed: Sequence[tuple[int, Fields]]) -> dict[str, Need]:
    """The need behind each file, by the file's name."""
    parameters, files = mapping_at(obj.spec, "parameters"), dict[str, Need]()
    for lines_before, item in listed:
        for file in _PROVIDERS[text_at(obj.spec, "provider")](item, parameters):
            line = lines_before + (item.lines.get(file.written_at, 1) if isinstance(item, Located) else 1)
            location = obj.locate_in_text(parameters, key, line, text_at(item, file.written_at))
            # Two objects that would be one file are still both read.
            name = file.name if file.name and file.name not in files else f"{file.name} ({len(files)})"
            files[name] = Need(obj.origin, location, file.place, file.field or None, version=file.version)
    return files


def _of_another_provider(
    obj: KubeObject, key: str, listed: Sequence[tuple[int, Fields]]
) -> Iterator[Need | Unread]:
    # A patch names none.
    if provider := known(obj.spec.get("provider")):
        reason = f"{obj.origin} has the provider {provider}, and outpub does not know what that reads."
        yield Unread(str(obj.origin.location), reason, hides_readers=False)
    location = obj.locate(mapping_at(obj.spec, "parameters"), key)
    for need in mentions(obj, {"parameters": [item for _, item in listed]}):
        yield replace(need, location=location)


def _unlisted(obj: KubeObject, parameters: Fields, key: str) -> Need | Unread:
    location = obj.locate(parameters, key)
    if variable := UNFILLED.search(text_at(parameters, key)):
        return Need(obj.origin, location, Entries(variable[0], ()))
    return Unread(str(location), f"the {key} of {obj.origin} are not a YAML list. Correct them.")


def _listed(text: str) -> list[tuple[int, Fields]] | None:
    """Each listed object, with the lines before its own text. Returns None if the text is no list."""
    document: object = next(documents_in(text), [])
    # Azure's provider takes a list of texts, each of which is YAML again.
    items = document.get("array") if isinstance(document, dict) else document
    if not isinstance(items, list):
        return None
    starts = (number for number, line in enumerate(text.split("\n"), 1) if re.match(r"\s*- *[|>]", line))
    found: list[tuple[int, Any]] = [
        (next(starts, 0), next(documents_in(item), None)) if isinstance(item, str) else (0, item)
        for item in items
    ]
    return found if all(isinstance(item, dict) for _, item in found) else None


def _copy(obj: KubeObject, kind: str, name: str, needs: Mapping[str, Need]) -> Copies:
    intakes = tuple(Intake(replace(need, slot=key), key) for key, need in needs.items())
    return Copies(obj.origin, kind, name, obj.namespaces, intakes)


def _synced(obj: KubeObject, secret: Fields, files: Mapping[str, Need], *, is_closed: bool) -> Iterator[Fact]:
    needs, has_other_keys = {}, False
    for item in mappings_in(secret.get("data")):
        file, key = text_at(item, "objectName").strip(), text_at(item, "key").strip()
        # Azure's provider may also write a certificate's two halves.
        if need := files.get(file) or files.get(re.sub(r"\.(crt|key)\Z", "", file)):
            needs[key] = need
            continue
        has_other_keys = True
        if is_closed and known(file):
            problem = f"it fills the key {key} from the file {file}, which it does not mount."
            remedy = "Give the name of the file, which is the object's alias if it has one."
            yield obj.flaw(obj.locate(item, "objectName"), problem, remedy, key=key)
    copy = _copy(obj, SECRET, text_at(secret, "secretName").strip(), needs)
    yield replace(copy, has_other_keys=has_other_keys, plain=plain_of(secret, is_whole=False))


def _in_any_case(item: Fields) -> Fields:
    """AWS' provider takes `ObjectName` for `objectName`."""
    return {_AWS_KEYS.get(key.lower(), key): value for key, value in item.items()}


def _in_aws(item: Fields, parameters: Fields) -> Iterator[_File]:
    item = _in_any_case(item)
    name, region = text_at(item, "objectName"), text_at(parameters, "region")
    # With no type the name is an ARN, which says the store itself.
    store = _AWS_TYPES.get(text_at(item, "objectType"), "ssm")
    version = text_at(item, "objectVersion") or text_at(item, "objectVersionLabel")
    slash = text_at(parameters, "pathTranslation") or "_"

    def file_name(holder: Fields) -> str:
        path = text_at(holder, "objectAlias") or name
        return path.lstrip("/") if slash.lower() == "false" else path.replace("/", slash)

    yield _File(file_name(item), in_aws(store, name, region), "objectName", version=version)
    for part in map(_in_any_case, mappings_in(item.get("jmesPath"))):
        plain = _JMES_FIELD.fullmatch(text_at(part, "path"))
        field, path = (plain[1] or plain[2], plain[2] or as_path(plain[1])) if plain else ("", None)
        yield _File(file_name(part), in_aws(store, name, region, path), "objectName", field, version)
    if other_region := text_at(parameters, "failoverRegion"):
        other = _in_any_case(mapping_at(item, "failoverObject"))
        place = in_aws(store, text_at(other, "objectName") or name, other_region)
        yield _File(f"{file_name(item)} (failover)", place, "objectName", version=version)


def _in_gcp(item: Fields, _: Fields) -> Iterator[_File]:
    file, resource = text_at(item, "path") or text_at(item, "fileName"), text_at(item, "resourceName")
    if match := _GCP_VERSION.fullmatch(resource):
        project, location, name, version = match.groups()
        field = text_at(item, "extractJSONKey")
        place = entries([EntryName("gcp", name, location, gcp_project(project))], as_path(field))
        yield _File(file, place, "resourceName", field, version or "")
    else:
        # A variable, or a parameter of Parameter Manager.
        yield _File(file, entries([EntryName("gcp parameter", resource)]), "resourceName")


def _in_azure(item: Fields, parameters: Fields) -> Iterator[_File]:
    name, vault = text_at(item, "objectName").strip(), known(parameters.get("keyvaultName"))
    store = "azure key" if text_at(item, "objectType").strip() == "key" else "azure"
    place = entries([EntryName(store, name, None, vault and vault.strip().lower())])
    file = text_at(item, "objectAlias").strip() or name
    yield _File(file, place, "objectName", version=text_at(item, "objectVersion").strip())


def _in_vault(item: Fields, parameters: Fields) -> Iterator[_File]:
    path, field = text_at(item, "secretPath"), text_at(item, "secretKey")
    namespace = text_at(parameters, "vaultNamespace")
    version = text_at(item, "secretArgs", "version") or path.partition("?version=")[2]
    yield _File(text_at(item, "objectName"), in_vault(path, namespace, field), "secretPath", field, version)


_PROVIDERS: dict[str, Callable[[Fields, Fields], Iterator[_File]]] = {
    "aws": _in_aws,
    "gcp": _in_gcp,
    "gke": _in_gcp,
    "azure": _in_azure,
    "vault": _in_vault,
    "openbao": _in_vault,
}
