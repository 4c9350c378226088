"""Masks, darks, lists of frames, names and pyFAI's files, as people give them."""

import json

import h5py
import numpy as np
import pyFAI
import pytest
from harness import DATA, SHAPE, Result, assert_levels, counts, edf_block, level_frames, ringfold

pytestmark = pytest.mark.readers

MASKS = counts(3) > 100


@pytest.mark.parametrize("way", ["flags", "job file", "configuration"])
def test_several_masks_exclude_their_union(job, way):
    frames = counts(2, seed=1)
    names = [job.image(f"m{number}", mask).name for number, mask in enumerate(MASKS)]
    (job.folder / "job file").write_text(f"mask = {names}")
    (job.folder / "configuration").write_text(json.dumps({"version": 5, "mask_file": names}))
    flags = {
        "flags": [word for name in names for word in ("--mask", job.folder / name)],
        "job file": ["--job", job.folder / way],
        "configuration": ["--config", job.folder / way],
    }[way]
    job.assert_reads(job.stack(frames), frames, *flags, mask=MASKS.any(0))
    if way != "flags":
        flags += ["--mask", job.folder / names[1]]
        job.assert_reads(job.folder / "scan.h5", frames, *flags, mask=MASKS[1])


def test_no_mask_of_several_is_overwritten_or_taken_for_a_frame(job):
    job.image("a", level_frames([7])[0])
    flags = ["--mask", job.image("left", MASKS[0]), "--mask", job.image("right", MASKS[1])]
    assert_levels(job, [7], job.folder / "*.npy", *flags)
    assert "right.npy" in job.refusal(job.folder / "a.npy", *flags, "--report", flags[-1])


def test_stacks_and_globs_of_darks_and_flats_are_averaged(job):
    for number, level in enumerate([1, 3]):
        job.image(f"flat_{number}", level_frames([level]))
    darks = job.stack(level_frames([90, 100, 110]), "darks.h5")
    flags = ["--dark", darks, "--flat", job.folder / "flat_*.npy"]
    assert_levels(job, [4, 10], job.stack(level_frames([108, 120])), *flags)


@pytest.mark.parametrize(
    ("text", "due"),
    [("0,5,7:9", [0, 5, 7, 8]), ("-1, :2", [9, 0, 1]), ("4,4", [4, 4]), ("::4,1", [0, 4, 8, 1])],
)
def test_a_list_of_frames_keeps_its_order_and_takes_its_counters_along(job, text, due):
    with h5py.File(stack := job.stack(level_frames(range(10, 20))), "a") as file:
        file["x"] = np.arange(10)
    assert_levels(job, [10 + index for index in due], stack, f"--frames={text}", "--copy", "x")
    with h5py.File(job.output) as file:
        assert file["entry/scan/x"][:].tolist() == due
        assert file["entry/reduction/rows/frame"][:].tolist() == due


def test_a_list_of_frames_in_sums_shards_job_files_exports_and_repacking(job):
    frames = level_frames(range(10, 20))
    stack, chosen = job.stack(frames), ["--frames", "9,0,2:6"]
    assert_levels(job, [29, 25, 29], stack, *chosen, "--sum", 2)
    (job.folder / "job.toml").write_text('frames = [9, 0, "2:6"]')
    due = assert_levels(job, [19, 10, 12, 13, 14, 15], stack, "--job", job.folder / "job.toml")
    for part in range(4):
        more = ["--shard", f"{part}/4", "-o", job.folder / f"part{part}.h5", "--npt", 5]
        job.run(stack, *chosen, "--no-solid-angle", *more)
    ringfold("merge", job.folder / "part*.h5", "-o", job.folder / "whole.h5")
    np.testing.assert_array_equal(Result.read(job.folder / "whole.h5").intensity, due.intensity)

    export = ["export", job.output, "--format", "xy", "-o", job.folder / "text", "--frames"]
    assert "twice" in ringfold(*export, "1,:2", code=2).stderr
    ringfold(*export, "5,1")
    levels = [np.loadtxt(path, comments="'")[0, 1] for path in sorted(job.folder.glob("text/*.xy"))]
    np.testing.assert_allclose(levels, [10, 15], rtol=1e-6)
    ringfold("compress", stack, *chosen, "-o", job.folder / "packed.h5")
    with h5py.File(job.folder / "packed.h5") as file:
        np.testing.assert_array_equal(file[DATA], frames[[9, 0, 2, 3, 4, 5]])


@pytest.mark.parametrize(("text", "code"), [("0,,1", 2), ("0;1", 2), ("0,3", 1), ("0,2:1", 1)])
def test_a_list_with_a_bad_item_is_refused(job, text, code):
    assert "--frames" in job.refusal(job.stack(counts(3)), "--frames", text, code=code)


def test_a_reordered_scan_has_no_map_of_its_own(job):
    job.integrate(job.stack(counts((2, 3))), "--frames", "3:,:3")
    with h5py.File(job.output) as file:
        assert "map" not in file["entry"]


def test_brackets_in_a_folder_that_exists_are_no_pattern(job):
    for name, level in ("run[1]/a/", 7), ("run1/a/", 9), ("run2/a/", 11):
        (job.folder / name).mkdir(parents=True)
        (job.folder / name / "f_0.edf").write_bytes(edf_block(level_frames([level])[0]))
    assert_levels(job, [7], job.folder / "run[1]/a/f_*.edf")
    assert_levels(job, [7], job.folder / "run[1]/*/f_0.edf")
    assert_levels(job, [9, 11], job.folder / "run[12]/a/f_*.edf")


@pytest.mark.parametrize(
    "method",
    [[1, "no", "csr", "cython", None], [2, "no", "lut", "opencl", [0, 0]], {"split": "no"}],
)
@pytest.mark.parametrize("url", ["fabio://{}/m.npy", "fabio:m.npy"])
def test_a_configuration_with_urls_and_long_methods(job, method, url):
    job.image("m", MASKS[0])
    config = {"version": 5, "mask_file": url.format(job.folder), "method": method}
    (job.folder / "c.json").write_text(json.dumps(config))
    frames = counts(2, seed=1)
    result = job.integrate(job.stack(frames), "--config", job.folder / "c.json")
    due = job.integrate(job.folder / "scan.h5", "--split", "no", "--mask", job.folder / "m.npy")
    np.testing.assert_array_equal(result.intensity, due.intensity)


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_poni_file_that_holds_json(job, is_nested):
    integrator = pyFAI.load(str(job.poni))
    integrator.detector.max_shape = SHAPE
    geometry = integrator.get_config()
    job.poni.write_text(json.dumps({"poni": geometry} if is_nested else geometry, indent=2))
    frames = counts(2)
    job.integrate(job.stack(frames)).assert_like_pyfai(integrator, frames)
    job.poni.write_text(json.dumps({**geometry, "dist": -1}, indent=2))
    assert "geometry.poni: dist is -1" in job.refusal(job.folder / "scan.h5")
    job.poni.write_text(job.poni.read_text()[:-9])
    assert "geometry.poni is not a JSON object" in job.refusal(job.folder / "scan.h5")
