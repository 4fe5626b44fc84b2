import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import numpy  # noqa: F401  # isort: skip  # loaded first, so that the limit below finds its BLAS
import scipy.linalg  # noqa: F401  # isort: skip

# The tests run in parallel on small matrices, where BLAS threads only get in each other's way.
threadpool_limits(1)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and outside reference values, which lies beside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the folder ../shared is absent")
    return folder
