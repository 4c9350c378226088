"""Which values are counts, also where ringfold differs from pyFAI on purpose."""

import numpy as np
import pytest
from harness import SHAPE, poni_text

FLAT = ["--no-solid-angle", "--npt", 5]


def uniform(value, dtype, special, shape=SHAPE):
    frames = np.full((2, *shape), value, dtype)
    frames[1, ::3, ::2] = special
    return frames


@pytest.mark.parametrize(
    ("dtype", "special", "flags"),
    [
        ("u4", 2**32 - 1, []),
        ("u4", 2**32 - 2, []),
        ("u1", 255, []),
        ("u2", 65535, []),
        ("i2", -32768, []),
        ("i2", 32767, []),
        ("i4", 2**31 - 1, []),
        ("i4", -1, []),
        ("i4", -30, []),
        ("i8", 2**32 - 1, []),
        ("f4", 2**32 - 1, []),
        ("f4", -2, []),
        ("f4", np.nan, []),
        ("f8", -np.inf, []),
        ("u2", 0, ["--dummy", 0]),
        ("i4", -30, ["--dummy", -31, "--delta-dummy", 1]),
        ("i2", -60, ["--invalid-below", 0]),
        ("i2", 4095, ["--invalid-above", 4094]),
    ],
)
def test_dropped_on_a_generic_detector(job, device, dtype, special, flags):
    result = job.integrate(job.stack(uniform(7, dtype, special)), *FLAT, *flags, "--device", device)
    np.testing.assert_allclose(result.intensity, 7, rtol=2e-6)
    assert "warning" not in result.stderr


@pytest.mark.parametrize(
    ("dtype", "special"), [("i4", -30), ("f4", -1), ("f4", 2**32), ("i8", 2**32 - 1), ("u1", 253)]
)
def test_dropped_on_a_dectris_detector(job, dtype, special):
    job.poni.write_text(poni_text("Pilatus100k"))
    result = job.integrate(job.stack(uniform(7, dtype, special, (195, 487))), *FLAT)
    np.testing.assert_allclose(result.intensity, 7, rtol=2e-6)


def subtracted(dtype, frames=2, shape=(195, 487)):
    """A level of 20 with so much noise that a third of the pixels are negative."""
    random = np.random.default_rng(3)
    return (random.poisson(1000, (frames, *shape)) - random.poisson(980, (frames, *shape))).astype(
        dtype
    )


@pytest.mark.parametrize("detector", ["Pilatus100k", "Detector"])
@pytest.mark.parametrize("dtype", ["i2", "i4", "f4"])
def test_negative_signal_counts(job, device, detector, dtype):
    job.poni.write_text(poni_text(detector))
    frames = subtracted(dtype)
    result = job.integrate(job.stack(frames), "--no-solid-angle", "--npt", 1, "--device", device)
    np.testing.assert_allclose(result.intensity[:, 0], frames.mean(axis=(1, 2)), rtol=1e-4)


def test_a_line_of_markers_among_negative_signal(job, device):
    frames = subtracted("i4")
    frames[:, 100:117] = -1
    result = job.integrate(job.stack(frames), "--no-solid-angle", "--npt", 1, "--device", device)
    due = np.delete(frames, np.s_[100:117], axis=1).mean(axis=(1, 2))
    np.testing.assert_allclose(result.intensity[:, 0], due, rtol=1e-4)


@pytest.mark.parametrize(
    "flags", [[], ["--stack-stats"], ["--sigma-clip", 100], ["--shard", "0/1"]]
)
def test_markers_in_a_frame_that_no_sample_holds(job, device, flags):
    frames = np.full((200, *SHAPE), 7, "i4")
    frames[101, 5:9, 5:9] = -2
    result = job.integrate(job.stack(frames), *FLAT, *flags, "--device", device)
    assert result.status == [1] * 200
    np.testing.assert_allclose(result.intensity, 7, rtol=2e-6)


def test_negative_values_that_could_be_either_need_the_flag(job):
    frame = np.random.default_rng(1).integers(-1, 2, (1, *SHAPE)).astype("i4")
    flags = job.stack(frame), "--no-solid-angle", "--npt", 1
    assert "--negatives" in job.refusal(*flags)
    signal = job.integrate(*flags, "--negatives", "signal").intensity
    markers = job.integrate(*flags, "--negatives", "markers").intensity
    np.testing.assert_allclose(signal, frame.mean(), atol=1e-5)
    np.testing.assert_allclose(markers, frame[frame >= 0].mean(), rtol=1e-5)


@pytest.mark.parametrize(
    ("role", "level", "dtype", "marker", "due"),
    [
        ("dark", 2, "u4", 2**32 - 1, 5),
        ("dark", 2, "i4", -1, 5),
        ("flat", 2, "f4", -1, 3.5),
        ("flat", 1, "u2", 65535, 7),
    ],
)
def test_markers_in_darks_and_flats(job, role, level, dtype, marker, due):
    image = job.image(role, uniform(level, dtype, marker)[1])
    result = job.integrate(job.stack(np.full((1, *SHAPE), 7, "u2")), *FLAT, f"--{role}", image)
    np.testing.assert_allclose(result.intensity, due, rtol=2e-6)


@pytest.mark.parametrize("level", [100, 0.5])
def test_blank_gaps_are_no_counts_but_the_zeros_of_a_weak_signal_are(job, level):
    frames = np.random.default_rng(0).poisson(level, (1, 400, 500)).astype("u2")
    frames[:, 190:205] = frames[:, :, 240:260] = 0
    result = job.integrate(job.stack(frames), "--no-solid-angle", "--npt", 1)
    np.testing.assert_allclose(result.intensity, level, rtol=0.01)


@pytest.mark.parametrize("empty", [0, -5, np.nan])
def test_a_frame_without_valid_pixels_holds_the_empty_value(job, device, empty):
    frames = np.full((1, *SHAPE), 2**32 - 1, "u4")
    result = job.integrate(
        job.stack(frames), "--error-model", "poisson", f"--empty={empty}", "--device", device
    )
    np.testing.assert_array_equal(result.intensity, np.full((1, 40), empty))
    np.testing.assert_array_equal(result.errors, np.full((1, 40), empty))


def test_no_detector_mask_lets_the_gaps_in(job):
    job.poni.write_text(poni_text("Pilatus200k"))
    frames = np.full((1, 407, 487), 7, "i4")
    frames[0, 195:212] = 1000
    stack = job.stack(frames)
    np.testing.assert_allclose(job.integrate(stack, *FLAT).intensity, 7, rtol=2e-6)
    job.integrate(stack, "--no-detector-mask").assert_like_pyfai(
        job.poni, frames, mask=np.zeros((407, 487))
    )
