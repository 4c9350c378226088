"""Choosing an OpenCL device, drivers that are absent or broken, and the cache of kernels."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import h5py
import hdf5plugin
import numpy as np
import pytest
from fabio.cbfimage import CbfImage
from fabio.tifimage import TifImage
from harness import (
    DAMAGED,
    DONE,
    Result,
    chunk_place,
    compile_library,
    counts,
    overwrite_bytes,
    ringfold,
)
from mock_gpus import large_stack

pytestmark = pytest.mark.slow

POISSON = ["--error-model", "poisson"]
NO_CUDA = {"CUDA_VISIBLE_DEVICES": ""}


def environment(**variables):
    return {**os.environ, **NO_CUDA, **{name: str(value) for name, value in variables.items()}}


def listed(env=None):
    return json.loads(ringfold("devices", "--json", env=env).stdout)["opencl"]


def on_auto(job, env):
    """Runs a job for which a GPU would pay, and returns its messages."""
    frames = counts(2, (1000, 1000))
    found = job.integrate(large_stack(job, frames), "--device", "auto", code=3, env=env)
    np.testing.assert_array_equal(
        found.intensity[:2], job.integrate(job.stack(frames, "two.h5")).intensity
    )
    return found.stderr


def test_a_cpu_device_is_listed_and_used_only_when_named(job, pocl):
    env = environment(**pocl)
    (device,) = listed(env)["devices"]
    assert (device["device"], device["type"], device["float64"]) == ("opencl:0.0", "cpu", True)
    stack = job.stack(frames := counts(20))
    message = on_auto(job, env)
    assert " on cpu (" in message
    assert "warning" not in message
    for name in ("opencl", "opencl:0.0"):
        result = job.integrate(stack, "--device", name, *POISSON, env=env)
        assert f" on opencl:0.0 ({device['name']})" in result.stderr
        result.assert_like_pyfai(job.poni, frames)
    refusal = job.refusal(stack, "--device", "opencl:0.1", env=env)
    assert "opencl:0.1 cannot be used: this machine has opencl:0.0" in refusal


@pytest.mark.parametrize(
    "name", ["opencl:", "opencl:0", "opencl:0,0", "opencl:0.-1", "opencl:0.0.0"]
)
def test_a_malformed_number_is_refused(job, name):
    assert "opencl:PLATFORM.DEVICE" in job.refusal(job.stack(counts(1)), "--device", name, code=2)


def test_a_damaged_chunk_costs_its_own_frame(job, pocl):
    stack = job.stack(frames := counts(3))
    overwrite_bytes(stack, chunk_place(stack, 1)[0] + 16, b"\xff" * 40)
    result = job.assert_reads(
        stack, frames, "--device", "opencl", status=[DONE, DAMAGED, DONE], env=environment(**pocl)
    )
    assert "block 0 cannot be decompressed" in result.stderr


def test_auto_takes_a_gpu_and_keeps_within_its_limits(job, small_gpu):
    # Only a few of these frames fit into the largest buffer.
    frames = counts(21, (300, 400), "u4")
    for flags, pixels in ((POISSON, 2**30), ([*POISSON, "--percentile", 20, 80], 2**27)):
        stack = large_stack(job, frames, pixels)
        found = job.integrate(
            stack, "--device", "auto", *flags, code=3, env=environment(**small_gpu)
        )
        assert " on opencl:0.0 (" in found.stderr
        assert ", without float64)" in found.stderr
        due = job.integrate(stack, *flags, code=3)
        np.testing.assert_allclose(found.intensity, due.intensity, rtol=4e-6)
        np.testing.assert_allclose(found.errors, due.errors, rtol=4e-6)


@pytest.mark.parametrize(
    ("flags", "pixels"),
    [([], 2**30), (["--sigma-clip", 3, *POISSON], 2**28), (["--percentile", 50], 2**27)],
)
def test_auto_leaves_a_small_job_to_the_cpu(job, small_gpu, flags, pixels):
    stack = large_stack(job, counts(2, (300, 400)), pixels)
    arguments = [stack, "--device", "auto", *flags]
    options = {"code": 3, "env": environment(**small_gpu)}
    assert " on opencl:0.0 (" in job.integrate(*arguments, **options).stderr
    for threads in (1, 2):
        one_fewer = job.integrate(*arguments, "--frames", ":-1", "--threads", threads, **options)
        assert " on cpu (" in one_fewer.stderr


def test_auto_sends_plain_pixels_to_a_gpu_only_to_reject_outliers(job, small_gpu):
    stack = large_stack(job, counts(2, (300, 400)), 2**30, {"compression": "gzip"})
    options = {"code": 3, "env": environment(**small_gpu)}
    for flags, device in ([], "cpu"), (["--percentile", 50], "opencl:0.0"):
        assert (
            f" on {device} (" in job.integrate(stack, "--device", "auto", *flags, **options).stderr
        )


@pytest.mark.parametrize(
    "storage",
    [
        hdf5plugin.Bitshuffle(cname="zstd"),
        hdf5plugin.Blosc(cname="lz4", shuffle=hdf5plugin.Blosc.BITSHUFFLE),
        hdf5plugin.LZ4(),
    ],
    ids=["zstd", "blosc", "lz4"],
)
def test_auto_leaves_what_the_host_decodes_to_the_cpu(job, small_gpu, storage):
    stack = large_stack(job, counts(2, (300, 400)), storage=storage)
    found = job.integrate(stack, "--device", "auto", code=3, env=environment(**small_gpu))
    assert " on cpu (" in found.stderr


@pytest.mark.parametrize(("suffix", "kind"), [("tif", TifImage), ("cbf", CbfImage)])
def test_auto_leaves_images_to_the_cpu(job, small_gpu, suffix, kind):
    image = job.folder / f"frame.{suffix}"
    kind(counts(1, (1024, 1024), "i4")[0]).write(str(image))
    found = job.integrate(*[image] * 1025, "--device", "auto", env=environment(**small_gpu))
    assert " on cpu (" in found.stderr


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"LOCAL_BYTES": 8 << 10}, "it has 8 KiB of local memory"),
        ({"COMPILER_CRASHES": 1}, "its driver crashed"),
    ],
)
def test_auto_passes_over_a_gpu_that_cannot_be_used(job, small_gpu, fault, reason):
    env = environment(**small_gpu | fault)
    message = on_auto(job, env)
    assert f"cannot be used: {reason}" in message
    assert "the job runs on cpu (" in message


def test_auto_says_that_a_cuda_driver_is_too_old(job, pocl, devices):
    if "build" in (devices["cuda"].get("unavailable") or ""):
        pytest.skip(devices["cuda"]["unavailable"])
    (folder := job.folder / "driver").mkdir()
    source = (
        "int cuInit(int f) { return 0; } int cuDriverGetVersion(int* v) { *v = 9000; return 0; }"
    )
    compile_library(folder / "libcuda.so.1", source=source)
    search = f"{folder}:{os.environ.get('LD_LIBRARY_PATH', folder)}"
    message = on_auto(job, environment(**pocl, LD_LIBRARY_PATH=search))
    assert "the NVIDIA driver supports CUDA 9" in message
    assert "the job runs on cpu (" in message


@pytest.mark.parametrize("absent", ["library", "driver", "driver's file"])
def test_without_opencl_only_a_job_that_names_it_fails(job, absent):
    (folder := job.folder / "opencl").mkdir()
    env = environment(OCL_ICD_VENDORS=folder)
    if absent == "library":
        (folder / "libOpenCL.so.1").write_text("no library")
        env["LD_LIBRARY_PATH"] = f"{folder}:{env.get('LD_LIBRARY_PATH', folder)}"
    if absent == "driver's file":
        (folder / "gone.icd").write_text(f"{folder}/libgone.so\n")
    survey = listed(env)
    assert survey["devices"] == []
    stack = job.stack(counts(2))
    refusal = job.refusal(stack, "--device", "opencl", env=env)
    assert f"--device opencl cannot be used: {survey['unavailable']}" in refusal
    message = on_auto(job, env)
    assert " on cpu (" in message
    assert "warning" not in message


@pytest.mark.parametrize(
    ("statement", "reason"),
    [("abort();", "crashed"), ("exit(0);", "crashed"), ("for (;;) pause();", "did not answer")],
)
def test_a_driver_that_crashes_or_hangs_is_survived(job, pocl, statement, reason):
    source = f"""#include <stdlib.h>
        #include <unistd.h>
        __attribute__((constructor)) static void start(void) {{ {statement} }}"""
    (job.folder / "bad.icd").write_text(
        f"{compile_library(job.folder / 'bad.so', source=source)}\n"
    )
    env = environment(OCL_ICD_VENDORS=job.folder)
    stack = job.stack(counts(2))
    assert "OpenCL" not in job.integrate(stack, "--device", "cpu", env=env).stderr
    assert f"an OpenCL driver {reason}" in on_auto(job, env)
    if reason == "crashed":
        assert reason in listed(env)["unavailable"]
        assert reason in job.refusal(stack, "--device", "opencl", env=env)


def test_kernels_are_cached_and_a_bad_cache_does_no_harm(job, pocl):
    stack = job.stack(counts(2))
    cache = job.folder / "cache"

    def integrate(name="out.h5", home=cache):
        env = environment(**pocl, XDG_CACHE_HOME=home)
        job.run(stack, "--device", "opencl", "-o", job.folder / name, "--overwrite", env=env)
        return Result.read(job.folder / name).intensity.tobytes()

    def entries():
        return {path: path.stat().st_ino for path in sorted(cache.glob("ringfold/opencl/*"))}

    with ThreadPoolExecutor() as pool:
        (due,) = set(pool.map(integrate, ["first.h5", "second.h5"]))
    built = entries()
    first, second = built
    assert integrate() == due
    assert entries() == built

    # One holds another program, and the other is damaged.
    first.write_bytes(second.read_bytes())
    overwrite_bytes(second, second.stat().st_size - 1000, b"\x55" * 100)
    assert integrate() == due
    assert entries().keys() == built.keys()
    assert all(inode != built[path] for path, inode in entries().items())
    assert integrate(home=stack) == due


def test_it_is_another_kind_of_device_for_resuming_and_merging(job, pocl):
    stack = job.stack(counts(4))
    env, pairs = environment(**pocl), environment(**pocl, RINGFOLD_OPENCL_FLOAT64=0)
    job.run(stack, "--device", "opencl", env=env)
    job.output.rename(job.partial)
    with h5py.File(job.partial, "a") as file:
        file["/entry/data/frame_status"][2:] = 0
    for device, other in (("cpu", env), ("opencl", pairs)):
        refusal = job.harmless_refusal(stack, "--device", device, "--resume", env=other)
        assert "it was begun with --device opencl (" in refusal
    job.run(stack, "--device", "opencl:0.0", "--resume", env=env)

    parts = [job.folder / "part0.h5", job.folder / "part1.h5"]
    job.run(stack, "--device", "opencl", "--shard", "0/2", "-o", parts[0], env=env)
    for device in ("opencl", "cpu"):
        job.run(stack, "--device", device, "--shard", "1/2", "-o", parts[1], "--overwrite", env=env)
        message = ringfold("merge", *parts, "-o", job.folder / f"{device}.h5").stderr
        assert ("round differently" in message) == (device == "cpu")
