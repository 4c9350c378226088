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


@pytest.mark.parametrize(
    ("dtype", "special", "advice"),
    [("u2", 65535, "--invalid-above 65533"), ("i4", -1, "--invalid-below 0")],
)
def test_other_markers_are_counted_with_one_warning(job, device, dtype, special, advice):
    frames = uniform(7, dtype, special)
    stack = job.stack(frames)
    result = job.integrate(stack, "--quiet", "--device", device)
    result.assert_like_pyfai(job.poni, frames)
    (warning,) = result.stderr.splitlines()
    assert advice in warning
    assert "scan.h5::/entry/data/data, frame 1" in warning
    np.testing.assert_allclose(job.integrate(stack, *FLAT, *advice.split()).intensity, 7, rtol=2e-6)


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
