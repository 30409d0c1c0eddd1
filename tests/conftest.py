import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

# No deadline, because the first example of a test may compile a kernel.
settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    beside_checkout = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("PULLBACK_DATA", beside_checkout))
    if not folder.is_dir():
        pytest.skip("the real data sets are not redistributable; set PULLBACK_DATA to their folder")
    return folder
