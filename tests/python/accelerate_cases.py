"""Compares results of pyFAI's methods, field by field, and draws random calls."""

import copy

import numpy as np
from pyFAI import detector_factory, units
from pyFAI.detectors import Detector
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

SHAPE = (64, 48)


def small_integrator(**changes):
    detector = Detector(1e-3, 1e-3, max_shape=SHAPE)
    placement = {"dist": 0.1, "poni1": 0.0213, "poni2": 0.0171, "rot1": 0.05, "rot2": -0.02}
    ai = AzimuthalIntegrator(**placement | {"wavelength": 1e-10, "detector": detector} | changes)
    ai.auto_gc = False
    return ai


def small_frame(seed=0, shape=SHAPE):
    return np.random.default_rng(seed).poisson(50, shape).astype(np.int32)


def fresh_copy(ai):
    """It has nothing cached, and what it caches does not reach the original's detector."""
    fresh = copy.copy(ai)
    fresh.detector = object.__new__(type(ai.detector))
    vars(fresh.detector).update(vars(ai.detector))
    fresh.auto_gc, fresh.empty = False, ai.empty
    fresh.reset()
    return fresh


def _assert_same_array(name, found, due, bound):
    assert (found.shape, found.dtype, found.flags.writeable) == (due.shape, due.dtype, True), name
    finite = np.abs(due[np.isfinite(due)])
    # A bin that holds a sliver of a pixel is judged by what the others hold.
    floor = bound * np.median(finite[finite > 0]) if finite.any() and "sum" in name else 0
    np.testing.assert_allclose(found, due, rtol=bound, atol=floor, err_msg=name)


def assert_same_result(found, due):
    """The bounds are those of docs/numerics.md."""
    assert (type(found), len(found)) == (type(due), len(due))
    bound = 5e-5 if due.method.split_lower == "full" else 1e-5
    np.testing.assert_allclose(found.radial, due.radial, rtol=1e-7, atol=1e-9)
    for index, (own, theirs) in enumerate(zip(found, due, strict=True)):
        _assert_same_array(f"item {index}", own, theirs, bound)
    assert vars(found).keys() == vars(due).keys()
    for name, theirs in vars(due).items():
        own = getattr(found, name)
        if isinstance(theirs, np.ndarray):
            _assert_same_array(name.replace("count", "sum of counts"), own, theirs, bound)
        elif name == "_poni" and theirs is not None:
            assert own.as_dict() == theirs.as_dict()
        else:
            assert own == theirs or (own != own and theirs != theirs), name


def _pick(random, *choices):
    return choices[random.integers(len(choices))]


def random_detector(random):
    kind = _pick(random, "generic", "generic", "shapeless", "dectris", "table")
    if kind == "table":
        return detector_factory("ImXPadS10")
    if kind == "dectris":
        return detector_factory("Pilatus100k", {"max_shape": SHAPE})
    shape = None if kind == "shapeless" else SHAPE
    orientation = 3 if shape is None else int(random.integers(1, 5))
    return Detector(*random.uniform(1e-4, 2e-4, 2), max_shape=shape, orientation=orientation)


def random_integrator(random):
    ai = AzimuthalIntegrator(
        random.uniform(0.01, 0.05),
        *random.uniform(-0.002, 0.012, 2),
        *random.uniform(-0.3, 0.3, 3),
        detector=random_detector(random),
        wavelength=random.uniform(0.3e-10, 1.5e-10),
    )
    ai.auto_gc = False
    ai.empty = _pick(random, 0, 0, -7, np.nan)
    if random.random() < 0.15:
        ai.setChiDiscAtZero()
    return ai


def shape_of(ai):
    return tuple(ai.detector.shape or SHAPE)


def random_frame(random, shape):
    dtype = np.dtype(_pick(random, "u1", "u2", "u4", "i2", "i4", "i8", "f4", "f8", ">u2"))
    frame = random.poisson(_pick(random, 0.3, 40), shape).astype(dtype)
    if dtype.kind == "f":
        frame += random.uniform(0.1, 1, shape)
    odd = _pick(random, None, None, -1, -2, np.nan, np.inf)
    if odd is not None and (dtype.kind == "f" or np.isfinite(odd)):
        frame += 3
        frame[random.random(shape) < 0.003] = np.array(odd).astype(dtype)
    return np.asfortranarray(frame) if random.random() < 0.1 else frame


def random_mask(random, shape):
    mask = random.random(shape) < 0.05
    mask[: random.integers(12)] = True
    return mask.astype(_pick(random, bool, np.int8, np.int32, np.float32))


def _random_corrections(random, shape):
    def image(low, high):
        values = random.uniform(low, high, shape).astype(_pick(random, "f4", "f8"))
        if random.random() < 0.3:
            values[random.random(shape) < 0.01] = _pick(random, 0, np.nan, -2)
        return values

    return {
        "mask": lambda: random_mask(random, shape),
        "dark": lambda: image(0, 0.01),
        "flat": lambda: image(0.8, 1.2),
        "absorption": lambda: image(0.5, 1),
        "variance": lambda: image(1, 9),
        "error_model": lambda: _pick(random, "poisson", "poisson", "hybrid", "azimuthal", "no"),
        "dummy": lambda: _pick(random, -1, -2, 0, 40),
        "delta_dummy": lambda: _pick(random, 0, 0.5, 1.5),
        "polarization_factor": lambda: _pick(random, 0, 0.95, -1, [0.9, 0.4]),
        "correctSolidAngle": lambda: _pick(random, False, 1, 3),
        "normalization_factor": lambda: _pick(random, 2.5, 1e-12, 3e9, -2),
        "metadata": lambda: {"frame": 1},
    }


def random_call(random, ai):
    """The method's name, its positional arguments and its keywords."""
    name = _pick(random, *["integrate1d"] * 3, *["integrate2d"] * 2, "sigma_clip", "medfilt1d_ng")
    shape = shape_of(ai)
    makers = _random_corrections(random, shape)
    keywords = {key: make() for key, make in makers.items() if random.random() < 0.25}
    unit = _pick(random, "q_nm^-1", "q_A^-1", "2th_deg", units.R, "d*2_nm^-2", "qx_nm^-1")
    # In the last two, pyFAI's centres of a flipped detector depend on the calls before, so a fresh
    # copy cannot judge them.
    if ai.detector.orientation != 3 and unit in ("d*2_nm^-2", "qx_nm^-1"):
        unit = "2th_rad"
    split = _pick(random, "no", "bbox", "full")
    algorithm = _pick(random, "csr", "csr", "csr", "lut", "csc", "histogram")
    bins = [int(random.integers(1, 90))]
    if name == "integrate2d":
        bins.append(int(random.integers(1, 40)))
        keywords.pop("absorption", None)
    elif name == "sigma_clip":
        split, algorithm = "no", "csr"
        keywords = {"error_model": "poisson", "thres": _pick(random, 0, 2.5, 5)} | keywords
    elif name == "medfilt1d_ng":
        algorithm, keywords["percentile"] = "csr", _pick(random, 50, 30, (20, 80))
    if random.random() < 0.25:
        centres = fresh_copy(ai).center_array(shape, unit)
        keywords["radial_range"] = tuple(np.percentile(centres, [20, 85]))
    if random.random() < 0.25:
        keywords["azimuth_range"] = _pick(random, (-60, 100), (150, 210), (0, 360), (-180, 180))
    keywords |= {"unit": unit, "method": (split, algorithm, "cython")}
    return name, (random_frame(random, shape), *bins), keywords


def change_state(random, ai):
    shape, detector = shape_of(ai), ai.detector
    # pyFAI keeps these through a reset, and gives other centres once it has them.
    if detector.uniform_pixel and detector._pixel_corners is not None:
        detector._pixel_corners = None
        ai.reset()
    change = _pick(random, "placement", "detector", "pixel", "mask", "edit", "flat", "cut", None)
    if change == "placement":
        name = _pick(random, "dist", "poni1", "rot2", "wavelength")
        setattr(ai, name, getattr(ai, name) * 1.1)
    elif change == "detector":
        ai.detector = random_detector(random)
    elif change == "pixel" and not detector.force_pixel:
        detector.pixel1 *= 1.2
    elif change == "mask":
        detector.mask = random_mask(random, shape)
    elif change == "edit" and detector.mask is not None:
        detector.mask[:] = random_mask(random, shape)
    elif change == "flat":
        detector.flatfield = random.uniform(0.5, 2, shape).astype(np.float32)
    elif change == "cut":
        ai.setChiDiscAtPi() if random.random() < 0.5 else ai.setChiDiscAtZero()
