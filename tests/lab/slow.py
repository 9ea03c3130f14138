"""Marks as `slow` each test that needs a server or a real program, so that `make quick` can leave it out."""

import pytest

from tests.lab.stores import SERVED

_FIXTURES = {"moto", "vault", "kube", "kube_with_crds", "eso", "argocd", "open_backend"}
_PARAMETERS = {*SERVED, "terraform", "tofu"}


def _is_slow(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if parameters.get("backend") == "file":
        return False
    names = {value for value in parameters.values() if isinstance(value, str)}
    return bool(_FIXTURES & set(item.fixturenames) or _PARAMETERS & names)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(_is_slow, items):
        item.add_marker(pytest.mark.slow)
