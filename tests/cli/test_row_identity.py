"""Each row is the frame that the user takes it for."""

import gzip
import zlib

import h5py
import numpy as np
import pytest
from experiment import results_in, write_dectris
from harness import BSLZ4, DATA, SHAPE, add_fields, assert_levels, edf_block, level_frames, ringfold
from PIL import Image

pytestmark = pytest.mark.readers


def write_series(folder, pattern, numbers):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        (folder / pattern.format(number)).write_bytes(edf_block(level_frames([number])[0]))


def origins(path):
    with h5py.File(path) as file:
        rows = file["entry/reduction/rows"]
        names = [name.rpartition("/")[2] for name in rows["files"].asstr()]
        return [(names[i], frame) for i, frame in zip(rows["file"], rows["frame"], strict=True)]


@pytest.mark.parametrize("given", ["raw", "raw/img_*.edf"])
@pytest.mark.parametrize("pattern", ["img_{:04}.edf", "img_{}.edf"])
def test_a_gap_in_a_series_is_a_missing_frame(job, given, pattern):
    write_series(job.folder / "raw", pattern, [8, 9, 10, 13, 14])
    assert_levels(job, [8, 9, 10, None, None, 13, 14], job.folder / given)
    assert origins(job.output) == [(pattern.format(number), 0) for number in range(8, 15)]
    assert_levels(job, [8, 9, 10, 13, 14], job.folder / given, "--no-series-gaps")


def test_temperatures_and_files_left_out_on_purpose_are_no_gaps(job):
    write_series(job.folder, "T_{}.edf", [100, 150, 300])
    assert_levels(job, [100, 150, 300], job.folder / "T_*.edf")
    write_series(job.folder, "img_{:03}.edf", [1, 2, 3, 4])
    assert_levels(job, [1, 2, 4], *(job.folder / f"img_00{number}.edf" for number in (1, 2, 4)))


def test_a_gap_between_stacks(job):
    for number, levels in ((1, [1, 1, 1]), (2, [2, 2]), (4, [4, 4])):
        job.stack(level_frames(levels), f"x_data_{number:06}.h5")
    assert "x_data_000003.h5" in job.refusal(job.folder / "x_data_*.h5")
    for number, low, high in ((1, 1, 3), (2, 4, 5), (4, 7, 8)):
        with h5py.File(job.folder / f"x_data_{number:06}.h5", "a") as file:
            file[DATA].attrs.update(image_nr_low=low, image_nr_high=high)
    assert_levels(job, [1, 1, 1, 2, 2, None, 4, 4], job.folder / "x_data_*.h5")


def test_origins_follow_selections_sums_and_shards(job):
    flags = (
        job.stack(level_frames(range(1, 6)), "a.h5"),
        job.stack(level_frames(range(1, 8)), "b.h5"),
    )
    flags += ("--frames", "1::2", "--sum", 2)
    due = [("a.h5", 1), ("b.h5", 0), ("b.h5", 4)]
    job.integrate(*flags)
    assert origins(job.output) == due
    for index in range(4):
        job.run(*flags, "--shard", f"{index}/4", "-o", job.folder / f"part{index}.h5")
    ringfold("merge", job.folder / "part*.h5", "-o", job.folder / "merged.h5")
    assert origins(job.folder / "merged.h5") == due


@pytest.mark.parametrize(
    "storage",
    [{}, {"fillvalue": 9}, {"compression": "gzip"}, {"chunks": (4, *SHAPE), **BSLZ4}],
    ids=["contiguous", "fill value", "gzip", "several frames a chunk"],
)
def test_an_aborted_scan_ends_in_missing_frames_but_a_dark_frame_is_data(job, storage):
    with h5py.File(job.folder / "scan.h5", "w") as file:
        file.create_dataset(DATA, (12, *SHAPE), "u2", **storage)[:5] = level_frames([7, 0, 7, 7, 7])
    assert_levels(job, [7, 0, 7, 7, 7, *[None] * 7], job.folder / "scan.h5")


def test_the_cut_short_last_source_of_an_unlimited_virtual_dataset(job):
    unlimited = h5py.h5s.UNLIMITED
    for number, levels in enumerate([[1, 2, 3], [4, 5, 6], [7]]):
        job.stack(level_frames(levels), f"part_{number}.h5")
    space = h5py.h5s.create_simple((0, *SHAPE), (unlimited, *SHAPE))
    space.select_hyperslab((0, 0, 0), (unlimited, 1, 1), (3, 1, 1), (3, *SHAPE))
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_virtual(space, b"part_%b.h5", DATA.encode(), h5py.h5s.create_simple((3, *SHAPE)))
    with h5py.File(job.folder / "scan.h5", "w") as file:
        h5py.h5d.create(file.id, b"data", h5py.h5t.NATIVE_UINT16, space, creation)
    assert_levels(job, [1, 2, 3, 4, 5, 6, 7, None, None], job.folder / "scan.h5")


@pytest.mark.parametrize("role", ["dark", "flat", "mask"])
def test_images_that_the_shell_expanded_are_not_taken_for_frames(job, role):
    first, second = (job.image(f"{role}{number}", np.eye(*SHAPE) + 1) for number in (1, 2))
    sample = job.image("sample", level_frames([10])[0])
    assert second.name in job.refusal(f"--{role}", first, second, "--npt", 5, sample, code=2)
    assert second.name in job.refusal(sample, f"--{role}", first, second, code=2)


def test_a_glob_of_darks_is_their_mean_and_no_frames(job):
    for name, level in (("dark1", 2), ("dark2", 4), ("sample", 10)):
        job.image(name, level_frames([level])[0])
    assert_levels(job, [7], job.folder / "*.npy", "--dark", job.folder / "dark*.npy")
    assert_levels(job, [8], "--dark", job.folder / "dark1.npy", job.folder / "sample.npy")


def test_an_imagej_stack_with_one_directory(job):
    path, frames = job.folder / "stack.tif", level_frames([1, 2, 3])
    Image.fromarray(frames[0]).save(path, description="ImageJ=1.54f\nimages=3\n")
    path.write_bytes(path.read_bytes() + frames[1:].tobytes())
    assert_levels(job, [1, 2, 3], path)


def test_a_matrix_does_not_stand_in_for_frames_that_are_out_of_reach(job):
    link = h5py.ExternalLink("gone.h5", DATA)
    fields = {"entry/sample/ub": np.eye(3)[None], "entry/instrument/eiger/data": link}
    assert "gone.h5" in job.refusal(add_fields(job.folder / "scan.nxs", fields))


def test_the_error_blocks_of_an_edf_file_are_no_frames(job):
    names = "1.Image.Psd", "1.Image.Error", "2.Image.Psd", "2.Image.Error"
    blocks = zip(level_frames([50, 3, 60, 4], "f4"), names, strict=True)
    path = job.folder / "saxs.edf"
    path.write_bytes(b"".join(edf_block(image, EDF_DataBlockID=name) for image, name in blocks))
    assert_levels(job, [50, 60], path)


@pytest.mark.parametrize(("name", "packer"), [("gzip", gzip), ("Z", zlib)], ids=["gzip", "zlib"])
def test_compressed_edf_blocks(job, name, packer):
    path = job.folder / "packed.edf"
    blocks = (
        edf_block(image, packer.compress(image.tobytes()), Compression=name)
        for image in level_frames([1, 2])
    )
    path.write_bytes(b"".join(blocks))
    assert_levels(job, [1, 2], path)


def test_a_second_threshold_is_no_frame(job):
    path = job.stack(np.stack([level_frames([10, 1]), level_frames([20, 2])]))
    with h5py.File(path, "a") as file:
        file.attrs["creator"] = "LIMA2"
    assert "--channel" in job.refusal(path)
    assert_levels(job, [1, 2], path, "--channel", 1)


def test_a_deflate_tiff_with_a_wrong_checksum_is_refused(job):
    path = job.folder / "frame.tif"
    Image.fromarray(level_frames([7])[0]).save(path, compression="tiff_adobe_deflate")
    with Image.open(path) as image:
        end = image.tag_v2[273][0] + image.tag_v2[279][0]
    content = bytearray(path.read_bytes())
    content[end - 1] ^= 1
    path.write_bytes(content)
    assert "damaged" in job.refusal(path)


def test_a_folder_job_reads_or_names_every_scan(job):
    raw = job.folder / "raw"
    write_series(raw, "odd_{:03}.mccd", [1, 2])
    (raw / "plate_001.raw").write_bytes(bytes(range(256)))
    add_fields(raw / "single.h5", {"entry/image": level_frames([1])[0]})
    stderr = job.run(raw, "-o", job.folder / "done").stderr
    assert results_in(job.folder / "done") == {"odd.h5", "single.h5", "master.h5"}
    assert "plate_001.raw" in stderr


@pytest.mark.parametrize(
    ("zigzag", "given", "remedy"),
    [
        (True, ["--map", 4, 6], "add --zigzag"),
        (False, ["--map", 4, 6, "--zigzag"], "leave out --zigzag"),
        (False, ["--map", 6, 4], "--map 4 6 without"),
        (True, ["--map", 3, 8], "--map 4 6 with --zigzag"),
    ],
)
def test_motors_that_contradict_the_map(job, zigzag, given, remedy):
    slow, fast = np.indices((4, 6), float)
    if zigzag:
        fast[1::2] = fast[1::2, ::-1]
    motors = {"entry/data/y": slow.ravel(), "entry/data/x": fast.ravel()}
    flags = add_fields(job.stack(level_frames([7] * 24)), motors), "--copy", "x", "--copy", "y"
    assert remedy in job.refusal(*flags, *given)
    assert_levels(job, [7] * 24, *flags, "--map", 4, 6, *["--zigzag"] * zigzag)


def test_resume_takes_in_a_late_data_file(job):
    master = write_dectris(job.folder / "run_master.h5", level_frames(range(1, 7)))
    late, aside = job.folder / "run_data_000002.h5", job.folder / "aside"
    late.rename(aside)
    flags = master, "--no-solid-angle", "--npt", 5, "--resume"
    job.run(*flags, code=3)
    aside.rename(late)
    job.harmless_refusal(*flags, "--unit", "r_mm")
    assert "frames have arrived" in job.run(*flags).stderr
    with h5py.File(job.output) as file:
        np.testing.assert_allclose(file["entry/data/I"][:, 0], range(1, 7), rtol=1e-5)


def test_resume_takes_in_the_later_files_of_a_series(job):
    flags = job.folder / "raw", "-o", job.folder / "done", "--resume"
    for numbers in ([1, 2], [3]):
        write_series(job.folder / "raw", "img_{:03}.edf", numbers)
        job.run(*flags)
    assert len(origins(job.folder / "done/img.h5")) == 3
