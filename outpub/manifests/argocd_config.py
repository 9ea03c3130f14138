"""The JSON under a cluster Secret's `config`. Argo CD drops the cluster if one member has the wrong type."""

import re
from base64 import b64encode
from collections.abc import Iterator
from enum import StrEnum

from outpub.model.consumers import Assignment, ResolvedKey, Section
from outpub.model.errors import ConfigError, suggestion
from outpub.model.references import Steps, format_steps
from outpub.model.values import Json, as_text, parse_json


class MemberType(StrEnum):
    TEXT = "text"
    BASE64 = "base64"
    BOOLEAN = "true or false"
    MAPPING = "a mapping"
    LIST = "a list"


# From ClusterConfig in Argo CD's API. A * is any key or index.
_MEMBERS = {
    MemberType.TEXT: "username password bearerToken proxyUrl tlsClientConfig.serverName awsAuthConfig.clusterName "
    "awsAuthConfig.roleARN awsAuthConfig.profile execProviderConfig.command execProviderConfig.apiVersion "
    "execProviderConfig.installHint execProviderConfig.args.* execProviderConfig.env.*",
    MemberType.BASE64: "tlsClientConfig.caData tlsClientConfig.certData tlsClientConfig.keyData",
    MemberType.BOOLEAN: "disableCompression tlsClientConfig.insecure execProviderConfig.provideClusterInfo",
    MemberType.MAPPING: "tlsClientConfig awsAuthConfig execProviderConfig execProviderConfig.env "
    "execProviderConfig.config",
    MemberType.LIST: "execProviderConfig.args",
}
_PATHS = [path for paths in _MEMBERS.values() for path in paths.split()]
# Go matches JSON keys without regard to case.
_KINDS = {"": MemberType.MAPPING} | {
    p.lower(): kind for kind, paths in _MEMBERS.items() for p in paths.split()
}
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


def kind_of(steps: Steps) -> MemberType | None:
    """The type that Argo CD declares for a member of `config`, or None if it does not declare that member."""
    path = [str(step).lower() for step in steps]
    return _KINDS.get(".".join(path)) or _KINDS.get(".".join([*path[:-1], "*"]))


def converted(steps: Steps, data: Json) -> Json:
    """The data in the types that Argo CD expects there. Raises ConfigError if it cannot be had in those."""
    kind = kind_of(steps)
    if kind is None or data is None:
        return data
    if kind in (MemberType.TEXT, MemberType.BASE64):
        return _as_string(steps, kind, data)
    try:
        data = parse_json(data) if isinstance(data, str) else data
    except (ValueError, RecursionError):
        raise _wrong_type(steps, kind) from None
    if kind is MemberType.MAPPING and isinstance(data, dict):
        return {key: converted((*steps, key), member) for key, member in data.items()}
    if kind is MemberType.LIST and isinstance(data, list):
        return [converted((*steps, index), item) for index, item in enumerate(data)]
    if kind is MemberType.BOOLEAN and isinstance(data, bool):
        return data
    raise _wrong_type(steps, kind)


def _as_string(steps: Steps, kind: MemberType, data: Json) -> str:
    text = as_text(data)
    if kind is MemberType.TEXT:
        return text
    if _is_pem(text):
        return b64encode(text.encode()).decode()
    if not _BASE64.fullmatch(re.sub(r"[\r\n]", "", text)):
        raise _wrong_type(steps, kind)
    return text


def _is_pem(text: str) -> bool:
    return "-----BEGIN " in text


def _wrong_type(steps: Steps, kind: MemberType) -> ConfigError:
    return ConfigError(f"Argo CD needs {format_steps(('config', *steps))} to be {kind}. Correct its value.")


def needs_encoding(key: ResolvedKey) -> bool:
    """Whether a fetched member is PEM text, where Argo CD reads base64."""
    is_base64 = (
        key.assignment.section is Section.CONFIG and kind_of(key.assignment.steps) is MemberType.BASE64
    )
    return is_base64 and key.value is not None and _is_pem(key.value.text)


def fetched_problems(key: ResolvedKey) -> Iterator[str]:
    """Yields what Argo CD would refuse inside a fetched member.

    ESO converts a fetched member as a whole, so all that is inside it must already have its type.
    """
    if key.assignment.section is not Section.CONFIG or key.value is None or not key.value.known:
        return
    steps, text = key.assignment.steps, key.value.text
    try:
        wanted = converted(steps, text)
    except ConfigError as error:
        yield from error.problems
        return
    if isinstance(wanted, dict | list) and (wrong := _first_difference(steps, parse_json(text), wanted)):
        yield from _wrong_type(wrong, kind_of(wrong) or MemberType.TEXT).problems


def _first_difference(steps: Steps, given: Json, wanted: Json) -> Steps | None:
    if given == wanted:
        return None
    if isinstance(given, dict) and isinstance(wanted, dict):
        key = next(key for key in given if given[key] != wanted[key])
        return _first_difference((*steps, key), given[key], wanted[key])
    return (*steps, 0) if isinstance(given, list) else steps


def member_warning(assignment: Assignment) -> str | None:
    """A warning for a member that Argo CD does not declare. It adds members over time, so that is no error."""
    steps = assignment.steps
    if assignment.section is not Section.CONFIG or kind_of(steps) or steps[1:2] == ("config",):
        return None
    return f"Argo CD may ignore {assignment.key} in config.{suggestion(assignment.key, _PATHS)}"
