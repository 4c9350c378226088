"""ringfold.integrate and read_result, with the command line as the judge."""

import gc
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import h5py
import harness
import numpy as np
import pytest
import ringfold
from experiment import assert_like_single_jobs, wait_until, write_experiment
from harness import DAMAGED, DONE, SHAPE, SLOW_OPTIONS, chunk_place, counts, overwrite_bytes
from ringfold import _core, _options, _progress


def integrate(job, inputs, **options):
    return ringfold.integrate(inputs, **{"poni": job.poni, "npt": 40, "device": "cpu", **options})


def test_every_option_of_the_command_line_is_a_keyword():
    flags = set(
        re.findall(r"^\s+(?:-o,\s*)?--([a-z-]+)", harness.ringfold("integrate", "-h").stdout, re.M)
    )
    keywords = {"quiet", *_options.JobOptions.__optional_keys__}
    assert {flag.replace("-", "_") for flag in flags} - {"help"} == keywords
    assert {row[0] for row in _core.list_options()} == keywords - {"quiet"}


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        ("--error-model poisson --split bbox", {"error_model": "poisson", "split": "bbox"}),
        ("--npt-azim 7 --azimuth-range -90 90", {"npt_azim": 7, "azimuth_range": (-90, 90)}),
        ("--percentile 50 --frames 1:5:2", {"percentile": 50, "frames": slice(1, 5, 2)}),
        ("--percentile 20 80 --frames 3", {"percentile": (20, 80), "frames": np.int64(3)}),
        ("--sum 2 --no-solid-angle", {"sum": 2, "no_solid_angle": True, "flip_y": False}),
        ("--radial-range 2 30 --empty -1", {"radial_range": np.array([2, 30]), "empty": -1}),
    ],
)
def test_gives_the_bits_of_the_command_line(job, device, flags, keywords):
    scan = job.stack(counts(6))
    due = job.integrate(scan, *flags.split(), "--device", device)
    result = integrate(job, scan, device=device, mask=None, **keywords)
    assert result.intensity.tobytes() == due.intensity.tobytes()
    np.testing.assert_array_equal(result.sigma, due.errors)
    np.testing.assert_array_equal(result.radial, due.radial)
    np.testing.assert_array_equal(result.azimuthal, due.azimuthal)
    assert result.frame_status.tolist() == due.status
    assert result.radial_edges.size == result.radial.size + 1
    assert (result.unit, result.empty, result.path) == ("2th_deg", keywords.get("empty", 0), None)


def test_arrays_stand_in_for_files(job):
    scan = job.stack(counts(3))
    random = np.random.default_rng(1)
    arrays = {name: random.uniform(0.5, 2, SHAPE) for name in ("flat", "dark", "variance")}
    arrays["mask"] = np.asfortranarray(random.random(SHAPE) < 0.3)
    files = {name: job.image(name, array) for name, array in arrays.items()}
    (job.folder / "edges.txt").write_text("1 2 4 9")
    common = {"npt": None, "error_model": "variance"}
    due = integrate(job, scan, **files, edges=job.folder / "edges.txt", **common)
    result = integrate(job, scan, **arrays, edges=[1, 2, 4, 9], **common)
    np.testing.assert_array_equal(result.intensity, due.intensity)
    np.testing.assert_array_equal(result.sigma, due.sigma)
    assert result.radial_edges.tolist() == [1, 2, 4, 9]


def test_resuming_notices_that_an_array_changed(job):
    scan, mask = job.stack(counts(2)), np.zeros(SHAPE, bool)
    first = integrate(job, scan, mask=mask, output=job.output)
    again = integrate(job, scan, mask=mask, output=job.output, resume=True)
    np.testing.assert_array_equal(again.intensity, first.intensity)
    mask[3, 4] = True
    with pytest.raises(ringfold.Error, match="mask"):
        integrate(job, scan, mask=mask, output=job.output, resume=True)


def test_several_geometries_take_a_mask_each(job):
    scans = [job.stack(counts(2, seed=seed), f"{seed}.h5") for seed in (1, 2)]
    masks = [counts(1, seed=seed)[0] > 90 for seed in (3, 4)]
    flags = [word for i, mask in enumerate(masks) for word in ("--mask", job.image(f"m{i}", mask))]
    due = job.integrate(*scans, "--poni", job.poni, "--poni", job.poni, *flags)
    result = integrate(job, scans, poni=[job.poni, job.poni], mask=masks)
    np.testing.assert_array_equal(result.intensity, due.intensity)


def test_without_an_output_no_file_is_left(job, monkeypatch):
    scan = job.stack(counts(110))
    (job.folder / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(job.folder / "tmp"))
    before = set(job.folder.rglob("*"))
    # Large enough to be mapped.
    result = integrate(job, scan, npt=40_000, split="no")
    assert set(job.folder.rglob("*")) == before
    due = job.integrate(scan, "--npt", 40_000, "--split", "no")
    np.testing.assert_array_equal(result.intensity, due.intensity)


def test_changing_a_result_does_not_change_its_file(job):
    result = integrate(job, job.stack(counts(110)), npt=40_000, split="no", output=job.output)
    assert result.path == job.output
    before = job.output.read_bytes()
    result.intensity[:] = 5
    assert job.output.read_bytes() == before
    assert (pickle.loads(pickle.dumps(result)).intensity == 5).all()


@pytest.mark.parametrize("zigzag", [False, True])
def test_reads_maps_counters_and_stack_statistics(job, zigzag):
    frames = counts(6)
    scan = job.stack(frames)
    with h5py.File(scan, "a") as file:
        file["entry/data/slow"] = np.repeat([1.0, 2.0], 3)
        file["entry/data/slow"].attrs["units"] = "mm"
        file["entry/data/i0"] = [5.0, 3, 8, 1, 9, 2]
    result = integrate(
        job, scan, map=(2, 3), zigzag=zigzag, copy=["slow", "i0"], stack_stats=True,
        error_model="poisson", output=job.output,
    )  # fmt: skip
    with h5py.File(job.output) as file:
        np.testing.assert_array_equal(result.map.intensity, file["entry/map/I"])
        np.testing.assert_array_equal(result.map.sigma, file["entry/map/I_errors"])
    np.testing.assert_array_equal(result.map.intensity[1, 0], result.intensity[5 if zigzag else 3])
    assert np.shares_memory(result.map.intensity, result.intensity) != zigzag
    assert result.counters["i0"].tolist() == [5, 3, 8, 1, 9, 2]
    assert result.map.counters["slow"].tolist() == [1, 2]
    assert result.map.counters["i0"][1].tolist() == ([2, 9, 1] if zigzag else [1, 9, 2])
    np.testing.assert_array_equal(result.stack_stats["sum"], frames.sum(0))


def test_a_job_file_gives_named_outputs(job):
    job.stack(counts(2))
    (job.folder / "job.toml").write_text(
        'inputs = ["scan.h5"]\nponi = "geometry.poni"\noutput = "out.h5"\n'
        "[outputs.curve]\nnpt = 20\n[outputs.cake]\nnpt = 10\nnpt_azim = 4\n"
    )
    for result in ringfold.integrate(job=job.folder / "job.toml"), ringfold.read_result(job.output):
        assert result.path == job.output
        assert result.intensity.shape == result.outputs["curve"].intensity.shape == (2, 20)
        assert result.outputs["cake"].intensity.shape == (2, 4, 10)
        assert result.outputs["cake"].unit_azim == "chi_deg"


def test_lost_frames_give_a_warning_and_nan(job):
    scan = job.stack(counts(3))
    overwrite_bytes(scan, chunk_place(scan, 1)[0], b"\xff" * 16)
    with pytest.warns(ringfold.DataWarning, match=r"(?s)1 of 3 frames.*scan.h5.*frame 1") as caught:
        result = integrate(job, scan, output=job.output)
    assert caught[0].filename == __file__
    assert result.frame_status.tolist() == [DONE, DAMAGED, DONE]
    assert np.isnan(result.intensity).all(1).tolist() == [False, True, False]
    assert "1 of 3 frames not done" in repr(result)
    with pytest.warns(ringfold.DataWarning, match="1 of 3 frames"):
        ringfold.read_result(job.output)


def test_a_warning_that_is_an_error_stops_the_job(job):
    job.poni.write_text(harness.poni_text(Colour="red"))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(ringfold.DataWarning, match="Colour"):
            integrate(job, job.stack(counts(2)), output=job.output)
    assert not job.output.exists()


@pytest.mark.parametrize(
    ("keywords", "flags", "kind", "code"),
    [
        ({"npt": 0}, ["--npt", 0], ValueError, 2),
        ({"unit": "parsec"}, ["--unit", "parsec"], ringfold.UsageError, 2),
        ({"mask": "absent.npy"}, ["--mask", "absent.npy"], FileNotFoundError, 1),
        ({"frames": "5:9"}, ["--frames", "5:9"], ringfold.Error, None),
    ],
)
def test_errors_have_the_messages_of_the_command_line(job, keywords, flags, kind, code):
    scan = job.stack(counts(2))
    with pytest.raises(kind) as caught:
        integrate(job, scan, **keywords)
    assert job.refusal(scan, *flags, code=code).startswith(f"ringfold: {caught.value}")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_an_existing_output_is_kept(job):
    job.output.write_text("mine")
    with pytest.raises(FileExistsError, match=r"out\.h5"):
        integrate(job, job.stack(counts(2)), output=job.output)
    assert job.output.read_text() == "mine"


@pytest.mark.parametrize(
    ("keywords", "kind", "words"),
    [
        ({"npts": 5}, TypeError, "did you mean 'npt'"),
        ({"npt": 2.5}, TypeError, "npt must be an integer"),
        ({"npt": True}, TypeError, "npt must be an integer"),
        ({"npt": 2**40}, ValueError, "out of range"),
        ({"flip_y": "no"}, TypeError, "True or False"),
        ({"radial_range": (1, 2, 3)}, TypeError, "a pair"),
        ({"percentile": (1, 2, 3)}, ValueError, "percentile"),
        ({"unit": "q\0"}, ValueError, "NUL"),
        ({"mask": np.zeros((2, *SHAPE))}, ValueError, "one image"),
        ({"mask": np.zeros((3, 3))}, ringfold.Error, "<mask array>"),
        ({"flat": np.ones(SHAPE, complex)}, TypeError, "real numbers"),
        ({"poni": 5}, TypeError, "poni must be"),
        ({"resume": True}, ValueError, "--resume needs --output"),
    ],
)
def test_refuses_a_wrong_keyword(job, keywords, kind, words):
    with pytest.raises(kind, match=words):
        integrate(job, job.stack(counts(1)), **keywords)


def test_file_names_need_not_be_utf8(job):
    scan = job.stack(counts(2)).rename(job.folder / os.fsdecode(b"\xe9 $x.h5"))
    output = job.folder / os.fsdecode(b"\xff.h5")
    assert integrate(job, scan, output=output).path == output
    assert ringfold.read_result(os.fsencode(output)).intensity.shape == (2, 40)


def test_read_result_refuses_other_files(job):
    with pytest.raises(ringfold.Error, match=r"scan\.h5: is not a result"):
        ringfold.read_result(job.stack(counts(1)))
    integrate(job, job.folder / "scan.h5", output=job.output)
    with h5py.File(job.output, "a") as file:
        del file["entry/data/radial_axis_edges"]
    with pytest.raises(ringfold.Error, match="radial_axis_edges is absent"):
        ringfold.read_result(job.output)


LONG_JOB = {**SLOW_OPTIONS, "device": "cpu"}


def long_input(job):
    return [job.stack(counts(20, (300, 300)))] * 8


@pytest.fixture
def usual_ctrl_c():
    """Importing dask-jobqueue replaces the handler, and a shell's background job has none."""
    other = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, other)


@pytest.mark.usefixtures("usual_ctrl_c")
def test_ctrl_c_stops_a_job_that_can_be_resumed(job, monkeypatch):
    inputs = long_input(job)

    def press_ctrl_c(self, finished, frames):
        if finished:
            os.kill(os.getpid(), signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(_progress.Progress, "update", press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            integrate(job, inputs, output=job.output, **LONG_JOB)
    assert not job.output.exists()
    with pytest.warns(ringfold.DataWarning, match="pending"):
        partial = ringfold.read_result(job.partial)
    done = partial.frame_status == DONE
    assert 0 < done.sum() < done.size
    assert np.isnan(partial.intensity[~done]).all()

    result = integrate(job, inputs, output=job.output, resume=True, quiet=True, **LONG_JOB)
    np.testing.assert_array_equal(result.intensity[done], partial.intensity[done])
    np.testing.assert_array_equal(result.intensity[-20:], result.intensity[:20])


@pytest.fixture
def no_collections():
    """Python drops a KeyboardInterrupt that falls into a finalizer or a collector's callback."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("usual_ctrl_c", "no_collections")
def test_ctrl_c_at_any_moment_of_the_set_up_does_no_harm(job):
    scan = job.stack(counts(4, (900, 900)))
    due = integrate(job, scan).intensity
    for delay_seconds in np.geomspace(0.02, 0.5, 6):
        timer = threading.Timer(delay_seconds, os.kill, (os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            while timer.is_alive():
                integrate(job, scan, npt_azim=360, npt=2000, threads=1, quiet=True)
            integrate(job, scan)
    np.testing.assert_array_equal(integrate(job, scan).intensity, due)


def test_other_threads_run_during_a_job(job):
    inputs, seen = long_input(job), []
    worker = threading.Thread(
        target=lambda: integrate(job, inputs, output=job.output, quiet=True, **LONG_JOB)
    )
    # The interpreter then never takes the GIL from a thread.
    interval_seconds = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker.start()
        while worker.is_alive():
            seen.append(job.partial.exists())
            worker.join(0.002)
    finally:
        sys.setswitchinterval(interval_seconds)
    assert any(seen)
    assert job.output.exists()


@pytest.mark.parametrize(
    ("has_tqdm", "pattern"), [(True, r"100%.*160/160"), (False, r"\d+ of 160")]
)
def test_a_long_job_shows_its_progress(job, monkeypatch, capsys, has_tqdm, pattern):
    monkeypatch.setattr(_progress, "DELAY_SECONDS", 0)
    if not has_tqdm:
        monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    inputs = long_input(job)
    integrate(job, inputs, **LONG_JOB)
    assert re.search(pattern, capsys.readouterr().err)
    integrate(job, inputs[:2], quiet=True, **LONG_JOB)
    assert capsys.readouterr().err == ""


def test_importing_needs_numpy_alone():
    code = "import sys, ringfold; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    others = {name for name in loaded if name[0] != "_"} - sys.stdlib_module_names
    if "hdf5plugin" in others and Path(sys.base_prefix, "conda-meta").is_dir():
        pytest.skip("hdf5plugin shares our HDF5 here, and is imported on purpose")
    assert others - {"sitecustomize", "cython_runtime"} == {"numpy", "ringfold"}


def test_a_folder_of_scans_gives_a_summary(job):
    raw, out = job.folder / "raw", job.folder / "processed"
    scans = write_experiment(raw)
    options = {"poni": job.poni, "npt": 40, "device": "cpu", "output": out}
    with pytest.raises(ringfold.UsageError, match="integrate_scans"):
        ringfold.integrate(raw, **options)
    listed = ringfold.integrate_scans(raw, dry_run=True, **options)
    assert [(scan.state, scan.frames) for scan in listed.scans[:2]] == [
        ("waiting", 5),
        ("waiting", 19),
    ]
    with pytest.raises(ringfold.Error, match="5 failed"):
        ringfold.integrate_scans(raw, monitor="absent", **options)
    assert not out.exists()

    (raw / "broken.h5").write_text("no")
    with pytest.warns(ringfold.DataWarning, match="broken.h5: is not an HDF5 file"):
        summary = ringfold.integrate_scans(raw, **options)
    assert (summary.path, summary.integrated) == (out / "master.h5", 72)
    assert {scan.output for scan in summary.scans if scan.state == "done"} == {
        out / name for name in scans
    }
    assert_like_single_jobs(job, out, scans)
    (only,) = ringfold.integrate_scans(
        raw / "plain.h5", **{**options, "output": job.folder / "one.h5"}
    ).scans
    assert (only.state, only.frames, only.output) == ("done", 19, job.folder / "one.h5")


def test_the_rows_so_far_of_a_job_that_follows(job):
    scan = job.stack(counts(3), chunks=(1, *SHAPE), maxshape=(None, *SHAPE))
    command = [harness.PROGRAM, *job.arguments(scan, "--follow", "--idle-timeout", "inf")]
    with subprocess.Popen(command) as process:
        try:
            wait_until(job.partial.exists, process)
            wait_until(lambda: ringfold.read_result(job.partial).frame_status.size, process)
        finally:
            process.terminate()
    live = ringfold.read_result(job.partial)
    result = integrate(job, scan, follow=True, idle_timeout=0.1)
    np.testing.assert_array_equal(live.intensity, result.intensity, strict=True)
