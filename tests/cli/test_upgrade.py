"""What an earlier release left opens whole, and is never mixed with today's numbers."""

import h5py
import numpy as np
import pytest
from harness import Result, counts, ringfold

STALE = -77


def make_earlier(path, unfinished=False):
    """Takes away all that result format 1 has gained, and marks the first row."""
    with h5py.File(path, "r+") as file:
        reduction = file["entry/reduction"]
        lines = reduction["fingerprint"].asstr()[()].splitlines(keepends=True)
        reduction["fingerprint"][()] = "".join(line for line in lines if "meanings" not in line)
        del reduction["rows"], reduction["missing_sources"]
        file["entry/data/I"][0] = STALE
        if unfinished:
            file["entry/data/frame_status"][1:] = 0
    if unfinished:
        path.rename(f"{path}.partial")


@pytest.mark.parametrize("flags", [[], ["--follow"]])
def test_an_earlier_partial_result_is_begun_again(job, flags):
    stack = job.stack(counts(4))
    due = job.integrate(stack)
    make_earlier(job.output, unfinished=True)
    assert "begun again" in job.run(stack, "--resume", *flags).stderr
    np.testing.assert_array_equal(Result.read(job.output).intensity, due.intensity)


def test_an_earlier_partial_result_of_another_job_is_kept(job):
    stack = job.stack(counts(4))
    job.integrate(stack)
    make_earlier(job.output, unfinished=True)
    assert "cannot be resumed" in job.harmless_refusal(stack, "--resume", "--npt", 7)


def test_an_earlier_result_stays_until_it_is_overwritten(job):
    stack = job.stack(counts(4))
    due = job.integrate(stack)
    make_earlier(job.output)
    assert "--resume --overwrite" in job.run(stack, "--resume").stderr
    assert (Result.read(job.output).intensity[0] == STALE).all()
    job.run(stack, "--resume", "--overwrite")
    np.testing.assert_array_equal(Result.read(job.output).intensity, due.intensity)


def test_earlier_parts_merge_only_with_their_like(job):
    stack, parts = job.stack(counts(4)), [job.folder / f"part{index}.h5" for index in (0, 1)]
    for index, part in enumerate(parts):
        job.run(stack, "--shard", f"{index}/2", "-o", part)
    make_earlier(parts[0])
    assert "another release" in ringfold("merge", *parts, "-o", job.output, code=1).stderr
    make_earlier(parts[1])
    ringfold("merge", *parts, "-o", job.output)
    assert (Result.read(job.output).intensity[::2] == STALE).all()
    assert "begun again" in job.run(stack, "--shard", "0/2", "-o", parts[0], "--resume").stderr
