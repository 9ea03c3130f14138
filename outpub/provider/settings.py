"""A resource's arguments, and the Config that they come to."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from outpub.config.from_flags import config_from_flags
from outpub.config.readers import with_readers
from outpub.config.types import DEFAULT_SECRET_STORE, Config
from outpub.manifests.eso_rules import key_for_output
from outpub.manifests.objects import name_problem
from outpub.model.consumers import Assignment, Route
from outpub.model.declarations import EntryDeclaration
from outpub.model.errors import ConfigError, suggestion
from outpub.model.marks import Owner
from outpub.model.outputs import Snapshot
from outpub.model.references import EntryReference, Reference
from outpub.model.sources import Source
from outpub.model.urls import Url
from outpub.model.values import UNKNOWN, Json, Value
from outpub.provider.schema import ABSENT, ARGUMENTS
from outpub.provider.values import Attributes, data_of, has_unknown
from outpub.stores.store import Store

SOURCE = "values"
_SECRET_KEYS = ("folder", "name", "secret_store")


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Settings:
    to: str
    owner: str
    keys: tuple[str, ...] = ()  # with those whose value is null
    values: Mapping[str, Value] = field(default_factory=dict)
    secret_keys: frozenset[str] = frozenset()  # the keys of `secrets` that have no plain value
    secrets_version: str | None = None
    holder: str | None = None  # for the marks
    exact_names: Mapping[str, str] = field(default_factory=dict)
    readers: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    adopt: bool = False
    external_secret: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def of(attributes: Attributes) -> "Settings | None":
        """Returns None while the keys, or any argument besides their values, are known only after apply."""
        plain, secrets = (_map(name, data_of(attributes[name])) for name in ("plain", "secrets"))
        others = [attributes[each.name] for each in ARGUMENTS if each.name not in ("plain", "secrets")]
        if plain is None or secrets is None or has_unknown(others):
            return None
        return Settings(
            to=attributes["to"],
            owner=attributes["owner"] or "",
            keys=tuple(sorted({*plain, *secrets})),
            values=_values(plain, secrets),
            secret_keys=frozenset(key for key in secrets if plain.get(key) is None),
            secrets_version=attributes["secrets_version"],
            exact_names=_without_nulls(attributes["exact_names"]),
            readers=tuple(filter(None, attributes["readers"] or ())),
            ignore=tuple(filter(None, attributes["ignore"] or ())),
            adopt=bool(attributes["adopt"]),
            external_secret=_without_nulls(attributes["external_secret"]),
        )

    @staticmethod
    def as_applied(state: Attributes) -> "Settings":
        """What the last apply published. No state has the secrets, so their values are unknown."""
        settings, status = Settings.of(state), state["status"] or {}
        assert settings is not None
        present = [key for key in status if status[key] != ABSENT]
        values = {key: settings.values.get(key, Value(UNKNOWN, sensitive=True)) for key in present}
        secret_keys = frozenset(key for key in present if values[key].sensitive)
        settings = replace(
            settings, keys=tuple(status), values=values, secret_keys=secret_keys, external_secret={}
        )
        # A secret that was kept after its key was dropped has its exact name nowhere else.
        names = settings.names()
        exact_names = {key: state["names"][key] for key in names if state["names"][key] != names[key]}
        return replace(settings, exact_names={**settings.exact_names, **exact_names})

    @property
    def store(self) -> Store:
        url = Url.parse(self.to)
        return Store.at(url, Route(str(url), self.external_secret.get("secret_store", DEFAULT_SECRET_STORE)))

    def names(self) -> dict[str, str]:
        store = self.store
        return {
            key: self.exact_names.get(key) or store.layout.name(store.rules.prefix, key) for key in self.keys
        }

    def wanted_names(self) -> set[str]:
        names, layout = self.names(), self.store.layout
        return {names[key] for key, value in self.values.items() if value.data != "" or layout.accepts_empty}

    def check(self) -> None:
        """Raises ConfigError for what is wrong whatever the store holds."""
        store, problems = self.store, []
        if not self.owner.strip():
            problems.append("owner is empty. Give a name that stays the same, such as prod-eks.")
        if "" in self.keys:
            problems.append("a key is empty, and no entry can be named after it. Give it a name.")
        if not _has_scope(store) and not set(self.keys) <= self.exact_names.keys():
            problems.append(
                f"to: {store.name} names no scope. Add a path, such as prod/eks, or name every key in exact_names."
            )
        for key, name in self.exact_names.items():
            if key not in self.keys:
                problems.append(
                    f"exact_names has {key}, which is in neither plain nor secrets.{suggestion(key, self.keys)}"
                )
            elif problem := store.rules.exact_name_problem(name):
                problems.append(f"exact_names.{key}: {name}: {problem}")
        given = self.external_secret.keys()
        if given and not {"folder", "name"} <= given <= set(_SECRET_KEYS):
            problems.append(
                "external_secret needs folder and name, and may have secret_store. Correct its keys."
            )
        elif problem := name_problem(store.route.secret_store):
            problems.append(f"external_secret.secret_store: {problem}")
        if problems:
            raise ConfigError(*problems)

    def snapshot(self) -> Snapshot:
        return Snapshot(self.values, Owner(anchor=self.owner, holder=self.holder))

    def config(self, removable: Collection[str]) -> Config:
        store = self.store
        source = Source(
            name=SOURCE, location=self.snapshot(), stores=(), only_exact=frozenset(self.exact_names)
        )
        folder, name = (self.external_secret.get(key) for key in ("folder", "name"))
        out = Path(folder) if folder else None
        try:
            config = config_from_flags(source, {store.name: store}, out=out, secret=name)
        except ConfigError as error:
            raise ConfigError(
                *(p.replace("--secret", "external_secret.name") for p in error.problems)
            ) from None
        exact = {key: name for key, name in self.exact_names.items() if key in self.values}
        entries = [
            EntryDeclaration(
                name=name,
                store=store.name,
                source=SOURCE,
                place=f"exact_names.{key}",
                value=Reference(SOURCE, key),
            )
            for key, name in exact.items()
        ]
        reads = tuple(
            Assignment(key_for_output(key), EntryReference(name, None, "external_secret", store.name, SOURCE))
            for key, name in exact.items()
        )
        config = replace(
            config,
            sources=config.sources
            if _has_scope(store)
            else {SOURCE: replace(config.sources[SOURCE], stores=())},
            entries=tuple(entries),
            consumers=tuple(
                replace(c, assignments=reads, place="external_secret")
                for c in config.consumers
                if self.values
            ),
            removable=frozenset(removable),
        )
        return with_readers(config, self.readers, ignore=self.ignore)


def _has_scope(store: Store) -> bool:
    return bool(store.rules.prefix) or store.rules.url.scheme == "file"


def _map(name: str, data: Json) -> dict[str, Json] | None:
    if data is UNKNOWN:
        return None
    if data is not None and not isinstance(data, dict):
        raise ConfigError(f"{name} is not a map. Write {name} = {{ KEY = VALUE }}.")
    return data or {}


def _values(plain: Mapping[str, Json], secrets: Mapping[str, Json]) -> dict[str, Value]:
    """A module that routes a value by its sensitivity names the key in both maps, with null in one."""
    values = {key: Value(data, sensitive=True) for key, data in secrets.items() if data is not None}
    for key, data in plain.items():
        if data is not None and key in values and UNKNOWN not in (data, secrets[key]):
            raise ConfigError(f"{key} is in both plain and secrets. Keep one.")
        if data is not None and secrets.get(key) in (None, UNKNOWN):
            values[key] = Value(data, sensitive=False)
    return dict(sorted(values.items()))


def _without_nulls(texts: Mapping[str, str | None] | None) -> dict[str, str]:
    return {key: text for key, text in (texts or {}).items() if text is not None}
