"""Signs that nobody applies a file or an overlay of deployers."""

import re
from pathlib import Path

from outpub.estate.rendering.kustomizations import kustomization_in
from outpub.estate.rendering.workshop import Workshop

_FOLDER = re.compile(
    r"(?i)[._]*(archived?|deprecated|disabled|retired|unused|examples?|samples?|boilerplate|tests|testdata|docs)"
)
# A chart's template whose chart is not here, or a name that another tool fills in.
_TEMPLATE = re.compile(r"(?m)^\{\{|^  name: .*(\{\{|\$[{A-Z])")


def looks_unused(path: Path, workshop: Workshop) -> bool:
    repository = workshop.repositories.holding(path)
    folders = path.relative_to(repository.root).parts[:-1] if repository else ()
    if any(map(_FOLDER.fullmatch, folders)) or workshop.originals_with(_TEMPLATE, path):
        return True
    return any(_comments_out(folder, path, workshop) for folder in path.parents[: min(len(folders) + 1, 3)])


def _comments_out(folder: Path, path: Path, workshop: Workshop) -> bool:
    own, name = kustomization_in(folder), re.escape(path.relative_to(folder).as_posix())
    return bool(own and workshop.originals_with(re.compile(rf"# *- +(\./)?{name}(?![\w./-])"), own))
