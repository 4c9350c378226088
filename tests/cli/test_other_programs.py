"""Each format that is not text, loaded by the program that it is for."""

import json
import os
import subprocess

import fabio
import h5py
import numpy as np
import pyFAI
import pytest
import tifffile
from harness import ROOT, SHAPE, add_fields, chunk_place, counts, overwrite_bytes, ringfold
from numpy.testing import assert_allclose, assert_array_equal

READERS = ROOT / ".readers/bin/python"
POISSON = ["--error-model", "poisson"]
# The last bins lie beyond the detector.
WIDE = ["--radial-range", 1, 22]

pytestmark = pytest.mark.readers
needs_readers = pytest.mark.skipif(
    not (ROOT / ".readers/installed-requirements.txt").exists(),
    reason="./run test installs the readers",
)


def load(program, path):
    command = [READERS, ROOT / "tests/other_readers.py", program, path]
    home = {"HOME": str(path.parent), "XDG_CONFIG_HOME": str(path.parent)}
    run = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | home, timeout=280
    )
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout.splitlines()[-1])


def export(job, *flags, code=0):
    return ringfold("export", job.output, *flags, code=code, cwd=job.folder).stderr


def damaged(path, frame):
    overwrite_bytes(path, chunk_place(path, frame)[0], b"\xff" * 20)
    return path


@pytest.mark.slow
@needs_readers
@pytest.mark.parametrize("unit", ["q_nm^-1", "2th_deg"])
def test_sasview_loads_each_row_as_a_curve(job, unit):
    stack = add_fields(damaged(job.stack(counts(3)), 1), {"entry/kelvin": [80, 90, 100.5]})
    flags = [*POISSON, *WIDE, "--unit", unit, "--thickness", 1, "--copy", "kelvin"]
    result = job.integrate(stack, *flags, code=3)
    export(job, "--format", "cansas", "-o", ".", code=3)
    curves = load("sasview", job.folder / "out_cansas.h5")
    filled, x = result.norm > 0, result.radial
    q_per_angstrom = x / 10 if unit == "q_nm^-1" else 4 * np.pi * np.sin(np.radians(x) / 2)
    assert not filled.all()
    assert curves[1]["title"] == "out_00002: scan.h5, frame 2, kelvin 100.5"
    for curve, row in zip(curves, (0, 2), strict=True):
        assert curve["errors"] == []
        assert curve["unit"] in ("cm^{-1}", "1/cm")
        assert_allclose(curve["x"], q_per_angstrom[filled], rtol=1e-12)
        assert_array_equal(curve["y"], result.intensity[row, filled])
        assert_array_equal(curve["dy"], result.errors[row, filled])


@pytest.mark.slow
@needs_readers
def test_the_batch_window_of_dioptas_loads_a_series_with_a_gap(job):
    frames = counts(5)
    for number in (0, 1, 2, 4):
        tifffile.imwrite(job.folder / f"a_{number}.tif", frames[number])
    flags = ["--unit", "2th_rad", "--radial-range", 0.02, 0.4, "--frames", "1:"]
    result = job.integrate(job.folder / "a_*.tif", *flags, code=3)
    export(job, "--format", "dioptas", "-o", "batch.nxs", code=3)
    batch = load("dioptas", job.folder / "batch.nxs")
    assert_array_equal(
        batch["data"], np.where(result.norm > 0, result.intensity, np.nan)[[0, 1, 3]]
    )
    assert_allclose(batch["binning"], np.degrees(result.radial))
    shown = [batch["files"][file] for file, _ in batch["pos_map"]]
    assert shown == [str(job.folder / f"a_{number}.tif") for number in (1, 2, 4)]
    assert_array_equal(batch["image"], frames[1, ::-1])


@pytest.mark.slow
@needs_readers
@pytest.mark.parametrize("unit", ["2th_deg", "q_nm^-1"])
def test_pyfai_and_pymca_load_a_zigzag_map_with_holes(job, unit):
    frames, slow, fast = counts(10), np.arange(10) // 4, [0, 1, 2, 3, 3, 2, 1, 0, 0, 1]
    stacks = [
        add_fields(job.stack(frames[own], name), {"entry/y": slow[own], "entry/x": fast[own]})
        for name, own in (("a.h5", slice(3)), ("b.h5", slice(3, None)))
    ]
    flags = ["--map", "auto", "--copy", "x", "--copy", "y", "--unit", unit, *WIDE, *POISSON]
    result = job.integrate(*stacks, *flags)
    export(job, "--format", "diffmap", "-o", "map.h5")
    due = np.zeros((3, 4, 40), "f4")
    due[slow, fast] = result.intensity
    assert_array_equal(load("pymca", job.folder / "map.h5"), due)
    shown = load("pyfai_viewer", job.folder / "map.h5")
    assert shown["type"] == "diffmap"
    assert_allclose(shown["x"], result.radial)
    assert_array_equal(shown["y"], result.intensity[5])
    assert_array_equal(shown["image"], frames[5])
    assert_allclose(shown["radial"], pyFAI.load(str(job.poni)).center_array(SHAPE, unit))
    with h5py.File(job.folder / "map.h5") as file:
        data = file["entry_0000/pyFAI/result"]
        assert_array_equal(data["map"], np.moveaxis(due, 2, 0))
        assert_array_equal(data["errors"][1, 2], result.errors[5])
        assert [data[axis].attrs["long_name"] for axis in ("slow", "fast")] == ["y", "x"]


@pytest.mark.parametrize(("form", "suffix"), [("edf", "edf"), ("tiff", "tif")])
def test_fabio_loads_cakes_with_their_axes(job, form, suffix):
    result = job.integrate(job.stack(counts(2)), "--npt-azim", 6, *POISSON)
    export(job, "--format", form, "-o", "cakes")
    export(job, "--frames", 1, "-o", f"one.{suffix}")
    assert f"out_00001.{suffix}\t1\t" in (job.folder / "cakes/out.index.tsv").read_text()
    for name in (f"cakes/out_00001.{suffix}", f"one.{suffix}"):
        image = fabio.open(str(job.folder / name))
        assert image.data.tobytes() == result.intensity[1].tobytes()
        header = image.header
        if form == "tiff":
            header = dict(line.split("=") for line in header["imageDescription"].splitlines())
        else:
            assert_array_equal(image.get_frame(1).data, result.errors[1])
        for unit, centres in ("2th_deg", result.radial), ("chi_deg", result.azimuthal):
            assert [float(header[unit + end]) for end in ("_min", "_max")] == list(centres[[0, -1]])


@pytest.mark.parametrize(
    ("form", "name", "flags"),
    [
        ("cansas", "a.h5", []),
        ("dioptas", "a.nxs", []),
        ("diffmap", "a.h5", ["--map", 1, 1]),
        ("tiff", "a.tif", ["--npt-azim", 3]),
        ("edf", "a.edf", ["--npt-azim", 3]),
    ],
)
def test_only_an_earlier_export_is_replaced(job, form, name, flags):
    stack = job.stack(counts(1))
    job.run(stack, *flags)
    words = ["--format", form, "-o", name]
    export(job, *words)
    assert "--overwrite replaces it" in export(job, *words, code=1)
    export(job, *words, "--overwrite")
    tifffile.imwrite(job.folder / "own.tif", counts(1))
    for own in (stack, job.output, job.folder / "own.tif"):
        (job.folder / name).write_bytes(own.read_bytes())
        assert "does not replace it" in export(job, *words, "--overwrite", code=1)
        assert (job.folder / name).read_bytes() == own.read_bytes()
    assert not list(job.folder.glob(".*"))


@pytest.mark.parametrize(
    ("made_with", "words", "cause"),
    [
        ("", "--format edf", "is for cakes"),
        ("--npt-azim 3", "--format cansas", "is for curves"),
        ("", "--format cansas --unit 2th_deg", "needs q_A^-1"),
        ("--unit q_nm^-1", "--format dioptas", "integrate with --unit 2th_deg"),
        ("--log-bins --npt-azim 3", "--format tiff", "bins of equal width"),
        ("", "--format diffmap", "integrate with --map"),
        ("--map 1 2", "--format diffmap --mean", "holds a whole map"),
        ("", "--format dioptas -o a.h5", "must end in .nxs"),
        ("", "-o a.h5", "--format is required"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(job, made_with, words, cause):
    job.run(job.stack(counts(2)), *made_with.split())
    before = set(job.folder.iterdir())
    output = [] if "-o" in words else ["-o", "exported"]
    assert cause in export(job, *words.split(), *output, code=None)
    assert set(job.folder.iterdir()) == before
