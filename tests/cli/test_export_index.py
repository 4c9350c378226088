"""The index beside numbered files, and the export of a folder."""

import csv
import shutil

import numpy as np
import pytest
from experiment import write_bliss_scan
from harness import add_fields, counts, level_frames, ringfold

pytestmark = pytest.mark.readers


def read_index(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_the_index_says_what_each_file_is(job):
    stacks = [
        add_fields(job.stack(counts(2), name), {"entry/row": kelvin, "entry/i0": [2, 4]})
        for name, kelvin in (("a.h5", [100, 150.5]), ("b\t.h5", [200, 250.25]))
    ]
    flags = ["--frames", "1:", "--copy", "row", "--monitor", "i0", "--thickness", 2]
    job.run(*stacks, *flags, "-o", job.folder / "=sum.h5")
    ringfold("export", job.folder / "=sum.h5", "--format", "xy", "-o", job.folder / "text")
    index = read_index(job.folder / "text/=sum.index.tsv")
    assert list(index[0]) == ["file", "row", "source", "frame", "row_", "monitor", "thickness"]
    assert [list(line.values()) for line in index] == [
        ["./=sum_00000.xy", "0", f"{job.folder}/a.h5", "1", "150.5", "4", "2"],
        ["./=sum_00001.xy", "1", f"{job.folder}/b\\t.h5", "0", "200", "2", "2"],
        ["./=sum_00002.xy", "2", f"{job.folder}/b\\t.h5", "1", "250.25", "4", "2"],
    ]


def test_sectors_and_joined_scans_get_columns_of_their_own(job):
    scans = [write_bliss_scan(job.folder / "bliss.h5", number, counts(1)) for number in (1, 2)]
    job.run(*scans, "--npt-azim", 2, "-o", job.folder / "cake.xy")
    index = read_index(job.folder / "cake.index.tsv")
    assert [(line["dataset"][:4], round(float(line["azimuth"]))) for line in index] == [
        (scan, azimuth) for scan in ("/1.1", "/2.1") for azimuth in (-90, 90)
    ]


def test_later_exports_add_to_the_index_and_never_replace_another_file(job):
    job.run(job.stack(counts(3)))
    folder = job.folder / "text"
    for form, frames in ("xy", "2"), ("xy", "0:2"), ("chi", "1"):
        ringfold("export", job.output, "--format", form, "--frames", frames, "-o", folder)
    (folder / "out_00000.xy").unlink()
    ringfold("export", job.output, "--format", "chi", "--frames", 1, "-o", folder, "--overwrite")
    index = folder / "out.index.tsv"
    names = [line["file"] for line in read_index(index)]
    assert names == ["out_00001.chi", "out_00001.xy", "out_00002.xy"]

    index.write_text("my notes")
    flags = [job.output, "--format", "csv", "-o", folder, "--overwrite"]
    assert "is no index that ringfold wrote" in ringfold("export", *flags, code=1).stderr
    assert index.read_text() == "my notes"
    assert not list(folder.glob("*.csv"))


@pytest.fixture
def done(job):
    """A folder with a.h5, hot/a.h5 and master.h5, whose rows are level at 1 to 4."""
    job.stack(level_frames([1, 2]), "raw/a.h5")
    job.stack(level_frames([3, 4]), "raw/hot/a.h5")
    job.run(job.folder / "raw", "--no-solid-angle", "-o", f"{job.folder}/done/")
    return job.folder / "done"


def levels_in(folder):
    return {
        str(path.relative_to(folder)): round(np.loadtxt(path)[0, 1])
        for path in folder.rglob("*.xy")
    }


def test_a_folder_is_mirrored_with_each_row_once(job, done):
    (done / "0.h5").symlink_to("a.h5")
    job.run(job.folder / "raw/a.h5", "--shard", "0/2", "-o", done / "part.h5")
    run = ringfold("export", done, "--format", "xy", "-o", done / "text")
    due = {"a_00000.xy": 1, "a_00001.xy": 2, "hot/a_00000.xy": 3, "hot/a_00001.xy": 4}
    assert levels_in(done / "text") == due
    assert len(list(done.rglob("*.index.tsv"))) == 2
    assert "part.h5: left out" in run.stderr
    assert "4 files" in run.stderr


def test_one_failure_does_not_stop_the_others(job, done):
    shutil.copy(done / "a.h5", done / "b.h5.partial")
    shutil.copy(done / "hot/a.h5", done / "a.nxs")
    (done / "cut.h5").write_bytes((done / "a.h5").read_bytes()[:40])
    flags = ["--format", "xy", "--mean", "--overwrite", "-o", job.folder / "text"]
    message = ringfold("export", done, *flags, code=3).stderr
    assert set(levels_in(job.folder / "text")) == {"a_mean.xy", "hot/a_mean.xy"}
    for cause in ("b.h5.partial: is unfinished", "cut.h5: ", "a.nxs: would be written as"):
        assert cause in message

    assert "holds no result" in ringfold("export", job.folder / "raw", *flags, code=1).stderr
    assert "must be a folder" in ringfold("export", done, "-o", done / "a.xy", code=2).stderr
    flags[1] = "xye"
    assert "none of its results" in ringfold("export", done, *flags, code=1).stderr
