"""Argo CD's ApplicationSet: an Application for each set of parameters."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from outpub.estate.deployers.application import cluster_of
from outpub.estate.deployers.base import Generates, Lookups, Step
from outpub.estate.deployers.generators import MOST_PARAMETER_SETS, Generators, Parameters, limited
from outpub.estate.deployers.unseen_clusters import with_clusters_from_files
from outpub.estate.facts import Unread
from outpub.estate.kinds.objects import KubeObject, is_true
from outpub.estate.origins import Doubt
from outpub.estate.rendering.documents import first_mapping
from outpub.estate.rendering.programs import MissingProgramError
from outpub.estate.rendering.values import merged
from outpub.manifests.external_secret_spec import mapping_at, mappings_in, text_at
from outpub.model.errors import ConfigError
from outpub.model.links import UNFILLED


def follow(obj: KubeObject, lookups: Lookups) -> Iterator[Step]:
    generators = Generators(lookups, is_true(obj.spec.get("goTemplate")))
    try:
        sets: list[Parameters] = []
        for generator in mappings_in(obj.spec.get("generators")):
            sets += generators.run(generator)
            if len(sets) > MOST_PARAMETER_SETS:
                raise ConfigError(
                    f"it gives more than the limit of {MOST_PARAMETER_SETS:,} Applications. Split it."
                )
        yield from [*_applications(obj, generators, sets)]
    except MissingProgramError as error:
        yield Unread(error.program, error.problems[0], hides_readers=False)
    except ConfigError as error:
        yield Unread(
            str(obj.origin.location),
            f"{obj.origin} is not followed: {error.problems[0]}",
            hides_readers=False,
        )
    else:
        return
    # Its template may still name a folder, and its values what they read.
    yield _application(obj, mapping_at(obj.spec, "template"), Parameters({}, Doubt.MAY_NOT_EXIST))


def _applications(obj: KubeObject, generators: Generators, sets: list[Parameters]) -> Iterator[Generates]:
    by_template: dict[int, list[Parameters]] = defaultdict(list)
    for each in sets:
        by_template[id(each.template) if each.template else 0].append(each)
    for alike in by_template.values():
        template = merged(dict(mapping_at(obj.spec, "template")), _without_blanks(alike[0].template))
        own = list(limited(with_clusters_from_files(alike, template, generators)))
        filled = generators.filled([template, text_at(obj.spec, "templatePatch")], own)
        for parameters, (application, patch) in zip(own, filled, strict=True):
            yield _application(obj, merged(application, first_mapping(patch)), parameters)


def _without_blanks(data: Any) -> Any:
    """A generator's template must have every key that the API requires, so an empty one changes nothing."""
    if not isinstance(data, dict):
        return data
    return {key: _without_blanks(member) for key, member in data.items() if member}


def _application(obj: KubeObject, application: Any, parameters: Parameters) -> Generates:
    name = text_at(application, "metadata", "name") or obj.origin.name
    origin = replace(obj.origin, kind="Application", name=name, doubt=parameters.doubt or obj.origin.doubt)
    data = {**application, "apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}
    if parameters.cluster and UNFILLED.search(cluster_of(mapping_at(data, "spec"))):
        data = merged(data, {"spec": {"destination": {"name": parameters.cluster}}})
    return Generates(KubeObject(data, origin, obj.locator), parameters.files, not parameters.is_whole)
