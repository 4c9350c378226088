"""Cakes, units, ranges, profiles and uneven bins, against pyFAI where it has them."""

import tempfile

import h5py
import numpy as np
import pyFAI
import pytest
from harness import (
    DATA,
    PYFAI_TOLERANCE,
    SHAPE,
    Result,
    counts,
    needs_ram_disk,
    poni_text,
    ringfold,
)
from numpy.testing import assert_allclose
from pyFAI import units

pytestmark = pytest.mark.slow

SPLITS = ["no", "bbox", "full"]
POISSON = ["--error-model", "poisson-pyfai"]
RADIAL_UNITS = [
    *("r_mm", "r_m", "d_m", "d_nm", "d_A", "d*2_nm^-2", "d*2_A^-2", "log10(q.m)_None"),
    *("log(q.nm)_None", "log(1+q.nm)_None", "log(1+q.A)_None", "arcsinh(q.nm)_None"),
    *("arcsinh(q.A)_None", "qx_nm^-1", "qy_nm^-1"),
]


def pyfai_cake(poni, frame, shape, split, **options):
    # pyFAI's own sparse matrix gets its first pixel wrong with full splitting.
    method = (split, "histogram" if split == "full" else "csr", "cython")
    options = {"unit": "2th_deg", "error_model": "poisson", **options}
    return pyFAI.load(str(poni)).integrate2d(frame, shape[1], shape[0], method=method, **options)


def assert_like_cake(result, due, split, cells=np.s_[:, :]):
    assert_allclose(result.radial, due.radial, rtol=1e-7)
    assert_allclose(result.azimuthal, due.azimuthal, rtol=1e-7, atol=1e-9)
    # pyFAI splits in float32, which leaves up to 1e-5 of a pixel in cells that it misses. So its
    # weights are only good to 2e-4 in cells that hold a twentieth of a pixel or more.
    solid = due.count[cells] > (0.05 if split == "full" else 0)
    tolerance = 2e-4 if split == "full" else 1e-5
    assert solid.any()
    assert_allclose(result.intensity[0][cells][solid], due.intensity[cells][solid], rtol=tolerance)
    if result.errors is not None:
        assert_allclose(result.errors[0][cells][solid], due.sigma[cells][solid], rtol=tolerance)
    assert_allclose(result.norm[cells][~solid], due.sum_normalization[cells][~solid], atol=2e-5)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("orientation", [2, 3])
def test_cakes(job, device, split, orientation):
    config = {"pixel1": 172e-6, "pixel2": 150e-6, "max_shape": SHAPE, "orientation": orientation}
    job.poni.write_text(poni_text(config=config))
    frames = counts(1)
    flags = ["--npt", 30, "--npt-azim", 12, "--split", split, *POISSON, "--device", device]
    result = job.integrate(job.stack(frames), *flags, "--polarization", 0.9)
    due = pyfai_cake(job.poni, frames[0], (12, 30), split, polarization_factor=0.9)
    assert_like_cake(result, due, split)


def test_the_cake_of_the_benchmark(job, device):
    ringfold("simulate", "cake", "--frames", 1, "-o", job.folder)
    stack, poni = job.folder / "cake.h5", job.folder / "cake.poni"
    flags = ["--npt", 1000, "--npt-azim", 360, "--split", "bbox", "--unit", "q_nm^-1", *POISSON]
    result = job.integrate(stack, "--poni", poni, *flags, "--device", device)
    with h5py.File(stack) as file:
        due = pyfai_cake(poni, file[DATA][0], (360, 1000), "bbox", unit="q_nm^-1")
    assert_like_cake(result, due, "bbox")


@pytest.mark.parametrize("unit", RADIAL_UNITS)
def test_each_unit(job, unit):
    frames = counts(1)
    stack = job.stack(frames)
    for split in SPLITS[:2] if unit == "qy_nm^-1" else SPLITS:
        result = job.integrate(stack, "--unit", unit, "--split", split, *POISSON)
        result.assert_like_pyfai(job.poni, frames, split, unit)


def test_pixels_whose_outline_folds_are_split_by_length(job):
    """Here pyFAI gives one pixel the weights -24.6 and 25.6."""
    frames = counts(1)
    result = job.integrate(job.stack(frames), "--unit", "qy_nm^-1", *POISSON)
    due = pyFAI.load(str(job.poni)).integrate1d(
        frames[0], 40, unit="qy_nm^-1", method=("full", "csr", "cython"), error_model="poisson"
    )
    assert np.isclose(result.intensity[0], due.intensity, rtol=5e-5).sum() >= 34
    middle = np.s_[12:28]
    assert result.errors[0, middle].max() < 1.3 * np.median(result.errors[0, middle])
    assert due.sigma[middle].max() > 3 * np.median(due.sigma[middle])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_grazing_incidence(job, device, orientation):
    frames = counts(1)
    angles = {"incident_angle": 0.04, "tilt_angle": -0.1, "sample_orientation": orientation}
    flags = ["--unit", "qip_nm^-1", "--unit-azim", "qoop_A^-1", "--npt", 15, "--npt-azim", 11]
    flags += ["--incident-angle", np.degrees(0.04), "--tilt-angle", np.degrees(-0.1)]
    flags += ["--sample-orientation", orientation, "--split", "no", *POISSON, "--device", device]
    result = job.integrate(job.stack(frames), *flags)
    unit = tuple(units.get_unit_fiber(name, **angles) for name in ("qip_nm^-1", "qoop_A^-1"))
    assert_like_cake(result, pyfai_cake(job.poni, frames[0], (11, 15), "no", unit=unit), "no")
    assert result.stderr.count("warning") == 0


def test_a_strip_of_qoop(job):
    frames = counts(1)
    stack = job.stack(frames)
    flags = ["--unit", "qip_nm^-1", "--unit-azim", "qoop_nm^-1", "--azimuth-range", -2, 3]
    result = job.integrate(stack, *flags, "--split", "no", "--no-solid-angle")
    integrator = pyFAI.load(str(job.poni))
    qoop = integrator.center_array(SHAPE, units.get_unit_fiber("qoop_nm^-1"))
    assert_allclose(result.signal.sum(), frames[0][(qoop >= -2) & (qoop <= 3)].sum(), rtol=1e-6)


@pytest.mark.parametrize("split", SPLITS)
def test_ranges_in_1d(job, device, split):
    frames = counts(1)
    flags = ["--split", split, "--azimuth-range", -100, 35.5, *POISSON, "--device", device]
    stack = job.stack(frames)
    job.integrate(stack, *flags).assert_like_pyfai(
        job.poni, frames, split, azimuth_range=(-100, 35.5)
    )

    # pyFAI's end bins take in what lies outside, so it gets three more at each end.
    result = job.integrate(stack, *flags, "--radial-range", 3, 9, "--npt", 12)
    stretch = 9 * 2.0**-23
    step = (6 + stretch) / 12
    wider = (3 - 3 * step, (9 + stretch + 3 * step) / (1 + 2.0**-23))
    due = pyFAI.load(str(job.poni)).integrate1d(
        frames[0], 18, unit="2th_deg", method=(split, "csr", "cython"), error_model="poisson",
        radial_range=wider, azimuth_range=(-100, 35.5),
    )  # fmt: skip
    assert_allclose(result.radial, due.radial[3:-3], rtol=1e-12)
    assert_allclose(result.intensity[0], due.intensity[3:-3], rtol=PYFAI_TOLERANCE[split])
    assert_allclose(result.errors[0], due.sigma[3:-3], rtol=PYFAI_TOLERANCE[split])


@pytest.mark.parametrize("split", SPLITS)
def test_ranges_in_2d(job, split):
    frames = counts(1)
    flags = ["--npt", 12, "--npt-azim", 9, "--radial-range", 3, 9, "--azimuth-range", -100, 35]
    result = job.integrate(job.stack(frames), *flags, "--split", split, *POISSON)
    due = pyfai_cake(
        job.poni, frames[0], (9, 12), split, radial_range=(3, 9), azimuth_range=(-100, 35)
    )
    # With full splitting, pyFAI's squeezing of a pixel into the range reaches one bin further in.
    assert_like_cake(
        result, due, split, np.s_[2:-2, 2:-2] if split == "full" else np.s_[1:-1, 1:-1]
    )


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("limits", [(150, 210), (150, -150), (-210, -150)])
@pytest.mark.parametrize("cake", [[], ["--npt-azim", 6]])
def test_a_range_across_the_cut_is_like_one_that_is_turned_away_from_it(job, split, limits, cake):
    stack = job.stack(counts(1))
    flags = ["--split", split, "--radial-range", 1.5, 9, "--npt", 10, *cake]
    across = job.integrate(stack, *flags, "--azimuth-range", *limits)
    job.poni.write_text(poni_text(Rot3=0.2 + np.pi))
    turned = job.integrate(stack, *flags, "--azimuth-range", -30, 30)
    assert turned.norm.sum() > 50
    assert_allclose(across.norm, turned.norm, rtol=5e-5, atol=2e-5)
    assert_allclose(across.signal, turned.signal, rtol=5e-5, atol=2e-3)
    if cake:
        assert_allclose(across.azimuthal, turned.azimuthal + 180, rtol=1e-6)


@pytest.mark.parametrize("split", SPLITS)
def test_an_azimuthal_profile(job, device, split):
    frames = counts(1)
    flags = ["--unit", "chi_deg", "--npt", 24, "--split", split, "--device", device]
    stack = job.stack(frames)
    result = job.integrate(stack, *flags)
    method = (split, "histogram" if split == "full" else "csr", "cython")
    integrator = pyFAI.load(str(job.poni))
    due = integrator.integrate_radial(frames[0], 24, 1, method=method, radial_unit="2th_rad")
    assert_allclose(result.radial, due.radial, rtol=1e-7)
    assert_allclose(result.intensity[0], due.intensity, rtol=2e-4 if split == "full" else 1e-5)

    ring = ["--radial-range", 4, 7, "--azimuth-range", 0, 360]
    profile = job.integrate(stack, *flags, *ring, "--radial-unit", "q_nm^-1")
    cake_flags = ["--unit", "q_nm^-1", "--npt", 1, "--npt-azim", 24, *flags[4:]]
    cake = job.integrate(stack, *cake_flags, *ring)
    np.testing.assert_array_equal(profile.intensity, cake.intensity[..., 0])
    assert_allclose(profile.radial, np.arange(7.5, 360, 15), rtol=1e-6)


def test_logarithmic_bins_and_given_edges_without_splitting(job, device):
    frames = counts(1)
    stack = job.stack(frames)
    q = pyFAI.load(str(job.poni)).center_array(SHAPE, "q_A^-1")
    flags = ["--unit", "q_A^-1", "--split", "no", "--no-solid-angle", "--device", device]
    (job.folder / "edges.txt").write_text("# q\n0.1 0.15\n0.4\t0.45 # a peak\r\n1.2\n")
    for choice, due_edges in [
        (["--log-bins", "--npt", 9, "--radial-range", 0.1, 1], np.geomspace(0.1, 1, 10)),
        (["--log-bins", "--npt", 9], np.geomspace(q.min() * (1 - 1e-12), q.max() * (1 + 1e-7), 10)),
        (["--edges", job.folder / "edges.txt"], [0.1, 0.15, 0.4, 0.45, 1.2]),
    ]:
        result = job.integrate(stack, *flags, *choice)
        with h5py.File(job.output) as file:
            assert_allclose(file["/entry/data/radial_axis_edges"], due_edges, rtol=2e-7)
        np.testing.assert_array_equal(result.norm, np.histogram(q, due_edges)[0])
        assert_allclose(
            result.signal[0], np.histogram(q, due_edges, weights=frames[0] * 1.0)[0], 1e-6
        )


@pytest.mark.parametrize("split", ["bbox", "full"])
def test_uneven_bins_hold_what_the_even_bins_within_them_do(job, split):
    stack = job.stack(counts(1))
    even = job.integrate(stack, "--split", split, "--radial-range", 2, 10, "--npt", 32)
    with h5py.File(job.output) as file:
        edges = file["/entry/data/radial_axis_edges"][:]
    chosen = [0, 1, 3, 10, 11, 32]
    np.savetxt(job.folder / "edges.txt", edges[chosen])
    uneven = job.integrate(stack, "--split", split, "--edges", job.folder / "edges.txt")
    assert_allclose(uneven.signal[0], np.add.reduceat(even.signal[0], chosen[:-1]), rtol=1e-5)


def test_a_pixel_on_the_beam_has_no_logarithm_and_is_left_out(job):
    job.poni.write_text(poni_text(Poni1=0, Poni2=0, Rot1=0, Rot2=0, Rot3=0))
    result = job.integrate(job.stack(counts(1)), "--unit", "log(q.nm)_None", "--no-solid-angle")
    assert np.isfinite(result.radial).all()
    assert result.norm.sum() == pytest.approx(SHAPE[0] * SHAPE[1] - 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\n3\n2\n", "line 3: the edges must ascend"),
        ("1,5 2,5", "line 1: '1,5' is not a number"),
        ("1 nan", "'nan' is not a number"),
        ("# none\n4", "holds 1 edge"),
        ("100 120", "no unmasked pixel lies within"),
    ],
)
def test_bad_edges(job, text, cause):
    (job.folder / "edges.txt").write_text(text)
    assert cause in job.refusal(job.stack(counts(1)), "--edges", job.folder / "edges.txt")


def test_a_range_beside_the_detector_is_refused_with_the_range_that_it_has(job):
    message = job.refusal(job.stack(counts(1)), "--radial-range", 40, 50)
    assert "no unmasked pixel lies within" in message
    assert "in 2th_deg" in message


def test_an_empty_bin_is_told_from_a_measured_zero_by_its_sign(job, device):
    flags = ["--radial-range", 0, 30, "--device", device]
    job.run(job.stack(0 * counts(1)), *flags)
    result = Result.read(job.output)
    assert (result.intensity == 0).all()
    assert 0 < (result.norm == 0).sum() < 40
    np.testing.assert_array_equal(np.signbit(result.intensity[0]), result.norm == 0)


@pytest.mark.parametrize("frames", [5, pytest.param(220, marks=needs_ram_disk)])
def test_large_rows_on_a_ram_disk_are_the_same(job, frames):
    stack = job.stack(counts(frames))
    flags = [stack, "--npt", 1001, "--npt-azim", 77, *POISSON, "--normalization", 3]
    due = job.integrate(*flags)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        job.run(*flags, "-o", f"{folder}/out.h5")
        found = Result.read(f"{folder}/out.h5")
    assert found.intensity.tobytes() == due.intensity.tobytes()
    assert found.errors.tobytes() == due.errors.tobytes()
