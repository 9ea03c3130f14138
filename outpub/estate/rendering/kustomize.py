"""Builds an overlay with `kustomize build`, in a copy that has only the files which it reaches."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from outpub.estate.facts import Unread
from outpub.estate.origins import Doubt, Location, Origin
from outpub.estate.rendering.absent_bases import identity_of, loosen
from outpub.estate.rendering.documents import as_yaml, documents_in, without_definitions
from outpub.estate.rendering.files import is_manifest_name
from outpub.estate.rendering.helm import rendered_pieces
from outpub.estate.rendering.jobs import ChartJob, Destination, OverlayJob, Piece, RemoteChart, Rendered
from outpub.estate.rendering.kustomizations import Trace, kustomization_in, trace
from outpub.estate.rendering.locating import Original, in_file, in_originals
from outpub.estate.rendering.programs import MissingProgramError, RunawayError, output_of
from outpub.estate.rendering.workshop import Workshop, digest_of, scratch_folder
from outpub.manifests.external_secret_spec import text_at
from outpub.model.errors import ConfigError

_ORIGIN = re.compile(r"config\.kubernetes\.io/origin: \|\n\s+(?:path|configuredIn): (.+)")


def render_overlay(job: OverlayJob, destination: Destination, workshop: Workshop) -> Rendered:
    place = workshop.repositories.shown(job.folder)
    try:
        traced = trace(job.folder, workshop, job.edits, is_trusted=job.is_trusted)
        charts = list(_charts(traced, workshop))
    except ConfigError as error:
        # No file counts as reached, so each is read as it is.
        return Rendered(
            unread=[Unread(place, error.problems[0], hides_readers=job.is_trusted, is_fault=True)]
        )
    rendered = Rendered(reached=[*traced.settings, *traced.files], remote=traced.remote, charts=charts)
    is_whole = all(map(os.path.isfile, traced.manifests)) and not traced.has_repeats
    if is_whole and not traced.changes_objects and not traced.fetches:
        rendered.pieces += _as_they_are(traced.manifests, traced, workshop, None)
        return rendered
    # A base may be built by several overlays. Where there is a deployer, a report names that.
    note = "" if destination.deployer else f"in {place}"
    try:
        rendered.pieces += _built(traced, job, workshop, place, note)
    except (ConfigError, OSError) as error:
        rendered.pieces += _as_they_are(traced.files, traced, workshop, Doubt.NOT_RENDERED)
        # An overlay that nothing deploys need not build.
        if destination.doubt is Doubt.UNREACHED and type(error) is ConfigError and not traced.has_repeats:
            return rendered
        reason = error.problems[0] if isinstance(error, ConfigError) else f"cannot be read: {error.strerror}."
        is_missing = isinstance(error, MissingProgramError)
        rendered.unread.append(
            Unread(
                "kustomize" if is_missing else place,
                f"{reason} Files were read as they are.",
                hides_readers=job.is_trusted,
                is_fault=True,
            )
        )
    return rendered


def _as_they_are(
    files: Iterable[Path], traced: Trace, workshop: Workshop, doubt: Doubt | None
) -> Iterator[Piece]:
    for path in (path for path in files if is_manifest_name(path.name) or not doubt):
        for each in workshop.originals(path):
            namespace = traced.manifests.get(path) or None
            yield Piece(
                each.text, each.file, in_file(each.file), doubt=doubt, originals=(each,), namespace=namespace
            )


def _built(traced: Trace, job: OverlayJob, workshop: Workshop, place: str, note: str) -> list[Piece]:
    may_fetch = job.is_trusted or workshop.may_fetch
    try:
        text = _output(traced, workshop, may_fetch=may_fetch)
    except ConfigError as error:
        if not (traced.remote or traced.charts) or isinstance(error, MissingProgramError | RunawayError):
            raise
        for folder, settings in traced.settings.items():
            loosen(folder, settings, workshop)
        text = _output(traced, workshop, may_fetch=may_fetch)
        built = set(map(identity_of, documents_in(without_definitions(text))))
        # A patch of an object that is not here may still name a Secret or an entry.
        patches = _as_they_are(traced.other_files, traced, workshop, Doubt.NOT_RENDERED)
        return [
            *(
                replace(each, doubt=Doubt.NOT_RENDERED)
                for each in _pieces(text, traced, workshop, place, note)
            ),
            *(each for each in patches if not built.issuperset(map(identity_of, documents_in(each.text)))),
        ]
    return list(_pieces(text, traced, workshop, place, note))


def _output(traced: Trace, workshop: Workshop, *, may_fetch: bool) -> str:
    top = Path(os.path.commonpath([*traced.settings, *(path.parent for path in traced.files)]))
    files = {
        path.relative_to(top): _content(path, workshop)
        for path in (*traced.manifests, *traced.other_files)
        if path.is_file()
    }
    for folder, settings in traced.settings.items():
        # The annotation says which file each object came from.
        own = {"buildMetadata": ["originAnnotations"]} if folder == traced.folder else {}
        files[folder.relative_to(top) / "kustomization.yaml"] = as_yaml(
            {"resources": [], **settings, **own}
        ).encode()
    key = digest_of(
        str(traced.folder.relative_to(top)),
        *(part for path, content in files.items() for part in (str(path), content)),
    )
    # A built-in plugin may name a file in ways that were not traced, so it is kept to its own folder.
    options = [] if traced.has_plugins else ["--load-restrictor=LoadRestrictionsNone"]
    return workshop.renders.once(
        key, partial(_run, files, traced.folder.relative_to(top), options, may_fetch)
    )


def _content(path: Path, workshop: Workshop) -> bytes:
    return workshop.original(path).text.encode(errors="replace")


def _run(files: dict[Path, bytes], folder: Path, options: list[str], may_fetch: bool) -> str:
    uses_kubectl = shutil.which("kubectl") and not shutil.which("kustomize")
    with scratch_folder() as scratch:
        for path, content in files.items():
            (target := scratch / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        program = ["kubectl", "kustomize"] if uses_kubectl else ["kustomize", "build"]
        return output_of([*program, *options, str(scratch / "tree" / folder)], scratch, may_fetch=may_fetch)


def _pieces(text: str, traced: Trace, workshop: Workshop, place: str, note: str) -> Iterator[Piece]:
    changing = workshop.originals(*traced.other_files, *traced.own_files)
    for _, piece, _ in rendered_pieces(text):
        origin = _ORIGIN.search(piece)
        path = Path(os.path.normpath(traced.folder / origin[1])) if origin else None
        own: tuple[Original, ...] = (
            workshop.originals(path)
            if path and (path in traced.manifests or path in traced.own_files)
            else ()
        )
        originals = (*own, *changing)
        fallback = Location(originals[0].file if originals else place, 1, note)
        yield Piece(piece, place, in_originals(originals, fallback), place, originals=originals)


def _charts(traced: Trace, workshop: Workshop) -> Iterator[tuple[ChartJob, str | None]]:
    """The overlay's `helmCharts`, which are rendered as any other chart is."""
    inside = workshop.repositories.inside
    for folder, item, namespace in traced.charts:
        name, more = text_at(item, "name"), item.get("additionalValuesFiles")
        local = inside(folder / (text_at(item, "home") or "charts") / name)
        chart = (
            local
            if (local / "Chart.yaml").is_file()
            else RemoteChart(text_at(item, "repo"), name, text_at(item, "version"))
        )
        files = [text_at(item, "valuesFile"), *(more if isinstance(more, list) else [])]
        values: list[Path | str] = [
            inside(folder / each) for each in files if isinstance(each, str) and each and "://" not in each
        ]
        if inline := item.get("valuesInline"):
            values.append(as_yaml(inline))
        owner = Origin(
            "chart", None, name, Location(workshop.repositories.shown(kustomization_in(folder) or folder), 1)
        )
        yield (
            ChartJob(chart, text_at(item, "releaseName"), tuple(values), owner=owner),
            namespace or text_at(item, "namespace") or None,
        )
