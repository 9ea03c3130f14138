"""The readers of a chart, as `helm template` renders it."""

import re
from contextlib import suppress
from pathlib import Path

from outpub.model.errors import ConfigError
from outpub.readers.files import read_text, readers_in, rendered_pieces, shown
from outpub.readers.found import Found, Location, Unread
from outpub.readers.inputs import Chart
from outpub.readers.locating import Originals
from outpub.readers.objects import Origin
from outpub.readers.programs import output_of

# Stands for a namespace that nobody gave, so that a name made from it counts as unknown.
_NO_NAMESPACE = "outpub-no-namespace"


def readers_in_chart(chart: Chart) -> Found:
    try:
        if re.search(r"""^type: *["']?library""", read_text(chart.path / "Chart.yaml"), re.MULTILINE):
            return Found()
        rendered = output_of(_command(chart)).replace(_NO_NAMESPACE, "${namespace}")
    except ConfigError as error:
        return Found(unread=[Unread(shown(chart.path), error.problems[0])])
    pieces = [(_template(chart, source), piece) for source, piece, _ in rendered_pieces(rendered)]
    values = [*reversed(chart.values), chart.path / "values.yaml"]
    originals = Originals(_texts([*dict.fromkeys(template for template, _ in pieces), *values]))
    unit = " ".join(map(shown, [chart.path, *chart.values]))
    found = Found()
    for template, piece in pieces:
        locate = originals.locator(Location(shown(template), 1), map(shown, [template, *values]))
        found.add(readers_in(piece, shown(template), Origin(locate, unit, chart.namespace)))
    return found


def _command(chart: Chart) -> list[str]:
    release = chart.release or re.sub(r"[^a-z0-9]+", "-", chart.path.resolve().name.lower())[:53].strip("-")
    options = [
        f"--namespace={chart.namespace or _NO_NAMESPACE}",
        *(f"--values={path}" for path in chart.values),
    ]
    # A chart may leave its ExternalSecrets out unless the cluster has ESO.
    versions = [
        f"external-secrets.io/{v}{kind}" for v in ("v1", "v1beta1") for kind in ("", "/ExternalSecret")
    ]
    options += [f"--api-versions={version}" for version in versions]
    return ["helm", "template", *options, "--", release or "release", str(chart.path.absolute())]


def _template(chart: Chart, source: str) -> Path:
    """Helm starts the path with the chart's name, which need not be its folder's."""
    return chart.path / (source.partition("/")[2] or "Chart.yaml")


def _texts(paths: list[Path]) -> dict[str, str]:
    texts = {}
    for path in paths:
        with suppress(ConfigError):  # a subchart's templates are inside its archive
            texts[shown(path)] = read_text(path)
    return texts
