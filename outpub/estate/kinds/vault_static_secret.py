"""Vault Secrets Operator's VaultStaticSecret: it copies an entry's fields into a Secret."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from outpub.estate.facts import Copies, Intake, Need, Taking, TemplateUse
from outpub.estate.kinds.direct_reads import as_path, entries
from outpub.estate.kinds.objects import KubeObject, is_true, plain_of, texts_of
from outpub.estate.kinds.vault_agent import HAS_FALLBACK
from outpub.estate.places import SECRET, Entries, Part
from outpub.manifests.external_secret_spec import Fields, mapping_at, text_at
from outpub.model import go_regexp
from outpub.model.links import EntryName, vault_namespace

_FIELD = re.compile(r'\.Secrets(?:\.(\w+)|\s+"([^"]+)")')


def facts(obj: KubeObject) -> Iterator[Copies]:
    spec, origin = obj.spec, obj.origin
    if not text_at(spec, "path"):
        return  # a patch
    destination = mapping_at(spec, "destination")
    changes = mapping_at(destination, "transformation")
    version = text_at(spec, "version").lstrip("0")
    whole = Need(origin, obj.locate(spec, "path"), _place(spec), taking=Taking.EVERY_KEY, version=version)
    includes, excludes = texts_of(changes.get("includes")), texts_of(changes.get("excludes"))
    # A SecretTransformation has templates and filters of its own.
    is_open = bool(changes.get("transformationRefs"))
    intake = Intake(
        whole, key_for=partial(_key_for, includes, excludes), keeps_names=not (includes or excludes)
    )
    copy = Copies(
        origin,
        SECRET,
        text_at(destination, "name"),
        obj.namespaces,
        (intake,),
        templates={} if is_true(changes.get("excludeRaw")) else {(Part.DATA, "_raw"): ()},
        has_other_keys=is_open,
        plain=plain_of(destination, is_whole=False),
    )
    yield copy
    # A template also sees the fields that the filters leave out.
    if templates := mapping_at(changes, "templates"):
        intakes = {key: list(_intakes(obj, whole, templates, key)) for key in templates}
        uses = {
            (Part.DATA, key): tuple(TemplateUse(each.key, is_needed=True) for each in own)
            for key, own in intakes.items()
        }
        every = tuple(each for own in intakes.values() for each in own)
        yield replace(copy, intakes=every, templates=uses, passes_keys=False)


def _place(spec: Fields, field: str = "") -> Entries:
    # Only a patch has no mount.
    mount = text_at(spec, "mount").strip("/") or "$(unknown)"
    name = f"{mount}/{text_at(spec, 'path').strip('/')}"
    entry = EntryName("vault", name, None, vault_namespace(text_at(spec, "namespace")), mount)
    return entries([entry], as_path(field))


def _key_for(includes: Sequence[str], excludes: Sequence[str], field: str) -> str:
    is_excluded = any(go_regexp.matches(each, field) for each in excludes)
    is_included = not includes or any(go_regexp.matches(each, field) is not False for each in includes)
    return field if is_included and not is_excluded else ""


def fields_in(template: str) -> list[str]:
    """The entry's fields that the template takes from `.Secrets`."""
    return list(dict.fromkeys(dotted or quoted for dotted, quoted in _FIELD.findall(template)))


def _intakes(obj: KubeObject, whole: Need, templates: Fields, key: str) -> Iterator[Intake]:
    text = text_at(templates, key, "text")
    for field in fields_in(text):
        need = replace(
            whole,
            location=obj.locate(mapping_at(templates, key), "text"),
            place=_place(obj.spec, field),
            key=field,
            taking=Taking.VALUE,
            slot=key,
            is_optional=bool(HAS_FALLBACK.search(text)),
        )
        yield Intake(need, f"{key} {field}")
