"""--shard and merge, and several GPUs in one process."""

import h5py
import numpy as np
import pytest
from experiment import assert_same_result, write_bliss_scan
from harness import DONE, MISSING, Result, counts, ringfold

pytestmark = pytest.mark.threads

JOB_FILE = (
    "[outputs.z]\nnpt = 20\nempty = -1\n[outputs.a]\nnpt = 10\nnpt_azim = 4\nnormalization = 3\n"
)


@pytest.fixture
def scan(job):
    name = write_bliss_scan(job.folder / "raw/set.h5", 1, counts(12))
    with h5py.File(job.folder / "raw/set.h5", "a") as file:
        file["1.1/measurement/y"] = np.repeat([1.0, 2, 3], 4)
        file["1.1/measurement/y"].attrs["units"] = "mm"
    return name


def run_shards(job, scan, count, *flags, code=0, stem="part"):
    parts = [job.folder / f"{stem}{index}.h5" for index in range(count)]
    for index, part in enumerate(parts):
        job.run(scan, "--shard", f"{index}/{count}", "-o", part, *flags, code=code)
    return parts


def merge(job, *parts, code=0):
    run = ringfold("merge", *parts, "-o", job.folder / "merged.h5", code=code)
    assert list(job.folder.glob("merged.h5*")) == ([] if code == 1 else [job.folder / "merged.h5"])
    return run.stderr


@pytest.mark.parametrize(
    ("count", "flags"),
    [
        (1, ""),
        (5, "--error-model poisson --monitor i0 --stack-stats"),
        (5, "--map 3 4 --zigzag --copy y --copy i0 --error-model poisson --job"),
        (2, "--map 3 4 --copy y --percentile 20 80 --radial-range 1 9"),
        (7, "--frames 1:11:2 --copy i0 --stack-stats"),
        (3, "--sum 3 --monitor i0"),
    ],
)
def test_merged_shards_are_the_result_of_one_job(job, scan, device, count, flags):
    flags = ["--device", device, *flags.split()]
    if flags[-1] == "--job":
        (job.folder / "job.toml").write_text(JOB_FILE)
        flags.append(job.folder / "job.toml")
    job.run(scan, *flags)
    merge(job, *reversed(run_shards(job, scan, count, *flags)))
    assert_same_result(job.folder / "merged.h5", job.output)
    resumed = job.run(scan, *flags, "-o", job.folder / "merged.h5", "--resume")
    assert "already complete" in resumed.stderr


def test_a_part_is_a_result_of_its_own_rows(job, scan):
    whole = job.integrate(scan)
    parts = run_shards(job, scan, 5)
    np.testing.assert_array_equal(Result.read(parts[2]).intensity, whole.intensity[4:7])
    merge(job, job.folder / "part*.h5")


def test_lost_frames_stay_lost_even_if_a_shard_has_no_others(job, scan):
    (job.folder / "raw/scan0001/eiger_0001.h5").unlink()
    parts = run_shards(job, scan, 4, code=None)
    assert "3 of 12 frames could not be read (3 missing" in merge(job, *parts, code=3)
    assert Result.read(job.folder / "merged.h5").status == [DONE] * 3 + [MISSING] * 3 + [DONE] * 6
    message = job.run(scan, "--shard", "1/4", code=3).stderr
    assert "frames 3 to 5: missing" in message


def test_merge_refuses_parts_that_are_missing_doubled_or_foreign(job, scan):
    parts = run_shards(job, scan, 5)
    assert "these are missing: 1 to 2, 4" in merge(job, parts[0], parts[3], code=1)
    assert "is part 1/5, and so is" in merge(job, *parts, parts[1], code=1)
    other_scan = write_bliss_scan(job.folder / "raw/set.h5", 2, counts(12, seed=1))
    for own, flags, words in (
        (scan, ["--shard", "4/5", "--npt", 41], "--npt was 40 and is now 41"),
        (scan, ["--shard", "4/6"], "one of 6 parts, and not of 5"),
        (other_scan, ["--shard", "4/5"], "the input has changed"),
        (scan, [], "is a whole result"),
    ):
        job.integrate(own, *flags)
        assert words in merge(job, *parts[:4], job.output, code=1)
    assert "is not a result of ringfold" in merge(job, job.folder / "raw/set.h5", code=1)
    assert "cannot open" in merge(job, *parts, job.folder / "absent.h5", code=1)


def test_merge_refuses_an_unfinished_part_and_loses_nothing(job, scan):
    parts = run_shards(job, scan, 2)
    before = parts[0].read_bytes()
    message = ringfold("merge", *parts, "-o", parts[0], "--overwrite", code=1).stderr
    assert "is one of the parts" in message
    assert parts[0].read_bytes() == before
    job.output.write_text("mine")
    assert "exists already" in ringfold("merge", *parts, "-o", job.output, code=1).stderr
    assert job.output.read_text() == "mine"
    with h5py.File(parts[1], "a") as file:
        file["entry/data/frame_status"][2] = 0
    assert "part1.h5: is unfinished" in merge(job, *parts, code=1)


@pytest.mark.readers
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("shard/count", 0),
        ("shard/index", -1),
        ("shard/whole_rows", 2**40),
        ("shard/whole_rows", 24),
        ("shard/scan_shape", [5, 5]),
        ("shard/zigzag", "yes"),
        ("shard/outputs", ["absent"]),
        ("shard/stack_sums", [1.0]),
        ("data/norm", [1.0]),
        ("data/I", [1.0]),
        ("data/frame_status", [1]),
        ("monitor/data", [1.0]),
        ("stack/sum", [1.0]),
    ],
)
def test_merge_refuses_an_altered_part(job, scan, name, value):
    parts = run_shards(job, scan, 2, "--monitor", "i0", "--stack-stats")
    with h5py.File(parts[1], "a") as file:
        del file["entry"][name]
        file["entry"][name] = value
    assert "part1.h5" in merge(job, *parts, code=1)


def test_merge_says_if_the_parts_were_rounded_differently(job, scan, devices):
    targets = devices["cpu"]["simd"]
    if len(targets) < 2:
        pytest.skip("this processor has one instruction set")
    first = run_shards(job, scan, 2, "--simd", targets[0])
    second = run_shards(job, scan, 2, "--simd", targets[1], stem="other")
    assert "round differently" in merge(job, first[0], second[1])


@pytest.mark.parametrize("shard", ["3/3", "1", "-1/2", "0/0", "a/b", "1/2/3"])
def test_refuses_a_shard(job, scan, shard):
    assert "must be I/N" in job.refusal(scan, f"--shard={shard}", code=2)


def test_resuming_tells_one_shard_from_another(job, scan):
    job.run(scan, "--shard", "0/2")
    assert "--shard was 0/2 and is now 1/2" in job.harmless_refusal(
        scan, "--shard", "1/2", "--resume"
    )


def test_two_cuda_devices_share_the_work_and_give_the_same_bits(job, devices):
    count = len(devices["cuda"]["devices"])
    assert "cannot be used" in job.refusal(
        job.stack(counts(1), "one.h5"), "--device", f"cuda:0,{count}"
    )
    if not count:
        pytest.skip(devices["cuda"]["unavailable"])
    scan, both = job.stack(counts(700)), f"cuda:0,{min(count - 1, 1)}"
    for threads in (1, 5):
        flags = ["--stack-stats", "--error-model", "poisson", "--threads", threads, "--overwrite"]
        job.run(scan, *flags, "--device", "cuda")
        message = job.run(scan, *flags, "--device", both, "-o", job.folder / "both.h5").stderr
        assert message.count("cuda:") == 2
        assert_same_result(job.folder / "both.h5", job.output)


def test_merging_keeps_the_names_of_hundreds_of_inputs(job):
    for number, frame in enumerate(counts(300)):
        np.save(job.folder / f"frame_{number:03}.npy", frame)
    frames = job.folder / "frame_*.npy"
    job.run(frames)
    merge(job, *run_shards(job, frames, 2))
    assert_same_result(job.folder / "merged.h5", job.output)
