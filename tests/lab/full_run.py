"""Keeps CI short: costly cases, most of which repeat another in a second store or program, need `--full`."""

import pytest

# All stores share the bundle layout, so CI runs its contract in only some of them.
REPEATED_BUNDLES = pytest.mark.full_run_only("secretsmanager-bundle", "vault1-bundle", "azure-bundle")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the cases marked full_run_only")


def _is_left_out(item):
    """The marker names cases by their ids, or by a part of them. With no names, it means the whole test."""
    case = f"-{item.callspec.id}-" if hasattr(item, "callspec") else ""
    return any(
        not marker.args or any(f"-{name}-" in case for name in marker.args)
        for marker in item.iter_markers("full_run_only")
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=list(filter(_is_left_out, items)))
        items[:] = [item for item in items if not _is_left_out(item)]
