"""Files as editors and shells save them give the same result as clean ones."""

import pytest

from tests.lab.product import state

SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16 with crlf": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be without a bom": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "latin-1 in comments": lambda text: text.encode().replace("é".encode(), b"\xe9"),
}
as_saved = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
CONFIG = """\
# l'équipe
version: 1
sources: {eks: eks.tfstate}
stores: {main: "file://store.json"}
out: out
secrets: {apps/eks: {all: eks}}
files: {v.yaml: {mode: patch, values: {name: eks.name}}}
"""
VALUES = "# café\nname: %s  # été\nnote: |  # é\n  Köln\n"


@pytest.fixture
def folder(outpub):
    outpub.write("eks.tfstate", state({"name": "Zürich"}))
    outpub.write("outpub.yaml", CONFIG)
    outpub.write("v.yaml", VALUES % "old")
    return outpub.folder


@as_saved
def test_a_patched_file_keeps_every_other_byte(outpub, folder, save):
    outpub.write("outpub.yaml", save(CONFIG))
    outpub.write("v.yaml", save(VALUES % "old"))
    outpub("apply")
    assert (folder / "v.yaml").read_bytes() == save(VALUES % "Zürich")
    outpub("render", "--check")
    outpub("verify")


@as_saved
def test_generated_files_that_were_saved_again_are_still_outpubs_own(outpub, folder, save):
    outpub("apply")
    for path in (folder / "out").iterdir():
        path.write_bytes(save(path.read_text()))
    outpub("render", "--check")
    outpub("verify")
    outpub.write("outpub.yaml", CONFIG.replace("apps/eks", "apps/other"))
    outpub("render")
    assert sorted(path.name for path in (folder / "out").iterdir()) == [
        "apps_other.yaml",
        "kustomization.yaml",
    ]


@as_saved
def test_substitute_fills_a_manifest(outpub, folder, save):
    outpub("apply")
    manifest = "# café\napiVersion: v1\nkind: ConfigMap\ndata:\n  a: <path:eks#name>\n  b: |\n    x\n    y\n"
    clean, saved = (
        outpub("substitute", "-", "--from", "file://store.json", stdin=content).stdout
        for content in (manifest, save(manifest))
    )
    assert saved == clean
    assert "a: Zürich" in saved


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("name: old\ncity: Köln\n".encode("latin-1"), "v.yaml:2: this is not UTF-8"),
        ('{"name": "old",\n"city": "Köln"}'.encode("latin-1"), "v.yaml:2: this is not UTF-8"),
        ("name: old\n".encode("utf-16")[:-1], "v.yaml:1: this starts as UTF-16"),
    ],
)
def test_a_file_whose_values_would_be_guessed_is_not_patched(outpub, folder, content, problem):
    outpub.write("v.yaml", content)
    assert problem in outpub("apply", code=1).stderr
    assert (folder / "v.yaml").read_bytes() == content
