"""--follow, beside a writer that waits for each frame's result before it goes on."""

import contextlib
import signal
import subprocess

import h5py
import numpy as np
import pytest
import tifffile
from experiment import (
    LIMA,
    assert_like_single_jobs,
    assert_same_result,
    flags_of,
    wait_until,
    write_bliss_scan,
    write_corrected_job,
    write_dectris,
)
from harness import BSLZ4, DATA, DONE, MISSING, PROGRAM, SHAPE, Result, counts, write_stack

pytestmark = [pytest.mark.slow, pytest.mark.threads]

# Longer than any pause of a writer here, even on a busy machine.
IDLE = ["--idle-timeout", 4]
FOR_EVER = ["--idle-timeout", "inf"]


@contextlib.contextmanager
def following(job, *arguments, code=0):
    command = [PROGRAM, *job.arguments(*arguments, "--follow")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
            process.message = process.communicate(timeout=120)[1]
            assert process.returncode == code, process.message
        finally:
            process.kill()


def rows_so_far(output):
    for path in (output.with_name(output.name + ".partial"), output):
        with contextlib.suppress(FileNotFoundError):
            result = Result.read(path)
            return result.intensity[np.array(result.status) == DONE]
    return np.empty((0, 0))


def wait_for_rows(output, count, process):
    wait_until(lambda: len(rows_so_far(output)) >= count, process)
    return rows_so_far(output)


@contextlib.contextmanager
def swmr_writer(path, length=0, **storage):
    with h5py.File(path, "w", libver=("v110", "v110")) as file:
        storage = storage or {"chunks": (1, *SHAPE), **BSLZ4}
        stack = file.create_dataset(
            DATA, (length, *SHAPE), "u2", maxshape=(None, *SHAPE), **storage
        )
        file.create_dataset("entry/data/i0", (0,), "f8", maxshape=(None,))
        file.swmr_mode = True
        yield stack


def append(dataset, values):
    dataset.resize(len(dataset) + len(values), 0)
    dataset[-len(values) :] = values
    dataset.flush()


def assert_like_a_job_afterwards(job, *arguments):
    live = job.output.rename(job.folder / "live.h5")
    assert not job.partial.exists()
    due = job.integrate(*arguments)
    assert_same_result(live, job.output)
    return due


@pytest.mark.parametrize("storage", [{}, {"chunks": (4, *SHAPE), "compression": "gzip"}])
def test_each_frame_of_a_growing_swmr_file_can_be_read_before_the_next(job, device, storage):
    frames, path = counts(6), job.folder / "scan.h5"
    flags = ["--device", device, "--error-model", "poisson", "--map", 2, 3, "--zigzag"]
    with following(job, path, *flags, *IDLE) as process, swmr_writer(path, **storage) as stack:
        for count in range(1, 7):
            append(stack, frames[count - 1 : count])
            live = wait_for_rows(job.output, count, process)
            assert len(live) == count
    due = assert_like_a_job_afterwards(job, path, *flags)
    np.testing.assert_array_equal(live, due.intensity)


def test_the_partial_file_is_replaced_by_a_larger_one(job):
    frames, path = counts(30), job.folder / "scan.h5"
    flags = ["--npt", 1_000_000, "--split", "no", "--stack-stats"]
    with following(job, path, *flags, *IDLE) as process, swmr_writer(path) as stack:
        for first, end in ((0, 2), (2, 5), (5, 11)):
            append(stack, frames[first:end])
            live = wait_for_rows(job.output, end, process)
    np.testing.assert_array_equal(live, assert_like_a_job_afterwards(job, path, *flags).intensity)


def test_a_frame_waits_for_its_monitor(job):
    path, flags = job.folder / "scan.h5", ["--monitor", "i0", "--copy", "i0"]
    with following(job, path, *flags, *IDLE) as process, swmr_writer(path) as stack:
        append(stack, counts(3))
        append(stack.parent["i0"], [2.0])
        assert len(wait_for_rows(job.output, 1, process)) == 1
        append(stack.parent["i0"], [3.0, 4.0])
        live = wait_for_rows(job.output, 3, process)
    np.testing.assert_array_equal(live, assert_like_a_job_afterwards(job, path, *flags).intensity)


def test_frames_that_were_read_too_early_or_written_again_are_right_in_the_end(job):
    frames = counts(4)
    for name, storage in (("a.h5", {"chunks": (4, *SHAPE)}), ("b.h5", {})):
        path = job.folder / name
        job.output.unlink(missing_ok=True)
        with following(job, path, *IDLE) as process, swmr_writer(path, 4, **storage) as stack:
            stack[:2] = frames[2:] + 999
            stack.flush()
            wait_for_rows(job.output, 2, process)
            stack[:] = frames
            stack.flush()
        assert_like_a_job_afterwards(job, path)


def test_a_dectris_run_ends_with_its_last_planned_frame(job):
    frames, master = counts(6), job.folder / "run_master.h5"
    with following(job, master, *FOR_EVER) as process:
        write_dectris(master, frames, data_files=False)
        for number in (1, 2, 3):
            write_stack(
                job.folder / f"run_data_{number:06}.h5", frames[2 * number - 2 : 2 * number]
            )
            wait_for_rows(job.output, 2 * number, process)
    assert_like_a_job_afterwards(job, master)


def test_a_file_that_never_comes_hides_no_later_one_and_is_reported(job):
    frames, master = counts(900), job.folder / "set.h5"
    scan = write_bliss_scan(master, 1, frames, frames_a_file=300, lima=False)
    with following(job, scan, *IDLE, code=3) as process:
        for index in (0, 2):
            write_stack(job.folder / f"scan0001/eiger_{index:04}.h5", frames[:300], LIMA)
            wait_for_rows(job.output, 300 + 150 * index, process)
    assert "300 of 900 frames could not be read" in process.message
    assert Result.read(job.output).status == [DONE] * 300 + [MISSING] * 300 + [DONE] * 300


@pytest.mark.parametrize("pattern", ["", "*.tif"])
def test_images_join_one_result_in_the_order_of_their_names(job, pattern):
    frames, raw = counts(4), job.folder / "raw"
    raw.mkdir()
    with following(job, raw / pattern, *IDLE) as process:
        for count, number in enumerate((1, 3, 0, 2), 1):
            tifffile.imwrite(job.folder / "draft", frames[number])
            (job.folder / "draft").rename(raw / f"f_{number}.tif")
            live = wait_for_rows(job.output, count, process)
    np.testing.assert_array_equal(live, assert_like_a_job_afterwards(job, raw / "*.tif").intensity)


def test_a_folder_that_gains_scans(job, device):
    raw, out = job.folder / "raw", job.folder / "processed"
    scans = {"old.h5": write_stack(raw / "old.h5", counts(3))}
    with following(job, raw, "-o", out, "--device", device, *IDLE) as process:
        wait_until((out / "master.h5").exists, process)
        scans["a/new.h5"] = write_stack(raw / "a/new.h5", counts(2, seed=1))
        wait_until((out / "a/new.h5").exists, process)
        # BLISS may write the Lima files before the dataset that names them.
        write_stack(raw / "scan0001/eiger_0000.h5", counts(3, seed=2), LIMA)
        wait_until((out / "scan0001/eiger_0000.h5").exists, process)
        scans["set_1.1.h5"] = write_bliss_scan(raw / "set.h5", 1, counts(3, seed=2), lima=False)
        wait_until((out / "set_1.1.h5").exists, process)
        scans["slow.h5"] = raw / "slow.h5"
        with swmr_writer(raw / "slow.h5") as stack:
            for count in (1, 2):
                append(stack, counts(1, seed=count))
                wait_for_rows(out / "slow.h5", count, process)
                assert not (out / "slow.h5").exists()
    assert_like_single_jobs(job, out, scans, "--device", device)
    resumed = job.run(raw, "-o", out, "--follow", "--idle-timeout", 0.1, "--resume")
    assert "already complete" in resumed.stderr


@pytest.mark.parametrize("again", [[], ["--follow", "--idle-timeout", 0.2]])
def test_an_interrupted_job_can_be_resumed_with_or_without_following(job, again):
    path = job.folder / "scan.h5"
    with swmr_writer(path) as stack:
        with following(job, path, *FOR_EVER, code=130) as process:
            append(stack, counts(3))
            wait_for_rows(job.output, 3, process)
            assert "another job is writing it" in job.run(path, "--resume", code=1).stderr
            process.send_signal(signal.SIGINT)
        append(stack, counts(2, seed=1))
    assert "interrupted with 3 of 3 frames" in process.message
    assert "--npt was 40" in job.harmless_refusal(path, "--npt", 9, "--resume", *again)
    assert "unfinished work" in job.harmless_refusal(path, *again)
    job.run(path, "--resume", *again)
    assert len(assert_like_a_job_afterwards(job, path).intensity) == 5


def test_says_what_it_waits_for_and_fails_if_that_never_comes(job):
    job.stack(counts(2))
    run = job.run(
        job.folder / "scan.h5", "--monitor", "i0", "--follow", "--idle-timeout", 3, code=1
    )
    assert "warning: waiting: " in run.stderr
    assert "has no i0" in run.stderr.splitlines()[-1].replace("/", "")
    assert "cannot open" in job.refusal(job.folder / "absent.h5", "--follow", "--idle-timeout", 0.1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--idle-timeout 5", "needs --follow"),
        ("--follow --idle-timeout 0", "be above 0"),
        ("--follow --frames 0:2", "does not go with --follow"),
        ("--follow --shard 0/2", "does not go with --follow"),
        ("--follow --dry-run", "does not go with --dry-run"),
    ],
)
def test_refusals(job, flags, words):
    assert words in job.refusal(job.stack(counts(2)), *flags.split(), code=2)


def test_rows_wait_for_a_log_and_end_with_every_correction(job):
    stack, options = write_corrected_job(job)
    flags, log = [stack, *flags_of(options)], job.folder / "log.csv"
    due = job.integrate(*flags)
    whole, text = job.output.rename(job.folder / "whole.h5"), log.read_text()
    log.write_text(text[: text.index("\n6\n") + 1])
    with following(job, *flags, *IDLE) as process:
        np.testing.assert_array_equal(wait_for_rows(job.output, 5, process), due.intensity[:5])
        with log.open("a") as file:
            file.write(text[text.index("\n6\n") + 1 :])
    assert_same_result(job.output, whole)
