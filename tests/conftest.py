import gc
import json

import pytest

pytest.register_assert_rewrite("harness", "experiment")

from harness import IN_CONDA_ENVIRONMENT, REAL_DATA, ROOT, Job, ringfold  # noqa: E402
from mock_gpus import pocl, small_gpu  # noqa: E402, F401


def pytest_collection_finish():
    # pyFAI collects garbage for each new plan, which takes 0.1 s if it visits every import.
    gc.freeze()


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.fixture(scope="session")
def real():
    if not REAL_DATA.is_dir():
        pytest.skip(f"no real data at {REAL_DATA}; set RINGFOLD_REAL_DATA")
    return REAL_DATA


@pytest.fixture(scope="session")
def has_newer_libraries():
    """Whether ./run has built the program with HDF5 2 and c-blosc2."""
    return (ROOT / ".libraries/complete").exists() or IN_CONDA_ENVIRONMENT


@pytest.fixture(scope="session")
def devices():
    return json.loads(ringfold("devices", "--json").stdout)


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request, devices):
    if request.param == "cuda" and not devices["cuda"]["devices"]:
        pytest.skip(devices["cuda"]["unavailable"])
    return request.param
