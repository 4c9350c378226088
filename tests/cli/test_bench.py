"""`ringfold bench`, and the energy in a job's report. Speeds are never judged."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from experiment import wait_until, write_bliss_scan, write_experiment
from harness import DATA, PROGRAM, SHAPE, chunk_place, counts, overwrite_bytes, ringfold

pytestmark = pytest.mark.slow

WAYS = ["by offset", "memory map", "H5Dread_chunk"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def bench(job, tmp_path_factory):
    """Gives the profile, or the message of a refusal. Neither may change the job's folder."""
    report = tmp_path_factory.mktemp("bench") / "profile.json"

    def run(*arguments, code=0):
        defaults = {"--seconds": 0.2, "--threads": 2, "--device": "cpu", "--report": report}
        words = [word for item in defaults.items() if item[0] not in arguments for word in item]
        before = contents(job.folder)
        environment = {**os.environ, "TMPDIR": str(job.folder)}
        done = ringfold("bench", *arguments, *words, "--quiet", code=code, env=environment)
        assert contents(job.folder) == before
        if code:
            return done.stderr
        profile = json.loads(report.read_text())
        assert done.stderr == ""
        assert done.stdout.splitlines()[-1] == profile["verdict"]
        return profile

    return run


def cached_ways(profile):
    return {way["way"]: way["cached"] for way in profile["reading"]}


def assert_energy_adds_up(use, frames):
    if use["joules"] is None:
        assert use["note"].startswith("not measured: ")
        assert use["joules_per_frame"] is None
    elif use["joules_per_frame"] is not None:
        assert use["joules_per_frame"] == pytest.approx(use["joules"] / frames)


def test_a_profile_has_every_stage_and_adds_up(job, bench, device):
    scan = job.stack(counts(40))
    profile = bench(scan, "--poni", job.poni, "--npt", 40, "--threads", 3, "--device", device)
    stored = np.mean([chunk_place(scan, frame)[1] for frame in range(profile["sampled_frames"])])
    assert (profile["frames"], profile["shape"], profile["type"]) == (40, list(SHAPE), "uint16")
    assert profile["bytes_per_frame"] == pytest.approx(stored)
    assert [(way["way"], way["threads"]) for way in profile["reading"]] == [
        *((way, 3) for way in WAYS[:2]),
        *((way, 1) for way in WAYS),
    ]

    (own,) = profile["devices"]
    middle = ["decoding", "integrating"] if device == "cpu" else ["link", "gpu"]
    assert list(own["stages"]) == ["listing", "reading", *middle, "writing"]
    assert [run["threads"] for run in own["scaling"]] == [1, 2, 3]
    assert own["whole"] == own["scaling"][-1]
    for rate in [*own["stages"].values(), *own["scaling"], *cached_ways(profile).values()]:
        assert rate["frames_per_second"] == pytest.approx(rate["frames"] / rate["seconds"])
        assert rate["frames"] > 0
    for stage, size in (("reading", stored), ("writing", 40 * 4)):
        rate = own["stages"][stage]
        assert rate["bytes_per_second"] == pytest.approx(size * rate["frames_per_second"])
    assert own["limit"] in own["stages"]
    assert profile["verdict"].startswith(f"On {own['device']}, ")
    assert profile["verdict"].endswith(" would lift it.")
    assert (own["energy"]["gpu"] is None) == (device == "cpu")
    for use in filter(None, own["energy"].values()):
        assert_energy_adds_up(use, own["whole"]["frames"])


def test_without_an_input_a_stack_is_simulated(bench):
    profile = bench("--split", "no", "--frames", ":2")
    assert profile["simulated"]
    assert profile["shape"] == [2167, 2070]


def test_without_a_geometry_the_stand_in_is_named(job, bench):
    frames = counts(3, dtype="u4")
    frames[:, 10:12] = 2**32 - 1
    assert "without --poni" in bench(job.stack(frames))["notes"][0]


@pytest.mark.parametrize(
    "options",
    [
        "--npt-azim 8 --error-model poisson",
        "--percentile 50",
        "--map 3 4 --zigzag --stack-stats",
        "--sum 2 --frames 2:10",
    ],
)
def test_the_options_of_integrate_apply(job, bench, device, options):
    arguments = "--poni", job.poni, "--npt", 40, "--device", device, *options.split()
    profile = bench(job.stack(counts(12)), *arguments)
    stages = profile["devices"][0]["stages"]
    assert all(stage["frames_per_second"] > 0 for stage in stages.values())
    writing = stages["writing"]
    row_bytes = 40 * 4 * (16 if "azim" in options else 1)
    assert writing["bytes_per_second"] == pytest.approx(row_bytes * writing["frames_per_second"])
    assert profile["frames"] == (4 if "sum" in options else 12)


@pytest.mark.parametrize("layout", ["virtual", "tiles", "contiguous", "images"])
def test_every_layout_is_read_in_the_ways_that_it_allows(job, bench, layout):
    frames = counts(6)
    if layout == "virtual":
        scan = write_bliss_scan(job.folder / "master.h5", 1, frames)
    elif layout == "images":
        for number, frame in enumerate(frames):
            tifffile.imwrite(job.folder / f"{number}.tif", frame)
        scan = job.folder / "*.tif"
    else:
        tiles = {"chunks": (2, 16, 16), "compression": "gzip"}
        scan = job.stack(frames, **(tiles if layout == "tiles" else {"chunks": None}))
    profile = bench(scan)
    ways = cached_ways(profile)
    in_chunks = layout in ("virtual", "tiles")
    assert [ways[way]["frames_per_second"] is not None for way in WAYS] == [True, True, in_chunks]
    if not in_chunks:
        assert "not in HDF5 chunks" in ways["H5Dread_chunk"]["note"]
        size = (job.folder / "0.tif").stat().st_size if layout == "images" else frames[0].nbytes
        assert profile["bytes_per_frame"] == size


def test_of_a_folder_the_longest_scan_is_measured(job, bench):
    scans = write_experiment(job.folder / "raw")
    profile = bench(job.folder / "raw", "--poni", job.poni)
    assert profile["frames"] == 40
    assert f"of the {len(scans)} scans" in profile["notes"][0]


def test_a_ram_disk_is_not_taken_for_storage(job, bench):
    if not os.access("/dev/shm", os.W_OK):
        pytest.skip("there is no RAM disk")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        np.save(Path(folder, "scan.npy"), counts(4, (256, 256)))
        profile = bench(Path(folder, "scan.npy"))
    uncached = [own["uncached"] for own in (profile["devices"][0]["one_pass"], *profile["reading"])]
    assert {rate["frames_per_second"] for rate in uncached} == {None}


def test_lost_frames_are_noted_and_none_left_is_an_error(job, bench):
    scan = job.stack(counts(2))
    overwrite_bytes(scan, chunk_place(scan, 0)[0], b"\xff" * 16)
    assert f"{DATA}, frame 0" in " ".join(bench(scan)["notes"])
    assert "no frame could be read" in bench(scan, "--frames", 0, code=1)
    with h5py.File(job.folder / "unwritten.h5", "w") as file:
        file.create_dataset(DATA, (3, *SHAPE), "u2", chunks=(1, *SHAPE))
    assert "unwritten.h5" in bench(job.folder / "unwritten.h5", code=1)


def test_refusals(job, bench):
    scan = job.stack(counts(2))
    for flag in ("-o", "--resume", "--follow", "--shard", "--dry-run"):
        assert f"{flag} is not supported" in bench(scan, flag, code=2)
    for seconds in (0, -1, "nan", 1e9):
        assert "--seconds" in bench(scan, "--seconds", seconds, code=2)
    assert "need an INPUT" in bench("--poni", job.poni, code=2)
    assert "absent.h5" in bench(job.folder / "absent.h5", code=1)
    assert "absent: cannot make" in bench(scan, "--scratch", job.folder / "absent", code=1)
    assert "cannot be used" in bench(scan, "--device", "cuda:99", code=1)
    assert "exists already" in bench(scan, "--report", job.poni, code=1)
    for path in (scan, job.poni):
        message = bench(scan, "--poni", job.poni, "--report", path, "--overwrite", code=1)
        assert "is never replaced" in message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_and_leaves_nothing(job, number):
    scan = job.stack(counts(4))
    before = contents(job.folder)
    command = [PROGRAM, "bench", scan, "--seconds", "86400", "--scratch", job.folder, "--quiet"]
    command += ["--device", "cpu", "--report", job.folder / "profile.json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: list(job.folder.glob("ringfold-bench-*")), process)
            process.send_signal(number)
            assert process.wait(timeout=300) == 128 + number
        finally:
            process.kill()
        assert "interrupted" in process.stderr.read()
    assert contents(job.folder) == before


@pytest.mark.parametrize("kind", ["file", "folder", "follow"])
def test_a_jobs_report_has_the_energy_or_says_why_not(job, device, kind):
    scan, path = job.stack(counts(5), "raw/scan.h5"), job.folder / "report.json"
    arguments = {
        "file": [scan],
        "folder": [scan.parent, "-o", f"{job.folder}/results/"],
        "follow": [scan, "--follow", "--idle-timeout", 0.2],
    }[kind]
    job.run(*arguments, "--device", device, "--report", path)
    energy = json.loads(path.read_text())["energy"]
    assert_energy_adds_up(energy["cpu"], 5)
    assert (energy["gpu"] is None) == (device == "cpu")
    if energy["gpu"]:
        assert_energy_adds_up(energy["gpu"], 5)
