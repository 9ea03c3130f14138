"""Reads the roots of one commit, each in its environments."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from outpub.check.base import Base
from outpub.check.source.conventions import Conventions
from outpub.check.source.facts import resources_of
from outpub.check.source.losses import Filling
from outpub.config.terraform import each_root
from outpub.config.types import Config
from outpub.estate.deployers import terraform as deployers
from outpub.estate.environments import is_same_stage
from outpub.estate.facts import Unread
from outpub.estate.inputs import DeclaredRoot
from outpub.estate.origins import Deployment, Environment, Location
from outpub.estate.rendering.repositories import Repositories, Repository, real_path
from outpub.estate.terraform import TYPES, Resources
from outpub.sources.hcl.files import Gap, ParseCache, SourceFiles
from outpub.sources.hcl.modules import Modules, is_source_name
from outpub.sources.hcl.roots import Root, has_backend, layout_of
from outpub.sources.hcl.run import RootRun, RootVariables
from outpub.sources.terragrunt import CONFIGS

# A file that cannot be parsed hides a reader only if it has one of these words.
_READS = re.compile(
    "|".join([*(f'data "{kind}"' for kind in TYPES), *deployers.TYPES, "aws_ecs_task_definition"])
)


@dataclass(slots=True, repr=False)
class RootReading:
    """One root in one environment."""

    root: Root
    deployment: Deployment
    run: RootRun
    resources: Resources
    fillings: Mapping[str, Filling]
    gaps: Sequence[Gap]


class SourceTree:
    """The given folders: as they are, or with `base` as they were."""

    def __init__(self, config: Config, cache: ParseCache, base: Base | None = None) -> None:
        self._config, inputs = config, config.readers
        moved: Callable[[Path], Path] = base.path_of if base else lambda path: path
        declared = [
            replace(each, path=moved(each.path), var_files=tuple(map(moved, each.var_files)))
            for each in inputs.terraform
        ]
        self._declared = {real_path(root.path): root for each in declared for root in each_root(each)}
        named = [_before_glob(path) for each in inputs.terraform for path in (each.path, *each.var_files)]
        around = [Repository.around(path) for path in (*inputs.repos, *named)]
        tops = [real_path(moved(path)) for path in inputs.repos]
        given = [*tops, *(real_path(moved(each.root)) for each in around[len(tops) :])]
        self._repositories = Repositories(base.repositories(around) if base else around)
        self._files = SourceFiles(given, cache)
        by_name = {name: each.root for each in self._repositories.all for name in each.names}
        with_source = [each for each in self._declared if _has_source(self._files, each)]
        self.layout = layout_of(Modules(self._files, by_name), tops, with_source)
        self._conventions = Conventions(
            self.layout, [each.root for each in self._repositories.all], config.environments
        )

    def shown(self, path: Path) -> str:
        return self._repositories.shown(path)

    def drop_modules(self, called: Collection[str]) -> None:
        """A module whose only call the change adds or removes is no root on the other side of it."""
        self.layout.roots = [
            root
            for root in self.layout.roots
            if self.shown(root.folder) not in called
            or root.unit
            or root.folder in self._declared
            or has_backend(root.tree.module)
        ]

    def drop_templates(self, templates: Collection[str]) -> None:
        """Nor is a unit or a stack whose only use in a stack the change adds or removes."""
        self.layout.roots = [
            root
            for root in self.layout.roots
            if not any(self.shown(each) in templates for each in (root.folder, *root.folder.parents))
        ]

    def readings(self) -> list[RootReading]:
        return [
            self._reading(root, env, variables)
            for root in self.layout.roots
            for env, variables in self._variants(root)
            if self._is_wanted(env)
        ]

    def _variants(self, root: Root) -> Iterator[tuple[Environment | None, RootVariables]]:
        own, declared = self._config.env, self._declared.get(root.folder)
        of_config = self._conventions.environment(own) if own else None
        if declared and (declared.var_files or declared.values or declared.workspace):
            yield of_config or self._conventions.of_folder(root.folder), self._stated(declared)
            return
        variants = self._conventions.variants(root.folder)
        if not any(self._sets_a_variable(path, root) for _, files in variants for path in files):
            variants = [(self._conventions.of_folder(root.folder), [])]
        for env, files in variants:
            yield env, RootVariables(files, workspace=env.name if env else own)

    def _sets_a_variable(self, path: Path, root: Root) -> bool:
        """A file beside many roots is not for one that has none of its variables."""
        file, declared = self._files.parsed(path), root.tree.module.named["variable"]
        is_own = path.is_relative_to(root.folder) or root.folder.name in (
            path.parent.name,
            path.name.partition(".")[0],
        )
        return is_own or bool(file.gap) or not declared.keys().isdisjoint(file.body.arguments)

    def _stated(self, declared: DeclaredRoot) -> RootVariables:
        files = [real_path(path) for path in declared.var_files if path.exists()]
        # A file that is missing may be one that Git ignores, and may override any default.
        return RootVariables(
            files, dict(declared.values), declared.workspace, len(files) == len(declared.var_files)
        )

    def _is_wanted(self, env: Environment | None) -> bool:
        wanted = [self._config.env] if self._config.env else self._config.readers.envs
        if env is None or not (wanted and env.stage):
            return True
        stages = [self._conventions.environment(name).stage for name in wanted]
        return any(not stage or is_same_stage(stage, env.stage) for stage in stages) or env.name in wanted

    def _reading(self, root: Root, env: Environment | None, variables: RootVariables) -> RootReading:
        run = RootRun(root, variables, self._files)
        deployment = Deployment(env=env, source=self.shown(root.folder))
        wary = partial(RootRun, root, variables, self._files, trusting=False)
        resources, fillings = resources_of(run, wary, deployment, self.shown)
        resources.unread += (self.unread(gap) for gap in run.gaps if not gap.remote_module)
        return RootReading(root, deployment, run, resources, fillings, run.gaps)

    def unread(self, gap: Gap) -> Unread:
        text = self._files.parsed(gap.path).text
        may_read = bool(_READS.search(text)) if text else is_source_name(gap.path.name)
        return Unread(
            str(Location(self.shown(gap.path), gap.line)), gap.reason, hides_readers=may_read, is_fault=True
        )

    def slips(self) -> Iterator[Unread]:
        """The config's paths that match nothing."""
        for declared in self._config.readers.terraform:
            roots = [each for each in each_root(declared) if _has_source(self._files, real_path(each.path))]
            if not roots:
                yield Unread(
                    str(declared.path), "no folder here has Terraform files. Check the path.", is_named=True
                )
            for at, file in enumerate(declared.var_files if roots else ()):
                if not any(each.var_files[at].exists() for each in roots):
                    yield Unread(
                        str(file), "there is no such file of variables. Check the path.", hides_readers=False
                    )


def _has_source(files: SourceFiles, folder: Path) -> bool:
    return any(is_source_name(name) or name in CONFIGS for name in files.names_in(folder))


def _before_glob(path: Path) -> Path:
    """The longest start of the path that is a folder."""
    return next((each for each in (path, *path.parents) if each.is_dir()), Path())
