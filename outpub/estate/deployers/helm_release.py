"""Flux's HelmRelease: a chart with its values, some of which may come from ConfigMaps and Secrets."""

from collections.abc import Iterator
from pathlib import Path

from outpub.estate.deployers.application import setting
from outpub.estate.deployers.base import Deploys, Lookups, Step
from outpub.estate.deployers.flux_kustomization import source_url
from outpub.estate.facts import Unread
from outpub.estate.kinds.objects import KubeObject, is_true, known
from outpub.estate.origins import Doubt
from outpub.estate.places import CONFIG_MAP
from outpub.estate.rendering.documents import as_yaml
from outpub.estate.rendering.jobs import ChartJob, RemoteChart
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.model.errors import ConfigError
from outpub.model.links import UNFILLED


def follow(obj: KubeObject, lookups: Lookups) -> Iterator[Step]:
    spec, origin = obj.spec, obj.origin
    try:
        chart = _chart(spec, lookups)
        values: list[Path | str] = [*_files_in(chart, mapping_at(spec, "chart", "spec"), lookups)]
    except ConfigError as error:
        yield Unread(str(origin.location), f"{origin}: {error.problems[0]}", hides_readers=False)
        return
    settings: list[tuple[str, str, str]] = []
    doubt = None
    for reference in mappings_in(spec.get("valuesFrom")):
        kind, key = text_at(reference, "kind"), text_at(reference, "valuesKey") or "values.yaml"
        need = obj.need_of(
            reference, kind=kind, key=key, slot=f"valuesFrom {text_at(reference, 'targetPath')}"
        )
        yield need
        makers = lookups.makers_of(obj.beside(kind, text_at(reference, "name"))) if kind == CONFIG_MAP else []
        text = next((text for maker in makers if (text := maker.plain.data.get(key))), None)
        if path := text_at(reference, "targetPath"):
            settings += setting(path, text or "$(unknown)", is_text=False)
        elif text:
            values.append(text)
        elif not need.is_optional:
            doubt = Doubt.DEFAULT_VALUES
    if spec.get("values"):
        values.append(as_yaml(spec["values"]))
    target = text_at(spec, "targetNamespace")
    release = text_at(spec, "releaseName") or (f"{target}-{origin.name}" if target else origin.name)
    if spec.get("postRenderers"):
        doubt = doubt or Doubt.NOT_RENDERED
    job = ChartJob(chart, release, tuple(values), tuple(settings), origin)
    yield Deploys(
        job,
        known(target) if target else origin.namespace,
        doubt=doubt,
        cluster=text_at(spec, "kubeConfig", "secretRef", "name"),
    )


def _chart(spec: Fields, lookups: Lookups) -> Path | RemoteChart:
    if reference := mapping_at(spec, "chartRef"):
        source = lookups.source_named(text_at(reference, "kind"), text_at(reference, "name"))
        if text_at(reference, "kind") == "HelmChart" and source:
            return _chart({"chart": {"spec": source}}, lookups)
        repository, _, name = text_at(source, "url").rpartition("/")
        return RemoteChart(
            repository,
            name or text_at(reference, "name"),
            text_at(source, "ref", "tag") or text_at(source, "ref", "semver"),
        )
    wanted = mapping_at(spec, "chart", "spec")
    name, reference = text_at(wanted, "chart"), mapping_at(wanted, "sourceRef")
    url = source_url(lookups, reference)
    if text_at(reference, "kind") in ("GitRepository", "Bucket") and not UNFILLED.search(name):
        folder = lookups.workshop.repositories.find(url, name, lookups.near)
        return folder if folder and (folder / "Chart.yaml").is_file() else RemoteChart("", name)
    version = text_at(wanted, "version")
    return lookups.local_chart(url, name, version) or RemoteChart(url, name, version)


def _files_in(chart: Path | RemoteChart, wanted: Fields, lookups: Lookups) -> Iterator[Path]:
    """In a Git source, `valuesFiles` start at the repository's root."""
    names = wanted.get("valuesFiles")
    for name in names if isinstance(names, list) and isinstance(chart, Path) else []:
        path = lookups.workshop.repositories.find_file(
            "", str(name), chart if isinstance(chart, Path) else None
        )
        if path and (path.is_file() or not is_true(wanted.get("ignoreMissingValuesFiles"))):
            yield path
