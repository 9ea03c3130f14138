"""An ApplicationSet's generators: each gives sets of parameters."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from outpub.estate.deployers.base import Lookups
from outpub.estate.deployers.go_templates import each_filled, with_texts
from outpub.estate.facts import Maker, Plain
from outpub.estate.kinds.objects import is_true
from outpub.estate.origins import Doubt
from outpub.estate.rendering.documents import documents_in, texts_below
from outpub.estate.rendering.files import walk
from outpub.estate.rendering.values import merged
from outpub.estate.selectors import selects
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.manifests.template_syntax import paths_used
from outpub.model.errors import ConfigError
from outpub.model.links import UNFILLED

MOST_PARAMETER_SETS = 2_000
UNKNOWN = "$(unknown)"
_PLAIN_ACTION = re.compile(r"\{\{\s*([^\s{}]+)\s*\}\}")


@dataclass(frozen=True, slots=True)
class Parameters:
    """One set, from which one Application is made."""

    values: Mapping[str, Any]
    doubt: Doubt | None = None
    is_whole: bool = True  # False if it has others, whose values are not known
    template: Fields = field(default_factory=dict)  # its generator's, which goes over the ApplicationSet's
    files: tuple[Path, ...] = ()  # those that its values come from
    lacks_cluster: bool = False  # it stands for clusters whose Secrets are not here
    cluster: str = ""  # what the files call such a cluster
    stand_in: str = ""  # the name of its cluster's Secret, if that hides the cluster's own name

    def flat(self) -> dict[str, str]:
        """As a template of the older style names them."""
        return dict(_flattened(self.values, ""))


_NOT_KNOWN = Parameters({}, Doubt.MAY_NOT_EXIST, is_whole=False)


@dataclass(frozen=True, slots=True)
class Generators:
    """Raises ConfigError for too many sets, or a template that fails."""

    lookups: Lookups
    is_go: bool

    def run(self, generator: Fields, depth: int = 0) -> list[Parameters]:
        name = next((name for name in generator if name not in ("selector", "template")), "")
        spec, make = mapping_at(generator, name), _GENERATORS.get(name)
        sets = [*limited(make(self, spec, depth))] if make and depth < 3 else [_NOT_KNOWN]
        if name in ("git", "clusters") and (values := mapping_at(spec, "values")):
            sets = [
                replace(each, values={**each.values, "values": own})
                for each, own in zip(sets, self.filled(values, sets), strict=True)
            ]
        if template := mapping_at(spec, "template"):
            sets = [replace(each, template=template) for each in sets]
        selector = mapping_at(generator, "selector")
        picks = [
            selects(selector, Plain(each.flat(), is_whole=each.is_whole)) if selector else True
            for each in sets
        ]
        return [
            each if pick else replace(each, doubt=Doubt.MAY_NOT_EXIST)
            for each, pick in zip(sets, picks, strict=True)
            if pick is not False
        ]

    def filled(self, data: Any, sets: Sequence[Parameters]) -> list[Any]:
        """The data once for each set, with its templates filled in."""
        if not self.is_go:
            return [with_texts(data, _plain_filler(each.flat())) for each in sets]
        used = {
            use.path for _, _, text in texts_below({"": data}) if "{{" in text for use in paths_used(text)
        }
        return each_filled(data, [_with_unknowns(each, used) for each in sets], self.lookups.workshop)

    def of_list(self, spec: Fields, _: int) -> Iterator[Parameters]:
        more = [
            item for document in documents_in(text_at(spec, "elementsYaml")) for item in mappings_in(document)
        ]
        return map(Parameters, [*mappings_in(spec.get("elements")), *more])

    def of_clusters(self, spec: Fields, _: int) -> Iterator[Parameters]:
        selector, clusters = mapping_at(spec, "selector"), self.lookups.clusters()
        if not clusters:
            # Whichever cluster it picks has the labels that it asks for.
            labels = dict(mapping_at(selector, "matchLabels"))
            yield Parameters({"metadata": {"labels": labels}}, is_whole=False, lacks_cluster=True)
            return
        servers = [each.plain.data.get("server") for each in clusters]
        if (
            not any(selector.values())
            and "https://kubernetes.default.svc" not in servers
            and None not in servers
        ):
            yield _of_cluster("in-cluster", Plain(data={"server": "https://kubernetes.default.svc"}), None)
        for cluster in clusters:
            if (pick := selects(selector, cluster.plain)) is not False:
                name = cluster.plain.data.get("name") or _name_of(cluster)
                own = _of_cluster(name, cluster.plain, None if pick else Doubt.MAY_NOT_EXIST)
                yield own if cluster.plain.data.get("name") else replace(own, stand_in=name)

    def of_git(self, spec: Fields, _: int) -> Iterator[Parameters]:
        is_files = bool(spec.get("files"))
        globs = [
            (text_at(each, "path").removeprefix("./"), is_true(each.get("exclude")))
            for each in mappings_in(spec.get("files" if is_files else "directories"))
        ]
        if any(UNFILLED.search(glob) for glob, _ in globs):
            yield _NOT_KNOWN
            return
        excluded = [_as_regexp(glob, is_files) for glob, is_excluded in globs if is_excluded]
        found = {
            name: path
            for glob, is_excluded in globs
            if not is_excluded
            for name, path in self._matches(text_at(spec, "repoURL"), glob, is_files)
        }
        for name, path in sorted(found.items()):
            if not any(each.fullmatch(name) for each in excluded):
                own = self._path_parameters(name, is_files, text_at(spec, "pathParamPrefix"))
                for content in self._contents(path) if is_files else [{}]:
                    yield Parameters({**content, **own}, files=(path,) if is_files else ())

    def _matches(self, url: str, glob: str, is_files: bool) -> Iterator[tuple[str, Path]]:
        """Each match, by its path in the repository."""
        start = re.split(r"[*?\[{]", glob)[0].rpartition("/")[0]
        repositories = self.lookups.workshop.repositories
        folder = repositories.find(url if start else "", start, self.lookups.near)
        if folder is None:
            return
        tree, pattern = walk(folder, repositories, into_charts=True), _as_regexp(glob, is_files)
        for path in tree.files if is_files else tree.folders:
            name = PurePosixPath(start, path.relative_to(folder)).as_posix()
            if pattern.fullmatch(name) and (
                is_files or not any(part.startswith(".") for part in name.split("/"))
            ):
                yield name, path

    def _contents(self, path: Path) -> list[Fields]:
        documents = [
            each for original in self.lookups.workshop.originals(path) for each in documents_in(original.text)
        ]
        return mappings_in(
            documents[0] if documents and isinstance(documents[0], list) else documents[:1]
        ) or [{}]

    def _path_parameters(self, name: str, is_file: bool, prefix: str) -> dict[str, Any]:
        folder = PurePosixPath(name).parent if is_file else PurePosixPath(name)
        names = {"basename": folder.name} | ({"filename": PurePosixPath(name).name} if is_file else {})
        names |= {f"{key}Normalized": _normalized(text) for key, text in names.items()}
        if self.is_go:
            own: dict[str, Any] = {"path": {"path": str(folder), "segments": list(folder.parts), **names}}
        else:
            own = {"path": str(folder), **{f"path.{key}": text for key, text in names.items()}}
            own |= {f"path[{number}]": part for number, part in enumerate(folder.parts)}
        return {prefix: own} if prefix else own

    def of_matrix(self, spec: Fields, depth: int) -> Iterator[Parameters]:
        generators = mappings_in(spec.get("generators"))
        if len(generators) != 2:
            raise ConfigError("a matrix needs exactly two generators. Nest another matrix for more.")
        firsts = self.run(generators[0], depth + 1)
        for first, second in zip(firsts, self._seconds(generators[1], firsts, depth), strict=True):
            # Where both have a parameter, the first wins.
            yield from (_joined(other, first) for other in second)

    def _seconds(
        self, generator: Fields, firsts: Sequence[Parameters], depth: int
    ) -> Iterator[list[Parameters]]:
        """The second generator may use the first one's parameters, but its own `values` use its own."""
        name = next((name for name in generator if name != "selector"), "")
        kept = {
            key: part for key, part in mapping_at(generator, name).items() if key in ("values", "template")
        }
        rest = {
            **generator,
            name: {key: part for key, part in mapping_at(generator, name).items() if key not in kept},
        }
        if not any("{{" in text for _, _, text in texts_below(rest)):
            same = self.run(generator, depth + 1)
            yield from (same for _ in firsts)
            return
        for each in self.filled(rest, firsts):
            yield self.run({**each, name: {**mapping_at(each, name), **kept}}, depth + 1)

    def of_merge(self, spec: Fields, depth: int) -> Iterator[Parameters]:
        names = spec.get("mergeKeys")
        keys = [str(name) for name in names] if isinstance(names, list) else []
        bases, *others = [self.run(each, depth + 1) for each in mappings_in(spec.get("generators"))] or [[]]
        tables = [
            {_key(each, keys): each for each in sets if None not in _key(each, keys)} for sets in others
        ]
        if not bases and self._names_other_clusters(keys, tables):
            unseen = replace(self, lookups=replace(self.lookups, clusters=tuple))
            sets = unseen.run(mappings_in(spec.get("generators"))[0], depth + 1)
            bases = [replace(each, doubt=Doubt.MAY_NOT_EXIST) for each in sets]
        for base in bases:
            for table in tables:
                if other := table.get(_key(base, keys)):
                    base = replace(_joined(base, other), doubt=base.doubt)
            yield base
            # With no cluster Secret in sight, the overrides are all that says which clusters there are.
            if not base.is_whole and None in _key(base, keys):
                for key, other in {key: each for table in tables for key, each in table.items()}.items():
                    name = "-".join(map(str, key))
                    yield _joined(_joined(base, Parameters({"name": name, "server": name})), other)

    def _names_other_clusters(
        self, keys: Sequence[str], tables: Sequence[Iterable[tuple[str | None, ...]]]
    ) -> bool:
        """Whether a merge's overrides are all for clusters whose Secrets are not here, though the hub's may be."""
        names = {key[0] for table in tables for key in table if keys in (["name"], ["nameNormalized"])}
        return bool(names) and names.isdisjoint(
            each.plain.data.get("name") or _name_of(each) for each in self.lookups.clusters()
        )


_GENERATORS: dict[str, Callable[[Generators, Fields, int], Iterator[Parameters]]] = {
    "list": Generators.of_list,
    "clusters": Generators.of_clusters,
    "git": Generators.of_git,
    "matrix": Generators.of_matrix,
    "merge": Generators.of_merge,
}


def limited(sets: Iterator[Parameters]) -> Iterator[Parameters]:
    for count, each in enumerate(sets):
        if count == MOST_PARAMETER_SETS:
            raise ConfigError(
                f"a generator gives more than the limit of {MOST_PARAMETER_SETS:,} combinations. Split it."
            )
        yield each


def _joined(under: Parameters, over: Parameters) -> Parameters:
    values = merged(dict(under.values), dict(over.values))
    return Parameters(
        values,
        under.doubt or over.doubt,
        under.is_whole and over.is_whole,
        files=(*over.files, *under.files),
        lacks_cluster=under.lacks_cluster or over.lacks_cluster,
        stand_in=under.stand_in or over.stand_in,
    )


def _key(parameters: Parameters, names: Sequence[str]) -> tuple[str | None, ...]:
    flat = parameters.flat()
    return tuple(flat.get(name) for name in names)


def _name_of(cluster: Maker) -> str:
    return cluster.origin.name if cluster.origin.kind == "Secret" else UNKNOWN


def _of_cluster(name: str, plain: Plain, doubt: Doubt | None) -> Parameters:
    def texts(values: Mapping[str, str | None]) -> dict[str, str]:
        return {key: UNKNOWN if text is None else text for key, text in values.items()}

    own = {
        "name": name,
        "nameNormalized": name if name == UNKNOWN else _normalized(name),
        "server": plain.data.get("server") or UNKNOWN,
        "project": plain.data.get("project") or "",
    }
    return Parameters(
        {**own, "metadata": {"labels": texts(plain.labels), "annotations": texts(plain.annotations)}},
        doubt,
        plain.is_whole,
    )


def _normalized(text: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", text.lower()).strip("-.")


def _as_regexp(glob: str, is_files: bool) -> re.Pattern[str]:
    """For files, Argo CD asks Git, whose * also matches a slash."""
    star = ".*" if is_files else "[^/]*"
    parts = {"**/": "(?:.*/)?" if is_files else "[^/]*/", "**": star, "*": star, "?": "[^/]"}
    return re.compile(
        "".join(
            parts.get(part, re.escape(part))
            for part in re.split(r"(\*\*/|\*\*|\*|\?)", glob.rstrip("/"), maxsplit=6)
        )
    )


def _flattened(data: Any, start: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict | list) and depth < 6:
        for key, member in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _flattened(member, f"{start}.{key}" if start else str(key), depth + 1)
    elif isinstance(data, str):
        yield start, data


def _plain_filler(flat: Mapping[str, str]) -> Callable[[str], str]:
    def fill(text: str) -> str:
        return (
            _PLAIN_ACTION.sub(lambda action: flat.get(action[1], action[0]), text) if "{{" in text else text
        )

    return fill


def _with_unknowns(parameters: Parameters, used: set[str]) -> Mapping[str, Any]:
    """The set's values and, if it has others, a mark for each of those that the templates use."""
    values = dict(parameters.values)
    for path in [] if parameters.is_whole else sorted(used, key=len, reverse=True):
        steps = path.split(".", 2 if path.startswith("metadata.") else -1)
        unknown: Any = (
            {} if path in ("metadata.labels", "metadata.annotations", "metadata", "values") else UNKNOWN
        )
        for step in reversed(steps):
            unknown = {step: unknown}
        values = merged(unknown, values) if all(steps) else values
    return values
