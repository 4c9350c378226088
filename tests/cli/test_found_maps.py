"""--map auto."""

import h5py
import numpy as np
import pytest
from experiment import assert_same_result, write_bliss_scan
from harness import BSLZ4, DATA, DONE, MISSING, add_fields, level_frames, ringfold
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.readers

SHAPE = (6, 7)
FLAGS = ["--map", "auto", "--no-solid-angle", "--npt", 3, "--error-model", "poisson"]
MOTORS = ["--copy", "time", "--copy", "rot", "--copy", "dty", "--copy", "i0"]


def lines(order=range(5), steps=8, zigzag=False):
    """The slow and the fast step of each frame."""
    forth = list(range(steps))
    return [
        (line, step)
        for number, line in enumerate(order)
        for step in (forth[::-1] if zigzag and number % 2 else forth)
    ]


def frames_at(points):
    slow, fast = np.transpose(points)
    return level_frames(100 * slow + fast + 1, "u4", SHAPE)


def write_scan(job, points, jitter=0.03, lag=0.0, dty=None):
    slow, fast = np.transpose(points)
    random = np.random.default_rng(1)
    noise = random.uniform(-jitter, jitter, (2, len(points)))
    counters = {
        "entry/dty": (slow if dty is None else np.array(dty)[slow]) * 0.1 + noise[0] * 0.02,
        "entry/rot": (fast + noise[1] + lag * (slow % 2)) * 2.5 - 7,
        "entry/time": np.cumsum(1 + 30.0 * (np.diff(slow, prepend=0) != 0)),
        "entry/i0": random.normal(1000, 10, len(points)),
    }
    return add_fields(job.stack(frames_at(points)), counters)


def assert_map(job, points, *inputs, code=0, motors=MOTORS):
    result = job.integrate(*inputs, *FLAGS, *motors, code=code)
    slow, fast = np.transpose(points)
    due = np.full((slow.max() + 1, fast.max() + 1), np.nan)
    due[slow, fast] = 100 * slow + fast + 1
    with h5py.File(job.output) as file:
        grid = file["entry/map"]
        assert list(grid.attrs["axes"]) == ["dty", "rot", "radial_axis"]
        assert_allclose(grid["I"][..., 1], due, rtol=1e-5)
        assert_array_equal(np.isnan(grid["I_errors"][..., 1]), np.isnan(due))
        assert_array_equal(grid["frame_status"], np.where(np.isnan(due), MISSING, DONE))
        assert_allclose(file["entry/sinogram/I"][1], due, rtol=1e-5)
        return result, grid["dty"][:], grid["rot"][:]


SCANS = {
    "raster": lines(),
    "zigzag": lines(zigzag=True),
    "downwards": lines()[::-1],
    "interlaced": lines([2, 0, 4, 1, 3], zigzag=True),
    "aborted": lines(zigzag=True)[:-13],
    "aborted at once": lines()[:9],
    "a short line": lines()[:19] + lines()[24:],
    "a line left out": lines([0, 1, 4, 5]),
    "two by three": lines(range(2), 3, True),
    "long": lines(range(4), 900, True),
}


@pytest.mark.parametrize("jitter", [0, 0.2])
@pytest.mark.parametrize("name", SCANS)
def test_the_grid_follows_the_motors(job, name, jitter):
    points = SCANS[name]
    result, dty, rot = assert_map(job, points, write_scan(job, points, jitter))
    assert_allclose(result.intensity[:, 1], frames_at(points)[:, 0, 0], rtol=1e-5)
    assert_allclose(dty, 0.1 * np.arange(dty.size), atol=0.005)
    assert_allclose(rot, 2.5 * np.arange(rot.size) - 7, atol=0.5)
    assert "warning" not in result.stderr


@pytest.mark.parametrize("lag", [0.3, 0.5, -0.5])
def test_the_lines_of_a_fly_scan_may_lag(job, lag):
    points = lines(range(6), 40, True)
    assert_map(job, points, write_scan(job, points, 0.05, lag))


def test_steps_may_be_uneven(job):
    positions = [0, 1, 2.5, 9, 9.7]
    _, dty, _ = assert_map(job, lines(), write_scan(job, lines(), dty=positions))
    assert_allclose(dty, 0.1 * np.array(positions), atol=0.001)


def test_joined_bliss_scans_with_an_aborted_line_that_was_scanned_again(job):
    master, scans = job.folder / "ct.h5", [(0, 6), (1, 2), (1, 6), (2, 6), (3, 4)]
    for number, (line, steps) in enumerate(scans, 1):
        points = lines([line], steps)
        frames = frames_at(points) + (1000 if number == 2 else 0)
        write_bliss_scan(master, number, frames)
        fields = {f"{number}.1/instrument/positioners/dty": 0.1 * line}
        add_fields(master, fields | {f"{number}.1/measurement/rot": 30.0 * np.arange(steps)})
    result, *_ = assert_map(job, lines(range(4), 6)[:-2], master, motors=MOTORS[2:6])
    assert len(result.intensity) == 24
    assert "leaves out 2 rows of lines that were scanned again" in result.stderr


def test_room_for_frames_that_never_came_is_no_part_of_the_map(job):
    points = lines(zigzag=True)[:29]
    path = job.folder / "scan.h5"
    with h5py.File(path, "w") as file:
        stack = file.create_dataset(DATA, (40, *SHAPE), "u4", chunks=(1, *SHAPE), **BSLZ4)
        stack[:29] = frames_at(points)
        for name, values in zip(("dty", "rot"), np.transpose(points), strict=True):
            file[f"entry/{name}"] = np.pad(values + 0.0, (0, 11))
    assert_map(job, points, path, code=3, motors=MOTORS[2:6])


@pytest.mark.parametrize(
    "points",
    [lines() * 2, lines([0]), [(i, i) for i in range(30)], [(i // 8, i) for i in range(40)]],
    ids=["twice", "one line", "diagonal", "never turning back"],
)
def test_what_is_no_grid_is_refused(job, points):
    assert "--map SLOW FAST" in job.refusal(write_scan(job, points), *FLAGS, *MOTORS)


def test_auto_needs_its_motors_and_no_directions(job):
    stack = write_scan(job, lines())
    assert "two motors" in job.refusal(stack, *FLAGS, "--copy", "rot", code=2)
    assert "--zigzag does not go" in job.refusal(stack, *FLAGS, *MOTORS, "--zigzag", code=2)


@pytest.mark.parametrize("shards", [3, pytest.param(40, marks=pytest.mark.slow)])
def test_shards_and_a_resumed_job_find_the_same_map(job, shards):
    (job.folder / "job.toml").write_text('map = "auto"\ncopy = ["dty", "rot"]')
    flags = [write_scan(job, SCANS["aborted"]), "--job", job.folder / "job.toml"]
    job.run(*flags)
    whole = job.output.rename(job.folder / "whole.h5")
    for index in range(shards):
        job.run(*flags, "--shard", f"{index}/{shards}", "-o", job.folder / f"part{index}.h5")
    ringfold("merge", job.folder / "part*.h5", "-o", job.output)
    assert_same_result(job.output, whole)

    with h5py.File(job.output, "a") as file:
        file["entry/data/frame_status"][8:] = file["entry/map/frame_status"][1:3] = 0
        file["entry/map/I"][1:3] = 0
    job.output.rename(job.partial)
    job.run(*flags, "--resume")
    assert_same_result(job.output, whole)
