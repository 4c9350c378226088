"""Stand-ins for GPUs and their drivers, and a job that is worth a GPU."""

import ctypes
import os
from pathlib import Path

import h5py
import pytest
from harness import BSLZ4, DATA, compile_library


@pytest.fixture(scope="session")
def pocl():
    """The variables that leave PoCL as the only driver, with its own cache where it usually is."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    for prefix in (os.environ.get("CONDA_PREFIX", ""), ""):
        if (registration := Path(prefix + "/etc/OpenCL/vendors/pocl.icd")).exists():
            return {"OCL_ICD_VENDORS": registration, "POCL_CACHE_DIR": cache / "pocl/kcache"}
    pytest.skip("PoCL is not installed")


@pytest.fixture(scope="session")
def small_gpu(pocl, tmp_path_factory):
    """The variables that disguise PoCL as a GPU with 32 KiB of local memory and small groups."""
    folder = tmp_path_factory.mktemp("disguise")
    ctypes.CDLL("libOpenCL.so.1")
    loaded = Path("/proc/self/maps").read_text().split()
    # The disguise takes the real library's name, and so links to it under another.
    alias = compile_library(folder / "libreal.so", source="")
    prefix = os.environ.get("CONDA_PREFIX", "/usr")
    source = Path(__file__).with_name("opencl_disguise.c")
    links = ["-Wl,--no-as-needed", alias, "-ldl"]
    disguise = compile_library(folder / "disguise.so", source, f"-I{prefix}/include", *links)
    alias.unlink()
    alias.symlink_to(next(word for word in loaded if "/libOpenCL.so" in word))
    disguise.rename(folder / "libOpenCL.so.1")
    return {
        **pocl,
        "LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', folder)}",
        "LOCAL_BYTES": 32 << 10,
        "BUFFER_BYTES": 8 << 20,
        "POCL_MAX_WORK_GROUP_SIZE": 16,
    }


def large_stack(job, frames, pixels=2**30, storage=BSLZ4):
    """Goes on with unwritten frames, which cost little, until it is just above `pixels`."""
    shape = frames.shape[1:]
    stack = job.stack(
        frames, f"{pixels}.h5", chunks=(1, *shape), maxshape=(None, *shape), **storage
    )
    with h5py.File(stack, "a") as file:
        file[DATA].resize(pixels // frames[0].size + 1, axis=0)
    return stack
