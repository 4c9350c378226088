"""Folders of scans, with a result for each."""

import json
import os
import shutil
import signal
import subprocess

import h5py
import numpy as np
import pytest
import tifffile
from experiment import (
    assert_like_single_jobs,
    results_in,
    wait_until,
    write_bliss_scan,
    write_dectris,
    write_experiment,
)
from harness import DONE, MISSING, PROGRAM, SHAPE, SLOW_FLAGS, Result, counts, write_stack

pytestmark = [pytest.mark.slow, pytest.mark.threads]


@pytest.fixture
def raw(job):
    return job.folder / "raw"


@pytest.fixture
def out(job):
    return job.folder / "processed"


def stamps(folder):
    return {name: (folder / name).stat().st_ino for name in results_in(folder) - {"master.h5"}}


@pytest.mark.parametrize("flags", [[], ["--stack-stats", "--error-model", "poisson"]])
def test_each_scan_is_found_once_and_gets_the_result_of_its_own_job(job, raw, out, device, flags):
    scans = write_experiment(raw)
    flags = [*flags, "--device", device]
    assert "72 frames of 5 scans" in job.run(raw, "-o", out, *flags).stderr
    assert_like_single_jobs(job, out, scans, *flags)


def test_the_master_file_moves_with_its_folder(job, raw, out):
    write_experiment(raw)
    job.run(raw, "-o", out)
    moved = out.rename(job.folder / "elsewhere")
    with h5py.File(moved / "master.h5") as master:
        assert master["sample a_set1_set1_2.1/data/I"].shape == (40, 40)
        assert master[master.attrs["default"]].attrs["NX_class"] == "NXentry"


def test_a_file_of_several_scans_needs_a_folder(job, raw, out):
    scans = {
        f"set_{n}.1.h5": write_bliss_scan(raw / "set.h5", n, counts(4, seed=n)) for n in (1, 2)
    }
    assert "holds several stacks" in job.refusal(raw / "set.h5")
    assert "holds several scans" in job.refusal(raw)
    job.run(raw / "set.h5", "-o", out, "--monitor", "i0")
    assert_like_single_jobs(job, out, scans, "--monitor", "i0")


def test_hard_links_are_scans_of_their_own_and_loops_are_not(job, raw, out):
    first = write_stack(raw / "0.h5", counts(3))
    for number in range(1, 70):
        os.link(first, raw / f"{number}.h5")
    (raw / "loop").symlink_to(raw)
    write_stack(raw / ".hidden/x.h5", counts(1))
    job.run(raw, "-o", out)
    assert results_in(out) == {f"{number}.h5" for number in range(70)} | {"master.h5"}
    due = job.integrate(first).intensity
    for number in range(70):
        np.testing.assert_array_equal(Result.read(out / f"{number}.h5").intensity, due)


def test_numbered_images_are_a_scan_and_the_mask_is_none(job, raw, out):
    raw.mkdir()
    for number, frame in enumerate(counts(12)):
        tifffile.imwrite(raw / f"{'ab'[number % 2]}_{number}.tif", frame)
    tifffile.imwrite(raw / "mask.tif", (counts(1)[0] > 100).astype("u1"))
    flags = ["--mask", raw / "mask.tif"]
    job.run(raw, "-o", out, *flags)
    assert_like_single_jobs(
        job, out, {f"{name}.h5": raw / f"{name}_*.tif" for name in "ab"}, *flags
    )


def test_a_folder_and_one_output_file_joins_the_scans(job, raw):
    frames = counts(6)
    write_stack(raw / "s10.h5", frames[4:])
    write_dectris(raw / "s2_master.h5", frames[:4])
    job.assert_reads(raw, frames)


def test_scans_of_different_shapes_and_masks_get_their_own_plans(job, raw, out, device):
    scans = {
        f"{n}.h5": write_stack(raw / f"{n}.h5", counts(5, (30 + n // 3, 40), seed=n))
        for n in range(5)
    }
    with h5py.File(raw / "1.h5", "a") as file:
        file["entry/instrument/detector/pixel_mask"] = (counts(1, (30, 40))[0] > 90).astype("u4")
    job.run(raw, "-o", out, "--device", device)
    assert_like_single_jobs(job, out, scans, "--device", device)
    assert not np.array_equal(Result.read(out / "0.h5").norm, Result.read(out / "1.h5").norm)


def test_bad_scans_do_not_stop_the_others_and_resuming_does_only_them(job, raw, out):
    scans = write_experiment(raw)
    whole = (raw / "plain.h5").read_bytes()
    (raw / "plain.h5").write_bytes(whole[:999])
    lima = raw / "sample a/set1/scan0001/eiger_0001.h5"
    lima.rename(job.folder / "late.h5")
    message = job.run(raw, "-o", out, "--report", job.folder / "report.json", code=3).stderr
    assert "of 5 scans, 1 failed and 1 lost frames" in message
    assert "plain.h5: cannot be opened as HDF5" in message
    assert "eiger_0001.h5 is missing" in message
    assert Result.read(out / "sample a/set1/set1_1.1.h5").status == [DONE] * 3 + [MISSING] * 3 + [
        DONE
    ]
    report = json.loads((job.folder / "report.json").read_text())
    assert [scan["state"] for scan in report["scans"]] == ["done", "failed", "done", "done", "done"]
    assert (report["done"], report["missing"]) == (50, 3)

    before = stamps(out)
    (raw / "plain.h5").write_bytes(whole)
    scans["sample a/set1/set1_11.1.h5"] = write_bliss_scan(
        raw / "sample a/set1/set1.h5", 11, counts(2)
    )
    assert (
        "21 frames of 2 scans (4 done earlier)"
        in job.run(raw, "-o", out, "--resume", code=3).stderr
    )
    assert before.items() <= stamps(out).items()

    (job.folder / "late.h5").rename(lima)
    assert "7 frames of 1 scan" in job.run(raw, "-o", out, "--resume").stderr
    assert_like_single_jobs(job, out, scans)
    assert "already complete" in job.run(raw, "-o", out, "--resume").stderr


def test_a_scan_that_cannot_be_written_does_not_stop_the_others(job, raw, out):
    write_experiment(raw)
    out.mkdir()
    (out / "b").write_text("mine")
    assert "b/run_master.h5" in job.run(raw, "-o", out, code=3).stderr
    assert (out / "b").read_text() == "mine"
    assert len(results_in(out)) == 6


def test_nothing_is_written_if_every_scan_fails(job, raw, out):
    write_experiment(raw)
    assert "5 failed" in job.refusal(raw, "-o", out, "--monitor", "absent")
    assert not out.exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_folder_resumes_to_the_same_bits(job, raw, out, stop):
    first = write_stack(raw / "0.h5", counts(20, (300, 300)))
    for number in range(1, 12):
        os.link(first, raw / f"{number}.h5")
    flags = SLOW_FLAGS
    with subprocess.Popen(
        [PROGRAM, *job.arguments(raw, "-o", out, *flags)], stderr=subprocess.PIPE
    ) as process:
        wait_until((out / "1.h5").exists, process)
        process.send_signal(stop)
        assert process.wait() == (130 if stop == signal.SIGINT else -9)
    assert not (out / "11.h5").exists()
    assert "done earlier" in job.run(raw, "-o", out, *flags, "--resume").stderr
    assert_like_single_jobs(job, out, {f"{n}.h5": raw / f"{n}.h5" for n in range(12)}, *flags)


def test_a_dry_run_lists_the_work_and_writes_nothing(job, raw, out):
    write_experiment(raw)
    lines = job.run(raw, "-o", out, "--dry-run").stdout.splitlines()
    assert not out.exists()
    assert lines[1] == f"{raw}/plain.h5::/entry/data/data -> {out}/plain.h5: 19 frames"
    assert [line.split("::")[1].split("/")[1] for line in lines[2:5]] == ["1.1", "2.1", "10.1"]
    assert lines[5:] == ["5 scans to do, with 72 frames"]
    job.run(raw, "-o", out)
    (out / "plain.h5").unlink()
    listed = job.run(raw, "-o", out, "--dry-run", "--resume").stdout
    assert listed.count("done already") == 4
    assert listed.endswith("1 scan to do, with 19 frames\n")
    assert "1 scan to do" in job.run(raw / "plain.h5", "--dry-run").stdout
    assert not job.output.exists()


def test_an_option_chooses_among_detectors(job, raw, out):
    write_bliss_scan(raw / "set.h5", 1, counts(4), "saxs")
    waxs = write_bliss_scan(raw / "set.h5", 1, counts(4, seed=1), "waxs")
    write_bliss_scan(raw / "set.h5", 2, counts(2), "saxs")
    message = job.run(raw, "-o", job.folder / "both", code=3).stderr
    assert "--detector chooses" in message
    assert "/1.1/instrument/saxs/data, /1.1/instrument/waxs/data" in message
    job.run(raw, "-o", out, "--detector", "waxs")
    assert_like_single_jobs(job, out, {"set_1.1.h5": waxs})
    job.assert_reads(raw / "set.h5", counts(4, seed=1), "--detector", "waxs")
    assert "no scans of the detector wax" in job.refusal(raw, "-o", out, "--detector", "wax")


def test_a_template_gives_a_beamlines_layout(job, raw, out):
    scan = write_bliss_scan(raw / "a/{stem}/set.h5", 3, counts(2))
    job.run(raw, "-o", out, "--output-template", "{folder}/xrd $x/{parent}_{entry}_{detector}.nxs")
    assert_like_single_jobs(job, out, {"a/{stem}/xrd $x/{stem}_3.1_eiger.nxs": scan})


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("{scan}.h5", "its fields are"),
        ("{stem.h5", "its fields are"),
        ("{stem}.h5", "both for"),
        ("master.h5", "the master file"),
        ("../{stem}{entry}.h5", "no file in the output folder"),
        ("{stem}{entry}/", "no file in the output folder"),
        ("/tmp/{stem}{entry}.h5", "cannot begin with /"),
    ],
)
def test_refuses_a_template(job, raw, out, template, words):
    write_experiment(raw)
    assert words in job.refusal(raw, "-o", out, "--output-template", template, code=2)


def test_names_that_would_collide_are_told_apart(job, raw, out):
    names = {"a.h5": "a.h5", "a_2.h5": "a.nxs", "master_2.h5": "master.h5"}
    scans = {name: write_stack(raw / own, counts(2, seed=len(name))) for name, own in names.items()}
    job.run(raw, "-o", out)
    assert_like_single_jobs(job, out, scans)


def test_nothing_that_is_there_is_lost(job, raw, out):
    write_experiment(raw)
    assert "is an input of this job" in job.harmless_refusal(raw, "-o", raw, "--overwrite")
    flags = ["-o", out, "--overwrite", "--report", raw / "b/run_data_000002.h5"]
    assert "is an input of this job" in job.harmless_refusal(raw, *flags)
    out.mkdir()
    shutil.copy(raw / "plain.h5", out / "master.h5")
    assert "not a master file of ringfold" in job.harmless_refusal(raw, "-o", out, "--overwrite")
    (out / "master.h5").unlink()
    job.run(raw, "-o", out)
    assert "exists already; --resume" in job.harmless_refusal(raw, "-o", out)


def test_results_within_the_raw_folder_are_not_taken_for_scans(job, raw):
    scans = write_experiment(raw)
    job.run(raw, "-o", raw / "one")
    job.run(raw, "-o", raw / "two")
    assert results_in(raw / "two") == {*scans, "master.h5"}


def test_a_later_job_adds_to_the_master_file(job, raw, out):
    scans = {name: write_stack(raw / name, counts(2)) for name in ("a.h5", "b.h5")}
    for scan in scans.values():
        job.run(scan, "-o", f"{out}/")
    assert_like_single_jobs(job, out, scans)


def test_shards_of_a_folder_take_whole_scans(job, raw, out):
    scans = write_experiment(raw)
    for index in range(7):
        job.run(raw, "-o", out, "--shard", f"{index}/7")
    assert_like_single_jobs(job, out, scans)


def test_refuses_a_folder_without_scans(job, raw, out):
    write_stack(raw / "table.h5", np.ones(SHAPE), "/1.1/mca")
    assert "raw: holds no scans" in job.refusal(raw, "-o", out)
    assert "needs a folder" in job.refusal(raw, "--output-template", "{stem}", code=2)
