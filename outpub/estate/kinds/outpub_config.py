"""Another team's outpub.yaml, as a reader of the published scopes that it uses as sources."""

import re
from collections.abc import Iterator

from outpub.estate.facts import Need
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.places import Entries, Target
from outpub.estate.rendering.documents import texts_below
from outpub.manifests.external_secret_spec import Fields, mapping_at, text_at
from outpub.model.errors import ConfigError
from outpub.model.links import EntryName
from outpub.model.urls import Url, scheme_of
from outpub.stores.bundle import field_name
from outpub.stores.paths import segments_of
from outpub.stores.registry import SCHEMES, rules_for


def is_config(document: Fields) -> bool:
    return "version" in document and bool(mapping_at(document, "sources")) and "kind" not in document


def facts(obj: KubeObject) -> Iterator[Need]:
    config = obj.data
    texts = list(texts_below({key: part for key, part in config.items() if key != "sources"}))
    for source, declared in mapping_at(config, "sources").items():
        location = declared if isinstance(declared, str) else text_at(declared, "from")
        if scheme_of(location) not in SCHEMES:
            continue
        reference = re.compile(rf"(?:^|\{{){re.escape(source)}\.([\w-]+)")
        for url in _in_each_environment(location, mapping_at(config, "environments")):
            for holder, key, text in texts:
                for output in reference.findall(text):
                    target = _target(url, output)
                    is_optional = key == "from" and ("default" in holder or "optional" in holder)
                    place = Entries(target.entry.name, (target,))
                    yield Need(
                        obj.origin,
                        obj.locate(holder, key),
                        place,
                        target.field,
                        slot=key,
                        is_optional=is_optional,
                    )


def _in_each_environment(location: str, environments: Fields) -> Iterator[Url]:
    for name in environments or [""]:
        text = location
        for variable, value in {**mapping_at(environments, name), "env": name}.items():
            text = text.replace(f"${{{variable}}}", str(value))
        try:
            url = Url.parse(text)
            rules_for(url)
        except ConfigError:
            continue
        yield url


def _target(url: Url, output: str) -> Target:
    rules = rules_for(url)
    segments = segments_of(rules.prefix)
    if rules.bundled:
        return Target(EntryName.at(url, rules.name(segments)), field_name(output))
    return Target(EntryName.at(url, rules.name([*segments, output])))
