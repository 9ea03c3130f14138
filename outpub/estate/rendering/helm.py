"""Renders a chart with `helm template`. Of a chart that is not here, only the values are read."""

import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from outpub.estate.facts import Unread
from outpub.estate.kinds.registry import API_VERSIONS, READS_ENTRIES
from outpub.estate.origins import Doubt, Location, Origin
from outpub.estate.rendering import charts
from outpub.estate.rendering.documents import as_yaml, first_fault, first_mapping
from outpub.estate.rendering.jobs import ChartJob, Destination, Piece, RemoteChart, Rendered
from outpub.estate.rendering.locating import Original, in_file, in_originals
from outpub.estate.rendering.programs import MissingProgramError, RunawayError, output_of
from outpub.estate.rendering.raw_resources import with_named_resources
from outpub.estate.rendering.values import merged_values
from outpub.estate.rendering.workshop import Workshop, digest_of, scratch_folder
from outpub.manifests.external_secret_spec import text_at
from outpub.model.errors import ConfigError
from outpub.model.links import UNKNOWN_PART

# Stand for what nobody gave, so that a name made from them counts as unknown.
_NO_NAMESPACE, _NO_RELEASE = "outpub-no-namespace", "outpub-no-release"
_NAME = re.compile(r"[a-z0-9][-a-z0-9.]{0,62}")
_SOURCE_COMMENT = re.compile(r"^---\n(?:# Source: (.+)\n)?", re.MULTILINE)
_OF_RELEASE = re.compile(r"\{\{-? *\$?\.Release\.(Name|Namespace) *-?\}\}")
_REPOSITORY = re.compile(r"(https?|oci)://\w[^\s]*")


def render_chart(job: ChartJob, destination: Destination, workshop: Workshop) -> Rendered:
    chart, files = job.chart, [each for each in job.values if isinstance(each, Path)]
    rendered = Rendered(reached=files[:])
    if isinstance(chart, RemoteChart) and not workshop.may_fetch:
        values, faults = list(_values(job, destination, workshop)), list(_faults(files, workshop))
        return Rendered(values, files, faults, [f"the chart {chart.name}"])
    place = workshop.repositories.shown(chart) if isinstance(chart, Path) else f"the chart {chart.name}"
    try:
        if isinstance(chart, Path):
            if text_at(charts.description_of(chart, workshop), "type") == "library":
                return rendered
            _note_dependencies(job, chart, destination, workshop, rendered)
        text = _output(job, destination, workshop)
    except (ConfigError, OSError) as error:
        texts = [
            *(each.text for each in workshop.originals(*files)),
            *(v for v in job.values if isinstance(v, str)),
        ]
        hides = isinstance(chart, Path) and (
            charts.mentions(chart, READS_ENTRIES, workshop) or any(map(READS_ENTRIES.search, texts))
        )
        reason = (
            error.problems[0]
            if isinstance(error, ConfigError)
            else f"cannot be read: {error.strerror}. Check the path."
        )
        unread = Unread(
            error.program if isinstance(error, MissingProgramError) else place,
            reason,
            hides_readers=hides,
            is_fault=True,
        )
        # A chart that nothing deploys need not render.
        is_aside = destination.doubt is Doubt.UNREACHED and type(error) is ConfigError and not hides
        values = list(_values(job, destination, workshop))
        return Rendered(values, files, [] if is_aside else [unread], rendered.remote)
    rendered.pieces += _pieces(text, job, destination, workshop, place)
    if isinstance(chart, Path):
        rendered.reached += [chart, chart / "values.yaml"]
    return rendered


def _faults(files: list[Path], workshop: Workshop) -> Iterator[Unread]:
    """The values files that cannot be parsed, which helm is not there to say."""
    for each in workshop.originals(*files):
        if fault := first_fault(each.text):
            hides = bool(READS_ENTRIES.search(each.text))
            yield Unread(f"{each.file}:{fault.line}", fault.problem, hides_readers=hides, is_fault=True)


def _note_dependencies(
    job: ChartJob, chart: Path, destination: Destination, workshop: Workshop, rendered: Rendered
) -> None:
    missing = charts.missing_dependencies(chart, workshop)
    for folder in (folder for _, folder in missing if folder):
        rendered.reached += [folder, folder / "values.yaml"]
    remote = [dependency for dependency, folder in missing if not (folder or workshop.may_fetch)]
    rendered.remote += (f"the chart {text_at(each, 'name')}" for each in remote)
    if remote:
        rendered.pieces += _values(job, destination, workshop)


def _values(job: ChartJob, destination: Destination, workshop: Workshop) -> Iterator[Piece]:
    """The values of a chart that is not rendered, as one document."""
    own = [job.chart / "values.yaml"] if isinstance(job.chart, Path) else []
    originals = _value_files(job, destination, workshop)
    if values := merged_values([*own, *job.values], job.settings, workshop):
        # Many charts pass their values through `tpl`.
        release = {"Name": job.release, "Namespace": destination.namespace or ""}
        text = _OF_RELEASE.sub(
            lambda action: name if _NAME.fullmatch(name := release[action[1]]) else action[0],
            as_yaml(values),
        )
        if "rawResources" in text:
            text = as_yaml(with_named_resources(first_mapping(text), job.release or UNKNOWN_PART))
        location = (
            job.owner.location if job.owner else Location(originals[0].file if originals else "values", 1)
        )
        owner = job.owner or Origin("chart", None, job.chart.name, location)
        locator = in_originals(originals, location, job.release)
        yield Piece(text, location.file, locator, str(owner), originals=originals, values_of=owner)


def _value_files(job: ChartJob, destination: Destination, workshop: Workshop) -> tuple[Original, ...]:
    """Where a value may be written, in the order in which they win."""
    files = workshop.originals(*(each for each in reversed(job.values) if isinstance(each, Path)))
    defaults = workshop.originals(job.chart / "values.yaml") if isinstance(job.chart, Path) else ()
    has_own = job.settings or any(isinstance(each, str) for each in job.values)
    return (*(destination.originals if has_own else ()), *files, *defaults)


def _output(job: ChartJob, destination: Destination, workshop: Workshop) -> str:
    chart = job.chart
    of_chart = (
        charts.digest_of_chart(chart, workshop, is_trusted=job.is_trusted)
        if isinstance(chart, Path)
        else digest_of(repr(chart))
    )
    if runaway := workshop.renders.runaways.get(of_chart):
        raise runaway
    texts = [each if isinstance(each, str) else _file_of_values(each, workshop) for each in job.values]
    release = job.release or re.sub(r"[^a-z0-9]+", "-", chart.name.lower())[:53].strip("-") or "release"
    arguments = [
        f"--namespace={destination.namespace if _NAME.fullmatch(destination.namespace or '') else _NO_NAMESPACE}",
        *(f"--api-versions={version}" for version in API_VERSIONS),
        *(f"--{flag}={name}={value}" for flag, name, value in job.settings),
        *(f"--values=values-{number}.yaml" for number in range(len(texts))),
        "--skip-tests",
        "--",
        release if _NAME.fullmatch(release) else _NO_RELEASE,
    ]
    try:
        text = workshop.renders.once(
            digest_of(of_chart, *arguments, *texts), partial(_run, chart, arguments, texts, workshop)
        )
    except RunawayError as error:
        workshop.renders.runaways[of_chart] = error
        raise
    return text.replace(_NO_NAMESPACE, "$(namespace)").replace(_NO_RELEASE, "$(release)")


def _file_of_values(path: Path, workshop: Workshop) -> str:
    try:
        return workshop.original(path).text
    except ConfigError as error:
        raise ConfigError(
            f"its values file {workshop.repositories.shown(path)} {error.problems[0]}"
        ) from None


def _run(chart: Path | RemoteChart, arguments: list[str], values: list[str], workshop: Workshop) -> str:
    with scratch_folder() as scratch:
        for number, text in enumerate(values):
            (scratch / f"values-{number}.yaml").write_text(text, "utf-8", "replace")
        folder = _pulled(chart, scratch) if isinstance(chart, RemoteChart) else chart
        if isinstance(chart, Path) and charts.needs_a_copy(chart, workshop):
            fetches = workshop.may_fetch and any(
                local is None for _, local in charts.missing_dependencies(chart, workshop)
            )
            charts.copy_chart(chart, folder := scratch / "chart", workshop, keeps_remote=fetches)
            if fetches:
                output_of(["helm", "dependency", "update", "--", str(folder)], scratch, may_fetch=True)
        return output_of(
            ["helm", "template", *arguments, str(folder)], scratch, may_fetch=isinstance(chart, RemoteChart)
        )


def _pulled(chart: RemoteChart, scratch: Path) -> Path:
    # Argo CD writes a registry's address with no scheme.
    repository = chart.repository if "://" in chart.repository else f"oci://{chart.repository}"
    if not (_REPOSITORY.fullmatch(repository) and re.fullmatch(r"\w[\w./-]*", chart.name)):
        raise ConfigError("its repository is not known, or is no http, https or oci address.")
    options = [f"--version={chart.version}"] if chart.version else []
    options += (
        ["--", f"{repository.rstrip('/')}/{chart.name}"]
        if repository.startswith("oci:")
        else [f"--repo={repository}", "--", chart.name]
    )
    (scratch / "pulled").mkdir()
    output_of(["helm", "pull", "--destination=pulled", *options], scratch, may_fetch=True)
    return next((scratch / "pulled").iterdir())


def _pieces(
    text: str, job: ChartJob, destination: Destination, workshop: Workshop, place: str
) -> Iterator[Piece]:
    values = _value_files(job, destination, workshop)
    files = (workshop.repositories.shown(each) for each in job.values if isinstance(each, Path))
    unit = " ".join(filter(None, [place, *files, destination.deployer]))
    template_of = cache(partial(charts.template_of, workshop=workshop))
    for source, piece, _ in rendered_pieces(text):
        if isinstance(job.chart, Path):
            own = workshop.originals(template_of(job.chart, source)) if ".." not in source else ()
            fallback = Location(own[0].file, 1) if own else Location(f"{place}/Chart.yaml", 1, source)
        else:
            own, fallback = (), job.owner.location if job.owner else Location(place)
        originals = (*own, *values)
        yield Piece(
            piece, fallback.file, in_originals(originals, fallback, job.release), unit, originals=originals
        )


def stream_pieces(text: str, name: str) -> Iterator[Piece]:
    """Rendered manifests from a pipe. Helm says which template each came from."""
    for source, piece, lines_before in rendered_pieces(text):
        yield Piece(piece, name, in_file(name, source, lines_before), name, lines_before)


def rendered_pieces(text: str) -> Iterator[tuple[str, str, int]]:
    """Yields each document's template, if Helm names one, its text, and the number of lines before it."""
    source, start, lines_before = "", 0, 0
    for match in _SOURCE_COMMENT.finditer(text):
        yield source, text[start : match.start()], lines_before
        lines_before += text.count("\n", start, match.end())
        source, start = match[1] or source, match.end()
    yield source, text[start:], lines_before
