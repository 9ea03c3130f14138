"""The entries that ECS reads when it starts a task of an `aws_ecs_task_definition`."""

from collections.abc import Iterator

from outpub.estate.facts import Need
from outpub.estate.kinds.direct_reads import as_path, in_aws
from outpub.estate.meanings import as_glob, says_little
from outpub.estate.origins import Origin
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.model.values import parse_json
from outpub.sources.formats.resources import Resource


def facts(resource: Resource, origin: Origin) -> Iterator[Need]:
    try:
        containers = mappings_in(parse_json(text_at(resource.attributes, "container_definitions")))
    except (ValueError, RecursionError):
        return  # it is known only after apply
    region = text_at(resource.attributes, "region")
    for container in [] if resource.is_data else containers:
        for slot, source in _sources(container):
            name, field, version = _parts(source)
            place = in_aws("ssm", name, region, as_path(field))
            # A name that is all unknown comes from a reference, which Terraform itself keeps whole.
            if place.name and not (says_little(as_glob(place.name)) and "$(" in place.name):
                slot = f"{text_at(container, 'name')} {slot}"
                yield Need(origin, origin.location, place, field or None, slot=slot, version=version)


def _sources(container: Fields) -> Iterator[tuple[str, str]]:
    options = mapping_at(container, "logConfiguration").get("secretOptions")
    for secret in (*mappings_in(container.get("secrets")), *mappings_in(options)):
        yield text_at(secret, "name"), text_at(secret, "valueFrom")
    yield "repositoryCredentials", text_at(container, "repositoryCredentials", "credentialsParameter")


def _parts(source: str) -> tuple[str, str, str]:
    """The name, the field and the version. Only a secret's ARN may go on with `:FIELD:STAGE:VERSION`."""
    parts = source.split(":")
    if parts[0] != "arn" or parts[2:3] != ["secretsmanager"]:
        return source, "", ""
    field, stage, version, *_ = [*parts[7:], "", "", ""]
    return ":".join(parts[:7]), field, stage or version
