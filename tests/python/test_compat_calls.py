"""ringfold.compat takes pyFAI's arguments, has its attributes, and refuses what it cannot do."""

import copy
import inspect
import json
import pickle
import subprocess
import sys

import numpy as np
import pyFAI
import pytest
import ringfold
from harness import SHAPE, counts, poni_text
from pyFAI.containers import ErrorModel
from pyFAI.integrator.azimuthal import AzimuthalIntegrator
from pyFAI.io.ponifile import PoniFile
from pyFAI.method_registry import IntegrationMethod
from pyFAI.multi_geometry import MultiGeometry
from pyfai_cases import (
    PIXELS,
    PLACEMENT,
    assert_alike,
    assert_same,
    csr,
    our_integrator,
    pyfai_integrator,
    pyfai_load,
    quick,
)
from ringfold import Error, UsageError, compat
from splines import write_spline

FRAME = counts(1)[0]
CALLS = ["integrate1d", "integrate2d", "integrate_radial", "sigma_clip", "medfilt1d_ng"]
ALIASES = ["integrate1d_ng", "integrate2d_ng", "sigma_clip_ng"]
OTHERS = ["__init__", "load", "sload", "reset", "enable_parallax", "get_config", "set_config"]


def parameters(function):
    """pyFAI's `**kwargs` only logs what it gets, and its default pool has a thread a core."""
    return [
        (name, each.kind, None if name == "threadpoolsize" else default_of(each))
        for name, each in inspect.signature(function).parameters.items()
        if each.kind != each.VAR_KEYWORD
    ]


def default_of(parameter):
    default = parameter.default
    return default.name if isinstance(default, pyFAI.units.Unit) else default


@pytest.mark.parametrize(
    ("theirs", "name"),
    [(AzimuthalIntegrator, name) for name in CALLS + ALIASES + OTHERS]
    + [(MultiGeometry, name) for name in ("__init__", "integrate1d", "integrate2d", "reset")],
)
def test_signatures(theirs, name):
    ours = getattr(compat, theirs.__name__)
    assert parameters(getattr(ours, name)) == parameters(getattr(theirs, name))


def test_the_signature_of_load():
    assert parameters(compat.load) == parameters(pyFAI.load)


def test_it_needs_no_pyfai_even_to_unpickle_what_came_from_it(tmp_path):
    live = ringfold.Integrator(pyfai_integrator(), npt=9, device="cpu")
    (tmp_path / "saved").write_bytes(pickle.dumps((our_integrator(), live, FRAME)))
    script = """
import pickle, sys
sys.modules["pyFAI"] = sys.modules["scipy"] = None
import ringfold
ai, live, frame = pickle.load(open("saved", "rb"))
print(ringfold.compat.load(ai).integrate1d(frame, 9).intensity[4], live(frame).intensity[4])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    due = our_integrator().integrate1d(FRAME, 9).intensity[4], live(FRAME).intensity[4]
    assert tuple(map(np.float32, printed.split())) == due


NAMES = ["numpy", "python", "cython", "bbox", "BBox", "splitbbox", "splitpixel", "full", "csr"]
NAMES += ["lut", "nosplit_csr", "full_csr", "csr_full", "nosplit_lut", "bbox split, CSR, cython"]
TUPLES = [("No", "Histo", "numpy"), ["full", "CSC", "cython"], ("bbox", "lut", "cython", None)]
TUPLES += [(1, "full", "csr", "cython", None), ("bbox", None, None), None]
OBJECTS = IntegrationMethod.select_method(dim=1, impl="cython")


@pytest.mark.parametrize("method", NAMES + TUPLES + OBJECTS, ids=str)
def test_each_spelling_of_a_method_means_pyfais_splitting(method):
    theirs = pyfai_integrator()
    split = theirs._normalize_method(method, 1, theirs.DEFAULT_METHOD_1D).split_lower
    found = our_integrator().integrate1d(FRAME, 20, method=method)
    assert found.method.split == split
    assert_same(found, our_integrator().integrate1d(FRAME, 20, method=csr(split)))
    assert_same(found, our_integrator().integrate1d(FRAME, 20, method=found.method))


@pytest.mark.parametrize("model", [None, "no", "Poisson", "azim", "hybrid", 2, ErrorModel.POISSON])
def test_each_spelling_of_an_error_model(model):
    found = our_integrator().integrate1d(FRAME, 20, error_model=model)
    assert found.error_model == ErrorModel.parse(model)
    assert found.error_model.as_str() == ErrorModel.parse(model).as_str()
    assert len(found) == len(pyfai_integrator().integrate1d(FRAME, 20, error_model=model))


def test_a_curves_attributes():
    arguments = {"mask": FRAME > 100, "dark": np.ones(SHAPE), "metadata": {"sample": "water"}}
    arguments |= {"polarization_factor": 0.5, "normalization_factor": 3, "error_model": "poisson"}
    ours, theirs = our_integrator(), pyfai_integrator()
    ours.flatfield = theirs.flatfield = np.full(SHAPE, 2.0)
    found, due = (
        ai.integrate1d(FRAME, 20, unit=pyFAI.units.TTH_DEG, **arguments) for ai in (ours, theirs)
    )
    for name in [
        *("has_mask_applied", "has_dark_correction", "has_flat_correction", "metadata", "dummy"),
        *("has_solidangle_correction", "polarization_factor", "normalization_factor"),
        *("method_called", "percentile", "weighted_average", "error_model"),
    ]:
        assert getattr(found, name) == getattr(due, name), name
    for name in ("radial", "intensity", "sigma", "std", "sum_signal", "sum", "count"):
        assert getattr(found, name).dtype == getattr(due, name).dtype, name
    assert found.unit == str(found.unit) == found.unit.name == due.unit.name
    assert found.unit.scale == due.unit.scale
    assert found.poni.dist == due.poni.dist
    assert_same(found, (found.radial, found.intensity, found.sigma))
    for twin in (pickle.loads(pickle.dumps(found)), copy.deepcopy(found)):
        assert_same([*twin, twin.std, twin.count], [*found, found.std, found.count])
        assert twin.unit.name == "2th_deg"


def test_a_cakes_attributes():
    found = our_integrator().integrate2d(FRAME, 20)
    assert_same(found, (found.intensity, found.radial, found.azimuthal))
    assert found.intensity.shape == found.count.shape == (360, 20)
    assert found.unit == (found.radial_unit, found.azimuthal_unit) == ("q_nm^-1", "chi_deg")
    assert found.sigma is found.sem is found.std is found.sum_variance is None


def test_a_result_does_not_share_its_axis_with_the_next():
    ai = our_integrator()
    due = ai.integrate1d(FRAME, 20).radial.copy()
    ai.integrate1d(FRAME, 20).radial[:] = 0
    np.testing.assert_array_equal(ai.integrate1d(FRAME, 20).radial, due)


@pytest.mark.parametrize("model", [None, "poisson"])
def test_a_text_file_has_pyfais_columns(tmp_path, model):
    for ai, name in [(our_integrator(), "ours.dat"), (pyfai_integrator(), "theirs.dat")]:
        ai.integrate1d(FRAME, 20, filename=str(tmp_path / name), error_model=model, metadata={})
    ours, theirs = (np.loadtxt(tmp_path / name) for name in ("ours.dat", "theirs.dat"))
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)


@pytest.mark.parametrize("detector", ["Pilatus100k", None])
@pytest.mark.parametrize("options", [{}, {"error_model": "poisson", "polarization_factor": 0.9}])
def test_a_text_file_has_pyfais_header(tmp_path, detector, options):
    theirs = pyfai_integrator(detector and pyFAI.detector_factory(detector))
    path, headers = tmp_path / "curve.dat", []
    for ai in (compat.load(theirs.get_config()), theirs):
        ai.integrate1d(np.ones(theirs.detector.shape), 20, filename=str(path), **options)
        headers.append([line for line in path.read_text().splitlines() if line.startswith("#")])
    # With errors, pyFAI's line of column names holds its own format string.
    assert headers[0][: -1 if options else None] == headers[1][: -1 if options else None]
    assert len(headers[0]) == (23 if detector else 27)


@pytest.mark.parametrize("method", ["csr", "cython", "splitpixel", "bbox", "nosplit_csr", None])
def test_the_axis_under_a_mask_is_pyfais(method):
    mask = np.zeros(SHAPE, bool)
    mask[:, 30:] = True
    options = {"mask": mask} | ({"method": method} if method else {})
    ours, theirs = (
        ai.integrate1d(FRAME, 20, **options) for ai in (our_integrator(), pyfai_integrator())
    )
    np.testing.assert_allclose(ours.radial, theirs.radial, rtol=1e-6)
    np.testing.assert_allclose(ours.intensity, theirs.intensity, rtol=5e-5)


def test_each_kind_of_calibration(tmp_path):
    theirs = pyfai_integrator()
    config = theirs.get_config()
    theirs.save(str(tmp_path / "a.poni"))
    (tmp_path / "a.json").write_text(json.dumps({"version": 5, "poni": config, "nbpt_rad": 9}))
    sizes = {"PixelSize1": PIXELS["pixel1"], "PixelSize2": PIXELS["pixel2"]}
    (tmp_path / "old.poni").write_text(poni_text(None, {}, Detector_config=None, **sizes))
    due = our_integrator().integrate1d(FRAME, 20)
    for source in [
        *(tmp_path / name for name in ("a.poni", "a.json", "old.poni")),
        *(str(tmp_path / "a.poni"), config, json.dumps(config), PoniFile(config)),
        *(theirs, our_integrator(), our_integrator().get_config()),
    ]:
        assert_same(compat.load(source).integrate1d(FRAME, 20), due)
    assert_alike(due, pyfai_load(our_integrator().get_config()).integrate1d(FRAME, 20), "bbox")


def test_loading_keeps_a_wavelength_that_the_file_lacks(tmp_path):
    (tmp_path / "a.poni").write_text(poni_text(Wavelength=None, Colour="blue"))
    with pytest.warns(ringfold.DataWarning, match="Colour"):
        assert our_integrator(wavelength=2e-10).load(tmp_path / "a.poni").wavelength == 2e-10


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[(name, 1.1 * value) for name, value in (PLACEMENT | PIXELS).items()],
        ("energy", 20),
        ("mask", FRAME > 60),
        ("flatfield", FRAME / 60),
        ("darkcurrent", FRAME / 60),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("with_pyfais_detector", [False, True])
def test_setting_an_attribute(name, value, with_pyfais_detector):
    ours = compat.load(pyfai_integrator()) if with_pyfais_detector else our_integrator()
    theirs = pyfai_integrator()
    ours.integrate1d(FRAME, 20)
    for ai in (ours, theirs):
        setattr(ai, name, value)
    np.testing.assert_allclose(getattr(ours, name), value, rtol=1e-15)
    assert_alike(ours.integrate1d(FRAME, 20), theirs.integrate1d(FRAME, 20), "bbox")


def test_an_integrator_that_is_filled_in_step_by_step():
    ai = compat.AzimuthalIntegrator()
    assert ai.pixel1 is ai.mask is ai.wavelength is ai.energy is ai.parallax is None
    with pytest.raises(UsageError, match="no pixel sizes"):
        ai.integrate1d(FRAME, 20)
    for name, value in (PLACEMENT | PIXELS).items():
        setattr(ai, name, value)
    assert_same(ai.integrate1d(FRAME, 20), our_integrator().integrate1d(FRAME, 20))


def both(**arguments):
    arguments = PLACEMENT | arguments
    return compat.AzimuthalIntegrator(**arguments), quick(AzimuthalIntegrator(**arguments))


@pytest.mark.parametrize("orientation", [0, 2])
def test_a_detector_by_name(orientation):
    ours, theirs = both(detector="Pilatus 200k", orientation=orientation, dist=0.1)
    frame = counts(1, theirs.detector.shape, "i4")[0]
    frame[::7, ::5] = -2
    found, due = (ai.integrate1d(frame, 50) for ai in (ours, theirs))
    assert_alike(found, due, "bbox", ["intensity", "count"])
    assert found.has_mask_applied == due.has_mask_applied == "from detector"
    np.testing.assert_array_equal(ours.mask, theirs.mask)


def test_a_mask_argument_and_the_attribute_replace_the_gaps():
    ai = compat.AzimuthalIntegrator(detector="Pilatus200k", wavelength=1e-10)
    frame = np.ones(ai.detector.shape)
    most = np.ones(frame.shape, bool)
    most[190:220] = False
    gaps = ai.mask.copy()

    def pixels(**arguments):
        return ai.integrate1d(frame, 9, method=csr("no"), **arguments).count.sum()

    assert pixels(mask=most) == np.count_nonzero(~most)
    assert pixels() == np.count_nonzero(gaps == 0)
    ai.mask = most
    assert pixels() == np.count_nonzero(~most)
    ai.mask = None
    assert pixels() == frame.size


def test_the_gaps_follow_the_binning():
    ours, theirs = both(detector="Eiger1M", dist=0.1)
    assert ours.mask.shape == (1065, 1030)
    ours.detector.binning = theirs.detector.binning = 5, 10
    assert (ours.pixel1, ours.pixel2) == pytest.approx((theirs.pixel1, theirs.pixel2))
    np.testing.assert_array_equal(ours.mask, theirs.mask)
    ours.pixel1 = theirs.pixel1 = 4e-4
    frame = counts(1, theirs.detector.shape)[0]
    assert_alike(ours.integrate1d(frame, 50), theirs.integrate1d(frame, 50), "bbox")


def test_a_spline(tmp_path, monkeypatch):
    spline = write_spline(tmp_path / "taper.spline", SHAPE)
    ours, theirs = both(splinefile=spline)
    due = theirs.integrate1d(FRAME, 20)
    assert_alike(ours.integrate1d(FRAME, 20), due, "bbox")
    with pytest.raises(UsageError, match="pixel1 is"):
        ours.pixel1 = 1e-3

    (tmp_path / "a.poni").write_text(poni_text(config={"splineFile": "taper.spline"}))
    monkeypatch.chdir(tmp_path)
    loaded = compat.load("a.poni")
    monkeypatch.chdir(tmp_path.parent)
    assert_alike(loaded.integrate1d(FRAME, 20), due, "bbox")
    write_spline(tmp_path / "taper.spline", SHAPE, seed=1)
    with pytest.raises(Error, match="has changed"):
        loaded.integrate1d(FRAME, 21)
    loaded.splinefile = None
    assert_same(
        loaded.integrate1d(FRAME, 20),
        our_integrator(pixel1=ours.pixel1, pixel2=ours.pixel2).integrate1d(FRAME, 20),
    )


def test_a_nexus_detector(tmp_path):
    pyFAI.detector_factory("ImXPadS10").save(str(tmp_path / "detector.h5"))
    ours, theirs = both(detector=str(tmp_path / "detector.h5"))
    frame = counts(1, theirs.detector.shape)[0]
    due = theirs.integrate1d(frame, 20)
    assert_alike(ours.integrate1d(frame, 20), due, "bbox")
    (tmp_path / "a.poni").write_text(poni_text("detector.h5"))
    assert_alike(compat.load(tmp_path / "a.poni").integrate1d(frame, 20), due, "bbox")


@pytest.mark.parametrize("with_pyfais_detector", [False, True])
def test_parallax(with_pyfais_detector):
    ours = compat.load(pyfai_integrator()) if with_pyfais_detector else our_integrator()
    theirs = pyfai_integrator()
    plain = ours.integrate1d(FRAME, 20)
    with pytest.raises(Error, match="needs a sensor"):
        ours.enable_parallax()
    for ai in (ours, theirs):
        ai.enable_parallax(sensor_material="Si", sensor_thickness=450e-6)
    due = theirs.integrate1d(FRAME, 20)
    assert_alike(ours.integrate1d(FRAME, 20), due, "bbox")
    assert_alike(compat.load(ours.get_config()).integrate1d(FRAME, 20), due, "bbox")
    ours.enable_parallax(False)
    assert_same(ours.integrate1d(FRAME, 20), plain)


def test_a_detectors_dummy_is_meant_in_the_frames_type_and_yields_to_the_argument():
    ours, theirs = compat.load(pyfai_integrator()), pyfai_integrator()
    for ai in (ours, theirs):
        ai.detector.dummy, ai.detector.delta_dummy = -9, 2
    for dtype, arguments in [("f4", {}), ("u1", {}), ("u2", {}), ("f4", {"dummy": 50})]:
        frame = np.where(FRAME > 100, -8, FRAME.astype(int)).astype(dtype)
        found, due = (ai.integrate1d(frame, 20, **arguments) for ai in (ours, theirs))
        assert_alike(found, due, "bbox", ["intensity", "count"])


def test_frames_and_images_in_any_layout():
    ai, mask = our_integrator(), FRAME > 100
    due = ai.integrate1d(FRAME, 20, mask=mask)
    for frame in (np.asfortranarray(FRAME), FRAME.astype(">u2"), FRAME.repeat(2, 1)[:, ::2]):
        for other in (np.asfortranarray(mask), mask.ravel(), mask * 0.5, mask * 256):
            assert_same(ai.integrate1d(frame, np.int64(20), mask=other), due)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"method": ("pseudo", "histogram", "cython")}, UsageError, "pseudo splitting"),
        ({"method": "fastest"}, UsageError, "unknown"),
        ({"method": "CSR"}, UsageError, "does not say how pixels are split"),
        ({"method": (None, "csr", "cython")}, UsageError, "does not say how pixels are split"),
        ({"method": ("bbox", "csr", "fortran")}, UsageError, "unknown implementation"),
        ({"method": ("bbox", "csr", "cython", (0, 1))}, UsageError, "only OpenCL"),
        ({"method": OBJECTS[0].unweighted}, UsageError, "unweighted"),
        ({"method": 3}, TypeError, "method must be"),
        ({"unit": "qtot_nm^-1"}, UsageError, "not supported"),
        ({"error_model": "poissonian"}, UsageError, "unknown"),
        ({"error_model": "variance"}, UsageError, "needs a variance"),
        ({"variance": np.ones(SHAPE[1])}, UsageError, "the variance is"),
        ({"mask": np.zeros(SHAPE[::-1])}, UsageError, "the mask is"),
        ({"mask": np.ones(SHAPE)}, Error, "every pixel"),
        ({"flat": "flat.edf"}, TypeError, "real numbers"),
        ({"correctSolidAngle": 1}, UsageError, "power is always 3"),
        ({"polarization_factor": True}, TypeError, "must be a number"),
        ({"polarization_factor": 2}, UsageError, "from -1 to 1"),
        ({"normalization_factor": 0}, UsageError, "must not be 0"),
        ({"normalization_factor": np.nan}, UsageError, "finite"),
        ({"radial_range": (1, np.inf)}, UsageError, "finite"),
        ({"radial_range": 3}, TypeError, "pair"),
        ({"delta_dummy": 1}, UsageError, "needs a dummy"),
        ({"filename": "curve.xrdml"}, UsageError, "only columns of text"),
        ({"npt": 0}, UsageError, "npt"),
        ({"npt": 20.0}, TypeError, "integer"),
        ({"data": counts(2)}, UsageError, "one frame"),
        ({"data": np.ma.masked_less(FRAME, 9)}, UsageError, "masked array"),
        ({"unit": "chi_deg", "radial_range": (0, 9), "azimuth_range": (0, 9)}, UsageError, "both"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_what_a_curve_refuses(arguments, error, message):
    ai = our_integrator()
    ai.integrate1d(FRAME, 20)
    with pytest.raises(error, match=message):
        ai.integrate1d(**{"data": FRAME, "npt": 20} | arguments)


def multi(**arguments):
    return compat.MultiGeometry([our_integrator(), our_integrator(dist=0.03)], **arguments)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda ai: ai.integrate2d(FRAME, 9, filename="cake.edf"), UsageError, "writes no file"),
        (lambda ai: ai.integrate_radial(FRAME, 9, unit="qy_nm^-1"), UsageError, "chi_deg"),
        (lambda ai: ai.sigma_clip(FRAME, npt_azim=9), TypeError, "npt_azim"),
        (lambda ai: ai.medfilt1d_ng(FRAME, percentile=(1, 2, 3)), UsageError, "one number or two"),
        (lambda ai: setattr(ai, "distance", 1), AttributeError, "distance"),
        (lambda ai: setattr(ai, "correct_SA_spline", False), AttributeError, "correct_SA_spline"),
        (lambda ai: setattr(ai.detector, "dummy", 0), AttributeError, "dummy"),
        (lambda ai: setattr(ai, "dist", -1), UsageError, "above 0"),
        (lambda ai: setattr(ai, "rot1", "0.1"), TypeError, "number"),
        (lambda ai: setattr(ai, "detector", "Pilatus7M"), Error, "unknown"),
        (lambda ai: our_integrator(wavelength=None).integrate1d(FRAME, 9), Error, "(?i)wavelength"),
        (lambda ai: our_integrator(orientation=7), UsageError, "orientation"),
        (lambda ai: compat.load("absent.poni"), FileNotFoundError, "absent.poni"),
        (lambda ai: compat.load({"dist": 1}), Error, "Poni1"),
        (lambda ai: compat.load("{no}"), UsageError, "JSON"),
        (lambda ai: compat.load(ai, "FiberIntegrator"), UsageError, "type_"),
        (lambda ai: compat.MultiGeometry([]), UsageError, "at least one"),
        (lambda ai: multi(radial_range=(80, 90)).integrate1d(counts(2)), Error, "no unmasked"),
        (lambda ai: ai.integrate1d(FRAME, 9, radial_range=(80, 90)), Error, "no unmasked"),
        (lambda ai: multi(chi_disc=90), UsageError, "0 or 180"),
        (lambda ai: multi().integrate1d([FRAME]), UsageError, "2 geometries"),
        (lambda ai: multi().integrate1d([FRAME] * 2, lst_variance=[FRAME, None]), Error, "every"),
        (lambda ai: multi(radial_range=(-np.inf, np.inf)).integrate1d(counts(2)), Error, "finite"),
    ],
)
def test_other_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(our_integrator())


def test_several_geometries_follow_their_integrators_be_they_pyfais():
    mixed = compat.MultiGeometry([pyfai_integrator(), our_integrator()], "q_nm^-1", (0, 20))
    mixed.integrate1d(counts(2), 20)
    mixed.ais[0].dist = 0.03
    mixed.wavelength = 2e-10
    ais = [our_integrator(dist=0.03), our_integrator()]
    due = compat.MultiGeometry(ais, "q_nm^-1", (0, 20), wavelength=2e-10)
    assert_same(mixed.integrate1d(counts(2), 20), due.integrate1d(counts(2), 20))
