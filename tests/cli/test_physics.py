"""What must hold whatever pyFAI does. The geometry is worked out here, for an untilted detector."""

import numpy as np
import pytest
from harness import counts, poni_text
from numpy.testing import assert_allclose

pytestmark = pytest.mark.slow

SPLITS = ["no", "bbox", "full"]
PIXEL_M = 1e-4


def face_the_beam(job, shape, distance_m):
    """Returns each pixel's 2θ and χ, with the beam near the middle."""
    centre_m = (np.array(shape) / 2 + 0.3) * PIXEL_M
    config = {"pixel1": PIXEL_M, "pixel2": PIXEL_M}
    place = {"Distance": distance_m, "Poni1": centre_m[0], "Poni2": centre_m[1]}
    job.poni.write_text(poni_text(config=config, Rot1=0, Rot2=0, Rot3=0, **place))
    y, x = (np.indices(shape) + 0.5) * PIXEL_M - centre_m[:, None, None]
    return np.arctan2(np.hypot(x, y), distance_m), np.arctan2(y, x)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize(
    "flags", [[], ["--npt-azim", 12], ["--unit", "chi_deg"], ["--log-bins"], ["--percentile", 50]]
)
def test_a_uniform_scatterer_integrates_flat(job, device, split, flags):
    two_theta, chi = face_the_beam(job, (60, 70), 0.004)
    # A beam polarized along x scatters as the squared sine of the angle from x.
    frame = 500 * np.cos(two_theta) ** 3 * (1 - (np.sin(two_theta) * np.cos(chi)) ** 2)
    flags = [*flags, "--split", split, "--polarization", 1, "--device", device]
    result = job.integrate(job.stack(frame[None].astype("f4")), *flags)
    assert_allclose(result.intensity[0][np.abs(result.norm) > 1e-3], 500, rtol=1e-5)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize(
    "flags",
    [[], ["--npt-azim", 36], ["--npt-azim", 36, "--azimuth-range", 0, 360], ["--unit", "chi_rad"]],
)
def test_splitting_conserves_counts(job, device, split, flags):
    frames = counts(1)
    flags = [*flags, "--split", split, "--no-solid-angle", "--device", device]
    result = job.integrate(job.stack(frames), *flags)
    assert result.signal.sum() == pytest.approx(frames.sum(), rel=1e-6)
    assert result.norm.sum() == pytest.approx(frames.size, rel=1e-6)


@pytest.mark.parametrize("split", SPLITS)
def test_a_cake_summed_over_azimuth_is_the_curve(job, device, split):
    flags = [job.stack(counts(2)), "--split", split, "--device", device]
    curve = job.integrate(*flags)
    # By default, pyFAI's convention squeezes the pixels on the cut, which changes their shape.
    cake = job.integrate(*flags, "--npt-azim", 24, "--azimuth-range", -180, 180)
    assert_allclose(cake.signal.sum(axis=1), curve.signal, rtol=1e-5)
    assert_allclose(cake.norm.sum(axis=0), curve.norm, rtol=1e-5)


@pytest.mark.parametrize("split", SPLITS)
def test_ceria_peaks_fall_at_their_tabulated_angles(job, device, split):
    lattice_angstrom, wavelength_angstrom = 5.411651, 1.540593
    # 111, 200, 220, 311, 222 and 400, from pyFAI's table for NIST SRM 674b.
    spacings_angstrom = np.array([3.124418, 2.705826, 1.913308, 1.631674, 1.562209, 1.352913])
    tabulated_deg = 2 * np.degrees(np.arcsin(wavelength_angstrom / 2 / spacings_angstrom))
    two_theta, _ = face_the_beam(job, (700, 700), 0.012)
    job.poni.write_text(job.poni.read_text().replace("1e-10", f"{wavelength_angstrom}e-10"))
    inverse_d = 2 * np.sin(two_theta / 2) / wavelength_angstrom
    rings = sum(
        np.exp(-0.5 * ((inverse_d - np.sqrt(hkl2) / lattice_angstrom) / 0.002) ** 2)
        for hkl2 in (3, 4, 8, 11, 12, 16)
    )
    frames = np.random.default_rng(0).poisson(1e5 * rings * np.cos(two_theta) ** 3)[None]
    flags = ["--npt", 2000, "--split", split, "--device", device]
    result = job.integrate(job.stack(frames.astype("u4")), *flags)
    for angle in tabulated_deg:
        near = np.abs(result.radial - angle) < 1.2
        centroid = np.average(result.radial[near], weights=result.intensity[0, near])
        assert centroid == pytest.approx(angle, abs=0.005)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize(
    ("mean", "model"), [(100, "poisson"), (100, "azimuthal"), (0.05, "poisson-unbiased")]
)
def test_the_reported_error_is_the_scatter_between_frames(job, device, split, mean, model):
    face_the_beam(job, (48, 48), 1)
    frames = np.random.default_rng(0).poisson(mean, (12_000, 48, 48)).astype("u1")
    flags = ["--npt", 3, "--error-model", model, "--split", split, "--device", device]
    result = job.integrate(job.image("frames", frames), *flags)
    reported = np.sqrt(np.mean(result.errors**2, axis=0))
    assert_allclose(reported, result.intensity.std(axis=0), rtol=0.03)
