"""Corrections, error models and outlier rejection."""

from itertools import pairwise

import h5py
import numpy as np
import pyFAI
import pytest
from harness import DATA, PYFAI_TOLERANCE, SHAPE, counts, poni_text, ringfold
from numpy.testing import assert_allclose

pytestmark = pytest.mark.slow

SPLITS = ["no", "bbox", "full"]
AS_IN_PYFAI = {"poisson": "poisson-pyfai"}


def spotty(shape=SHAPE, seed=0):
    random = np.random.default_rng(seed)
    frames = random.poisson(100, (1, *shape)).astype("i4")
    frames[random.random(frames.shape) < 0.01] += 3000
    return frames


def pyfai_weights(poni, frame, bins, split):
    """Each bin's pixels and their weights, and the solid angle."""
    integrator = pyFAI.load(str(poni))
    result = integrator.integrate1d(frame, bins, unit="2th_deg", method=(split, "csr", "cython"))
    weights, pixels, first = integrator.engines[result.method].engine.lut
    rows = [(pixels[a:b], weights[a:b].astype("f8")) for a, b in pairwise(first)]
    return rows, integrator.solidAngleArray(frame.shape).ravel()


@pytest.mark.parametrize("split", SPLITS)
def test_every_correction_at_once(job, device, split):
    random = np.random.default_rng(1)
    frames = counts(2) + 20
    images = {
        "flat": random.uniform(0.8, 1.2, SHAPE).astype("f4"),
        "dark": random.uniform(0, 9, SHAPE).astype("f4"),
        "absorption": random.uniform(0.3, 1, SHAPE).astype("f4"),
    }
    flags = [word for name in images for word in (f"--{name}", job.image(name, images[name]))]
    flags += ["--polarization", 0.8, "--polarization-offset", 25, "--normalization", 3.5]
    flags += ["--split", split, "--error-model", "poisson", "--device", device]
    stack = job.stack(frames)
    result = job.integrate(stack, *flags)
    polarization = pyFAI.load(str(job.poni)).polarization(SHAPE, 0.8, np.radians(25))
    options = {**images, "flat": images["flat"] * polarization, "normalization_factor": 3.5}
    result.assert_like_pyfai(job.poni, frames, split, **options)

    # pyFAI has no absorption in 2D.
    cake = job.integrate(stack, *flags, "--npt-azim", 8, "--azimuth-range", -180, 180)
    assert_allclose(cake.signal.sum(axis=1), result.signal, rtol=1e-5)
    assert_allclose(cake.norm.sum(axis=0), result.norm, rtol=1e-5)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("per_frame", [False, True])
def test_a_given_variance(job, device, split, per_frame):
    frames = counts(3)
    variances = np.random.default_rng(2).uniform(1, 300, frames.shape).astype("f4")
    variances[:, 5, 7] = np.nan
    if not per_frame:
        variances[:] = variances[0]
    given = job.image("variance", variances if per_frame else variances[0])
    flags = ["--error-model", "variance", "--variance", given, "--split", split]
    result = job.integrate(job.stack(frames), *flags, "--device", device)
    for row, (frame, variance) in enumerate(zip(frames, variances, strict=True)):
        due = pyFAI.load(str(job.poni)).integrate1d(
            frame, 40, unit="2th_deg", method=(split, "csr", "cython"), variance=variance
        )
        assert_allclose(result.intensity[row], due.intensity, rtol=PYFAI_TOLERANCE[split])
        assert_allclose(result.errors[row], due.sigma, rtol=PYFAI_TOLERANCE[split])


def test_a_variance_that_does_not_fit_is_refused(job):
    stack = job.stack(counts(3))
    for pixels, cause in [
        (np.ones((2, *SHAPE)), "holds 2 images"),
        (np.ones((4, 4)), "the variance is 4x4"),
        (-np.ones(SHAPE), "no usable pixel"),
    ]:
        assert cause in job.refusal(stack, "--variance", job.image("variance", pixels))


def test_hybrid_without_clipping_is_poisson(job, device):
    frames = counts(1)
    result = job.integrate(job.stack(frames), "--error-model", "hybrid", "--device", device)
    result.assert_like_pyfai(job.poni, frames)


@pytest.mark.parametrize("split", SPLITS)
def test_azimuthal_errors_are_the_scatter_about_the_mean(job, device, split):
    frames = spotty()
    flags = ["--error-model", "azimuthal", "--split", split, "--device", device]
    result = job.integrate(job.stack(frames), *flags)
    rows, solid_angle = pyfai_weights(job.poni, frames[0], 40, split)
    for index, (pixels, weights) in enumerate(rows):
        omega, x = weights * solid_angle[pixels], frames.ravel()[pixels] / solid_angle[pixels]
        scatter = np.sum((omega * (x - np.average(x, weights=omega))) ** 2)
        sums = [np.sum(omega**power) for power in (1, 2, 3)]
        freedom = max(1 - 2 * sums[2] / (sums[0] * sums[1]) + sums[1] / sums[0] ** 2, 1e-4)
        assert result.errors[0, index] == pytest.approx(
            np.sqrt(scatter / freedom) / omega.sum(), rel=PYFAI_TOLERANCE[split], abs=1e-9
        )


def with_freedom(due):
    """pyFAI's azimuthal errors, with one pixel fewer in the mean of the squares."""
    return due.sigma * np.sqrt(due.count / np.maximum(due.count - 1, 1))


def test_azimuthal_errors_are_pyfais_where_its_pixels_weigh_the_same(job, device):
    frames = spotty()
    flags = ["--error-model", "azimuthal", "--split", "no", "--no-solid-angle", "--device", device]
    result = job.integrate(job.stack(frames), *flags)
    due = pyFAI.load(str(job.poni)).integrate1d(
        frames[0], 40, unit="2th_deg", method=("no", "csr", "cython"), error_model="azimuthal",
        correctSolidAngle=False,
    )  # fmt: skip
    assert_allclose(result.errors[0], with_freedom(due), rtol=1e-5)


@pytest.mark.parametrize("model", ["azimuthal", "hybrid", "poisson"])
@pytest.mark.parametrize(("threshold", "rounds"), [(0, 5), (3, 1), (5, 5)])
def test_sigma_clipping(job, device, model, threshold, rounds):
    frames = spotty()
    flags = ["--sigma-clip", threshold, "--max-iter", rounds, "--split", "no", "--npt", 20]
    flags += [] if model == "azimuthal" else ["--error-model", AS_IN_PYFAI.get(model, model)]
    result = job.integrate(job.stack(frames), *flags, "--no-solid-angle", "--device", device)
    due = pyFAI.load(str(job.poni)).sigma_clip(
        frames[0], 20, unit="2th_deg", method=("no", "csr", "cython"), error_model=model,
        thres=threshold, max_iter=rounds, correctSolidAngle=False,
    )  # fmt: skip
    assert_allclose(result.intensity[0], due.intensity, rtol=1e-5)
    errors = with_freedom(due) if model == "azimuthal" else due.sigma
    assert_allclose(result.errors[0], errors, rtol=1e-5)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("percentile", [(50,), (20, 80), (0, 100), (90,)])
def test_medians_and_trimmed_means(job, device, split, percentile):
    # Without ties, whose order pyFAI leaves to chance.
    frames = (spotty() + np.random.default_rng(3).random((1, *SHAPE))).astype("f4")
    flags = ["--percentile", *percentile, "--split", split, "--error-model", "poisson-pyfai"]
    result = job.integrate(job.stack(frames), *flags, "--npt", 20, "--device", device)
    due = pyFAI.load(str(job.poni)).medfilt1d_ng(
        frames[0], 20, unit="2th_deg", method=(split, "csr", "cython"), error_model="poisson",
        percentile=percentile if len(percentile) == 2 else percentile[0],
    )  # fmt: skip
    assert_allclose(result.intensity[0], due.intensity, rtol=PYFAI_TOLERANCE[split])
    assert_allclose(result.errors[0], due.sigma, rtol=2e-4 if split == "full" else 1e-5)


def test_the_median_of_equal_weights_is_numpys(job, device):
    frames = spotty()
    flags = ["--percentile", 50, "--split", "no", "--no-solid-angle", "--device", device]
    result = job.integrate(job.stack(frames), *flags)
    rows, _ = pyfai_weights(job.poni, frames[0], 40, "no")
    np.testing.assert_array_equal(
        result.intensity[0], [np.median(frames.ravel()[p]) for p, _ in rows]
    )


@pytest.mark.parametrize("rejection", [["--sigma-clip", 3], ["--percentile", 50]])
def test_zingers_leave_cakes_too_and_markers_are_never_counted(job, device, rejection):
    frames = np.full((1, 120, 130), 50, "u4")
    frames[:, ::9, ::7], frames[:, 1::2] = 10**6, 2**32 - 1
    job.poni.write_text(poni_text(Poni1=0.01, Poni2=0.01, Rot1=0, Rot2=0))
    flags = ["--npt", 3, "--npt-azim", 4, "--radial-range", 8, 24, "--no-solid-angle"]
    result = job.integrate(job.stack(frames), *flags, *rejection, "--device", device)
    assert_allclose(result.intensity, 50, rtol=1e-6)


def test_clipping_and_the_median_at_full_size(job, device):
    """A pixel at a limit may fall on either side in pyFAI, which adds up in float32."""
    ringfold("simulate", "xrdct", "--frames", 1, "-o", job.folder)
    stack, poni = job.folder / "xrdct.h5", job.folder / "xrdct.poni"
    integrator = pyFAI.load(str(poni))
    with h5py.File(stack) as file:
        frame = file[DATA][0]
    flags = ["--poni", poni, "--npt", 1000, "--split", "no", "--device", device]
    options = {"unit": "2th_deg", "method": ("no", "csr", "cython")}

    # Whole counts would get a wider limit than pyFAI's.
    scaled = np.where(frame < 0, np.nan, frame * 1.01).astype("f4")
    clipped = job.integrate(job.image("scaled", scaled), *flags, "--sigma-clip", 3)
    due = integrator.sigma_clip(scaled, 1000, error_model="azimuthal", thres=3, **options)
    assert np.mean(np.isclose(clipped.intensity[0], due.intensity, rtol=1e-5)) > 0.99
    assert (np.abs(clipped.intensity[0] - due.intensity) <= 0.2 * due.sigma + 1e-5).all()
    assert_allclose(clipped.errors[0], with_freedom(due), rtol=0.02)

    median = job.integrate(stack, *flags, "--percentile", 50)
    due = integrator.medfilt1d_ng(frame, 1000, **options)
    assert np.mean(np.isclose(median.intensity[0], due.intensity, rtol=1e-5)) > 0.99
    # The next pixel in order is a count away or, among a few bright ones, part of their noise.
    step = np.maximum(1.1, 0.25 * np.sqrt(due.intensity))
    assert (np.abs(median.intensity[0] - due.intensity) <= step).all()


def test_corrections_a_variance_a_sector_and_a_full_cake_at_full_size(job, device):
    ringfold("simulate", "xrdct", "--frames", 1, "-o", job.folder)
    stack, poni = job.folder / "xrdct.h5", job.folder / "xrdct.poni"
    with h5py.File(stack) as file:
        frame = file[DATA][0]
    random = np.random.default_rng(4)
    images = {
        name: random.uniform(0.5, 1, frame.shape).astype("f4")
        for name in ("flat", "dark", "variance", "absorption")
    }
    flags = [word for name in images for word in (f"--{name}", job.image(name, images[name]))]
    flags += ["--poni", poni, "--polarization", 0.9, "--unit", "r_mm", "--device", device]
    options = {"unit": "r_mm", "polarization_factor": 0.9}
    integrator = pyFAI.load(str(poni))

    sector = job.integrate(stack, *flags, "--npt", 1000, "--azimuth-range", -70, 20)
    due = integrator.integrate1d(
        frame, 1000, method=("full", "csr", "cython"), azimuth_range=(-70, 20), **options, **images
    )
    assert_allclose(sector.intensity[0], due.intensity, rtol=5e-5)
    assert_allclose(sector.errors[0], due.sigma, rtol=5e-5)

    cake = job.integrate(stack, *flags, "--npt", 300, "--npt-azim", 72)
    images["flat"] *= images.pop("absorption")
    due = integrator.integrate2d(
        frame, 300, 72, method=("full", "histogram", "cython"), **options, **images
    )
    solid = due.count > 0.05
    assert_allclose(cake.intensity[0][solid], due.intensity[solid], rtol=2e-4)
    assert_allclose(cake.errors[0][solid], due.sigma[solid], rtol=2e-4)
