"""Geometries and comparisons for the tests against a live pyFAI."""

import numpy as np
import pyFAI
from harness import PYFAI_TOLERANCE, SHAPE
from hypothesis import settings
from pyFAI.integrator.azimuthal import AzimuthalIntegrator
from ringfold import compat

SPLITS = ["no", "bbox", "full"]
FULL_CAKE_TOLERANCE = 2e-4
LEAST_CELL_PIXELS = 0.05
PLACEMENT = {"dist": 0.02, "poni1": 0.0031, "poni2": 0.0023, "rot1": 0.03, "rot2": -0.05}
PLACEMENT |= {"rot3": 0.2, "wavelength": 1e-10}
PIXELS = {"pixel1": 172e-6, "pixel2": 150e-6}
SUMS = ["sum_signal", "sum_normalization", "sum_normalization2", "sum_variance", "count"]
ERRORS = ["sigma", "sem", "std"]


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


def quick(integrator):
    """pyFAI collects garbage at each change, which would take most of these tests' time."""
    integrator.auto_gc = False
    return integrator


def pyfai_integrator(detector=None, **changes):
    detector = detector or pyFAI.detectors.Detector(**PIXELS, max_shape=SHAPE)
    return quick(AzimuthalIntegrator(**PLACEMENT | changes, detector=detector))


def pyfai_load(source):
    return quick(AzimuthalIntegrator()).load(source)


def our_integrator(**changes):
    return compat.AzimuthalIntegrator(**PLACEMENT | PIXELS | changes)


def random_config(random):
    """A small detector, with the beam on it or near it, and the shape of its frames."""
    shape, pixel = random.integers(8, 50, 2), random.uniform(5e-5, 2e-4, 2)
    poni = random.uniform(-0.2, 1.2, 2) * shape * pixel
    rotations = random.uniform(-1, 1, 3) * [0.05, 0.05, 3]
    numbers = [random.uniform(0.015, 0.03), *poni.tolist(), *rotations.tolist(), 1e-10]
    detector = {"pixel1": float(pixel[0]), "pixel2": float(pixel[1]), "max_shape": shape.tolist()}
    config = dict(zip(PLACEMENT, numbers, strict=True)) | {
        "poni_version": 2.1,
        "detector": "Detector",
        "detector_config": detector | {"orientation": int(random.integers(1, 5))},
    }
    return config, tuple(shape.tolist())


def csr(split):
    return split, "csr", "cython"


def cake_method(split):
    """pyFAI's `csr` gives the first pixel of a `full` cake wrong weights."""
    return (split, "histogram", "cython") if split == "full" else csr(split)


def assert_alike(found, due, split, names=("intensity",), bins=None):
    """Within the bounds of docs/numerics.md. `bins` leaves out those that differ on purpose."""
    assert len(found) == len(due)
    np.testing.assert_allclose(found.radial, due.radial, rtol=1e-7)
    tolerance = PYFAI_TOLERANCE[split]
    compared = np.zeros(due.intensity.shape, bool)
    compared[... if bins is None else bins] = True
    if due.intensity.ndim == 2:
        np.testing.assert_allclose(found.azimuthal, due.azimuthal, atol=1e-7 * 180, rtol=0)
        if split == "full":
            tolerance = FULL_CAKE_TOLERANCE
            compared &= due.count >= LEAST_CELL_PIXELS
    assert compared.any()
    for name in names:
        ours, theirs = getattr(found, name), getattr(due, name)
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours[compared], theirs[compared], rtol=tolerance, err_msg=name)


def assert_same(found, due):
    for ours, theirs in zip(found, due, strict=True):
        np.testing.assert_array_equal(ours, theirs)
