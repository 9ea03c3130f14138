"""Marks as `slow` each test that needs a server, a real program or many examples. `make quick` skips these."""

import re

import pytest

from tests.lab.stores import SERVED

_FIXTURES = {"moto", "vault", "kube", "kube_with_crds", "eso", "argocd", "open_backend"}
_PARAMETERS = {*SERVED, "terraform", "tofu"}
# Files in which most tests start programs, install packages or make large inputs.
_FILES = re.compile(
    r"test_(check_readers|provider|module|pipelines|refresh|sources_(blobs|commands|folders))|_size\.py"
)


def _is_slow(item):
    if _FILES.search(item.path.name) or hasattr(item.function, "hypothesis"):
        return True
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if parameters.get("backend") == "file":
        return False
    names = {value for value in parameters.values() if isinstance(value, str)}
    return bool(_FIXTURES & set(item.fixturenames) or _PARAMETERS & names)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(_is_slow, items):
        item.add_marker(pytest.mark.slow)
