import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.lab import isolation

# A real account needs its credentials and the network; only the contract suite then makes sense.
if not os.environ.get("OUTPUB_TEST_STORE"):
    isolation.isolate()

# The command line sets this too. Without it, each run in this process searches the whole session for garbage.
gc.set_threshold(200_000)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest_plugins = [
    f"tests.lab.{module.stem}"
    for module in sorted((Path(__file__).parent / "lab").glob("*.py"))
    if module.stem not in ("__init__", "isolation")
]
pytest.register_assert_rewrite(*pytest_plugins)
