"""Picks one environment: drops what `when` excludes, and expands ${variables}."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from outpub.config.document import Data, Document
from outpub.config.long_forms import is_long_form
from outpub.model.errors import ConfigError, suggestion
from outpub.model.references import Steps

_MOST_INSERTED = 8 * 2**20
_VARIABLE = re.compile(r"\$(\$?)\{([^{}]*)\}")


def environments_of(document: Document) -> dict[str, dict[str, str]]:
    if not isinstance(document.data, dict):
        raise ConfigError(f"{document.place()}: a config is a mapping that starts with version: 1.")
    declared = document.data.get("environments") or {}
    shape = "environments maps each name to its variables, as in prod: {region: eu-west-1}."
    if not isinstance(declared, dict):
        raise ConfigError(f"{document.place('environments')}: {shape}")
    environments = {}
    for name, variables in declared.items():
        variables = variables or {}
        if not isinstance(variables, dict) or not all(isinstance(v, str) for v in variables.values()):
            raise ConfigError(f"{document.place('environments', name)}: {shape}")
        environments[name] = {key: str(value) for key, value in variables.items()}
    return environments


def for_environment(document: Document, env: str | None, overrides: Mapping[str, str]) -> Document:
    environments = environments_of(document)
    _require_known(env, list(environments), document.place("environments"))
    own = environments[env] if env else {}
    variables = {"env": env, **overrides} if env else dict(overrides)
    expander = _Expander(document, Document(document.file), env, list(environments), variables)
    for name, value in own.items():
        expander.variables.setdefault(name, expander.text(value, ("environments", env or "", name)))
    assert isinstance(document.data, dict)
    body = {key: value for key, value in document.data.items() if key != "environments"}
    expander.result.data = expander.expand(body, (), ())
    if expander.problems:
        raise ConfigError(*dict.fromkeys(expander.problems))
    for name, value in overrides.items():
        if name in expander.used_in_keys and value != own.get(name):
            expander.result.naming_variables.add(f"{name}={value}")
    return expander.result


def _require_known(env: str | None, environments: list[str], place: str) -> None:
    names = ", ".join(environments)
    if environments and env is None:
        raise ConfigError(f"{place}: this config has environments. Choose one with --env: {names}.")
    if env is not None and env not in environments:
        hint = suggestion(env, environments) or (f" There are: {names}." if names else " Leave --env out.")
        raise ConfigError(f"{place}: there is no environment {env}.{hint}")


def _is_block(steps: Steps) -> bool:
    match steps:
        case ("sources" | "stores" | "entries" | "secrets" | "configMaps" | "flux" | "files", _):
            return True
        case (
            ("argocd", "secret")
            | ("argocd", "clusters" | "repositories", _)
            | ("readers" | "terraform", int())
        ):
            return True
    return False


def _takes_when(steps: Steps, data: Mapping[str, Data]) -> bool:
    """Whether `when` is a condition at this place. Elsewhere, `when` may be the user's own name for a key."""
    block = next((steps[:depth] for depth in (2, 3) if _is_block(steps[:depth])), None)
    if block is None:
        return False
    match steps[len(block) :]:
        case () | ("data" | "labels" | "annotations" | "values" | "fields", _) | ("server",):
            return True
        case ("config", *inner):
            return is_long_form(data) and not {"value", "default"} & set(inner)
    return False


@dataclass(slots=True)
class _Expander:
    source: Document
    result: Document
    env: str | None
    environments: list[str]
    variables: dict[str, str]
    problems: list[str] = field(default_factory=list)
    used_in_keys: set[str] = field(default_factory=set)
    inserted: int = 0  # characters

    def expand(self, data: Data, old: Steps, new: Steps) -> Data:
        self.result.lines[new] = self.source.lines[old]
        if isinstance(data, list):
            kept = [index for index, item in enumerate(data) if self._applies(item, (*old, index))]
            return [self.expand(data[index], (*old, index), (*new, at)) for at, index in enumerate(kept)]
        if not isinstance(data, dict):
            return None if data is None else self.text(data, old)
        expanded: dict[str, Data] = {}
        for key, member in data.items():
            if self._applies(member, (*old, key)):
                name = self.text(key, (*old, key))
                self.used_in_keys.update(used for escaped, used in _VARIABLE.findall(key) if not escaped)
                if name in expanded:
                    self.problems.append(
                        f"{self.source.place(*old, key)}: the key {name} is repeated. Keep one."
                    )
                expanded[name] = self.expand(member, (*old, key), (*new, name))
        return expanded

    def text(self, text: str, steps: Steps) -> str:
        def replacement(match: re.Match[str]) -> str:
            escaped, name = match.groups()
            if escaped:
                return match[0][1:]
            if name == "name" and steps[:1] == ("terraform",) and steps[2:] != ("path",):
                return match[0]  # each root's own
            if name not in self.variables:
                hint = suggestion(name, self.variables) or (
                    f" Set it under environments or with --var {name}=VALUE; for the text itself, write $${{{name}}}."
                )
                self.problems.append(f"{self.source.place(*steps)}: the variable {name} is not set.{hint}")
            self.inserted += len(self.variables.get(name, ""))
            if self.inserted > _MOST_INSERTED:
                raise ConfigError(
                    f"{self.source.place(*steps)}: the variables expand past the limit of "
                    f"{_MOST_INSERTED >> 20} MiB here. Shorten them."
                )
            return self.variables.get(name, match[0])

        return _VARIABLE.sub(replacement, text) if "${" in text else text

    def _applies(self, data: Data, steps: Steps) -> bool:
        if not (isinstance(data, dict) and "when" in data and _takes_when(steps, data)):
            return True
        names = data["when"] if isinstance(data["when"], list) else [data["when"]]
        for name in names:
            if name not in self.environments:
                hint = suggestion(str(name), self.environments) or " Declare it under environments."
                self.problems.append(
                    f"{self.source.place(*steps, 'when')}: there is no environment {name}.{hint}"
                )
        return self.env in names
