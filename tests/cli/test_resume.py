"""Nothing is lost when a job is killed, interrupted or runs out of space."""

import json
import os
import random
import resource
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from harness import DONE, PROGRAM, Result, chunk_place, counts, overwrite_bytes, poni_text

pytestmark = [pytest.mark.slow, pytest.mark.threads]

# A job has to last a few seconds, and ThreadSanitizer makes each frame far slower.
FRAMES = 240 if "TSAN_OPTIONS" in os.environ else 6000


@pytest.fixture
def flags(job):
    """A job that takes a while, from a small file."""
    stack = job.stack(counts(60, (400, 500), "u4"))
    return [*[stack] * (FRAMES // 60), "--error-model", "poisson", "--threads", 1]


def start(job, *flags):
    return subprocess.Popen([PROGRAM, *job.arguments(*flags)], stderr=subprocess.PIPE, text=True)


def wait_for_rows(job, process):
    """Returns once the partial file exists and the first row has been written to it."""
    while process.poll() is None:
        if job.partial.exists():
            with h5py.File(job.partial, locking=False) as file:
                if not np.isnan(file["/entry/data/I"][0, 0]):
                    return
        time.sleep(0.001)
    pytest.fail(process.stderr.read())


def assert_same_bits(found, due):
    assert found.status == due.status
    assert found.intensity.tobytes() == due.intensity.tobytes()
    assert found.errors.tobytes() == due.errors.tobytes()


def assert_marked_rows_are_right(job, due):
    partial = Result.read(job.partial)
    done = np.array(partial.status) == DONE
    assert partial.intensity[done].tobytes() == due.intensity[done].tobytes()
    assert partial.errors[done].tobytes() == due.errors[done].tobytes()
    return int(done.sum())


def test_killed_at_20_random_moments(job, flags):
    flags = [*flags[:-4] * 3, *flags[-4:]]
    began = time.monotonic()
    due = job.integrate(*flags)
    seconds = time.monotonic() - began
    job.output.unlink()
    moments, kills = random.Random(0), 0
    while kills < 20:
        with start(job, *flags, "--resume") as process:
            # Most fall within the set-up or soon after it, and some after a checkpoint.
            time.sleep(seconds * moments.random() ** 4)
            process.kill()
        kills += process.returncode == -signal.SIGKILL
        if job.output.exists():
            assert_same_bits(Result.read(job.output), due)
            job.output.unlink()
        elif job.partial.exists():
            assert_marked_rows_are_right(job, due)
    job.run(*flags, "--resume")
    assert_same_bits(Result.read(job.output), due)
    assert not list(job.folder.glob("*.partial*"))


def test_a_checkpoint_survives_a_kill(job, flags):
    due = job.integrate(*flags)
    job.output.unlink()
    with start(job, *flags) as process:
        wait_for_rows(job, process)
        # Time passes for the checkpoint's timer, but not for the work.
        while DONE not in Result.read(job.partial).status:
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.5)
            process.send_signal(signal.SIGCONT)
        process.kill()
    done = assert_marked_rows_are_right(job, due)
    job.run(*flags, "--resume", "--report", job.folder / "report.json")
    assert (
        json.loads((job.folder / "report.json").read_text())["integrated"] == FRAMES - done < FRAMES
    )
    assert_same_bits(Result.read(job.output), due)


def interrupt(job, flags, number=signal.SIGTERM):
    with start(job, *flags) as process:
        wait_for_rows(job, process)
        process.send_signal(number)
        message = process.stderr.read()
    assert process.returncode == 128 + number
    return message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted_and_resumed_with_other_threads(job, flags, device, number):
    flags = [*flags, "--device", device]
    due = job.integrate(*flags)
    job.output.unlink()
    message = interrupt(job, flags, number)
    assert not job.output.exists()
    done = assert_marked_rows_are_right(job, due)
    assert f"interrupted with {done} of {FRAMES} frames" in message
    assert np.isnan(Result.read(job.partial).intensity[done:]).all()

    flags[flags.index("--threads") + 1] = 3
    assert f"{FRAMES - done} frames in" in job.run(*flags, "--resume").stderr
    assert_same_bits(Result.read(job.output), due)
    before = job.output.stat().st_mtime_ns
    assert "already complete" in job.run(*flags, "--resume").stderr
    assert job.output.stat().st_mtime_ns == before


def test_resume_refuses_another_job(job, flags):
    interrupt(job, flags)
    assert "--resume goes on with it" in job.refusal(*flags)
    assert "--npt was 40 and is now 41" in job.refusal(*flags, "--resume", "--npt", 41)
    assert "--polarization was unset" in job.refusal(*flags, "--resume", "--polarization", 1)
    assert "another device" in job.refusal(*flags, "--resume", "--simd", "scalar")
    np.save(job.folder / "mask.npy", np.eye(400, 500))
    assert "the mask has changed" in job.refusal(
        *flags, "--resume", "--mask", job.folder / "mask.npy"
    )
    job.poni.write_text(poni_text(Distance=1))
    assert "the PONI file has changed" in job.refusal(*flags, "--resume")
    job.poni.write_text(poni_text())
    os.utime(flags[0], (0, 0))
    assert "the input has changed" in job.refusal(*flags, "--resume")
    assert len(job.integrate(flags[0], "--overwrite").status) == 60


def test_an_interrupted_overwrite_keeps_the_old_result(job, flags):
    job.run(flags[0], "--npt", 7)
    old = job.output.read_bytes()
    interrupt(job, [*flags, "--overwrite"])
    assert "add --overwrite" in job.harmless_refusal(*flags, "--resume")
    assert job.output.read_bytes() == old
    job.run(*flags, "--resume", "--overwrite")
    assert Result.read(job.output).status == [DONE] * FRAMES


def test_resuming_a_finished_result_still_tells_of_lost_frames(job):
    stack = job.stack(counts(3))
    overwrite_bytes(stack, chunk_place(stack, 1)[0], b"\x01")
    job.run(stack, code=3)
    assert "1 of 3 frames could not be read" in job.run(stack, "--resume", code=3).stderr


def test_a_full_disk(job, flags):
    def limit_to(size):
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    due = job.integrate(*flags)
    size = job.output.stat().st_size
    for room in (100, 5000, size // 2, size - 100):
        message = job.refusal(*flags, preexec_fn=limit_to(room))
        assert "cannot write" in message
        assert "File too large" in message
    # A file system that allocates late fills up while rows are being written.
    interrupt(job, flags)
    assert (
        "cannot write"
        in job.run(*flags, "--resume", code=1, preexec_fn=limit_to(size * 3 // 4)).stderr
    )
    assert_marked_rows_are_right(job, due)
    job.run(*flags, "--resume")
    assert_same_bits(Result.read(job.output), due)


def test_a_second_job_cannot_touch_a_running_ones_output(job, flags):
    due = job.integrate(*flags)
    job.output.unlink()
    with start(job, *flags) as first:
        wait_for_rows(job, first)
        first.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, first.pid, os.WSTOPPED)
        try:
            for extra in ([], ["--resume"], ["--overwrite"]):
                assert "another job is writing it" in job.refusal(flags[0], *extra)
        finally:
            first.send_signal(signal.SIGCONT)
        first.communicate()
    assert first.returncode == 0
    assert_same_bits(Result.read(job.output), due)


def test_of_jobs_that_start_together_exactly_one_wins(job):
    stack = job.stack(counts(30))
    for _ in range(10):
        job.output.unlink(missing_ok=True)
        processes = {bins: start(job, stack, "--npt", bins) for bins in (10, 20, 30, 40)}
        for process in processes.values():
            process.communicate()
        assert sorted(process.returncode for process in processes.values()) == [0, 1, 1, 1]
        result = Result.read(job.output)
        assert processes[len(result.radial)].returncode == 0
        assert np.isfinite(result.intensity).all()
        assert not list(job.folder.glob("*.partial*"))
