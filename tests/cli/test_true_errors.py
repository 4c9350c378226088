"""Errors are the scatter between frames, and rejection keeps what is signal."""

import numpy as np
import pytest
from harness import level_frames, poni_text


def noise(mean, frames=600):
    return np.random.default_rng(5).poisson(mean, (frames, 61, 73)).astype("u4")


def stated_over_scatter(result):
    """For the bins that are filled in every frame and have a fair number of pixels."""
    inner = result.norm > result.norm.max() / 2
    stated = np.sqrt(np.mean(result.errors[:, inner] ** 2, axis=0))
    return np.median(stated / result.intensity[:, inner].std(axis=0))


@pytest.mark.parametrize("mean", [0.03, 0.1, 1, 1000])
@pytest.mark.parametrize("model", ["poisson", "azimuthal"])
@pytest.mark.parametrize(
    "flags",
    [["--npt", 12], ["--npt", 5, "--npt-azim", 4], ["--npt", 12, "--sum", 3]],
    ids=["curve", "cake", "sum"],
)
def test_errors_of_means(job, device, mean, model, flags):
    result = job.integrate(
        job.stack(noise(mean)),
        "--error-model",
        model,
        *flags,
        "--no-solid-angle",
        "--device",
        device,
    )
    assert stated_over_scatter(result) == pytest.approx(1, abs=0.1)


def test_azimuthal_errors_of_cells_with_few_pixels(job, device):
    flags = "--error-model", "azimuthal", "--npt", 40, "--npt-azim", 60, "--device", device
    assert stated_over_scatter(job.integrate(job.stack(noise(50)), *flags)) == pytest.approx(
        1, abs=0.05
    )


def test_a_bin_without_photons_has_the_error_of_one(job, device):
    flags = "--error-model", "poisson", "--split", "no", "--no-solid-angle", "--device", device
    result = job.integrate(job.stack(level_frames([0])), *flags)
    np.testing.assert_allclose(result.errors[0], 1 / result.norm, rtol=1e-6)


@pytest.mark.parametrize("model", ["poisson", "azimuthal"])
@pytest.mark.parametrize(("mean", "percentiles"), [(1000, [50]), (1000, [80]), (30, [20, 80])])
def test_errors_of_percentiles(job, device, model, mean, percentiles):
    flags = "--npt", 12, "--error-model", model, "--percentile", *percentiles, "--device", device
    assert stated_over_scatter(job.integrate(job.stack(noise(mean)), *flags)) == pytest.approx(
        1, abs=0.1
    )


@pytest.mark.parametrize("model", ["azimuthal", "hybrid", "poisson"])
@pytest.mark.parametrize("mean", [0.02, 0.3, 50])
def test_clipping_keeps_a_weak_signal_and_drops_a_spot(job, device, model, mean):
    frames = noise(mean)
    frames[:, 30:32, 40:42] = 5000
    flags = "--npt", 8, "--no-solid-angle", "--sigma-clip", 3, "--error-model", model
    result = job.integrate(job.stack(frames), *flags, "--device", device)
    np.testing.assert_allclose(result.intensity.mean(axis=0)[1:-2], mean, rtol=0.05)


def test_clipping_does_not_shift_a_ring_that_scatters_more_than_photons_do(job, device):
    frames = np.random.default_rng(6).normal(1000, 150, (20, 61, 73)).astype("u4")
    flags = "--npt", 8, "--no-solid-angle", "--sigma-clip", 5, "--error-model", "poisson"
    result = job.integrate(job.stack(frames), *flags, "--device", device)
    np.testing.assert_allclose(result.intensity[:, 1:-2], 1000, rtol=0.04)


@pytest.mark.parametrize("split", ["bbox", "full"])
def test_splitting_leaves_the_missing_wedge_empty(job, split):
    job.poni.write_text(
        poni_text(Distance=0.005, Poni1=0.0005, Poni2=0.0034, Rot1=0, Rot2=0, Rot3=0)
    )
    flags = "--unit", "qip_nm^-1", "--unit-azim", "qoop_nm^-1", "--npt", 41, "--npt-azim", 20
    result = job.integrate(
        job.stack(level_frames([7])), *flags, "--incident-angle", 0.2, "--split", split
    )
    wedge = result.intensity[
        0, np.abs(result.azimuthal).argsort()[-6:], np.abs(result.radial).argmin()
    ]
    assert result.intensity.any()
    assert not wedge.any()
