"""An Integrator makes of its frames what a job makes of a file."""

import pickle

import numpy as np
import pyFAI
import pytest
import ringfold
from harness import SHAPE, level_frames, poni_text
from PIL import Image

LEVEL = {"npt": 1, "no_solid_angle": True}


@pytest.fixture(params=["host", "sent", "resident"])
def fold(request, job, device):
    """The intensities of frames on the host, sent to a GPU, or lying there."""
    if (request.param == "host") != (device == "cpu"):
        pytest.skip("that place goes with the other device")
    place = pytest.importorskip("cupy").asarray if request.param == "resident" else np.asarray

    def make(**options):
        integrator = ringfold.Integrator(job.poni, **LEVEL, device=device, **options)
        return lambda frames: np.array(integrator(place(frames)).intensity.tolist())[..., 0]

    return make


@pytest.mark.parametrize("dtype", ["i4", "f4"])
def test_each_call_judges_its_negative_values(fold, dtype):
    marked = level_frames([7] * 100, dtype)
    marked[:, 5:9, 5:9] = -2
    once = level_frames([7] * 100, dtype)
    once[50] = marked[0]
    signal = np.random.default_rng(0).normal(2, 10, (3, *SHAPE)).astype(dtype)
    integrate = fold()
    for _ in range(2):
        np.testing.assert_allclose(integrate(marked), 7, rtol=1e-5)
        np.testing.assert_allclose(integrate(marked[:, ::-1]), 7, rtol=1e-5)
        np.testing.assert_allclose(integrate(once), 7, rtol=1e-5)
        np.testing.assert_allclose(integrate(marked[0]), 7, rtol=1e-5)
        np.testing.assert_allclose(integrate(signal), signal.mean(axis=(1, 2)), rtol=1e-4)


def test_negative_values_that_could_be_either(fold):
    frame = np.random.default_rng(1).integers(-1, 2, SHAPE).astype("i4")
    with pytest.raises(ringfold.Error, match="--negatives"):
        fold()(frame)
    np.testing.assert_allclose(fold(negatives="signal")(frame), frame.mean(), atol=1e-5)


def test_a_line_of_markers_among_negative_signal(job):
    frames = np.random.default_rng(0).normal(2, 10, (2, *SHAPE)).astype("f4")
    frames[:, 10:14] = -1
    due = np.delete(frames, np.s_[10:14], axis=1).mean(axis=(1, 2))
    found = ringfold.Integrator(job.poni, **LEVEL)(frames).intensity[:, 0]
    np.testing.assert_allclose(found, due, rtol=1e-4)


def test_blank_gaps(fold):
    frames = level_frames([100], shape=(200, 300))
    frames[:, 90:100] = 0
    np.testing.assert_allclose(fold()(frames), 100, rtol=1e-5)


def test_a_geometry_for_the_flipped_frame(job, fold):
    job.poni.write_text(poni_text(Distance=0.1, Poni1=0.015, Poni2=0.03))
    angles = pyFAI.load(str(job.poni)).center_array((300, 400), unit="2th_deg")
    frame = (20 + 500 * np.cos(angles) ** 20).astype("u2")
    with pytest.raises(ringfold.Error, match="--flip-y"):
        fold()(frame[::-1])
    np.testing.assert_allclose(fold(flip_y=True)(frame[::-1]), frame.mean(), rtol=1e-5)


def test_a_masks_file_keeps_its_conventions_in_a_pickle(job):
    config = {"pixel1": 1e-4, "pixel2": 1e-4, "max_shape": SHAPE, "orientation": 2}
    job.poni.write_text(poni_text(config=config))
    frame, mask = level_frames([7])[0], job.folder / "spots.mask"
    frame[2:9, 5:20] = 5000
    Image.fromarray((frame > 7)[::-1].astype("u1")).save(mask, "TIFF")
    pickled = pickle.dumps(ringfold.Integrator(job.poni, mask=mask, **LEVEL))
    mask.unlink()
    np.testing.assert_allclose(pickle.loads(pickled)(frame).intensity, 7, rtol=1e-5)


def test_a_text_output_is_written_and_returned(job):
    text = job.folder / "curve.xy"
    result = ringfold.integrate(job.stack(level_frames([7])), poni=job.poni, output=text, npt=5)
    np.testing.assert_allclose(np.loadtxt(text).T, [result.radial, result.intensity[0]], rtol=1e-7)
    assert result.path is None
    assert not list(job.folder.glob("*.work.h5"))
