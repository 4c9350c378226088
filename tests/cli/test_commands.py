"""devices, inspect and simulate."""

import os
import shlex
import subprocess

import h5py
import numpy as np
import pyFAI
import pytest
from harness import DATA, PROGRAM, Result, counts, inspect, ringfold


def test_devices_follows_the_affinity_mask(devices):
    assert devices["cpu"]["hardware_threads"] == len(os.sched_getaffinity(0))
    assert devices["cpu"]["simd"]
    one_cpu = {min(os.sched_getaffinity(0))}
    assert (
        "default threads: 1\n"
        in ringfold("devices", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)).stdout
    )


def test_inspect_describes_a_stack(job):
    stack = job.stack(counts(3, dtype="i4"))
    due = {
        "stacks": [f"{stack}::{DATA}"],
        "frames": 3,
        "shape": [37, 45],
        "type": "int32",
        "codec": "bitshuffle-lz4",
        "read_by": {"direct": 3},
        "missing_frames": 0,
        "files": [str(stack)],
        "missing_sources": [],
    }
    assert due.items() <= inspect(stack).items()
    assert "frames: 3\nshape: 37 45\ntype: int32\n" in ringfold("inspect", stack).stdout


def test_help_and_version():
    assert "--error-model MODEL" in ringfold("integrate", "--help").stdout
    assert ringfold("--version").stdout.startswith("ringfold 0.")


def simulated(folder, workload, *flags):
    run = ringfold("simulate", workload, "-o", folder, *flags)
    with h5py.File(folder / f"{workload}.h5") as file:
        return file[DATA][:], pyFAI.load(str(folder / f"{workload}.poni")), run.stdout


def test_liquid_is_one_draw_plus_the_frame_number(tmp_path):
    frames, geometry, _ = simulated(tmp_path, "liquid", "--frames", 3)
    assert (frames.dtype, frames.shape) == ("u4", (3, 2167, 2070))
    np.testing.assert_array_equal(frames[2], frames[0] + 2)
    mean = 100 / (1 + geometry.center_array(unit="q_nm^-1") ** 2)
    assert frames[0].mean() == pytest.approx(mean.mean(), rel=1e-3)
    assert ((frames[0] - mean) ** 2 / mean).mean() == pytest.approx(1, rel=1e-2)


def test_rings_lie_where_they_should_and_the_printed_command_runs(tmp_path):
    folder = tmp_path / "a b"
    frames, geometry, printed = simulated(folder, "xrdct", "--frames", 3, "--distinct", 2)
    np.testing.assert_array_equal(frames[0] == -1, geometry.detector.mask)
    np.testing.assert_array_equal(frames[0], frames[2])
    assert not np.array_equal(frames[0], frames[1])

    ringfold(*shlex.split(printed.splitlines()[-1])[1:], cwd=tmp_path)
    result = Result.read(tmp_path / "result.h5")
    for order, ring in enumerate([20.1, 23.2, 32.8, 38.5, 40.2, 46.4], start=1):
        near = np.abs(result.radial - ring) < 0.5
        assert result.radial[near][result.intensity[0, near].argmax()] == pytest.approx(
            ring, abs=0.04
        )
        assert np.ptp(result.intensity[0, near]) == pytest.approx(5 * 2000 / order, rel=0.08)


def test_simulate_refuses(tmp_path):
    (tmp_path / "xrdct.poni").write_text("precious")
    assert (
        "exists already"
        in ringfold("simulate", "xrdct", "--frames", 1, "-o", tmp_path, code=1).stderr
    )
    assert (
        "phantom, liquid"
        in ringfold("simulate", "gas", "--frames", 1, "-o", tmp_path, code=2).stderr
    )
    assert (
        "needs --from" in ringfold("simulate", "real", "--frames", 1, "-o", tmp_path, code=2).stderr
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_an_unknown_command_runs_the_program_of_that_name(tmp_path):
    beside, on_path = tmp_path / "beside", tmp_path / "on path"
    for folder in (beside, on_path):
        folder.mkdir()
        (folder / "ringfold-own").write_text(f'#!/bin/sh\necho "{folder.name}" "$#" "$2"\nexit 7\n')
        (folder / "ringfold-own").chmod(0o755)
    environment = {**os.environ, "PATH": str(on_path)}
    run = ringfold("own", "--help", "a $b", code=7, env=environment)
    assert run.stdout == "on path 2 a $b\n"
    (beside / "ringfold").symlink_to(PROGRAM)
    run = subprocess.run([beside / "ringfold", "own"], env=environment, capture_output=True)
    assert run.stdout == b"beside 0 \n"
    assert "'own' is not supported" in ringfold("own", code=2).stderr
