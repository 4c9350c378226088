"""ringfold.compat gives pyFAI's numbers, within the tolerances of docs/numerics.md."""

import fabio
import numpy as np
import pyFAI
import pytest
from harness import REAL_DATA, counts
from hypothesis import given
from hypothesis import strategies as st
from pyFAI.containers import PolarizationDescription
from pyFAI.multi_geometry import MultiGeometry
from pyfai_cases import (
    ERRORS,
    LEAST_CELL_PIXELS,
    SPLITS,
    SUMS,
    assert_alike,
    assert_same,
    cake_method,
    csr,
    examples,
    our_integrator,
    pyfai_integrator,
    pyfai_load,
    random_config,
)
from ringfold import DataWarning, Error, compat

pytestmark = pytest.mark.slow

seeds = st.integers(0, 2**32)
splits = st.sampled_from(SPLITS)
units = st.sampled_from(["q_nm^-1", "q_A^-1", "2th_deg", "2th_rad", "r_mm"])
INNER = slice(1, -1)


def pyfai_multi_geometry(*arguments, **keywords):
    """Without its thread pool: the threads share a numexpr program, which corrupts the heap."""
    return MultiGeometry(*arguments, threadpoolsize=0, **keywords)


def corrections(*extra):
    names = ["mask", "dark", "flat", "dummy", "polarization_factor", "normalization_factor"]
    return st.sets(st.sampled_from([*names, "correctSolidAngle", *extra]))


def random_case(seed, names):
    """Our integrator, pyFAI's, a frame, and a value for each of the named arguments."""
    random = np.random.default_rng(seed)
    config, shape = random_config(random)
    frame = (random.poisson(random.choice([20, 1e4]), shape) + 10).astype(
        random.choice(["u2", "i4", "u4", "f4", "f8"])
    )
    values = {
        "mask": random.random(shape) < 0.2,
        "dark": random.uniform(0, 3, shape),
        "flat": random.uniform(0.5, 1.5, shape),
        "absorption": random.uniform(0.5, 1, shape),
        "variance": random.uniform(1, 50, shape),
        "dummy": 5,
        "polarization_factor": random.uniform(-1, 1),
        "normalization_factor": random.uniform(0.01, 1e4),
        "correctSolidAngle": False,
    }
    arguments = {name: values[name] for name in names}
    if "dummy" in names:
        frame[random.random(shape) < 0.1] = 4
        arguments["delta_dummy"] = 1.5
    return compat.load(config), pyfai_load(config), frame, arguments


@examples(150)
@given(seeds, splits, units, st.integers(1, 100), corrections("absorption", "variance"))
def test_curves_with_all_their_sums(seed, split, unit, npt, names):
    ours, theirs, frame, arguments = random_case(seed, names)
    arguments |= {"unit": unit, "method": csr(split), "error_model": "poisson"}
    found, due = (ai.integrate1d(frame, npt, **arguments) for ai in (ours, theirs))
    assert_alike(found, due, split, ["intensity", *ERRORS, *SUMS])
    assert found.error_model == due.error_model


def for_cakes(split, names):
    """pyFAI's `histogram`, the reference for `full`, spans masked pixels too."""
    return names - {"mask"} if split == "full" else names


@examples(100)
@given(seeds, splits, units, st.integers(2, 30), st.integers(2, 24), corrections("variance"))
def test_cakes_with_all_their_sums(seed, split, unit, rings, sectors, names):
    ours, theirs, frame, arguments = random_case(seed, for_cakes(split, names))
    arguments |= {"unit": unit, "method": cake_method(split), "error_model": "poisson"}
    found = ours.integrate2d(frame, rings, sectors, **arguments)
    if "dark" in names:
        # Some of pyFAI's cakes, unlike its curves, would add the dark to the Poisson variance.
        arguments.setdefault("variance", frame.astype("f4"))
    due = theirs.integrate2d(frame, rings, sectors, **arguments)
    assert_alike(found, due, split, ["intensity", *ERRORS, *SUMS])


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning:pyFAI")
@examples(50)
@given(seeds, splits, st.integers(2, 24), st.sampled_from(["chi_deg", "chi_rad"]), corrections())
def test_azimuthal_profiles(seed, split, npt, unit, names):
    ours, theirs, frame, arguments = random_case(seed, for_cakes(split, names))
    arguments |= {"unit": unit, "method": cake_method(split), "radial_unit": "2th_deg"}
    found, due = (ai.integrate_radial(frame, npt, 10, **arguments) for ai in (ours, theirs))
    # In a sector with a sliver of a pixel, as in such a cell, pyFAI's rounding decides.
    bins = due.count >= LEAST_CELL_PIXELS if split == "full" else None
    assert_alike(found, due, split, ["intensity", "sum_signal", "sum_normalization", "count"], bins)


@examples(50)
@given(seeds, splits, st.floats(-180, -20), st.floats(20, 179))
def test_ranges_but_for_the_end_bins_which_pyfai_overfills(seed, split, low, high):
    frame = counts(1, seed=seed)[0]
    ranges = {"radial_range": (3, 11), "azimuth_range": (low, high), "method": csr(split)}
    found, due = (
        ai.integrate1d(frame, 12, **ranges) for ai in (our_integrator(), pyfai_integrator())
    )
    assert_alike(found, due, split, ["intensity", "count"], INNER)


@pytest.mark.parametrize(
    ("unit", "azimuth_range"),
    [("chi_deg", (-100, 40)), ("chi_rad", (-2, 1)), ("qy_nm^-1", (-5, 6))],
)
def test_a_cakes_azimuth_range_is_in_its_second_unit(unit, azimuth_range):
    arguments = {"unit": ("q_nm^-1", unit), "azimuth_range": azimuth_range, "method": csr("no")}
    found, due = (
        ai.integrate2d(counts(1)[0], 10, 8, **arguments)
        for ai in (our_integrator(), pyfai_integrator())
    )
    assert_alike(found, due, "no", bins=INNER)


@pytest.mark.parametrize(("unit", "span"), [("chi_deg", (-90, 120)), ("chi_rad", (-1, 2))])
def test_a_curve_along_the_azimuth_takes_its_range_as_the_radial_one(unit, span):
    arguments = {"unit": unit, "radial_range": span, "method": csr("no")}
    found, due = (
        ai.integrate1d(counts(1)[0], 12, **arguments)
        for ai in (our_integrator(), pyfai_integrator())
    )
    assert_alike(found, due, "no", bins=INNER)


def test_grazing_incidence_units_bring_their_angles():
    angles = {"incident_angle": 0.02, "tilt_angle": -0.1, "sample_orientation": 6}
    pair = [pyFAI.units.get_unit_fiber(name, **angles) for name in ("qip_nm^-1", "qoop_nm^-1")]
    found, due = (
        ai.integrate2d(counts(1)[0], 9, 7, unit=pair, method=csr("no"))
        for ai in (our_integrator(), pyfai_integrator())
    )
    assert_alike(found, due, "no")


@pytest.mark.parametrize("pair", [PolarizationDescription(0.9, 0.4), [0.9, 0.4]])
def test_a_polarization_with_an_offset(pair):
    found, due = (
        ai.integrate2d(counts(1)[0], 9, 7, polarization_factor=pair)
        for ai in (our_integrator(), pyfai_integrator())
    )
    assert_alike(found, due, "bbox")


@examples(40)
@given(seeds, st.sampled_from(["azimuthal", "hybrid", "poisson"]), st.floats(0, 5))
def test_clipping_where_the_pixels_weigh_the_same(seed, model, thres):
    ours, theirs, frame, arguments = random_case(seed, ["correctSolidAngle", "mask"])
    frame[np.random.default_rng(seed).random(frame.shape) < 0.01] += 40
    arguments |= {"error_model": model, "thres": thres, "normalization_factor": 4}
    found, due = (ai.sigma_clip(frame, 6, **arguments) for ai in (ours, theirs))
    assert_alike(found, due, "no", ["intensity", "sigma", "sum_signal", "sum_normalization"])


def test_clipping_without_an_error_model_is_azimuthal():
    ai, frame = our_integrator(), counts(1)[0]
    frame[5, 5] = 60_000
    clipped = ai.sigma_clip(frame, 8)
    assert_same(clipped, ai.sigma_clip(frame, 8, error_model="azimuthal"))
    assert clipped.error_model == pyFAI.containers.ErrorModel.AZIMUTHAL
    assert clipped.count.sum() == frame.size - 1
    assert ai.sigma_clip(frame, 8, max_iter=0).count.sum() == frame.size


@examples(40)
@given(seeds, splits, st.sampled_from([50, 30, (20, 80), [90, 10]]), corrections("absorption"))
def test_percentiles(seed, split, percentile, names):
    ours, theirs, frame, arguments = random_case(seed, names - {"dummy"})
    # Equal values would be sorted in another order.
    frame = frame + np.random.default_rng(seed).uniform(0, 0.5, frame.shape)
    arguments |= {"percentile": percentile, "method": csr(split)}
    found, due = (ai.medfilt1d_ng(frame, 8, **arguments) for ai in (ours, theirs))
    assert_alike(found, due, split)


def test_a_median_leaves_dummies_out_as_pyfais_does_masked_pixels():
    frame = np.random.default_rng(0).uniform(10, 100, counts(1)[0].shape)
    frame[1:-1:3, 1:-1:4] = 0
    arguments = {"method": csr("no"), "radial_range": (0, 20)}
    found = our_integrator().medfilt1d_ng(frame, 8, dummy=0, **arguments)
    due = pyfai_integrator().medfilt1d_ng(frame, 8, mask=frame == 0, **arguments)
    assert_alike(found, due, "no")


@pytest.mark.parametrize("empty", [0, -7.5, np.nan])
def test_empty_bins(empty):
    ours, theirs = our_integrator(), pyfai_integrator()
    ours.empty = theirs.empty = empty
    found, due = (
        ai.integrate1d(counts(1)[0], 30, radial_range=(0, 60), error_model="poisson")
        for ai in (ours, theirs)
    )
    assert_alike(found, due, "bbox", ["intensity", *ERRORS], slice(1, None))
    assert found.count[-1] == 0
    assert np.signbit(found.intensity[-1]) == (empty < 0)


@pytest.mark.parametrize("split", SPLITS)
def test_the_azimuth_cut_at_zero(split):
    """The detector lies across 180 degrees, which is what the other cut is for."""
    placement = {"poni2": 0.012, "rot3": 0}
    ours, theirs = our_integrator(**placement), pyfai_integrator(**placement)
    for ai in (ours, theirs):
        ai.setChiDiscAtZero()
    frame = counts(1)[0]
    for span, bins in [(None, None), ((185, 200), INNER)]:
        arguments = {"azimuth_range": span, "polarization_factor": 0.9}
        found = ours.integrate2d(frame, 8, 6, method=csr(split), **arguments)
        assert found.azimuthal[0] > 90
        assert found.azimuthal[-1] > 180
        if span is None:
            assert found.count.sum() == pytest.approx(frame.size, rel=1e-6)
        # Without a range, pyFAI's other methods stop at 180 degrees.
        if span or split == "full":
            due = theirs.integrate2d(frame, 8, 6, method=cake_method(split), **arguments)
            assert_alike(found, due, split, bins=bins)


def several(seed, count, **arguments):
    random = np.random.default_rng(seed)
    configs, shapes = zip(*(random_config(random) for _ in range(count)), strict=True)
    frames = [random.poisson(100, shape) for shape in shapes]
    theirs = pyfai_multi_geometry(list(map(pyfai_load, configs)), **arguments)
    return compat.MultiGeometry(configs, **arguments), theirs, frames, random


@examples(40)
@given(seeds, st.integers(1, 3), splits, units, st.booleans())
def test_curves_of_several_geometries(seed, count, split, unit, solid_angle):
    ours, theirs, frames, random = several(seed, count, unit=unit)
    arguments = {
        "correctSolidAngle": solid_angle,
        "error_model": "poisson",
        "polarization_factor": 0.7,
        "normalization_factor": random.uniform(1, 9, count).tolist(),
        "lst_mask": [random.random(frame.shape) < 0.1 for frame in frames],
        "lst_flat": [random.uniform(0.5, 1.5, frame.shape) for frame in frames],
        "method": csr(split),
    }
    # The range that pyFAI would find can lose the pixel at its end to rounding.
    theirs.azimuth_range = -180, 180
    found, due = (multi.integrate1d(frames, 15, **arguments) for multi in (ours, theirs))
    # A range ends at a pixel's centre, and pyFAI keeps the part of that pixel that lies beyond.
    bins = None if split == "no" else slice(2, -2)
    assert_alike(found, due, split, ["intensity", *ERRORS, *SUMS], bins)
    np.testing.assert_allclose(ours.radial_range, theirs.radial_range, rtol=1e-7)


@examples(20)
@given(seeds, st.sampled_from(["no", "bbox"]))
def test_cakes_of_several_geometries(seed, split):
    ours, theirs, frames, random = several(seed, 2, empty=-1)
    arguments = {"lst_variance": [random.uniform(1, 9, frame.shape) for frame in frames]}
    found, due = (
        multi.integrate2d(frames, 10, 8, method=csr(split), **arguments) for multi in (ours, theirs)
    )
    assert_alike(found, due, split, ["intensity", *ERRORS, *SUMS], (INNER, INNER))
    if split == "no":
        assert found.count.sum() == sum(frame.size for frame in frames)


def test_several_geometries_across_180_degrees():
    ais = [our_integrator(poni2=0.012, rot3=rot3) for rot3 in (-0.1, 0.1)]
    multi = compat.MultiGeometry(ais, chi_disc=0)
    found = multi.integrate2d(counts(2), 10, 8, method=csr("no"))
    theirs = [pyfai_integrator(poni2=0.012, rot3=rot3) for rot3 in (-0.1, 0.1)]
    due = pyfai_multi_geometry(theirs, chi_disc=0)
    assert_alike(found, due.integrate2d(counts(2), 10, 8, method=csr("no")), "no", bins=INNER)
    assert 90 < multi.azimuth_range[0] < 180 < multi.azimuth_range[1] < 270


def test_geometries_without_pixels_in_the_range_add_nothing():
    tilts = [1.0, 0.0, 0.1, 0.2]
    masks = [None, None, np.ones(counts(1)[0].shape, bool), None]
    found, due = (
        kind([make(rot1=tilt) for tilt in tilts], "2th_deg", (1, 10), (-180, 180)).integrate1d(
            counts(4), 9, lst_mask=masks, method=csr("no")
        )
        for kind, make in [
            (compat.MultiGeometry, our_integrator),
            (pyfai_multi_geometry, pyfai_integrator),
        ]
    )
    assert_alike(found, due, "no", ["intensity", "count"], INNER)


def test_azimuthal_errors_see_the_step_between_two_geometries():
    """Two frames in one place are one ring of twice the pixels."""
    frames = counts(2) + np.array([0, 50], "u2")[:, None, None]
    multi = compat.MultiGeometry([our_integrator()] * 2)
    found = multi.integrate1d(frames, 1, False, error_model="azimuthal", method=csr("no"))
    np.testing.assert_allclose(found.std, frames.std(), rtol=2e-6)


def test_the_default_cake_of_several_geometries_has_more_bins_than_a_plan():
    """One geometry lies in the inner rings alone, one in the outer, and one across the middle."""
    ais = [our_integrator(poni1=poni1) for poni1 in (-0.01, -0.011, -0.012)]
    multi = compat.MultiGeometry(ais, azimuth_range=(-180, 180))
    frames = counts(3, (6, 7))
    fine, curve = multi.integrate2d(frames), multi.integrate1d(frames)
    assert fine.intensity.shape == (3600, 1800)
    np.testing.assert_allclose(fine.radial, curve.radial, rtol=1e-12)
    np.testing.assert_allclose(fine.sum_signal.sum(0), curve.sum_signal, rtol=2e-4)


def test_opencl_methods_run_on_cuda_or_are_refused(device, devices):
    ai, frame = our_integrator(), counts(1)[0]
    due = pyfai_integrator().integrate1d(frame, 20, error_model="poisson")
    method = "csr_ocl" if device == "cuda" else "csr_ocl_cpu"
    found = ai.integrate1d(frame, 20, error_model="poisson", method=method)
    assert found.compute_engine == f"ringfold on {device}"
    assert_alike(found, due, "bbox", ["intensity", *ERRORS, *SUMS])
    if not devices["cuda"]["devices"]:
        with pytest.raises(Error, match="OpenCL method runs on CUDA"):
            ai.integrate1d(frame, 20, method=("bbox", "csr", "opencl"))


@pytest.mark.parametrize("pair", ["lab6-pilatus100k", "agbh-pilatus1m"])
def test_real_frames_with_their_masks(real, pair):
    image, poni, mask = (
        next((real / "pairs" / pair).glob(f"*.{suffix}")) for suffix in ("cbf", "poni", "edf")
    )
    frame, mask = fabio.open(str(image)).data, fabio.open(str(mask)).data
    ours, theirs = compat.load(poni), pyfai_load(poni)
    found = ours.integrate1d(frame, 1000, mask=mask, error_model="poisson")
    both = (mask != 0) | (theirs.mask != 0)
    due = theirs.integrate1d(frame, 1000, mask=both, error_model="poisson")
    assert_alike(found, due, "bbox", ["intensity", *ERRORS, *SUMS])


UNUSABLE = ("xpdAcq_calib_info", "LaB6_30keV_P_cen_p30_w_003_v1.poni.v2", "Frelon2k")


@pytest.mark.parametrize(
    "name", sorted(str(path.relative_to(REAL_DATA)) for path in REAL_DATA.glob("**/*.poni")) or [""]
)
def test_real_calibrations_have_pyfais_attributes(real, name):
    if (real / name).stem in UNUSABLE:
        with pytest.raises(Error, match=(real / name).stem):
            compat.load(real / name)
        return
    ours, theirs = compat.load(real / name), pyfai_load(real / name)
    for key in ("dist", "poni1", "poni2", "rot1", "rot2", "rot3", "wavelength"):
        assert getattr(ours, key) == getattr(theirs, key)
    for key in ("pixel1", "pixel2", "energy") if theirs.wavelength else ("pixel1", "pixel2"):
        assert getattr(ours, key) == pytest.approx(getattr(theirs, key), rel=1e-12)
    assert ours.detector.orientation == theirs.detector.orientation
    if theirs.detector.shape:
        assert ours.detector.shape == theirs.detector.shape
    if theirs.mask is not None:
        np.testing.assert_array_equal(ours.mask, theirs.mask)
    assert compat.load(ours.get_config()).get_config() == ours.get_config()


def test_a_frame_of_another_readout_is_taken_with_a_warning():
    ai = compat.AzimuthalIntegrator(0.1, detector="Perkin", wavelength=1e-10)
    with pytest.warns(DataWarning, match="another readout"):
        found = ai.integrate1d(counts(1, (256, 256))[0], 20)
    pixel_m = ai.pixel1 * ai.detector.shape[0] / 256
    due = compat.AzimuthalIntegrator(0.1, pixel1=pixel_m, pixel2=pixel_m, wavelength=1e-10)
    assert_same(found, due.integrate1d(counts(1, (256, 256))[0], 20))
