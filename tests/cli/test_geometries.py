"""Several geometries merged into one pattern."""

import h5py
import numpy as np
import pyFAI
import pytest
from harness import DONE, MISSING, PYFAI_TOLERANCE, counts, poni_text
from numpy.testing import assert_allclose
from pyFAI.multi_geometry import MultiGeometry

pytestmark = pytest.mark.threads

SPLITS = ["no", "bbox", "full"]
POISSON = ["--error-model", "poisson-pyfai"]


def write_ponis(job, texts):
    paths = [job.folder / f"{index}.poni" for index in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    merged = MultiGeometry([pyFAI.load(str(path)) for path in paths], threadpoolsize=0)
    return [word for path in paths for word in ("--poni", path)], merged


@pytest.fixture
def pair(job):
    """Two detectors that differ in shape, pixel type, pixel size and distance."""
    config = {"pixel1": 1e-4, "pixel2": 1e-4}
    flags, merged = write_ponis(
        job, [poni_text(), poni_text(config=config, Distance=0.03, Rot2=0.3)]
    )
    frames = [counts(2), counts(2, (50, 31), "f4", seed=1)]
    stacks = [job.stack(part, f"{index}.h5") for index, part in enumerate(frames)]
    for integrator, part in zip(merged.ais, frames, strict=True):
        integrator.detector.shape = integrator.detector.max_shape = part.shape[1:]
    return [*stacks, *flags], merged, frames


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("solid_angle", [True, False])
def test_two_detectors(job, device, pair, split, solid_angle):
    flags, merged, frames = pair
    flats = [np.random.default_rng(2).uniform(0.5, 2, part.shape[1:]) for part in frames]
    flags += [word for i, flat in enumerate(flats) for word in ("--flat", job.image(i, flat))]
    flags += [] if solid_angle else ["--no-solid-angle"]
    result = job.integrate(*flags, "--split", split, *POISSON, "--device", device)
    for row in range(2):
        due = merged.integrate1d(
            [part[row] for part in frames], 40, solid_angle, error_model="poisson", lst_flat=flats,
            method=(split, "csr", "cython"),
        )  # fmt: skip
        # pyFAI's end bins take in what lies beyond the outermost pixel centres.
        inner = np.s_[:] if split == "no" else np.s_[2:-2]
        assert_allclose(result.radial, due.radial, rtol=1e-7)
        assert_allclose(result.intensity[row, inner], due.intensity[inner], PYFAI_TOLERANCE[split])
        assert_allclose(result.errors[row, inner], due.sigma[inner], PYFAI_TOLERANCE[split])


def test_a_cake_of_two_detectors(job, device, pair):
    flags, merged, frames = pair
    result = job.integrate(
        *flags, "--npt", 12, "--npt-azim", 8, "--split", "no", "--device", device
    )
    due = merged.integrate2d([part[0] for part in frames], 12, 8, method=("no", "csr", "cython"))
    assert_allclose(result.azimuthal, due.azimuthal, rtol=1e-6)
    assert_allclose(result.intensity[0], due.intensity, rtol=1e-5)


def test_clipping_sees_all_geometries_at_once(job, device):
    """A small module that is all outliers could not be clipped by itself."""
    flags, _ = write_ponis(job, [poni_text(), poni_text(Poni1=0.002)])
    stacks = [job.stack(np.full((1, 37, 45), 9, "u2")), job.stack(np.full((1, 2, 2), 900), "b.h5")]
    result = job.integrate(
        *stacks, *flags, "--npt", 3, "--sigma-clip", 3, "--no-solid-angle", "--device", device
    )
    assert_allclose(result.intensity, 9, rtol=1e-6)


def test_a_frame_that_one_geometry_lacks_is_lost_and_unequal_lengths_are_refused(job):
    flags, _ = write_ponis(job, [poni_text(), poni_text(Rot2=0.2)])
    first = job.stack(counts(3))
    with h5py.File(job.folder / "b.h5", "w") as file:
        file.create_dataset("data", (3, 8, 8), "u2", chunks=(1, 8, 8))[::2] = 1
    result = job.integrate(first, job.folder / "b.h5", *flags, code=3)
    assert result.status == [DONE, MISSING, DONE]
    assert "b.h5::/data, frame 1: missing" in result.stderr
    assert "c.h5::/entry/data/data: has 2 frames" in job.refusal(
        first, job.stack(counts(2), "c.h5"), *flags
    )


def test_the_three_lambda_modules(job, real, device):
    stacks = sorted((real / "hdf5/lambda").glob("*.nxs"))
    frames, masks, texts = [], [], []
    for path in stacks:
        with h5py.File(path) as file:
            detector = file["/entry/instrument/detector"]
            frames.append(detector["data"][3])
            masks.append(detector["pixel_mask"][0] & 0xFFFF != 0)
            column, row = detector["translation/distance"][:2]
        config = {"pixel1": 55e-6, "pixel2": 55e-6, "max_shape": frames[-1].shape}
        place = {"Poni1": 0.05 - row * 55e-6, "Poni2": -0.01 - column * 55e-6}
        texts.append(poni_text(config=config, Distance=0.42, Rot1=0, Rot2=0, Rot3=0, **place))
    flags, merged = write_ponis(job, texts)
    # The masks are given, so that pyFAI leaves out the very same pixels.
    flags += [word for i, mask in enumerate(masks) for word in ("--mask", job.image(f"m{i}", mask))]
    flags += ["--no-detector-mask", "--negatives", "signal"]
    result = job.integrate(*stacks, *flags, "--npt", 500, *POISSON, "--device", device)
    due = merged.integrate1d(
        frames, 500, error_model="poisson", lst_mask=masks, method=("full", "csr", "cython")
    )
    assert result.intensity.shape == (10, 500)
    assert due.intensity.any()
    assert_allclose(result.intensity[3, 2:-2], due.intensity[2:-2], rtol=5e-5)
    assert_allclose(result.errors[3, 2:-2], due.sigma[2:-2], rtol=5e-5)
