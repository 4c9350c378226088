"""Monitors, counters, maps, summed frames and the statistics of a stack."""

import fabio
import h5py
import numpy as np
import pytest
from harness import DAMAGED, DONE, SHAPE, Result, chunk_place, counts, overwrite_bytes
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.threads

POISSON = ["--error-model", "poisson-pyfai"]


def add_counters(path, group="/entry/measurement", **counters):
    with h5py.File(path, "a") as file:
        for name, values in counters.items():
            file.create_dataset(f"{group}/{name}", data=values).attrs["units"] = "mm"
    return path


def test_each_frame_is_divided_by_its_monitor(job, device):
    frames, monitor = counts(5), np.array([2, 3e9, 0.25, 7, 1])
    stack = add_counters(job.stack(frames), i0=monitor, constant=4)
    flags = [*POISSON, "--device", device]
    plain = job.integrate(stack, *flags)
    other = add_counters(job.folder / "other.h5", i0=monitor)
    for name in ("/entry/measurement/i0", "i0", f"{other}::/entry/measurement/i0"):
        result = job.integrate(stack, *flags, "--monitor", name, "--frames", "1::2")
        assert_allclose(result.intensity, plain.intensity[1::2] / monitor[1::2, None], rtol=2e-7)
        assert_allclose(result.errors, plain.errors[1::2] / monitor[1::2, None], rtol=2e-7)
    assert_array_equal(result.norm, plain.norm)
    with h5py.File(job.output) as file:
        assert file["/entry/monitor_applied"][()]
        assert_array_equal(file["/entry/monitor/data"], monitor[1::2])
    result = job.integrate(stack, stack, *flags, "--monitor", "constant")
    assert_array_equal(result.intensity[5:], plain.intensity / 4)


def test_a_frame_without_a_usable_monitor_is_lost_and_named(job):
    stack = add_counters(job.stack(counts(5)), i0=[1, 0, np.nan, -2, 1])
    result = job.integrate(stack, "--monitor", "i0", code=3)
    assert result.status == [DONE, DAMAGED, DAMAGED, DAMAGED, DONE]
    assert np.isnan(result.intensity[1:4]).all()
    assert "frames 1 to 3: damaged: its monitor i0 is not a number above 0" in result.stderr


@pytest.mark.parametrize("flag", ["--monitor", "--copy"])
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "has no /absent"),
        ("short", "holds 2 values, but there are 3 frames"),
        ("long", "holds 4 values"),
        ("single", "holds 1 value"),
        ("text", "does not hold numbers"),
        ("unwritten", "is incomplete"),
        ("virtual", "is incomplete"),
    ],
)
def test_a_counter_that_does_not_fit_is_refused(job, flag, name, cause):
    stack = add_counters(job.stack(counts(3)), short=[1, 1], long=[1] * 4, single=[1], text="one")
    with h5py.File(stack, "a") as file:
        file.create_dataset("/entry/unwritten", (3,), "f8", chunks=(2,), fillvalue=1)[:2] = 5
        layout = h5py.VirtualLayout((3,), "f8")
        layout[:] = h5py.VirtualSource("gone.h5", "i0", (3,))
        file.create_virtual_dataset("/entry/virtual", layout, fillvalue=1)
    message = job.refusal(stack, flag, name)
    assert cause in message
    assert "scan.h5" in message


def test_a_monitor_that_is_always_zero_is_refused(job):
    stack = add_counters(job.stack(counts(2)), i0=[0, 0])
    assert "for every frame" in job.refusal(stack, "--monitor", "i0")


def test_monitors_in_edf_headers(job):
    frames = counts(2)
    for index, frame in enumerate(frames):
        header = {"I0": 2 + index, "counter_mne": "sec  mon", "counter_pos": f"1  {4 + index}"}
        fabio.edfimage.EdfImage(frame, header).write(job.folder / f"{index}.edf")
    series = job.folder / "*.edf"
    plain = job.integrate(series).intensity
    assert_allclose(job.integrate(series, "--monitor", "I0").intensity, plain / [[2], [3]], 2e-7)
    by_name = job.integrate(series, "--monitor", "counter/mon")
    assert_allclose(by_name.intensity, plain / [[4], [5]], 2e-7)
    assert "0.edf: has no header item 'counter/i1'" in job.refusal(
        series, "--monitor", "counter/i1"
    )


@pytest.mark.parametrize("zigzag", [False, True])
@pytest.mark.parametrize("cake", [[], ["--npt-azim", 3]])
def test_a_map_has_its_motors_as_axes_and_a_sinogram_for_each_bin(job, device, zigzag, cake):
    place = np.arange(20).reshape(4, 5)
    if zigzag:
        place[1::2] = place[1::2, ::-1].copy()
    y, rotation = np.empty(20), np.empty(20)
    y[place], rotation[place] = np.meshgrid([3, 1, -1, -3], np.arange(5) * 36, indexing="ij")
    rotation += np.random.default_rng(0).uniform(-0.1, 0.1, 20)
    stack = add_counters(job.stack(counts(20)), time=np.arange(20), y=y, rot=rotation)
    offset, _ = chunk_place(stack, 6)
    overwrite_bytes(stack, offset, b"\xff")
    flags = ["--map", 4, 5, "--copy", "time", "--copy", "rot", "--copy", "y", "--npt", 7, *cake]
    flags += ["--zigzag"] if zigzag else []
    result = job.integrate(stack, *flags, *POISSON, "--device", device, code=3)

    bins = ["azimuthal_axis", "radial_axis"] if cake else ["radial_axis"]
    with h5py.File(job.output) as file:
        grid, sinogram = file["/entry/map"], file["/entry/sinogram"]
        assert_array_equal(file["/entry/scan/rot"], rotation)
        assert_array_equal(grid["I"], result.intensity[place])
        assert_array_equal(grid["I_errors"], result.errors[place])
        assert_array_equal(grid["frame_status"], np.array(result.status)[place])
        assert_array_equal(grid["time"], place)
        assert_array_equal(grid["y"], [3, 1, -1, -3])
        assert_allclose(grid["rot"], np.arange(5) * 36, atol=0.1)
        assert grid["y"].attrs["units"] == "mm"
        assert list(grid.attrs["axes"]) == ["y", "rot", *bins]
        assert list(sinogram.attrs["axes"]) == [*bins, "y", "rot"]
        assert_array_equal(sinogram["I"], np.moveaxis(grid["I"], (0, 1), (-2, -1)))
        assert_array_equal(sinogram["I_errors"], np.moveaxis(grid["I_errors"], (0, 1), (-2, -1)))


def test_a_map_must_fit_the_frames(job):
    stack = job.stack(counts(6))
    assert "has 8 points, but the result has 6 rows" in job.refusal(stack, "--map", 2, 4)
    assert "--zigzag needs --map" in job.refusal(stack, "--zigzag", code=2)


def test_summed_frames_are_integrated_as_one(job, device):
    frames = np.random.default_rng(0).poisson(0.4, (7, *SHAPE)).astype("u4")
    frames[2, 3, 4] = 2**32 - 1
    dark = np.full(SHAPE, 0.01, "f4")
    stack = add_counters(job.stack(frames), i0=np.arange(7), x=np.arange(7))
    flags = ["--sum", 3, "--frames", "1:", "--dark", job.image("dark", dark), *POISSON]
    result = job.integrate(stack, *flags, "--device", device)
    summed = np.where(frames == 2**32 - 1, np.nan, frames)[1:].reshape(2, 3, *SHAPE).sum(axis=1)
    result.assert_like_pyfai(job.poni, summed, dark=3 * dark)

    monitored = job.integrate(stack, *flags, "--monitor", "i0", "--copy", "x", "--device", device)
    assert_allclose(monitored.intensity, result.intensity / [[6], [15]], rtol=2e-7)
    with h5py.File(job.output) as file:
        assert_array_equal(file["/entry/scan/x"], [2, 5])
    assert "would leave 1 of the 7 frames over" in job.refusal(stack, "--sum", 3)


def test_a_sum_with_a_damaged_frame_is_lost_and_a_marker_is_left_out(job, device):
    frames = counts(6, dtype="i2")
    frames[5, 0, 0] = -7
    stack = job.stack(frames)
    overwrite_bytes(stack, chunk_place(stack, 3)[0], b"\xff")
    result = job.integrate(stack, "--sum", 2, "--device", device, code=3)
    assert result.status == [DONE, DAMAGED, DONE]
    assert "frame 3: the chunk's header" in result.stderr
    summed = np.where(frames < 0, np.nan, frames)[4:].sum(axis=0)
    Result(result.intensity[2:], None, result.radial, []).assert_like_pyfai(job.poni, [summed])


@pytest.mark.parametrize(("dtype", "storage"), [("u4", {}), ("f4", {"compression": "gzip"})])
def test_stack_statistics(job, device, dtype, storage):
    frames = counts(37, dtype=dtype)
    frames[:, 1, 1] = 4_000_000_000 + 256 * (np.arange(37) % 2)
    invalid = np.random.default_rng(0).random(frames.shape) < 0.1
    invalid[:, 2, 2] = True
    frames[invalid] = np.nan if dtype == "f4" else 2**32 - 1
    stack = job.stack(frames, **storage)
    mask = job.image("mask", np.eye(*SHAPE))
    result = job.integrate(stack, "--stack-stats", "--mask", mask, "--device", device)
    assert_array_equal(
        result.intensity, job.integrate(stack, "--mask", mask, "--device", device).intensity
    )

    values = np.ma.array(frames.astype("f8"), mask=invalid)
    job.integrate(stack, "--stack-stats", "--mask", mask, "--device", device)
    with h5py.File(job.output) as file:
        images = file["/entry/stack"]
        assert_array_equal(images["sum"], values.sum(axis=0).filled(0))
        assert_array_equal(images["max"], values.max(axis=0).filled(np.nan))
        assert_array_equal(images["count"], values.count(axis=0))
        assert_allclose(images["variance"], values.var(axis=0).filled(np.nan), rtol=1e-12)


def test_resuming_does_every_output_and_the_stack_statistics_whole(job):
    stack = job.stack(counts(12))
    flags = [stack, "--stack-stats", "--map", 3, 4, "--zigzag"]
    job.run(*flags)
    with h5py.File(job.output, "a") as file:
        due = {name: file[f"/entry/{name}"][:] for name in ("stack/sum", "map/I", "data/I")}
        file["/entry/data/frame_status"][5:] = 0
        for name in due:
            file[f"/entry/{name}"][2:] = 0
    job.output.rename(job.partial)
    assert "every frame is read again" in job.run(*flags, "--resume").stderr
    with h5py.File(job.output) as file:
        for name, values in due.items():
            assert_array_equal(file[f"/entry/{name}"], values)


def test_a_changed_monitor_cannot_be_resumed(job):
    other = add_counters(job.folder / "other.h5", i0=[1.0, 2.0])
    flags = [job.stack(counts(2)), "--monitor", f"{other}::/entry/measurement/i0"]
    job.run(*flags)
    with h5py.File(other, "a") as file:
        file["/entry/measurement/i0"][1] = 3
    assert "the monitor has changed" in job.harmless_refusal(*flags, "--resume")
    assert "is an input of this job" in job.harmless_refusal(*flags, "-o", other, "--overwrite")
