"""A file that makes the HDF5 library crash or hang costs its own scan, and nothing else."""

import json

import h5py
import numpy as np
import pytest
from harmful_files import install_crashing_filter, write_harmful
from harness import DATA, SHAPE, Result, counts, ringfold

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _filter(job, monkeypatch):
    install_crashing_filter(job.folder, monkeypatch)


@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_a_single_file_gets_an_error_that_names_it(job, fault):
    path = write_harmful(job.folder / "bad.h5", fault)
    due = f"bad.h5: is damaged, and makes the HDF5 library {fault}"
    assert due in job.refusal(path)
    assert due in ringfold("compress", path, "-o", job.folder / "packed.h5", code=1).stderr
    assert not (job.folder / "packed.h5").exists()


@pytest.mark.parametrize(
    "command",
    [
        "integrate",
        "integrate --overwrite",
        "integrate --resume",
        "integrate --follow --idle-timeout 1",
        "cluster --workers 2",
    ],
)
def test_the_other_scans_of_a_folder_finish(job, command):
    frames = {name: counts(3, seed=ord(name)) for name in "aceg"}
    for name, own in frames.items():
        job.stack(own, f"raw/{name}.h5")
    if "--overwrite" in command:
        job.run(job.folder / "raw", "-o", job.folder / "done", "--npt", 7)
    for name, fault in {"b": "crash", "d": "hang", "f": "crash"}.items():
        write_harmful(job.folder / f"raw/{name}.h5", fault)
    name, *flags = command.split()
    report = job.folder / "report.json"
    words = job.arguments(job.folder / "raw", "-o", job.folder / "done", "--report", report, *flags)
    stderr = ringfold(name, *words[1:], code=3).stderr
    for name in "bdf":
        assert f"raw/{name}.h5: is damaged, and makes the HDF5 library" in stderr
    states = [scan["state"] for scan in json.loads(report.read_text())["scans"]]
    assert states == ["done", "failed"] * 3 + ["done"]
    for name, own in frames.items():
        result = Result.read(job.folder / f"done/{name}.h5")
        assert len(result.radial) == 40
        result.assert_like_pyfai(job.poni, own)
    written = {path.name for path in (job.folder / "done").iterdir()}
    assert written == {"a.h5", "c.h5", "e.h5", "g.h5", "master.h5"}


def test_a_result_that_was_there_before_is_still_not_replaced(job):
    job.stack(counts(2), "raw/a.h5")
    job.run(job.folder / "raw", "-o", job.folder / "done")
    write_harmful(job.folder / "raw/b.h5", "hang")
    assert "exists already" in job.harmless_refusal(job.folder / "raw", "-o", job.folder / "done")


def test_a_harmful_source_that_is_met_late_fails_its_scan(job):
    layout = h5py.VirtualLayout((202, *SHAPE), "u2")
    job.stack(counts(100), "good.h5")
    layout[:100] = layout[102:] = h5py.VirtualSource("good.h5", DATA, (100, *SHAPE))
    layout[100:102] = h5py.VirtualSource("bad.h5", DATA, (2, *SHAPE))
    write_harmful(job.folder / "bad.h5", "crash")
    with h5py.File(job.folder / "scan.h5", "w") as file:
        file.create_virtual_dataset(DATA, layout)
    assert "bad.h5: is damaged" in job.run(job.folder / "scan.h5", code=1).stderr
    assert not job.output.exists()
    job.stack(np.zeros((2, *SHAPE), "u2"), "mended.h5").replace(job.folder / "bad.h5")
    job.run(job.folder / "scan.h5", "--overwrite")
