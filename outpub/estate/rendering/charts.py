"""A chart's own files: what they hold, and a copy that helm can render with no network."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from outpub.estate.environments import stage_in
from outpub.estate.rendering.documents import as_yaml, first_mapping
from outpub.estate.rendering.files import DEEPEST_FOLDER, SKIPPED, read_text
from outpub.estate.rendering.repositories import real_path
from outpub.estate.rendering.workshop import Workshop, digest_of
from outpub.manifests.external_secret_spec import Fields, mappings_in, text_at
from outpub.model.errors import ConfigError

MOST_CHART_FILES = 20_000
LARGEST_CHART = 256 * 2**20
_DEEPEST_DEPENDENCY = 5
_USED_TEMPLATE = re.compile(r'\b(?:include|template) +"([\w./-]+)"')
_DEFINED_TEMPLATE = re.compile(r'\bdefine +"([\w./-]+)"')
_VARIANT = re.compile(r"values[-._](.+)\.ya?ml|(.+)[-.]values\.ya?ml")
_VARIANT_FOLDERS = ("values", "env", "envs", "environments")
_IN_FOLDER = re.compile(r"(?:values[-._])?(.+?)(?:[-./]values)?\.ya?ml")
_OWN_NAME = ("name", "env", "environment")
NOT_ENVIRONMENTS = re.compile(
    r"(?i)schema|example|sample|template|defaults?|common|bases?|components|global|shared|secret|lint|ci"
)


def files_of(chart: Path, workshop: Workshop, *, is_trusted: bool = False) -> Iterator[Path]:
    """Every file that helm would load. Raises ConfigError for a link that leaves the repositories."""
    count, waiting = 0, [(chart, 0)]
    while waiting:
        folder, depth = waiting.pop()
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            path, count = folder / entry.name, count + 1
            if count > MOST_CHART_FILES or depth > DEEPEST_FOLDER:
                raise ConfigError(
                    f"it has more than {MOST_CHART_FILES:,} files, or a link that loops. Make it smaller."
                )
            if entry.is_symlink() and not is_trusted:
                _stay_inside(path, workshop)
            if entry.is_file():
                yield path
            elif entry.is_dir() and entry.name not in SKIPPED:
                waiting.append((path, depth + 1))


def _stay_inside(link: Path, workshop: Workshop) -> None:
    try:
        workshop.repositories.inside(link)
    except ConfigError as error:
        raise ConfigError(
            f"it has the link {workshop.repositories.shown(link)}: {error.problems[0]}"
        ) from None


def digest_of_chart(chart: Path, workshop: Workshop, *, is_trusted: bool = False, depth: int = 0) -> bytes:
    """Equal for two charts with equal files, also in another commit."""
    if chart not in workshop.digests:
        files = list(files_of(chart, workshop, is_trusted=is_trusted))
        if sum(path.stat().st_size for path in files) > LARGEST_CHART:
            raise ConfigError(f"it is larger than the limit of {LARGEST_CHART >> 20} MiB. Move its data out.")
        parts = [digest_of(str(path.relative_to(chart)), path.read_bytes()) for path in files]
        for _, folder in missing_dependencies(chart, workshop) if depth < _DEEPEST_DEPENDENCY else []:
            if folder:
                parts.append(digest_of_chart(folder, workshop, depth=depth + 1))
        workshop.digests[chart] = digest_of(*parts)
    return workshop.digests[chart]


def description_of(chart: Path, workshop: Workshop, name: str = "Chart.yaml") -> Fields:
    return first_mapping("".join(each.text for each in workshop.originals(chart / name)))


def missing_dependencies(chart: Path, workshop: Workshop) -> list[tuple[Fields, Path | None]]:
    """Those that are not in its charts folder, each with its own folder if it is a local one."""
    present = [path.name for path in (chart / "charts").glob("*")]
    missing = []
    for dependency in _dependencies(chart, workshop):
        name, repository = text_at(dependency, "name"), text_at(dependency, "repository")
        if not any(re.fullmatch(rf"{re.escape(name)}(-v?\d.*\.tgz)?", each) for each in present):
            folder = chart / repository.removeprefix("file://") if repository.startswith("file://") else None
            folder = folder and workshop.repositories.inside(folder)
            missing.append((dependency, folder if folder and (folder / "Chart.yaml").is_file() else None))
    return missing


def template_of(chart: Path, source: str, workshop: Workshop) -> Path:
    """The file that Helm names in a comment. It starts with the chart's name, which need not be its folder's."""
    _, *parts = source.split("/")
    for dependency, folder in missing_dependencies(chart, workshop) if parts[:1] == ["charts"] else []:
        if folder and parts[1:2] == [text_at(dependency, "alias") or text_at(dependency, "name")]:
            return template_of(folder, "/".join(parts[1:]), workshop)
    return chart.joinpath(*parts or ["Chart.yaml"])


def _dependencies(chart: Path, workshop: Workshop) -> list[Fields]:
    lists = (
        description_of(chart, workshop, name).get("dependencies")
        for name in ("Chart.yaml", "requirements.yaml")
    )
    return [dependency for each in lists for dependency in mappings_in(each)]


def needs_a_copy(chart: Path, workshop: Workshop) -> bool:
    has_skipped = any((chart / name).exists() for name in SKIPPED)
    return (
        has_skipped or (chart / "values.schema.json").exists() or bool(missing_dependencies(chart, workshop))
    )


def copy_chart(chart: Path, copy: Path, workshop: Workshop, *, keeps_remote: bool, depth: int = 0) -> None:
    """Copies it with its local dependencies. A schema stays behind, since helm would fetch what it refers to."""
    for path in files_of(chart, workshop, is_trusted=True):
        if path.name not in ("values.schema.json", "Chart.lock", "requirements.lock", "requirements.yaml"):
            (target := copy / path.relative_to(chart)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
    missing = missing_dependencies(chart, workshop)
    kept = [
        dict(each) for each in _dependencies(chart, workshop) if all(each != other for other, _ in missing)
    ]
    for number, (dependency, folder) in enumerate(missing):
        if folder and depth < _DEEPEST_DEPENDENCY:
            copy_chart(
                folder, copy / "charts" / f"local-{number}", workshop, keeps_remote=False, depth=depth + 1
            )
            kept.append(
                {**dependency, "repository": "", "version": ">=0.0.0-0"}
                if not keeps_remote
                else {**dependency, "repository": f"file://{folder}"}
            )
        elif keeps_remote:
            kept.append(dict(dependency))
    if not keeps_remote and any(folder is None for _, folder in missing):
        _define_missing_templates(copy)
    # Helm 3, which deployers use, takes any apiVersion. Helm 4 does not.
    (copy / "Chart.yaml").write_text(
        as_yaml({**description_of(chart, workshop), "apiVersion": "v2", "dependencies": kept}), "utf-8"
    )


def _define_missing_templates(copy: Path) -> None:
    """Stands in for the named templates of the charts that were not fetched, so that the chart's own render."""
    files = [
        path for path in copy.rglob("*") if path.is_file() and "templates" in path.relative_to(copy).parts
    ]
    texts = {path: read_text(path) for path in files}
    text = "\n".join(texts.values())
    missing = set(_USED_TEMPLATE.findall(text)) - set(_DEFINED_TEMPLATE.findall(text))
    for path, own in texts.items():
        # One that only calls the other chart would fail for want of that chart's values.
        if (
            not path.name.startswith("_")
            and missing.intersection(_USED_TEMPLATE.findall(own))
            and "kind:" not in own
        ):
            path.unlink()
    results = {
        name: "$(unknown)" if name.lower().endswith(("name", "namespace")) else "" for name in sorted(missing)
    }
    if results:
        # In a subchart, since the parent's definitions would take the place of a vendored chart's real ones.
        stand_ins = copy / "charts" / "stand-ins"
        (stand_ins / "templates").mkdir(parents=True, exist_ok=True)
        (stand_ins / "Chart.yaml").write_text(
            "{apiVersion: v2, name: zz-stand-ins, version: 1.0.0, type: library}"
        )
        defined = (f'{{{{ define "{name}" }}}}{result}{{{{ end }}}}' for name, result in results.items())
        (stand_ins / "templates" / "_stand_ins.tpl").write_text("\n".join(defined))


def variants_of(chart: Path) -> dict[str, Path]:
    """Its values files that are named after an environment, by that name."""
    matches = (match for path in sorted(chart.glob("*.y*ml")) if (match := _VARIANT.fullmatch(path.name)))
    # In a folder, a file may as well be one part of the values, so only a stage's name counts.
    in_folders = (
        (match[1], path)
        for folder in _VARIANT_FOLDERS
        for path in sorted([*(chart / folder).glob("*.y*ml"), *(chart / folder).glob("*/values.yaml")])
        if (match := _IN_FOLDER.fullmatch(path.relative_to(chart / folder).as_posix()))
        and stage_in(match[1])
        and real_path(path).is_relative_to(real_path(chart))
    )
    return dict(in_folders) | {
        name: chart / match[0]
        for match in matches
        if not NOT_ENVIRONMENTS.fullmatch(name := match[1] or match[2])
        or _names_itself(chart / match[0], name)
    }


def _names_itself(file: Path, name: str) -> bool:
    """Whether the file says that it is the environment of this name, as with `environment: base`."""
    try:
        values = {} if file.is_symlink() or not file.is_file() else first_mapping(read_text(file))
    except ConfigError:
        return False
    return any(text_at(values, key) == name for key in _OWN_NAME)


def mentions(chart: Path, pattern: re.Pattern[str], workshop: Workshop) -> bool:
    """Whether one of its text files has the pattern. If that cannot be told, it may."""
    try:
        files = [
            path for path in files_of(chart, workshop) if path.suffix in (".yaml", ".yml", ".tpl", ".json")
        ]
    except (ConfigError, OSError):
        return True
    return any(pattern.search(each.text) for each in workshop.originals(*files))
