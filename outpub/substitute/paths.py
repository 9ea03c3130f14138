"""Where a placeholder's PATH and KEY lead in a store, and whether they may lead there."""

from collections.abc import Sequence
from dataclasses import dataclass

from outpub.estate.placeholders import Request
from outpub.model import go_regexp
from outpub.model.errors import ConfigError, OutpubError
from outpub.model.marks import Mark
from outpub.stores.azure.rules import AzureRules
from outpub.stores.base import Rules
from outpub.stores.bundle import field_name
from outpub.stores.gcp.rules import GcpRules
from outpub.stores.paths import is_within, segments_of
from outpub.stores.vault.rules import VaultRules
from outpub.substitute.filling import NotAllowedError


@dataclass(frozen=True, slots=True)
class EntryLocation:
    """An entry's whole value or, with `fields`, the first of those that it has."""

    name: str
    fields: tuple[str, ...] = ()


class Paths:
    """A name must lie below the URL's path and, if there are any, below one of the allowed prefixes."""

    def __init__(
        self, rules: Rules, allowed: Sequence[str], plain: Sequence[str] = (), validations: Sequence[str] = ()
    ) -> None:
        self.rules = rules
        self._validations = validations
        if "" in plain:
            raise ConfigError("--plain is empty. Is a variable unset? For the whole store, write --plain /")
        self._plain = [self.scope(prefix) for prefix in plain]
        prefixes = [self.scope(prefix) for prefix in allowed]
        if not all(prefix and _is_normal(prefix) for prefix in prefixes):
            raise ConfigError("--allow-prefix is empty, or has an empty, . or .. part. Is a variable unset?")
        # A name must be below one prefix of each group.
        self._allowed = [group for group in ([rules.prefix], prefixes) if any(group)]

    @property
    def needs_marks(self) -> bool:
        """Whether marks must be read to keep to the allowed paths.

        Without folders, scopes a/b and a--b have the same names, and only a mark tells them apart.
        """
        return bool(self._allowed) and "/" not in self.rules.name(["a", "b"])

    def scope(self, path: str) -> str:
        """The path without the part by which argocd-vault-plugin picks the mount or the project."""
        rules, path = self.rules, path.removeprefix("/").removesuffix("/")
        if isinstance(rules, VaultRules):
            return f"{path}/".removeprefix(rules.settings.data_path("")).removesuffix("/")
        if isinstance(rules, GcpRules):
            return path.removeprefix(f"{rules.parent}/secrets/")
        return path

    def locations(self, request: Request) -> list[EntryLocation]:
        """The entries to try, in order. An OutpubError's text continues a sentence about the request."""
        rules, scope, key = self.rules, self.scope(request.path), request.key
        self._check(request, scope)
        locations = self._candidates(scope, key, is_native=scope != request.path.strip("/"))
        if rules.url.scheme == "secretsmanager":
            locations = self._with_own_spelling(request, locations)
        if not self._is_valid(f"{request.path}/{key}"):
            locations = [
                location
                for location in locations
                if location.fields or self._is_named_whole(request, location)
            ]
        if not (allowed := [location for location in locations if self._allows(location.name)]):
            raise self.outside()
        if not (possible := [location for location in allowed if not rules.name_problem(location.name)]):
            raise OutpubError(f"cannot exist: {rules.name_problem(allowed[0].name)}")
        return possible

    def _with_own_spelling(self, request: Request, locations: list[EntryLocation]) -> list[EntryLocation]:
        """Adds the path as it was typed to the places to try.

        Other people's secrets may start with a slash, or hold characters that outpub's never do.
        """
        spelled = EntryLocation(request.path, (request.key, field_name(request.key)))
        if spelled in locations:
            return locations
        is_another_secret = request.path.startswith("/") and not self.rules.bundled
        return [spelled, *(location for location in locations if not (location.fields and is_another_secret))]

    def _is_valid(self, path: str) -> bool:
        return all(go_regexp.matches(pattern, path) for pattern in self._validations)

    def _is_named_whole(self, request: Request, location: EntryLocation) -> bool:
        """Whether the path itself leads to the entry, as a GCP secret's or a key vault's does."""
        return self.is_whole_store(request.path) or location.name == self.scope(request.path)

    def is_declared_plain(self, name: str) -> bool:
        return any(not prefix or self._is_below(name, prefix, not_before="-") for prefix in self._plain)

    def _check(self, request: Request, scope: str) -> None:
        rules = self.rules
        if not self._is_valid(request.path):
            raise NotAllowedError("does not match AVP_PATH_VALIDATION. Use a path that does.")
        if isinstance(rules, VaultRules) and request.kv_version not in (None, str(rules.settings.kv)):
            raise OutpubError(f"has a kv-version other than that of {rules.url}. Correct one of them.")
        if isinstance(rules, GcpRules) and scope.startswith("projects/") and "/secrets/" in scope:
            raise NotAllowedError(f"is outside {rules.parent}, which --from names. Use that project's id.")
        if not (_is_normal(scope) and f"{request.key}{request.version or ''}".isprintable()):
            problem = "has an empty, . or .. part, or a control character. Write the path in full."
            raise NotAllowedError(problem) if self._allowed else OutpubError(problem)

    def is_whole_store(self, path: str) -> bool:
        """Whether the path names the store itself.

        For argocd-vault-plugin, a path in Azure is the vault's name and a key is a secret's.
        """
        rules = self.rules
        return isinstance(rules, AzureRules) and path.lower() == rules.url.path.partition("/")[0].lower()

    def allows_entry(self, name: str, mark: Mark | None) -> bool:
        if mark:
            return all(
                any(is_within(mark.scope, prefix) for prefix in prefixes) for prefixes in self._allowed
            )
        # a---b may belong to the scope a- as well as to a.
        return self._allows(name, not_before="-")

    def outside(self) -> NotAllowedError:
        limits = " and within ".join(" or ".join(prefixes) for prefixes in self._allowed)
        return NotAllowedError(
            f"is not within {limits}. Use a path there, or widen --allow-prefix or --from."
        )

    def _candidates(self, scope: str, key: str, is_native: bool) -> list[EntryLocation]:
        rules = self.rules
        fields = (key, field_name(key))
        if scope.startswith("arn:") and rules.url.scheme == "secretsmanager":
            return [EntryLocation(scope, fields)]
        own = EntryLocation(rules.name([*segments_of(scope), key]))
        holder = EntryLocation(rules.name(segments_of(scope)), fields)
        if is_native and isinstance(rules, GcpRules):
            return [EntryLocation(holder.name) if key == scope else holder]
        locations = [holder, own] if is_native or rules.bundled else [own, holder]
        return [EntryLocation(rules.name([key])), *locations] if self.is_whole_store(scope) else locations

    def _allows(self, name: str, not_before: str | tuple[str, ...] = ()) -> bool:
        return all(
            any(self._is_below(name, prefix, not_before) for prefix in prefixes) for prefixes in self._allowed
        )

    def _is_below(self, name: str, prefix: str, not_before: str | tuple[str, ...]) -> bool:
        """Whether the name lies below the prefix.

        Judges the name as the store will see it, after characters are replaced and case is folded.
        """
        rules = self.rules
        name = rules.fold(name.removeprefix("/") if rules.url.scheme == "secretsmanager" else name)
        whole, start = (rules.fold(rules.name([*segments_of(prefix), *end])) for end in ([], [""]))
        return name == whole or (name.startswith(start) and not name[len(start) :].startswith(not_before))


def _is_normal(path: str) -> bool:
    return path.isprintable() and not {"", ".", ".."} & set(path.split("/"))
