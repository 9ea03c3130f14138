"""One class a word, so that a name in an import or a review means one thing."""

import ast
from collections import defaultdict
from pathlib import Path

import outpub

# The provider has classes of these names too.
SHARED = {"Answer", "Entries", "ResourceChange"}


def test_no_two_classes_have_one_name():
    files = defaultdict(list)
    for path in Path(outpub.__file__).parent.rglob("*.py"):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                files[node.name].append(str(path))
    assert "Snapshot" in files
    assert {name: paths for name, paths in files.items() if len(paths) > 1 and name not in SHARED} == {}
