"""Dectris master files: links to data files, the pixel mask and channels."""

import h5py
import numpy as np
import pytest
from harness import DAMAGED, DATA, DONE, MISSING, SHAPE, counts, inspect, write_stack

pytestmark = pytest.mark.readers

DETECTOR = "/entry/instrument/detector"
SPECIFIC = f"{DETECTOR}/detectorSpecific"


def write_series(folder, frames, per_file=3, first_number=1, numbered=True, **settings):
    with h5py.File(folder / "x_master.h5", "w") as master:
        for number, first in enumerate(range(0, len(frames), per_file), start=1):
            part = frames[first : first + per_file]
            path = write_stack(folder / f"x_data_{number:06}.h5", part)
            master[f"/entry/data/data_{number:06}"] = h5py.ExternalLink(path.name, DATA)
            if numbered:
                with h5py.File(path, "a") as file:
                    file[DATA].attrs["image_nr_low"] = np.int32(first + first_number)
                    file[DATA].attrs["image_nr_high"] = np.uint64(
                        first + first_number + len(part) - 1
                    )
        for name, value in {"nimages": 1, "ntrigger": len(frames), **settings}.items():
            master[f"{SPECIFIC}/{name}"] = value
    return folder / "x_master.h5"


def test_a_series_is_one_stack_on_the_fast_path(job, device):
    frames = counts(8)
    master = write_series(job.folder, frames)
    assert inspect(master)["read_by"] == {"direct": 8}
    assert "warning" not in job.assert_reads(master, frames, "--device", device).stderr


@pytest.mark.parametrize("numbering", [{}, {"first_number": 101}, {"numbered": False}])
@pytest.mark.parametrize("lost", [[1], [2], [3], [1, 3], [2, 3]])
def test_absent_data_files_shift_no_frame(job, numbering, lost):
    frames = counts(8)
    master = write_series(job.folder, frames, **numbering)
    for number in lost:
        (job.folder / f"x_data_{number:06}.h5").unlink()
    status = [MISSING if index // 3 + 1 in lost else DONE for index in range(8)]
    message = job.assert_reads(master, frames, status=status).stderr
    assert f"8 frames were planned and {status.count(DONE)} found" in message
    for number in lost:
        assert f"links to x_data_{number:06}.h5" in message


@pytest.mark.parametrize("numbering", [{}, {"first_number": 101}, {"numbered": False}])
def test_with_only_the_last_file_left(job, numbering):
    frames = counts(8)
    master = write_series(job.folder, frames, **numbering)
    for number in (1, 2):
        (job.folder / f"x_data_{number:06}.h5").unlink()
    if numbering:
        assert "nothing says how many frames they held" in job.refusal(master)
    else:
        job.assert_reads(master, frames, status=[MISSING] * 6 + [DONE] * 2)
    (job.folder / "x_data_000003.h5").unlink()
    assert "x_data_000001.h5" in job.refusal(master)


def test_an_aborted_run(job):
    frames = counts(7)
    job.assert_reads(
        write_series(job.folder, frames[:5], nimages=7, ntrigger=1),
        frames,
        status=[DONE] * 5 + [MISSING] * 2,
    )


def test_a_series_left_open_for_triggers_gets_no_extra_rows(job):
    frames = counts(4)
    assert (
        "planned and 4 found"
        in job.assert_reads(write_series(job.folder, frames, ntrigger=2**27), frames).stderr
    )


def test_a_short_or_truncated_file_in_the_middle(job):
    frames = counts(8)
    master, middle = write_series(job.folder, frames), job.folder / "x_data_000002.h5"
    with h5py.File(middle, "a") as file:
        file[DATA].resize(1, axis=0)
    job.assert_reads(master, frames, status=[DONE] * 4 + [MISSING] * 2 + [DONE] * 2)
    middle.write_bytes(middle.read_bytes()[:2000])
    job.assert_reads(master, frames, status=[DONE] * 3 + [DAMAGED] * 3 + [DONE] * 2)


def test_overlapping_image_numbers_are_refused(job):
    master = write_series(job.folder, counts(6))
    (job.folder / "x_data_000002.h5").write_bytes((job.folder / "x_data_000001.h5").read_bytes())
    assert "image numbers overlap" in job.refusal(master)


def test_frames_within_the_master(job):
    frames = counts(4)
    for number in (2, 1):
        master = job.stack(
            frames[2 * number - 2 : 2 * number],
            dataset=f"/entry/data/data_{number:06}",
            chunks=None,
        )
    job.assert_reads(master, frames)


@pytest.mark.parametrize(
    ("group", "dtype", "leading"),
    [(SPECIFIC, "u4", ()), (DETECTOR, "i4", (1,)), (SPECIFIC, "u1", ())],
)
def test_the_pixel_mask_combines_with_the_users(job, group, dtype, leading):
    frames = counts(2)
    master = write_series(job.folder, frames)
    flags, users = np.zeros(SHAPE, "u4"), np.zeros(SHAPE, bool)
    flags[3], flags[5], flags[7], users[9] = 1, 1 << 8 if dtype != "u1" else 16, 1 << 31, True
    with h5py.File(master, "a") as file:
        file.create_dataset(
            f"{group}/pixel_mask",
            data=flags.astype(dtype).reshape(*leading, *SHAPE),
            compression="gzip",
        )
    np.save(job.folder / "mask.npy", users)
    job.assert_reads(
        master, frames, "--mask", job.folder / "mask.npy", mask=users | (flags & 0xFFFF != 0)
    )
    job.assert_reads(master, frames, "--no-detector-mask")


def test_a_pixel_mask_that_cannot_be_used_is_not_passed_over_in_silence(job):
    frames = counts(2)
    master = write_series(job.folder, frames, pixel_mask=np.ones((4, 4)))
    assert "pixel_mask: is 4x4, which does not fit" in job.refusal(master)
    job.assert_reads(master, frames, "--no-detector-mask")
    with h5py.File(master, "a") as file:
        file[f"{DETECTOR}/pixel_mask"] = h5py.ExternalLink("x_meta.h5", "/mask")
    assert "x_meta.h5" in job.refusal(master)


def test_channels_are_never_taken_for_frames(job):
    frames = counts((3, 2))
    master = job.stack(frames)
    mask = np.zeros(SHAPE, "u4")
    mask[4] = 2
    with h5py.File(master, "a") as file:
        file["/entry/data"].attrs["axes"] = ["image_id", "channel", ".", "."]
        file["/entry/data/channel"] = ["threshold_1", "threshold_2"]
        file[f"{DETECTOR}/threshold_2_channel/pixel_mask"] = mask
    assert (
        "has 2 channels; choose one with --channel, counting from 0; 0 is threshold_1"
        in job.refusal(master)
    )
    assert "has 2 channels" in job.refusal(master, "--channel", 2)
    assert inspect(master, "--channel", 1)["read_by"] == {"direct": 3}
    job.assert_reads(master, frames[:, 0], "--channel", 0)
    job.assert_reads(master, frames[:, 1], "--channel", 1, mask=mask)
    assert "no channel axis" in job.refusal(job.stack(counts(2), "flat.h5"), "--channel", 0)


def test_a_single_channel_needs_no_choice(job):
    frames = counts((5, 1))
    master = write_series(job.folder, frames)
    with h5py.File(master, "a") as file:
        file["/entry/data/channel"] = ["threshold_1"]
    job.assert_reads(master, frames)
