"""The URLs that name stores and sources."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from outpub.model.errors import ConfigError, suggestion

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+-]+)://")
_CREDENTIAL = re.compile(
    r"token|password|passphrase|secret[-_]?(id|key|access)|access[-_]?key|^(jwt|sig|secret)$"
)
_USERINFO = re.compile(r"[^/]*@")


def scheme_of(text: str) -> str | None:
    match = _SCHEME.match(text)
    return match[1].lower() if match else None


@dataclass(frozen=True, slots=True)
class Url:
    scheme: str
    path: str  # all between :// and ?, percent-decoded
    options: Mapping[str, str]

    @staticmethod
    def parse(text: str) -> "Url":
        """Splits a URL into its scheme, path and options.

        Errors do not repeat the text, which may hold a credential by mistake.
        """
        scheme = scheme_of(text)
        if scheme is None:
            raise ConfigError("a URL must start with a scheme, as in ssm://prod/eks.")
        path, _, query = text[len(scheme) + 3 :].partition("?")
        options: dict[str, str] = {}
        credentials = scheme != "file" and bool(_USERINFO.match(path))
        for pair in filter(None, query.split("&")):
            name, _, value = map(unquote, pair.partition("="))
            if name in options:
                raise ConfigError(f"the {scheme}:// URL sets {name} twice. Keep one.")
            options[name] = value
            credentials |= not name.startswith("tag.") and bool(_CREDENTIAL.search(name.lower()))
            credentials |= bool(scheme_of(value) and _USERINFO.match(value.partition("://")[2]))
        if credentials:
            raise ConfigError(
                f"the {scheme}:// URL holds a credential. Put it in the environment: URLs reach logs and Git."
            )
        return Url(scheme, unquote(path), options)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.path}"

    def allow(self, known: Collection[str]) -> None:
        """Refuse other options, and empty ones. A known name that ends in a dot is a prefix."""
        for name, value in self.options.items():
            head, dot, tail = name.partition(".")
            if head + dot not in known or (dot and not tail):
                names = ", ".join(sorted(k + "NAME" if k.endswith(".") else k for k in known)) or "none"
                hint = suggestion(name, known) or f" Its options: {names}."
                raise ConfigError(f"{self} has no option {name}.{hint}")
            if not value and not dot:
                raise ConfigError(f"{self}: the option {name} is empty. Give it a value or leave it out.")

    def choice(self, name: str, *choices: str) -> str:
        """The option's value; the first choice is the default."""
        value = self.options.get(name, choices[0])
        if value not in choices:
            raise ConfigError(f"{self}: {name}={value} is not one of {', '.join(choices)}.")
        return value

    def count(self, name: str, least: int, most: int) -> int | None:
        value = self.options.get(name)
        if value is None:
            return None
        if not (re.fullmatch(r"[0-9]{1,9}", value) and least <= int(value) <= most):
            raise ConfigError(f"{self}: {name}={value} must be a whole number from {least} to {most}.")
        return int(value)
