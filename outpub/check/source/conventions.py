"""Tells a root's environments, and the variables of each, from the names of files and folders."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from outpub.estate.environments import is_same_stage, stage_in
from outpub.estate.origins import Environment
from outpub.sources.hcl.roots import SourceLayout

_HOLDS_ENVIRONMENTS = re.compile(
    r"_?(envs?|environments?|stages|clusters|workspaces|accounts|(tf)?vars|variables)"
)
_SHARED = frozenset({"common", "shared", "global", "globals", "default", "defaults", "base", "all"})
_GENERIC = frozenset({"terraform", "env", "main", "vars", "variables", "values", "inputs"})
_FILLER = re.compile(r"^(config|env|vars|terraform)[._-]|[._-](config|env|vars|values|secrets?)$")
# As a part of a longer name, as in load-test, these say nothing of where it is deployed.
_VAGUE = re.compile(r"test(ing)?|integration|preview|sandbox|live|stage")


@dataclass(frozen=True, slots=True)
class _ValuesFile:
    path: Path
    env: str  # empty if it is for all
    only_for: str = ""  # the name of the one root that it is for


class Conventions:
    def __init__(self, layout: SourceLayout, tops: Sequence[Path], known: Collection[str]) -> None:
        """`known` are the names of the config's environments."""
        self._tops, self._known = tops, known
        self._roots = {root.folder for root in layout.roots}
        self._names = {folder.name for folder in self._roots}
        above_roots = {above for folder in self._roots for above in (folder, *folder.parents)}
        # By the nearest folder above it that holds a root, and by the root that it is for.
        self._files: dict[tuple[Path, str], list[_ValuesFile]] = defaultdict(list)
        for path in layout.values_files:
            anchor = next((above for above in path.parents if above in above_roots), None)
            is_automatic = path.parent in self._roots and re.match(
                r"terraform\.tfvars|.*\.auto\.tfvars", path.name
            )
            if anchor and not is_automatic and (file := self._understood(path, anchor)):
                self._files[anchor, file.only_for].append(file)

    def _understood(self, path: Path, anchor: Path) -> _ValuesFile | None:
        stem = re.sub(r"(\.auto)?\.tfvars(\.json)?$", "", path.name)
        stem = stem if stem in self._names else _FILLER.sub("", stem)
        parts = [*path.parent.relative_to(anchor).parts, stem]
        if anchor in self._roots and any(re.search("backend|example|sample", part) for part in parts):
            return None
        env = self._environment_in(parts)
        only_for = next((part for part in reversed(parts) if part in self._names and part != env), "")
        signs = [bool(env), stem in _GENERIC, anchor in self._roots]
        is_meant = only_for or stem == env or stem in _SHARED or sum(signs) > 1
        return _ValuesFile(path, env, only_for) if is_meant else None

    def _environment_in(self, parts: Sequence[str]) -> str:
        """A root's name, such as shop-dev, counts only if nothing else in the path tells."""
        named = [part for part in reversed(parts) if self._is_environment(part)]
        if named:
            return min(named, key=lambda part: part in self._names)
        is_listed = len(parts) > 1 and _HOLDS_ENVIRONMENTS.fullmatch(parts[0])
        return parts[1] if is_listed and parts[1] not in _SHARED | _GENERIC | self._names else ""

    def _is_environment(self, name: str) -> bool:
        if name in self._known:
            return True
        return name != "live" and bool(stage_in(name if _VAGUE.fullmatch(name) else _VAGUE.sub("", name)))

    def of_folder(self, folder: Path) -> Environment | None:
        """The environment that a root's place tells, as envs/prod does."""
        top = next((each for each in self._tops if folder.is_relative_to(each)), folder.parent)
        parts = folder.relative_to(top).parts
        name = next((part for part in reversed(parts) if self._is_environment(part)), None)
        return self.environment(name) if name else None

    def environment(self, name: str) -> Environment:
        return Environment(name, stage_in(name) or (name if name in self._known else ""))

    def variants(self, folder: Path) -> list[tuple[Environment | None, list[Path]]]:
        """Each environment that the root has variables for, with its files in the order in which they count."""
        files, own_env = list(self._files_for(folder)), self.of_folder(folder)
        shared = [each.path for each in files if not each.env]
        is_own = [each for each in files if each.env and (each.only_for or each.path.is_relative_to(folder))]
        names = dict.fromkeys(each.env for each in is_own or files if each.env)
        found: list[tuple[Environment | None, list[Path]]] = []
        for name in names:
            env = self.environment(name)
            if own_env is None or not env.stage or is_same_stage(env.stage, own_env.stage):
                env = env if env.stage or own_env is None else Environment(name, own_env.stage)
                found.append((env, [*shared, *(each.path for each in files if each.env == name)]))
        return found or [(own_env, shared)]

    def _files_for(self, folder: Path) -> Iterator[_ValuesFile]:
        """The more particular come later."""
        for anchor in (*reversed(folder.parents), folder):
            if anchor == folder or anchor not in self._roots:
                general = self._files.get((anchor, ""), [])
                yield from sorted(general, key=lambda each: each.path.name.partition(".")[0] not in _SHARED)
            yield from self._files.get((anchor, folder.name), ())
