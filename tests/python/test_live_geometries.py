"""A live pyFAI integrator as the geometry of an Integrator or a job."""

import copy
import pickle

import fabio
import numpy as np
import pyFAI
import pytest
import ringfold
from harness import PYFAI_TOLERANCE, SHAPE, counts
from pyFAI import detectors
from pyfai_cases import (
    PIXELS,
    SPLITS,
    csr,
    our_integrator,
    pyfai_integrator,
)
from ringfold import Error, compat
from splines import write_spline

pytestmark = pytest.mark.slow

FRAME = counts(1)[0]
FLIPPED_AXES = {1: (0, 1), 2: (0,), 3: (), 4: (1,)}
SPLINE_SHAPE = (72, 96)


def fold(ai, frame, split="bbox", **options):
    options = {"npt": 40, "split": split, "device": "cpu", "error_model": "poisson"} | options
    return ringfold.Integrator(ai, **options)(frame)


def assert_like(found, ai, frame, split):
    """`ai` is left as it was, since pyFAI's answers change once it has cached the corners."""
    due = pickle.loads(pickle.dumps(ai)).integrate1d(
        frame, 40, unit="2th_deg", method=csr(split), error_model="poisson"
    )
    np.testing.assert_allclose(found.radial, due.radial, rtol=1e-7)
    np.testing.assert_allclose(found.intensity, due.intensity, rtol=PYFAI_TOLERANCE[split])
    np.testing.assert_allclose(found.sigma, due.sigma, rtol=PYFAI_TOLERANCE[split])


def assert_like_pyfai(ai, splits=SPLITS, frame=None):
    frame = counts(1, ai.detector.shape, "i4")[0] if frame is None else frame
    for split in splits:
        assert_like(fold(ai, frame, split), ai, frame, split)


def assert_same_curve(found, due):
    np.testing.assert_array_equal(found.radial, due.radial)
    np.testing.assert_array_equal(found.intensity, due.intensity)


def generic(orientation=3, shape=SHAPE):
    return detectors.Detector(**PIXELS, max_shape=shape, orientation=orientation)


def warped(orientation=3, shape=SHAPE, height_m=0):
    """Pixels with gaps between them, each moved by itself."""
    corners = generic(shape=shape).get_pixel_corners().copy()
    centres = corners.mean(axis=2, keepdims=True)
    corners = centres + 0.8 * (corners - centres)
    corners[..., 1:] += np.random.default_rng(0).uniform(-1e-5, 1e-5, (*shape, 1, 2))
    corners[..., 0] = height_m * (corners[..., 2] / corners[..., 2].max()) ** 2
    detector = generic(orientation, shape)
    detector.set_pixel_corners(corners)
    return detector


class SmallAarhus(detectors.Aarhus):
    MAX_SHAPE = (40, 300)


class SmallRapid(detectors.Rapid):
    MAX_SHAPE = (60, 200)


class UnevenButUniform(detectors.ImXPadS10):
    """As pyFAI's Jungfrau8M, which is too large for a test."""

    uniform_pixel = True


@pytest.mark.parametrize("orientation", FLIPPED_AXES)
def test_a_regular_grid_is_its_poni_file(tmp_path, orientation):
    ai = pyfai_integrator(generic(orientation))
    ai.save(str(tmp_path / "a.poni"))
    due = fold(tmp_path / "a.poni", FRAME, "full")
    assert_same_curve(fold(ai, FRAME, "full"), due)
    assert_like_pyfai(ai)
    assert ai.detector._pixel_corners is None
    ai.detector.get_pixel_corners()
    assert_same_curve(fold(ai, FRAME, "full"), due)


def test_a_detector_without_a_shape_takes_that_of_the_frames():
    found = fold(pyfai_integrator(generic(shape=None)), FRAME)
    assert_same_curve(found, fold(pyfai_integrator(), FRAME))


@pytest.mark.parametrize(
    ("name", "orientation", "splits"),
    [
        ("Pilatus100k", 2, SPLITS),
        ("PilatusCdTe300k", 3, ["no"]),
        ("Eiger2_250k", 1, ["bbox"]),
        ("Maxipix2x2", 4, ["bbox"]),
        ("Lambda60k", 3, ["full"]),
        ("ImXPadS10", 3, SPLITS),
        ("ImXPadS10", 2, ["no", "bbox"]),
        ("ImXPadS70V", 1, ["no", "bbox"]),
        ("ImXPadS140", 4, ["no"]),
        ("Jungfrau", 3, ["bbox"]),
        ("Jungfrau", 2, ["no"]),
        ("Xpad_flat", 3, ["full"]),
        ("Xpad_flat", 2, ["no"]),
    ],
)
def test_named_models(name, orientation, splits):
    detector = pyFAI.detector_factory(name, {"orientation": orientation})
    assert_like_pyfai(pyfai_integrator(detector, dist=0.1), splits)


@pytest.mark.parametrize("kind", [SmallAarhus, SmallRapid, UnevenButUniform])
def test_curved_models_and_one_that_only_claims_to_be_regular(kind):
    assert_like_pyfai(pyfai_integrator(kind()))


def test_a_flipped_curved_model():
    """pyFAI's solid angle would take its normals from the pixels before the flip."""
    frame = counts(1, SmallAarhus.MAX_SHAPE)[0]
    found = fold(pyfai_integrator(SmallAarhus(orientation=4)), frame, "no")
    assert_like(found, pyfai_integrator(SmallAarhus()), frame[:, ::-1].copy(), "no")


def test_the_cirpad():
    """pyFAI's table is in float64, with which it fails, so it is given the table in float32."""
    cirpad = pyFAI.detector_factory("Cirpad")
    frame = counts(1, cirpad.shape)[0]
    found = fold(pyfai_integrator(cirpad, dist=0.1), frame, "no", no_solid_angle=True)
    table = generic(shape=cirpad.shape)
    table.set_pixel_corners(cirpad.get_pixel_corners())
    table.mask = cirpad.mask
    due = pyfai_integrator(table, dist=0.1).integrate1d(
        frame, 40, unit="2th_deg", method=csr("no"), correctSolidAngle=False
    )
    np.testing.assert_allclose(found.radial, due.radial, rtol=1e-7)
    np.testing.assert_allclose(found.intensity, due.intensity, rtol=PYFAI_TOLERANCE["no"])


@pytest.mark.parametrize("height_m", [0, 0.002])
def test_corners_of_the_users_own(height_m):
    assert_like_pyfai(pyfai_integrator(warped(height_m=height_m)))


@pytest.mark.parametrize("orientation", [1, 2, 4])
def test_a_flipped_table_follows_pyfais_centres(orientation):
    """pyFAI does not flip the corners, so with splitting it is given a flipped frame instead."""
    # Off the detector, since the pixel that holds the beam is split by pyFAI's rule for each flip.
    beam = {"poni1": -0.001}
    ai = pyfai_integrator(warped(orientation), **beam)
    assert_like_pyfai(ai, ["no"])
    upright = np.ascontiguousarray(np.flip(FRAME, FLIPPED_AXES[orientation]))
    assert_like(fold(ai, FRAME, "full"), pyfai_integrator(warped(), **beam), upright, "full")


def test_displacements():
    detector = generic()
    rows, columns = np.indices((SHAPE[0] + 1, SHAPE[1] + 1))
    detector.set_dx(np.sin(rows / 9))
    detector.set_dy(np.cos(columns / 7))
    assert_like_pyfai(pyfai_integrator(detector))


def test_a_pilatus_with_offset_files(tmp_path):
    """They move pyFAI's centres by a share of a pixel, given in percent."""
    offsets = {"x_offset_file": 40, "y_offset_file": -25}
    for name, percent in offsets.items():
        image = fabio.edfimage.EdfImage(np.full((195, 487), percent, "f4"))
        image.write(str(tmp_path / f"{name}.edf"))
    detector = detectors.Pilatus100k(**{name: str(tmp_path / f"{name}.edf") for name in offsets})
    assert_like_pyfai(pyfai_integrator(detector, dist=0.1), ["no"])


def test_a_binned_grid():
    detector = generic(2, (74, 135))
    detector.get_pixel_corners()
    detector.binning = 2, 3
    due = detectors.Detector(2 * PIXELS["pixel1"], 3 * PIXELS["pixel2"], None, SHAPE, 2)
    assert_like(fold(pyfai_integrator(detector), FRAME), pyfai_integrator(due), FRAME, "bbox")


@pytest.mark.parametrize("make", [lambda: warped(shape=(120, 80)), detectors.ImXPadS10])
def test_a_binned_table_joins_its_pixels(make):
    """pyFAI can join the corners once it has them, but takes the centres from the wrong pixels."""
    binned, source, joined = make(), make(), generic(shape=(60, 20))
    source.get_pixel_corners()
    binned.binning = source.binning = 2, 4
    binned.mask = None
    joined.set_pixel_corners(source.get_pixel_corners(correct_binning=True))
    frame = counts(1, (60, 20))[0]
    for split in SPLITS:
        found = fold(pyfai_integrator(binned), frame, split)
        assert_like(found, pyfai_integrator(joined), frame, split)


@pytest.fixture
def spline(tmp_path):
    return write_spline(tmp_path / "taper.spline", SPLINE_SHAPE)


@pytest.mark.parametrize("binning", [(1, 1), (2, 4)])
@pytest.mark.parametrize("kind", [detectors.Detector, detectors.FReLoN])
def test_splines(spline, kind, binning):
    detector = kind(splinefile=spline)
    detector.binning = binning
    ai = pyfai_integrator(detector)
    assert_like_pyfai(ai)
    frame = counts(1, detector.shape)[0]
    due = fold(ai, frame)
    detector.get_pixel_corners()
    assert_same_curve(fold(ai, frame), due)


def test_real_detector_files(real):
    frelon = detectors.FReLoN(str(real / "detectors/F21.spline"))
    frelon.binning = 8, 8
    assert_like_pyfai(pyfai_integrator(frelon, dist=0.1), ["bbox"])
    nexus = pyFAI.detector_factory(str(real / "detectors/detector.h5"))
    assert_like_pyfai(pyfai_integrator(nexus, dist=0.1), ["no"])


@pytest.mark.parametrize("make", [generic, warped])
@pytest.mark.parametrize("thickness_m", [450e-6, None])
def test_parallax(make, thickness_m):
    ai = pyfai_integrator(make())
    ai.enable_parallax(True, "Si", thickness_m)
    found = fold(ai, FRAME, "full")
    due = ai.integrate1d(FRAME, 40, unit="2th_deg", method=csr("full"))
    np.testing.assert_allclose(found.radial, due.radial, rtol=1e-7)
    np.testing.assert_allclose(found.intensity, due.intensity, rtol=PYFAI_TOLERANCE["full"])


def test_the_detectors_mask_flat_dark_and_dummy():
    ai = pyfai_integrator()
    ai.mask, ai.flatfield, ai.darkcurrent = FRAME > 110, 1 + FRAME[::-1] / 99, FRAME / 9
    ai.detector.dummy, ai.detector.delta_dummy = 50, 3
    assert_like_pyfai(ai, ["bbox"], FRAME)
    found = fold(ai, FRAME, flat=np.ones(SHAPE))
    ai.flatfield = None
    assert_like(found, ai, FRAME, "bbox")
    found = fold(ai, FRAME, dummy=20)
    ai.detector.dummy, ai.detector.delta_dummy = 20, None
    assert_like(found, ai, FRAME, "bbox")


class OwnPilatus(detectors.Pilatus100k):
    pass


def with_dectris_dummy():
    detector = generic()
    detector.dummy, detector.delta_dummy = -2, 1.5
    return detector


@pytest.mark.parametrize(
    ("make", "dtype", "value", "counted"),
    [
        (OwnPilatus, "i4", -30, False),
        (OwnPilatus, "u2", 65534, False),
        (with_dectris_dummy, "u2", 65534, False),
        (with_dectris_dummy, "i4", -30, True),
        (detectors.Lambda60k, "u2", 0, True),
    ],
)
def test_markers(make, dtype, value, counted):
    detector = make()
    frame = np.full(detector.shape, 10, dtype)
    frame[::2] = value
    mean = fold(pyfai_integrator(detector), frame, "no", npt=1, no_solid_angle=True).intensity
    np.testing.assert_allclose(mean, frame.mean() if counted else 10, rtol=2e-6)


def test_later_changes_have_no_effect_and_it_can_be_pickled():
    ai = pyfai_integrator(warped())
    ai.mask, ai.flatfield = FRAME > 110, np.ones(SHAPE)
    due = fold(ai, FRAME, "full")
    integrator = ringfold.Integrator(ai, npt=40, device="cpu")
    ai.dist = 1
    for array in (ai.mask, ai.flatfield, ai.detector.get_pixel_corners()):
        array[:9] = 2
    for each in (integrator, pickle.loads(pickle.dumps(integrator)), copy.deepcopy(integrator)):
        assert_same_curve(each(FRAME), due)


def test_an_integrator_of_compat():
    ours, theirs = our_integrator(), pyfai_integrator()
    for ai in (ours, theirs):
        ai.mask, ai.darkcurrent = FRAME > 110, FRAME / 9
    assert_same_curve(fold(ours, FRAME), fold(theirs, FRAME))
    assert_same_curve(fold(compat.load(theirs), FRAME), fold(theirs, FRAME))


def test_a_job_and_its_resume(job, device):
    ai = pyfai_integrator(warped())
    ai.mask = FRAME > 110
    options = {"npt": 40, "error_model": "poisson", "output": job.output, "device": device}
    stack = job.stack(counts(1))
    ringfold.integrate(stack, poni=ai, quiet=True, **options)
    result = ringfold.read_result(job.output)
    due = fold(ai, FRAME, "full")
    np.testing.assert_allclose(result.intensity[0], due.intensity, rtol=4e-6)
    ringfold.integrate(stack, poni=ai, quiet=True, resume=True, **options)
    ai.detector.get_pixel_corners()[0, 0] += 1e-6
    with pytest.raises(Error, match="PONI file"):
        ringfold.integrate(stack, poni=ai, quiet=True, resume=True, **options)


def test_a_job_with_several_geometries(job):
    ais = [pyfai_integrator(), pyfai_integrator(warped(), dist=0.03)]
    stacks = [job.stack(counts(1, seed=seed), f"{seed}.h5") for seed in range(2)]
    found = ringfold.integrate(stacks, poni=ais, npt=40, device="cpu", quiet=True)
    due = compat.MultiGeometry(ais).integrate1d([counts(1, seed=seed)[0] for seed in range(2)], 40)
    np.testing.assert_allclose(found.radial, due.radial, rtol=1e-7)
    np.testing.assert_allclose(found.intensity[0], due.intensity, rtol=4e-6)


def spoiled(change, make=generic):
    def integrator(spline):
        ai = pyfai_integrator(make() if make else detectors.Detector(splinefile=spline))
        change(ai)
        return ai

    return integrator


def stale_parallax(ai):
    ai.enable_parallax(True, "Si", 450e-6)
    ai.wavelength *= 2


def scale_spline(ai):
    ai.detector.spline.xSplineCoeff *= 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (spoiled(lambda ai: None, detectors.Pixirad1), "6 corners"),
        (spoiled(lambda ai: None, detectors.Detector), "no pixel sizes"),
        (spoiled(lambda ai: ai.setChiDiscAtZero()), "cut at 0"),
        (spoiled(stale_parallax), "call enable_parallax"),
        (spoiled(lambda ai: ai.enable_parallax(True, "Si"), lambda: warped(height_m=1)), "curved"),
        (spoiled(lambda ai: setattr(ai, "mask", np.zeros((3, 3)))), "its mask is"),
        (spoiled(lambda ai: setattr(ai.detector, "binning", 2), warped), "does not divide"),
        (spoiled(scale_spline, None), "unlike"),
        (spoiled(lambda ai: ai.detector.set_dx(np.ones(SPLINE_SHAPE)), None), "both a spline"),
        (spoiled(lambda ai: setattr(ai, "correct_SA_spline", False), None), "stretch"),
    ],
)
def test_refusals(spline, make, message):
    ai = make(spline)
    with pytest.raises(Error, match=message):
        fold(ai, FRAME)


def test_what_is_no_integrator():
    with pytest.raises(TypeError, match="path or a pyFAI integrator"):
        fold(generic(), FRAME)
