"""Counters from headers, sidecars and logs."""

import gzip
import struct

import fabio
import h5py
import numpy as np
import pytest
import tifffile
from harness import DAMAGED, DONE, add_fields, edf_block, level_frames
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.readers

FRAME = level_frames([60])[0]


def monitors(job, *arguments, code=0):
    """What each row was divided by, going by its intensities. A lost row gives NaN."""
    result = job.integrate(*arguments, "--no-solid-angle", "--npt", 3, code=code)
    assert not np.isinf(result.intensity).any()
    assert result.status == [DAMAGED if np.isnan(row[0]) else DONE for row in result.intensity]
    return 60 / result.intensity[:, 1].astype(float)


def assert_monitors(job, due, *arguments):
    found = monitors(job, *arguments, code=3 if np.isnan(due).any() else 0)
    assert_allclose(found, due, rtol=1e-5)


def write_pilatus_tiff(path, seconds):
    lines = f"# 2026:01:02 10:00:00\r\n# Exposure_time {seconds:.7f} s\r\n# Tau = 124.0e-09 s\r\n"
    tifffile.imwrite(path, FRAME, description=lines, metadata=None)


def write_area_detector_tiff(path, seconds):
    tags = [(65010, "s", 0, "Date:May 1 10:00:00", True)]
    tags += [(65011, "s", 0, f"Exposure_time:{seconds}", True)]
    tifffile.imwrite(path, FRAME, extratags=tags, metadata=None)


def write_cbf(path, seconds):
    header = {"_array_data.header_contents": f"# Exposure_time {seconds} s\r\n# Flux 0"}
    fabio.cbfimage.CbfImage(FRAME.astype("i4"), header).write(str(path))


def write_packed_tiff(path, seconds):
    write_pilatus_tiff(path, seconds)
    path.write_bytes(gzip.compress(path.read_bytes()))


def with_sidecar(name_of, text, encoding="utf-8"):
    def write(path, seconds):
        tifffile.imwrite(path, FRAME)
        name_of(path).write_bytes(text.format(seconds).encode(encoding))

    return write


WRITERS = {
    "pilatus.tif": write_pilatus_tiff,
    "area.tif": write_area_detector_tiff,
    "pilatus.cbf": write_cbf,
    "packed.tif.gz": write_packed_tiff,
    "unit.edf": lambda path, seconds: path.write_bytes(
        edf_block(FRAME, EXPOSURE_TIME=f"{seconds} s")
    ),
    "list.edf": lambda path, seconds: path.write_bytes(
        edf_block(FRAME, counter_mne="mon Exposure_time", counter_pos=f"7 {seconds}")
    ),
    "perkin.tif": with_sidecar(
        lambda path: path.with_name(path.name + ".metadata"),
        "[metadata]\r\ndateString=2026.01.02 : 10:00\r\nExposure_time={}\r\n",
    ),
    "notes.tif": with_sidecar(
        lambda path: path.with_suffix(".txt"), "Run 3\nExposure_time\t: {}\n", "utf-16"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_counter_in_the_header_or_the_sidecar_of_each_image(job, name):
    stem, suffix = name.split(".", 1)
    for number, seconds in enumerate([0.5, 3, 0]):
        WRITERS[name](job.folder / f"{stem}_{number}.{suffix}", seconds)
    series = job.folder / f"*.{suffix}"
    assert_monitors(job, [0.5, 3, np.nan], series, "--monitor", "Exposure_time")
    assert "did you mean exposure_time?" in job.refusal(series, "--monitor", "Exposure_tim").lower()


@pytest.mark.parametrize(("order", "mark"), [("<", 1234), (">", 4321)])
def test_the_binary_header_of_a_marccd(job, order, mark):
    path = job.folder / "a.mccd"
    tifffile.imwrite(path, FRAME, description=" " * 3000, metadata=None, byteorder=order)
    content = bytearray(path.read_bytes())
    for offset, value in {1052: mark, 1680: 2500, 1708: -12_500}.items():
        struct.pack_into(order + "i", content, offset, value)
    path.write_bytes(content)
    assert_monitors(job, [2500], path, "--monitor", "exposure_time", "--copy", "start_phi")
    with h5py.File(job.output) as file:
        assert file["entry/monitor/data"].attrs["units"] == "ms"
        assert_array_equal(file["entry/scan/start_phi"], [-12.5])


def test_real_headers(job, real):
    pair = real / "pairs/sample-pilatus300kw"
    job.defaults["--poni"] = pair / "transfer.poni"
    names = ["Exposure_time", "ID RingCurrent", "Omega"]
    flags = [word for name in names for word in ("--copy", name)]
    job.integrate(pair / "original.tif", *flags, "--no-geometry-check", "--sensor-efficiency")
    with h5py.File(job.output) as file:
        found = {name: values[0] for name, values in file["entry/scan"].items()}
        assert file["entry/reduction/sensor"].asstr()[()] == "CdTe 1000"
    assert found == {"Exposure_time": 15, "ID_RingCurrent": 102.039077, "Omega": -91}


def test_an_image_without_the_key_is_lost_and_another_unit_is_refused(job):
    for number, keys in enumerate([{}, {"t": "2 s"}, {"t": "n/a"}]):
        (job.folder / f"{number}.edf").write_bytes(edf_block(FRAME, **keys))
    assert_monitors(job, [np.nan, 2, np.nan], job.folder / "*.edf", "--monitor", "t")
    (job.folder / "3.edf").write_bytes(edf_block(FRAME, t="2000 ms"))
    assert "3.edf: its t is '2000 ms'" in job.refusal(job.folder / "*.edf", "--monitor", "t")


def test_monitors_are_multiplied_frame_by_frame_and_then_summed(job):
    counters = {"entry/i0": [2, 5, -2, 3, 1e-40, 1], "entry/t": [3, 0.5, -1, 2, 1, 1]}
    flags = [add_fields(job.stack(level_frames([60] * 6)), counters), "--monitor", "i0"]
    assert_monitors(job, [6, 2.5, np.nan, 6, np.nan, 1], *flags, "--monitor", "t")
    assert_monitors(job, [8.5 / 2, np.nan, np.nan], *flags, "--monitor", "t", "--sum", 2)
    (job.folder / "job.toml").write_text('monitor = ["t", "t"]')
    job.defaults["--job"] = job.folder / "job.toml"
    assert_monitors(job, [9, 0.25, np.nan, 4, 1, 1], flags[0])
    assert_monitors(job, [2, 5, np.nan, 3, np.nan, 1], *flags)


LOGS = {
    "commas": "time,I0,I00\n10:00:01,2,7\n10:00:02,1500.5,7\n10:00:03,1.2e1,7",
    "a title that names it": "I0 log\nof today\n\ntime I0\n1 2\n2 1500.5\n3 12\n",
    "decimal commas": "sep=;\r\nZeit;i0\r\n1;2,0\r\n2;1.500,5\r\n;\r\n3;12\r\n;\r\n",
    "quotes": '\ufeff"a, b","I0 (nA)"\n"x ""y""","2"\nz,"1,500.5"\n,12\n',
    "tabs and units": "time\tI0\n[s]\t[nA]\n1\t2\n2\t1 500.5\n3\t12\n",
    "comments": "# I0 is in nA\n# time [s]  I0 [nA]\n 1   2\n# refill\n 2   1500.5\n 3  12\nend\n",
    "spec": "#F a.spec\n#S 1 loop\n#N 3\n#L Two Theta  I0  Epoch\n1 2 3\n1 1500.5 3\n1 12 3\n",
    "notes, total": 'note,I0,T\n,,(K)\n"two\nlines",2,1\n5" cell,1500.5,1\n,12,1\nTotal,1514.5\n',
    "restarted": "t,I0\n1,2\nt,I0\n2,1500.5\n3,12\n",
    "markdown": "| t | I0 |\n|---|---:|\n| 1 | 2 |\n| 2 | 1500.5 |\n| 3 | 12 |\n",
    "one column": "I0\r2\r1500,5\r12\r",
    "tabs to spare": "time\t\tI0\tT\n10:00:01\t2\t7\n10:00:02\t1500.5\t7\n10:00:03\t12\t7\n",
    "lined up with tabs": "time\t\tI0\n10:00:01\t2\n10:00:02\t1500.5\n10:00:03\t12\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", LOGS)
def test_a_log_as_people_save_it(job, name, encoding):
    log = job.folder / "log.csv"
    log.write_bytes(LOGS[name].removeprefix("\ufeff" * (encoding != "utf-8")).encode(encoding))
    stack = job.stack(level_frames([60] * 3))
    assert_monitors(job, [2, 1500.5, 12], stack, "--monitor", f"{log}::I0")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,I0\n1,2\n2,3\n", "log.csv::I0: holds 2 values, but there are 3 frames"),
        ("t,I0\n1,2\n2,3\n3,4\n4,5\n", "holds 4 values"),
        ("t,I1\n1,2\n", "has no column 'I0'; did you mean I1?"),
        ("I0,I0\n1,2\n1,2\n1,2\n", "line 1: has two columns named I0"),
        ("t,I0\n1,2\n2,high\n3,4\n", "line 3: its I0 is 'high', which is not a number"),
        ("t,I0\n1,2,5\n2,3,5\n3,4,5\n", "line 2: has 3 cells, but line 1 has 2 headings"),
        ("t I0 x\n1 2 3\n2 3\n3 4 5\n", "line 3: has 2 cells"),
        ("t;I0\n1;1,500\n2;2\n3;3\n", "'1,500', which may be 1500 or 1.5"),
        ("t;I0\n1;1.500\n2;2\n3;3\n", "'1.500', which may be 1.5 or 1500"),
        ("t\tI0\n1,5\t1.500\n2\t2\n3\t3\n", "'1.500', which may be 1.5 or 1500"),
        ("t,I0\n1,2 nA\n2,3 pA\n3,4 nA\n", "another unit"),
        ("t,I0\n1,2\nI0,t\n2,3\n3,4\n4,5\n", "line 3: has other headings than line 1"),
        ("#L t  I0\n1 2\n#L I0  t\n2 3\n3 4\n", "has other headings"),
        ("# I0 log\n# t I0\n1 2\n2 3\n3 4\n", "both line 1 and line 2 may be its headings"),
        ("PK\3\4\0\0", "save a spreadsheet as CSV"),
    ],
)
def test_a_log_that_is_wrong_or_ambiguous_is_refused(job, text, cause):
    log = job.folder / "log.csv"
    log.write_text(text)
    assert cause in job.refusal(job.stack(level_frames([60] * 3)), "--monitor", f"{log}::I0")


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?"])
def test_a_spreadsheets_error_is_an_absent_value_and_no_comment(job, error):
    log = job.folder / "log.csv"
    log.write_text(f"t,I0\n{error},2\n# a note\n2,{error}\n{error},4\n")
    assert_monitors(
        job, [2, np.nan, 4], job.stack(level_frames([60] * 3)), "--monitor", f"{log}::I0"
    )


def test_an_empty_cell_loses_its_row(job):
    log = job.folder / "log.csv"
    log.write_text("t,I0\n1,\n2,4\n3,NaN\n4\n")
    stack = job.stack(level_frames([60] * 4))
    assert_monitors(job, [np.nan, 4, np.nan, np.nan], stack, "--monitor", f"{log}::I0")
    assert "is an input of this job" in job.harmless_refusal(
        stack, "--monitor", f"{log}::I0", "--report", log
    )


def test_a_log_that_names_the_files_goes_by_their_names(job):
    for number in (8, 9, 10, 11):
        tifffile.imwrite(job.folder / f"a_{number}.tif", FRAME)
    log = job.folder / "log.csv"
    log.write_text("I0,image\n10,D:\\run\\a_10.tif\n7,other.tif\n8,D:\\run\\a_8.tif\n9,a_9\n")
    assert_monitors(job, [8, 9, 10, np.nan], job.folder / "a_*.tif", "--monitor", f"{log}::I0")

    stacks = [job.stack(level_frames([60] * 2), name) for name in ("b.h5", "c.h5")]
    log.write_text("file,I0\nc.h5,3\nc.h5,4\nb.h5,5\n")
    assert_monitors(job, [5, 5, 3, 4], *stacks, "--monitor", f"{log}::I0")
    log.write_text("sample,I0\nb,3\nwater,4\n")
    assert "b.h5: holds 1 value" in job.refusal(stacks[0], "--monitor", f"{log}::I0")
    log.write_text("file,I0\nc.h5,3\nc.h5,4\nc.h5,5\n")
    assert "c.h5: holds 3 values" in job.refusal(*stacks, "--monitor", f"{log}::I0")
