"""The geometry is the one that was calibrated."""

import numpy as np
import pyFAI
import pytest
from harness import SHAPE, Result, assert_levels, counts, level_frames, poni_text
from PIL import Image
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

LARGE = 300, 400


def rings(job, shape=LARGE):
    job.poni.write_text(poni_text(Distance=0.1, Poni1=0.015, Poni2=0.03))
    angles = pyFAI.load(str(job.poni)).center_array(shape, unit="2th_deg")
    return np.random.default_rng(0).poisson(20 + 500 * np.cos(angles) ** 20).astype("u2")[None]


@pytest.mark.parametrize("model", ["Titan", "Eiger2_1M", "Perkin", "Rayonix_mx170", "Fairchild"])
def test_a_binned_detector_as_pyfai_saves_it(job, model):
    detector = pyFAI.detector_factory(model)
    detector.binning = 2, 2
    integrator = AzimuthalIntegrator(0.2, 0.04, 0.04, detector=detector, wavelength=1e-10)
    job.poni.unlink()
    integrator.save(str(job.poni))
    frames = counts(1, detector.shape)
    result = job.integrate(job.stack(frames), "--no-detector-mask", "--split", "no")
    due = integrator.center_array(detector.shape, unit="2th_deg")
    step = result.radial[1] - result.radial[0]
    assert result.radial[-1] + step / 2 == pytest.approx(due.max(), rel=1e-5)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"Wavelength": 0.95}, "wavelength"),
        ({"Distance": 150}, "distance"),
        ({"Poni1": 1024}, "Poni1"),
        ({"Rot2": 30}, "Rot2"),
        ({"config": {"pixel1": 75, "pixel2": 75}}, "pixel size"),
        ({"config": {"pixel1": 0.172, "pixel2": 0.172}}, "pixel size"),
    ],
)
def test_impossible_units(job, changes, named):
    job.poni.write_text(poni_text(**changes))
    stack = job.stack(counts(1))
    message = job.refusal(stack)
    assert named in message
    assert job.poni.name in message
    job.integrate(stack, "--no-geometry-check")


def test_a_geometry_for_the_flipped_frame(job):
    frames = rings(job)
    right = job.stack(frames, "right.h5")
    flipped = job.stack(frames[:, ::-1], "flipped.h5")
    due = job.integrate(right).intensity
    assert "add --flip-y" in job.refusal(flipped)
    assert "leave out --flip-y" in job.refusal(right, "--flip-y")
    np.testing.assert_allclose(job.integrate(flipped, "--flip-y").intensity, due, rtol=1e-5)
    job.integrate(flipped, "--no-geometry-check")


def test_every_scan_of_a_flipped_folder_fails(job):
    frames = rings(job)
    job.stack(frames[:, ::-1], "raw/a.h5")
    job.stack(counts(1, LARGE), "raw/b.h5")
    assert "--flip-y" in job.run(job.folder / "raw", "-o", job.folder / "done", code=1).stderr


def dioptas_mask(job, pixels):
    path = job.folder / "spots.mask"
    Image.fromarray(pixels[::-1].astype("u1")).save(path, "TIFF")
    return path


def test_the_mask_and_the_poni_file_of_a_dioptas_project(job):
    config = {"pixel1": 1e-4, "pixel2": 1e-4, "max_shape": SHAPE, "orientation": 2}
    job.poni.write_text(poni_text(config=config))
    frames = level_frames([7])
    frames[0, 2:9, 5:20] = 5000
    assert_levels(job, [7], job.stack(frames), "--mask", dioptas_mask(job, frames[0] > 7))


def test_a_mask_that_alone_is_upside_down(job):
    frames = rings(job)
    spots = np.zeros(LARGE, bool)
    spots[20:60, 50:200] = True
    frames[0, spots] = 5000
    stack = job.stack(frames)
    due = job.integrate(stack, "--mask", job.image("right", spots)).intensity
    assert "--flip-mask" in job.refusal(stack, "--mask", dioptas_mask(job, spots))
    job.run(stack, "--mask", dioptas_mask(job, spots), "--flip-mask")
    np.testing.assert_array_equal(Result.read(job.output).intensity, due)
