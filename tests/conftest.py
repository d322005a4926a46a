import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from coursekit.data import load

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=25,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture
def needles():
    """The needle study's raw rows. Tests never download them."""
    folder = os.environ.get("COURSEKIT_DATA")
    if not folder or not (Path(folder).expanduser() / "needle_sharing.csv").is_file():
        pytest.skip("needle_sharing.csv is not in COURSEKIT_DATA, and tests do not download it")
    return load("needles")
