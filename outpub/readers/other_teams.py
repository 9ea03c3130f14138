"""Another team's outpub.yaml, as a reader of the published scopes that it uses as sources."""

import re
from collections.abc import Iterator

from outpub.manifests.external_secret_spec import Fields, mapping_at, text_at
from outpub.model.errors import ConfigError
from outpub.model.links import EntryName
from outpub.model.urls import Url, scheme_of
from outpub.readers.found import DirectRead, Manifest, Target
from outpub.readers.locating import Locator
from outpub.stores.bundle import field_name
from outpub.stores.paths import segments_of
from outpub.stores.registry import SCHEMES, rules_for


def is_config(document: Fields) -> bool:
    return "version" in document and bool(mapping_at(document, "sources")) and "kind" not in document


def scope_reads(config: Fields, manifest: Manifest, locate: Locator) -> Iterator[DirectRead]:
    texts = list(_texts({key: part for key, part in config.items() if key != "sources"}))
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
                    yield DirectRead(
                        manifest, locate(holder, key), target.entry.name, target.field, (target,), is_optional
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


def _texts(holder: Fields) -> Iterator[tuple[Fields, str, str]]:
    waiting, seen = [holder], set()
    while waiting:
        if id(mapping := waiting.pop()) not in seen:
            seen.add(id(mapping))
            yield from ((mapping, key, text) for key, text in mapping.items() if isinstance(text, str))
            waiting += (part for part in mapping.values() if isinstance(part, dict))
