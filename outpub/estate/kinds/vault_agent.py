"""The annotations by which Vault's injector gives a pod files that are made from entries."""

import re
from collections.abc import Iterator

from outpub.estate.facts import Need
from outpub.estate.kinds.direct_reads import in_vault
from outpub.estate.kinds.objects import KubeObject, texts_in
from outpub.estate.origins import Doubt
from outpub.manifests.external_secret_spec import Fields, mapping_at

KEYS = "annotations|podAnnotations"
PREFIX = "vault.hashicorp.com/"
HAS_FALLBACK = re.compile(r"[{(|]-?\s*(if|or|default|hasKey|coalesce)\b")
_FILE = re.compile(re.escape(PREFIX) + r"agent-inject-(?:secret|template)-(?!file-)(.+)")
# With further arguments, `secret` writes to the path, as when it asks for a certificate.
_READ = re.compile(r"""\bsecret\s+(?:\(\s*printf\s+["`]([^"`]+)["`]|["`]([^"`]+)["`](?!\s*["`]))""")
_FIELD = re.compile(r'\.Data(?:\.data)?+(?:\.(\w+)|\s+"([^"]+)")?')


def facts(obj: KubeObject, holder: Fields) -> Iterator[Need]:
    for annotations in (mapping_at(holder, "annotations"), mapping_at(holder, "podAnnotations")):
        names = (match[1] for key in annotations if (match := _FILE.fullmatch(key)))
        for name in dict.fromkeys(names):
            yield from _of_file(obj, annotations, name)


def _of_file(obj: KubeObject, annotations: Fields, name: str) -> Iterator[Need]:
    texts = texts_in(annotations)
    path_key, template_key = (f"{PREFIX}agent-inject-{part}-{name}" for part in ("secret", "template"))
    template = texts.get(template_key, "")
    # A template takes the place of the other annotation's path.
    reads = {
        re.sub("%[a-z]", "$(unknown)", match[1] or "") or match[2]: obj.locate_in_text(
            annotations,
            template_key,
            template.count("\n", 0, match.start()) + 1,
            match[0].split()[-1].strip('"`'),
        )
        for match in _READ.finditer(template)
    }
    if not reads and (path := texts.get(path_key, "").strip()):
        reads = {path: obj.locate(annotations, path_key)}
    is_on = texts.get(f"{PREFIX}agent-inject", "").lower() in ("true", "t", "1")
    for path, location in reads.items():
        for field in _fields(template) if len(reads) == 1 else [""]:
            yield Need(
                obj.origin,
                location,
                in_vault(path, texts.get(f"{PREFIX}namespace", ""), field),
                field or None,
                slot=name,
                doubt=None if is_on else Doubt.MAY_NOT_EXIST,
                version=path.partition("?version=")[2],
            )


def _fields(template: str) -> list[str]:
    """The fields that the template cannot do without. An empty name stands for the whole entry."""
    names = [dotted or quoted for dotted, quoted in _FIELD.findall(template)]
    if not names or HAS_FALLBACK.search(template):
        return [""]
    return list(dict.fromkeys("" if name in ("metadata", "data") else name for name in names))
