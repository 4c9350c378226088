"""Text patterns, read back by parsers that follow the rules of GSAS-II's importers."""

import csv
import resource

import h5py
import numpy as np
import pytest
from harness import DONE, chunk_place, counts, overwrite_bytes, ringfold


def read_xye(path):
    """Comments precede the data; one with a q in it turns the axis into q."""
    lines = path.read_text("ascii").splitlines()
    assert ".chi" not in path.name
    while lines[0][0] in "'#!":
        assert "q" not in lines.pop(0)
    return points_of(lines)


def points_of(lines):
    points = np.array([[float(word) for word in line.split()] for line in lines])
    assert points.shape[1] in (2, 3)
    assert np.isfinite(points).all()
    assert (np.diff(points[:, 0]) > 0).all()
    # The import ends at a point that has counts but no error.
    assert (points[points[:, 1] > 0, 2:] > 0).all()
    return points


def read_chi(path):
    """Four header lines, of which one without "2-theta" may announce another dialect, or q."""
    lines = path.read_text("ascii").lower().splitlines()
    others = [line for line in lines[:4] if "2-theta" not in line]
    assert len(others) < 4
    assert not any("q " in line or "chi_2theta" in line for line in others)
    assert int(lines[3]) == len(lines) - 4
    return points_of(lines[4:])


def read_fxye(path):
    """A title, a BANK record and centidegrees. "name=value" in the title describes the sample."""
    *records, rest = path.read_bytes().decode("ascii").split("\r\n")
    assert (rest, {len(record) for record in records}) == ("", {80})
    assert "=" not in records[0]
    word, bank, channels, lines, binning, start, step, _, _, kind = records[1].split()
    assert (word, bank, binning, kind) == ("BANK", "1", "CONS", "FXYE")
    points = points_of(records[2:])
    assert int(channels) == int(lines) == len(points)
    assert float(start) == points[0, 0]
    assert float(step) == pytest.approx(np.diff(points[:, 0]).min())
    return points / [100, 1, 1]


def read_dat(path):
    """Every line of numbers is a point; an "=" marks a setting."""
    lines = path.read_text("ascii").splitlines()
    header = [line for line in lines if line.startswith("#")]
    assert [line for line in header if "=" in line] == ["# wavelength_angstrom = 1"]
    return points_of(lines[len(header) :])


def read_csv(path):
    """Only the first line may hold anything but numbers."""
    header, *rows = csv.reader(path.read_text("ascii").splitlines())
    assert header[1:] in (["I"], ["I", "sigma"])
    assert header[0][0] not in "=+-@"
    return points_of([" ".join(row) for row in rows])


READERS = {
    "xy": read_xye,
    "xye": read_xye,
    "dat": read_dat,
    "chi": read_chi,
    "fxye": read_fxye,
    "csv": read_csv,
}
POISSON = ["--error-model", "poisson"]


AS_STORED = ["--unit", "2th_deg"]


def export(job, form, *flags, result=None, code=0):
    """The patterns by name, and the messages."""
    folder = job.folder / "text" / form
    arguments = [result or job.output, "--format", form, "-o", folder, *flags]
    stderr = ringfold("export", *arguments, code=code).stderr
    return {path.stem: READERS[form](path) for path in sorted(folder.glob(f"*.{form}"))}, stderr


def refusal(job, form, *flags, result=None, code=1, **options):
    """The message of an export that must fail and leave everything as it was."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in job.folder.rglob("*")}

    before = contents()
    arguments = [result or job.output, "--format", form, "-o", job.folder / "text" / form, *flags]
    message = ringfold("export", *arguments, code=code, **options).stderr
    assert contents() == before
    assert "HDF5-DIAG" not in message
    return message


def assert_points(points, keep, x, *columns):
    assert points.shape == (np.count_nonzero(keep), 1 + len(columns))
    np.testing.assert_allclose(points[:, 0], x[keep], rtol=1e-11)
    for found, due in zip(points.T[1:], columns, strict=True):
        np.testing.assert_array_equal(found.astype("f4"), due[keep])


@pytest.mark.parametrize("form", READERS)
def test_each_format_holds_every_digit_and_no_empty_bin(job, form):
    result = job.integrate(job.stack(counts(2)), *POISSON, "--npt", 900, "--split", "no")
    assert 0 < np.count_nonzero(result.norm) < 900
    patterns, stderr = export(job, form, *AS_STORED)
    assert list(patterns) == ["out_00000", "out_00001"]
    assert stderr.startswith("2 files in ")
    for frame, points in enumerate(patterns.values()):
        errors = [] if form in ("xy", "chi") else [result.errors[frame]]
        assert_points(points, result.norm > 0, result.radial, result.intensity[frame], *errors)


def test_radians_become_degrees_where_the_format_needs_them(job):
    result = job.integrate(job.stack(counts(1)), *POISSON, "--unit", "2th_rad")
    for form, x in (("fxye", np.degrees(result.radial)), ("dat", result.radial)):
        flags = ["--unit", "2th_rad"] if form == "dat" else []
        points = export(job, form, *flags)[0]["out_00000"]
        assert_points(points, result.norm > 0, x, result.intensity[0], result.errors[0])
    assert "# columns: 2th_rad I sigma\n" in (job.folder / "text/dat/out_00000.dat").read_text()


def test_a_format_says_what_the_result_lacks(job):
    stack = job.stack(counts(1))
    job.integrate(stack)
    for form in ("xye", "fxye"):
        assert f"out.h5: {form} needs errors" in refusal(job, form)
    result = job.integrate(stack, "--unit", "q_A^-1")
    for form in ("xy", "xye", "chi", "fxye"):
        assert "the axis is q_A^-1; give --unit 2th_deg, or write dat or csv" in refusal(job, form)
    points = export(job, "csv")[0]["out_00000"]
    assert_points(points, result.norm > 0, result.radial, result.intensity[0])
    assert (job.folder / "text/csv/out_00000.csv").read_text().startswith("q_A^-1,I\n")


@pytest.mark.parametrize("empty", [0, -1, "nan"])
def test_the_mean_skips_bins_that_one_frame_lacks_but_not_measured_zeros(job, empty):
    frames = counts(3)
    frames[0, :, 25:] = 999
    frames[1, 20:] = 0
    stack = job.stack(frames)
    flags = ["--error-model", "poisson-unbiased", "--dummy", 999, "--split", "no"]
    due = job.integrate(stack, *flags, "--npt", 300, "--empty", "nan")
    filled = ~np.isnan(due.intensity)
    assert (filled[1] & ~filled[0]).any()
    assert (due.intensity[1] == 0).any()

    job.integrate(stack, *flags, "--npt", 300, "--empty", empty)
    for frame, points in enumerate(export(job, "xye")[0].values()):
        assert_points(points, filled[frame], due.radial, due.intensity[frame], due.errors[frame])
    (mean,) = export(job, "dat", "--mean", *AS_STORED)[0].values()
    keep = filled.any(0)
    intensity, errors = due.intensity[:, keep].astype("f8"), due.errors[:, keep].astype("f8")
    np.testing.assert_allclose(mean[:, 1], np.nanmean(intensity, 0), rtol=1e-8)
    sigma = np.sqrt(np.nansum(errors**2, 0)) / filled.sum(0)[keep]
    np.testing.assert_allclose(mean[:, 2], sigma, rtol=1e-8)


def test_points_and_patterns_that_no_program_could_use_are_left_out_with_a_warning(job):
    frames = counts(2)
    frames[1] = 999
    result = job.integrate(job.stack(frames), *POISSON, "--dummy", 999)
    with h5py.File(job.output, "a") as file:
        file["entry/data/I_errors"][0, 7] = 0
        file["entry/data/I"][0, 9] = np.inf
    patterns, stderr = export(job, "xye")
    keep = ~np.isin(np.arange(40), [7, 9])
    assert list(patterns) == ["out_00000"]
    assert_points(patterns["out_00000"], keep, result.radial, result.intensity[0], result.errors[0])
    assert "1 point with an intensity but an error of 0" in stderr
    assert "1 pattern without a single point, the first being out_00001.xye" in stderr
    assert "nothing to write" in refusal(job, "xy", "--frames", 1)


def test_lost_frames_are_skipped_and_named(job):
    stack = job.stack(counts(6))
    for frame in (1, 2):
        overwrite_bytes(stack, chunk_place(stack, frame)[0] + 12, b"\x00\x01\x00\x00")
    result = job.integrate(stack, code=3)
    with h5py.File(job.output, "a") as file:
        file["entry/data/frame_status"][5] = 2
    patterns, stderr = export(job, "xy", "--quiet", code=3)
    assert list(patterns) == ["out_00000", "out_00003", "out_00004"]
    assert "left out 3 of 6 frames" in stderr
    assert stderr.splitlines()[1:] == ["  frames 1 to 2: damaged", "  frame 5: missing"]
    mean = export(job, "csv", "--mean", "--frames", "::2", code=3)[0]["out_mean"]
    np.testing.assert_allclose(mean[:, 1], result.intensity[[0, 4]].mean(0, "f8"), rtol=1e-8)
    assert list(export(job, "chi", "--frames", "-3:-1")[0]) == ["out_00003", "out_00004"]
    assert "none of these frames has a pattern" in refusal(job, "xy", "--frames", "1:3")
    assert "reaches past the 6 frames" in refusal(job, "xy", "--frames", 6)


def test_files_are_replaced_only_on_request_and_all_or_none(job):
    job.integrate(job.stack(counts(3)))

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert "File too large" in refusal(job, "xy", preexec_fn=limit_file_size)
    last = job.folder / "text/xy/out_00002.xy"
    last.parent.mkdir(parents=True)
    last.write_text("precious")
    assert "out_00002.xy: exists already" in refusal(job, "xy")
    assert "does not replace it" in refusal(job, "xy", "--overwrite")
    last.unlink()
    export(job, "xy", "--frames", 2)
    assert "out_00002.xy: exists already" in refusal(job, "xy")
    assert "File too large" in refusal(job, "xy", "--overwrite", preexec_fn=limit_file_size)
    assert len(export(job, "xy", "--overwrite")[0]) == 3
    (job.folder / "text/dat").touch()
    assert "dat: is not a folder" in refusal(job, "dat", *AS_STORED)


@pytest.mark.readers
def test_only_a_finished_result_is_exported(job):
    stack = job.stack(counts(2))
    job.integrate(stack)
    whole = job.output.read_bytes()
    assert "scan.h5: is not a result of ringfold" in refusal(job, "xy", result=stack)
    assert "geometry.poni: is not an HDF5" in refusal(job, "xy", result=job.poni)
    assert "'xls' is not supported" in refusal(job, "xls", code=2)
    job.partial.write_bytes(whole)
    assert "out.h5.partial: is unfinished" in refusal(job, "xy", result=job.partial)
    for name, values, message in [
        ("frame_status", [DONE, 0], "is unfinished"),
        ("frame_status", [DONE], "its frame_status is absent or has been altered"),
        ("norm", np.ones(39), "its norm is"),
        ("radial_axis", np.ones(40), "its radial_axis is"),
        ("I", np.ones(40), "its I is"),
    ]:
        job.output.write_bytes(whole)
        with h5py.File(job.output, "a") as file:
            del file["entry/data"][name]
            file["entry/data"][name] = values
        assert message in refusal(job, "xy")


@pytest.mark.parametrize("form", READERS)
def test_a_results_name_cannot_change_how_a_file_is_read(job, form):
    result = job.integrate(job.stack(counts(1)), *POISSON)
    name = "=Temp=500, wave q 1.chip\n1 2 3\r\nchi_2theta é" + "n" * 60
    path = job.output.rename(job.folder / f"{name}.h5")
    (points,) = export(job, form, *AS_STORED, result=path)[0].values()
    np.testing.assert_allclose(points[:, 0], result.radial, rtol=1e-11)


def test_fxye_keeps_uneven_bins(job):
    flags = ["--log-bins", "--radial-range", 1, 12]
    result = job.integrate(job.stack(counts(1)), *POISSON, *flags)
    assert np.ptp(np.diff(result.radial)) > 0.1
    points = export(job, "fxye")[0]["out_00000"]
    assert_points(points, result.norm > 0, result.radial, result.intensity[0], result.errors[0])


def test_named_outputs_and_the_sectors_of_a_cake(job):
    job.stack(counts(1))
    (job.folder / "job.toml").write_text("""
        inputs = "scan.h5"
        poni = "geometry.poni"
        output = "out.h5"
        npt = 30
        error_model = "poisson"
        [outputs.cake]
        npt_azim = 3
        [outputs.saxs]
        unit = "q_nm^-1"
        [outputs.ring]
        unit = "chi_deg"
        azimuth_range = [120, -120]
    """)
    ringfold("integrate", "--job", job.folder / "job.toml", "--device", "cpu")
    patterns, stderr = export(job, "xye")
    assert list(patterns) == [f"out_cake_00000_sector00{sector}" for sector in range(3)]
    assert "left out " in stderr
    assert "output saxs: xye needs 2theta" in stderr
    with h5py.File(job.output) as file:
        cake = {name: array[:] for name, array in file["entry/cake/data"].items()}
    assert (cake["norm"] == 0).any()
    for sector, points in enumerate(patterns.values()):
        columns = cake["I"][0, sector], cake["I_errors"][0, sector]
        assert_points(points, cake["norm"][sector] != 0, cake["radial_axis"], *columns)

    assert len(export(job, "dat", "--mean")[0]) == 2
    assert len(export(job, "dat", "--mean", "--name", "cake", *AS_STORED)[0]) == 2 + 3
    title = (job.folder / "text/dat/out_cake_mean_sector002.dat").read_text().splitlines()[0]
    assert title.endswith(f"at chi_deg {cake['azimuthal_axis'][2]:.6g}")
    assert list(export(job, "csv", "--name", "saxs")[0]) == ["out_saxs_00000"]
    assert "output saxs: xy needs 2theta" in refusal(job, "xy", "--name", "saxs")
    assert "choose from cake, ring, saxs" in refusal(job, "xy", "--name", "waxs")
