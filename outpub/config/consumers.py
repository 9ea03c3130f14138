"""The `secrets`, `argocd`, `flux` and `files` keys."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from outpub.config import schema
from outpub.config.bindings import Binder, always, looks_like_reference
from outpub.config.document import Data
from outpub.config.routes import Router
from outpub.manifests import argocd_clusters, argocd_repositories, argocd_secret, flux
from outpub.manifests.objects import split_name
from outpub.manifests.template import with_parts
from outpub.model.consumers import (
    Assignment,
    ConfigMap,
    Consumer,
    ExternalSecret,
    Section,
    ValuesFile,
)
from outpub.model.errors import ConfigError
from outpub.model.references import EntryReference, Fixed, Steps, sources_in
from outpub.yaml_files.paths import parse_path

_IN_CONFIG_MAP = "a ConfigMap"


def never(_: str) -> bool:
    return False


@dataclass(slots=True)
class Consumers:
    file: schema.ConfigFile
    router: Router
    binder: Binder

    def build(self) -> Iterator[Consumer]:
        file, argocd, findings = self.file, self.file.argocd, self.binder.findings
        builders: dict[Steps, Callable[[Steps], Consumer]] = {
            **{("secrets", key): partial(self._secret, key, block) for key, block in file.secrets.items()},
            **({("argocd", "secret"): partial(self._argocd_secret, argocd.secret)} if argocd.secret else {}),
            **{("argocd", "clusters", k): partial(self._cluster, k, b) for k, b in argocd.clusters.items()},
            **{
                ("argocd", "repositories", k): partial(self._repository, k, b)
                for k, b in argocd.repositories.items()
            },
            **{("configMaps", k): partial(self._config_map, k, b) for k, b in file.config_maps.items()},
            **{("flux", key): partial(self._flux, key, block) for key, block in file.flux.items()},
            **{("files", key): partial(self._values_file, key, block) for key, block in file.files.items()},
        }
        for steps, build in builders.items():
            known_problems = len(findings.problems)
            with findings.at(*steps):
                consumer = build(steps)
                if len(findings.problems) == known_problems:
                    yield with_parts(consumer) if isinstance(consumer, ExternalSecret) else consumer

    def folder(self, path: str | None) -> Path | None:
        return None if path is None else self.binder.findings.document.path(path)

    def _secret(self, key: str, block: schema.SecretBlock, steps: Steps) -> ExternalSecret:
        namespace, name = split_name(key)
        selector = block.namespace_selector
        if selector is not None and namespace not in (None, "*"):
            self.binder.findings.warnings.append(
                f"{self._place(steps)}: {key} goes wherever its namespaceSelector says. Name it {name} alone."
            )
        assignments = self.binder.assignments(block.data, (*steps, "data")) + self._metadata(
            block, steps, never, never
        )
        all_of = self.binder.whole_source(block.all, (*steps, "all"))
        secret = self._fetching(
            block, steps, key, namespace if selector is None else None, name, assignments, all_of
        )
        if (
            selector is not None
            and secret.route.kind == "SecretStore"
            and self.router.stores[secret.route.store].identity
        ):
            raise ConfigError(
                "a generated SecretStore cannot follow a namespaceSelector. Use a ClusterSecretStore."
            )
        secret = replace(
            secret,
            templates=block.template,
            template_only=block.template_only,
            type=block.type,
            creation_policy=block.creation_policy,
            deletion_policy=block.deletion_policy,
            namespace_selector=None
            if selector is None
            else selector.model_dump(by_alias=True, exclude_defaults=True),
        )
        return argocd_secret.keeping_its_keys(secret)

    def _argocd_secret(self, block: schema.ArgocdSecretBlock, steps: Steps) -> ExternalSecret:
        assignments = self.binder.assignments(block.data, (*steps, "data"))
        assignments += tuple(
            Assignment(key, Fixed(text), Section.ANNOTATION) for key, text in block.annotations.items()
        )
        secret = self._on_hub(block, steps, block.name, assignments)
        if block.mode == "merge":
            return argocd_secret.merged(secret, block.deletion_policy)
        secret = argocd_secret.referenced(secret, block.deletion_policy)
        self.binder.findings.warnings += argocd_secret.reference_warnings(secret)
        return secret

    def _cluster(self, name: str, block: schema.ClusterBlock, steps: Steps) -> ExternalSecret:
        assignments = self._metadata(block, steps, looks_like_reference, always)
        settings: dict[str, Data] = {
            key: {"value": data} if isinstance(data, list) else data
            for key, data in zip(
                ("namespaces", "project", "clusterResources", "shard"),
                (block.namespaces, block.project, block.cluster_resources, block.shard),
                strict=True,
            )
            if data is not None
        }
        assignments += self.binder.assignments(settings, steps, is_reference=looks_like_reference)
        if block.config is not None:
            assignments += tuple(self.binder.config_members(block.config, (*steps, "config")))
        server = (
            None
            if block.server is None
            else self.binder.binding(block.server, (*steps, "server"), looks_like_reference)
        )
        if isinstance(server, EntryReference):
            raise ConfigError(
                "an entry counts as sensitive, and Applications show the server. Refer to an output."
            )
        also = tuple(sources_in(server)) if server else ()
        secret = self._on_hub(block, steps, block.secret_name or name, assignments, also)
        if block.mode == "merge":
            return argocd_clusters.merged(secret, server)
        return argocd_clusters.created(secret, name, server)

    def _repository(self, name: str, block: schema.RepositoryBlock, steps: Steps) -> ExternalSecret:
        assignments = self.binder.assignments(block.data, (*steps, "data"), is_reference=looks_like_reference)
        secret = self._on_hub(block, steps, name, assignments)
        self.binder.findings.warnings += argocd_repositories.key_warnings(secret)
        return (
            argocd_repositories.repository(secret, block.kind)
            if len(assignments) == len(block.data)
            else secret
        )

    def _config_map(
        self, key: str, block: schema.ConfigMapBlock | schema.FluxBlock, steps: Steps
    ) -> ConfigMap:
        namespace, name = split_name(key)
        assignments = self.binder.assignments(block.data, (*steps, "data"), exposure=_IN_CONFIG_MAP)
        label = key
        if isinstance(block, schema.ConfigMapBlock):
            assignments += self._metadata(block, steps, never, never)
            label = f"ConfigMap {key}"  # a Secret often has the same name
        return ConfigMap(
            label=label,
            place=self._place(steps),
            assignments=assignments,
            all_of=self.binder.whole_source(block.all, (*steps, "all")),
            exposure=_IN_CONFIG_MAP,
            out=self.folder(self.file.out),
            namespace=namespace,
            name=name,
        )

    def _flux(self, key: str, block: schema.FluxBlock, steps: Steps) -> Consumer:
        if block.kind == "ConfigMap":
            return flux.watched(self._config_map(key, block, steps))
        namespace, name = split_name(key)
        assignments = self.binder.assignments(block.data, (*steps, "data"))
        all_of = self.binder.whole_source(block.all, (*steps, "all"))
        return flux.watched(self._fetching(block, steps, key, namespace, name, assignments, all_of))

    def _values_file(self, path: str, block: schema.FileBlock, steps: Steps) -> ValuesFile:
        if Path(path).suffix.lower() not in (".yaml", ".yml", ".json"):
            raise ConfigError("a values file is YAML or JSON. End its name in .yaml, .yml or .json.")
        assignments: dict[Steps, Assignment] = {}
        for assignment in self.binder.assignments(block.values, (*steps, "values"), exposure="a values file"):
            with self.binder.findings.at(*steps, "values", assignment.key):
                inner = parse_path(assignment.key)
                if inner in assignments:
                    raise ConfigError(f"this is the same path as {assignments[inner].key}. Keep one.")
                assignments[inner] = replace(assignment, steps=inner)
        return ValuesFile(
            label=path,
            place=self._place(steps),
            assignments=tuple(assignments.values()),
            path=self.binder.findings.document.path(path),
            patch=block.mode == "patch",
            document=block.document,
        )

    def _metadata(
        self,
        block: schema.SecretBlock | schema.ClusterBlock | schema.ConfigMapBlock,
        steps: Steps,
        label_refers: Callable[[str], bool],
        annotation_refers: Callable[[str], bool],
    ) -> tuple[Assignment, ...]:
        assignments = self.binder.assignments
        return assignments(
            block.labels, (*steps, "labels"), Section.LABEL, exposure="a label", is_reference=label_refers
        ) + assignments(
            block.annotations,
            (*steps, "annotations"),
            Section.ANNOTATION,
            exposure="an annotation",
            is_reference=annotation_refers,
        )

    def _on_hub(
        self,
        block: schema.Fetching,
        steps: Steps,
        name: str,
        assignments: tuple[Assignment, ...],
        also: tuple[str, ...] = (),
    ) -> ExternalSecret:
        hub = self.file.argocd
        # The hub's SecretStore belongs to the hub's store, not to another that this block names.
        inherited = hub.secret_store if block.store in (None, hub.store) else None
        chosen = block.model_copy(
            update={"store": block.store or hub.store, "secret_store": block.secret_store or inherited}
        )
        secret = self._fetching(
            chosen, steps, ".".join(map(str, steps)), hub.namespace, name, assignments, also
        )
        return replace(secret, all_of=(), out=self.folder(hub.out) or secret.out)

    def _fetching(
        self,
        block: schema.Fetching,
        steps: Steps,
        label: str,
        namespace: str | None,
        name: str,
        assignments: tuple[Assignment, ...],
        all_of: tuple[str, ...],
    ) -> ExternalSecret:
        route = self.router.route(block, assignments, all_of)
        assignments = tuple(self.router.with_owner(assignment, route) for assignment in assignments)
        return ExternalSecret(
            label=label,
            place=self._place(steps),
            assignments=assignments,
            all_of=all_of,
            out=self.folder(self.file.out),
            namespace=namespace,
            name=name,
            target=name,
            route=route,
        )

    def _place(self, steps: Steps) -> str:
        return self.binder.findings.document.place(*steps)
