"""Areas, arrays as counters, results as backgrounds, and Result.export."""

import dataclasses
import pickle

import harness
import numpy as np
import pyFAI
import pytest
import ringfold
from numpy.testing import assert_allclose, assert_array_equal
from picture_reading import integrate, result_of, write_scan

SHAPE = (48, 52)


@pytest.mark.parametrize("split", ["bbox", "full"])
@pytest.mark.parametrize("unit", ["2th_deg", "chi_deg"])
def test_the_correlation_is_that_of_the_weights(job, split, unit):
    """Each frame lights one pixel, so the rows are the weights."""
    frames = np.eye(15 * 17, dtype="u2").reshape(-1, 15, 17)
    job.poni.write_text(harness.poni_text(Poni1=0.001, Poni2=0.0013))
    options = {"split": split, "unit": unit, "error_model": "poisson", "npt": 30}
    result = integrate(job, frames, **options)
    weights = result.intensity.astype("f8")
    due = np.nan_to_num(np.corrcoef(np.r_[weights, -weights].T))
    lags = result.correlation.shape[1]
    assert np.abs(np.triu(due, lags + 1)).max() < 1e-4
    for lag in range(1, lags + 1):
        assert_allclose(
            result.correlation[:, lag - 1], np.pad(due.diagonal(lag), (0, lag)), atol=1e-6
        )
    assert_array_equal(integrate(job, frames, **options, threads=1).correlation, result.correlation)
    folded = ringfold.Integrator(job.poni, **options)(frames[0])
    assert_array_equal(folded.correlation, result.correlation)


@pytest.mark.parametrize(("split", "npt"), [("full", 20), ("bbox", 12), ("full", 200), ("no", 20)])
@pytest.mark.slow
def test_the_error_of_an_area_is_its_scatter(job, device, split, npt):
    random = np.random.default_rng(0)
    angle = pyFAI.load(str(job.poni)).center_array(SHAPE, "2th_deg")
    cell, peak = 30 - angle, 200 * np.exp(-0.5 * ((angle - 6) / 0.7) ** 2)
    options = {"split": split, "npt": npt, "error_model": "poisson", "radial_range": (2, 9)}
    options |= {"poni": job.poni, "device": device, "quiet": True, "no_solid_angle": True}
    result = ringfold.integrate(random.poisson(cell + peak, (4000, *SHAPE)).astype("u2"), **options)
    value, sigma = result.area(4.03, 8.1)
    assert sigma.mean() / value.std() == pytest.approx(1, abs=0.05)
    if split != "no":
        independent = dataclasses.replace(result, correlation=0 * result.correlation)
        assert independent.area(4.03, 8.1).sigma.mean() / value.std() < 0.85


@pytest.mark.slow
def test_a_known_intensity_comes_back_within_its_errors(job):
    """Every correction is on, and each run has a background of its own."""
    job.poni.write_text(harness.poni_text(Distance=0.006, Wavelength=6.19921e-11))
    geometry = pyFAI.load(str(job.poni))
    solid = geometry.solidAngleArray(SHAPE)
    response = solid * geometry.polarization(SHAPE, 0.9)
    response *= np.expm1(-0.46785 / solid ** (1 / 3)) / np.expm1(-0.46785)
    slant = 1 / np.cos(geometry.center_array(SHAPE, "2th_rad"))
    random, monitor = np.random.default_rng(0), np.array([1, 3, 0.5])

    def frames(level, transmission):
        plate = (transmission - transmission**slant) / (np.log(transmission) * (1 - slant))
        return random.poisson(monitor[:, None, None] * level * plate * response).astype("u4")

    options = {"polarization": 0.9, "sensor": ("Si", 450), "error_model": "poisson"}
    options |= {"radial_range": (5, 45), "monitor": monitor}
    scores = []
    for _ in range(150):
        cell = integrate(job, frames(400, 0.8), transmission=0.8, **options)
        more = {"transmission": [0.4] * 3, "thickness": 2, "background": cell}
        value, sigma = integrate(job, frames(400 + 0.2 * 500, 0.4), **more, **options).area(10, 40)
        scores.append((value - 500 * 30) / sigma)
    assert np.abs(np.mean(scores)) < 0.25
    assert np.std(scores) == pytest.approx(1, abs=0.1)


def test_an_area_counts_the_parts_of_bins_and_knows_what_it_lacks():
    intensity = [[1, 2, 4, 8], [1, 2, -0.0, 8], [1, 2, 4, 8]]
    result = result_of(intensity, [0, 1, 3, 4, 5], status=[1, 1, 3])
    assert result.area(0.5, 3).sigma is None
    assert_array_equal(result.area(0.5, 3).value, [4.5, 4.5, np.nan])
    assert_array_equal(result.area(2, 5).value, [14, np.nan, np.nan])
    for low, high in (3, 1), (-1, 2), (1, 6), (np.nan, 1):
        with pytest.raises(ringfold.UsageError):
            result.area(low, high)


def test_an_area_has_the_shape_of_a_map_and_no_error_without_the_correlation(job):
    stack, options = write_scan(job), {"error_model": "poisson"}
    result = integrate(job, stack, map="auto", copy=["x", "y"], **options)
    for in_map, flat in zip(result.map.area(3, 5), result.area(3, 5), strict=True):
        assert_array_equal(in_map[::-1][~np.isnan(in_map[::-1])], flat)
    assert integrate(job, stack, npt_azim=3, split="no", **options).area(3, 5).sigma.shape == (
        12,
        3,
    )
    with pytest.raises(ringfold.UsageError, match="does not hold the correlation"):
        integrate(job, stack, npt_azim=3, **options).area(3, 5)


def test_arrays_serve_as_counters(job):
    frames, values = harness.counts((2, 2)), np.array([[1.0, 2], [4, 8]])
    stack = harness.add_fields(job.stack(frames), {"entry/i0": values})
    plain = integrate(job, stack).intensity
    result = integrate(job, stack, monitor=["i0", values], copy={"kelvin": values}, frames="1:")
    assert_allclose(result.intensity, (plain / values.reshape(4, 1) ** 2)[1:], rtol=1e-6)
    assert_array_equal(result.counters["kelvin"], [2, 4, 8])
    result = integrate(job, iter(frames.reshape(4, *harness.SHAPE)), thickness=[10, 20, 40, 80])
    assert_allclose(result.intensity, plain / values.reshape(4, 1), rtol=1e-6)
    with pytest.warns(ringfold.DataWarning, match="its monitor"):
        result = integrate(job, stack, monitor=np.ma.masked_equal(values, 2))
    assert result.frame_status.tolist() == [1, 3, 1, 1]
    with pytest.raises(ringfold.Error, match="holds 3 values, but there are 4 frames"):
        integrate(job, stack, monitor=[1, 2, 3])
    with pytest.raises(TypeError, match="monitor must be"):
        integrate(job, stack, monitor=2.0)


def test_a_result_in_memory_is_the_same_background_as_its_file(job):
    stack, options = write_scan(job), {"error_model": "poisson", "transmission": 0.5}
    cell = integrate(job, stack, frames="1:4", monitor="i0", output=job.folder / "c.h5", **options)
    due = integrate(job, stack, background=cell.path, background_scale=0.5, **options)
    found = integrate(job, stack, background=cell, background_scale=0.5, **options)
    assert_array_equal(found.intensity, due.intensity)
    assert_array_equal(found.sigma, due.sigma)
    folded = ringfold.Integrator(job.poni, npt=40)(harness.counts(12)[3])
    assert_allclose(integrate(job, stack, background=folded).intensity[3], 0, atol=1e-4)
    with pytest.raises(ringfold.Error, match="other bins"):
        integrate(job, stack, background=folded, npt=41)


@pytest.mark.parametrize("flags", [{}, {"mean": True, "unit": "q_A^-1"}, {"frames": [5, 2]}])
def test_export_writes_what_the_command_does(job, flags):
    stack, options = write_scan(job), {"error_model": "poisson", "copy": ["x", "y"], "map": (3, 4)}
    options |= {"background": integrate(job, stack, frames=0, error_model="poisson")}
    options |= {"transmission": np.linspace(0.2, 0.9, 12), "thickness": 2}
    result = pickle.loads(pickle.dumps(integrate(job, stack, **options)))
    integrate(job, stack, **options, output=job.folder / "result.h5")
    words = {"mean": ["--mean"], "unit": ["--unit", "q_A^-1"], "frames": ["--frames", "5,2"]}
    command = ["export", "result.h5", "--format", "xye", "-o", "due"]
    harness.ringfold(*command, *(word for name in flags for word in words[name]), cwd=job.folder)
    due = {path.name: path.read_text() for path in (job.folder / "due").iterdir()}
    paths = result.map.export(job.folder / "found", "xye", **flags)
    assert {path.name: path.read_text() for path in (job.folder / "found").iterdir()} == due
    assert {path.name for path in paths} == due.keys() - {"result.index.tsv"}
    with pytest.raises(FileExistsError):
        result.export(job.folder / "found", "xye", **flags)


def test_an_integrator_result_is_exported_as_it_is_now(job):
    result = ringfold.Integrator(job.poni, npt=9)(harness.counts((2, 3)))
    result.intensity[...] *= 2
    (path,) = result.export(job.folder / "one.xy", frames=4)
    assert_array_equal(np.loadtxt(path)[:, 1].astype("f4"), result.intensity[1, 1])
    for name in ("diffmap", "dioptas", "cansas"):
        assert result.export(job.folder, name)[0].stem == f"result_{name}"
    with pytest.raises(ringfold.UsageError, match="other shapes"):
        dataclasses.replace(result, intensity=result.intensity[:1]).export(job.folder / "a.xy")
