"""accelerate() wraps pyFAI's class, follows an integrator's state, and hands over what it must."""

import copy
import gc
import multiprocessing
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyFAI
import pytest
import ringfold
from accelerate_cases import (
    SHAPE,
    assert_same_result,
    change_state,
    fresh_copy,
    random_call,
    random_integrator,
    small_frame,
    small_integrator,
)
from pyFAI.containers import ErrorModel
from pyFAI.detectors import Detector
from pyFAI.geometryRefinement import GeometryRefinement
from pyFAI.integrator.azimuthal import AzimuthalIntegrator
from pyFAI.multi_geometry import MultiGeometry
from pyFAI.worker import Worker
from ringfold._accelerate import _memory
from splines import write_spline

FRAME = small_frame()
NAMES = ["integrate1d", "integrate1d_ng", "_integrate1d_ng", "integrate2d", "integrate2d_ng"]
NAMES += ["_integrate2d_ng", "sigma_clip", "sigma_clip_ng", "medfilt1d_ng"]
PLAIN = {name: getattr(AzimuthalIntegrator, name) for name in NAMES}


@pytest.fixture
def handle():
    with ringfold.accelerate() as own:
        yield own


@pytest.fixture
def plans(monkeypatch):
    """A weak reference to each plan that is made."""
    made, make = [], _memory.make_plan

    def record(*arguments):
        plan = make(*arguments)
        made.append(weakref.ref(plan))
        return plan

    monkeypatch.setattr(_memory, "make_plan", record)
    return made


def check(ai, name="integrate1d", arguments=(FRAME, 30), **keywords):
    due = PLAIN[name](fresh_copy(ai), *arguments, **keywords)
    found = getattr(ai, name)(*arguments, **keywords)
    assert_same_result(found, due)
    return found


def pyfai_takes(ai, name, arguments, keywords):
    """Its outlier rejection fails with some ranges."""
    try:
        PLAIN[name](fresh_copy(ai), *arguments, **keywords)
    except TypeError:
        return False
    return True


@pytest.mark.parametrize("name", NAMES)
def test_each_name_runs_here_until_it_is_undone(name):
    with ringfold.accelerate() as handle:
        check(small_integrator(), name, error_model="poisson")
        assert getattr(AzimuthalIntegrator, name).__name__ == PLAIN[name].__name__
    check(small_integrator(), name, error_model="poisson")
    assert (handle.accelerated, handle.fallbacks) == (1, {})
    assert getattr(AzimuthalIntegrator, name) is PLAIN[name]
    assert "reset_engines" not in vars(AzimuthalIntegrator)


def test_handles_are_undone_in_any_order():
    first, second = ringfold.accelerate(), ringfold.accelerate()
    check(small_integrator())
    first.undo()
    first.undo()
    check(small_integrator())
    second.undo()
    assert (first.accelerated, second.accelerated) == (1, 2)
    assert AzimuthalIntegrator.integrate1d is PLAIN["integrate1d"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "first_seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (20, 40, 60, 80))]
)
def test_random_calls_and_changes_of_state(first_seed, handle):
    for seed in range(first_seed, first_seed + 20):
        random = np.random.default_rng(seed)
        ai = random_integrator(random)
        for _ in range(5):
            name, arguments, keywords = random_call(random, ai)
            # Two of pyFAI's matrices for such a cake differ, in their first pixel.
            is_unsteady = name == "integrate2d" and keywords["method"][0] == "full"
            if not is_unsteady and pyfai_takes(ai, name, arguments, keywords):
                check(ai, name, arguments, **keywords)
            change_state(random, ai)
    assert handle.accelerated > handle.fallbacks.total()


@pytest.mark.parametrize("orientation", [1, 2, 4])
@pytest.mark.parametrize("units", [("q_nm^-1", "d*2_nm^-2", "2th_deg"), ("qx_nm^-1", "q_nm^-1")])
def test_a_flipped_detector_has_the_past_that_it_would_have_in_pyfai(orientation, units, handle):
    ours, theirs = (
        small_integrator(detector=Detector(1e-3, 1e-3, max_shape=SHAPE, orientation=orientation))
        for _ in "ab"
    )
    for unit in units:
        options = {"unit": unit, "method": ("bbox", "csr", "cython")}
        due = PLAIN["integrate2d"](theirs, FRAME, 20, 12, **options)
        assert_same_result(ours.integrate2d(FRAME, 20, 12, **options), due)
    assert handle.accelerated == len(units)


@pytest.mark.parametrize("rounds", [0, 1, 2, 5])
def test_clipping_counts_a_bin_of_few_pixels_as_pyfai_does(rounds, handle):
    frame = FRAME + 30 * (small_frame(1) > 58).astype(np.int32)
    options = {"error_model": "poisson", "thres": 1.5, "max_iter": rounds}
    counts = check(small_integrator(), "sigma_clip", (frame, 700), **options).count
    assert (handle.accelerated, rounds > 1 or {1, 2} <= set(counts)) == (1, True)


@pytest.mark.parametrize("is_the_detectors", [False, True])
def test_large_frames_with_a_mask_each_get_no_plan_at_all(is_the_detectors, handle, plans):
    shape = (730, 730)
    ai = small_integrator(detector=Detector(1e-4, 1e-4, max_shape=shape))
    frame = small_frame(shape=shape)
    for row in (0, 1, 2, 2, 2, 2):
        assert not plans
        mask = np.indices(shape)[0] == row
        if is_the_detectors:
            ai.mask, mask = mask, None
        ai.integrate1d(frame, 30, mask=mask)
    assert len(plans) == handle.accelerated == 1


def test_a_full_cake_is_that_of_the_matrix_that_pyfai_holds(handle):
    ai, method = small_integrator(poni1=-0.01), ("full", "csr", "cython")
    found = ai.integrate2d(FRAME, 20, 12, method=method)
    assert_same_result(found, PLAIN["integrate2d"](ai, FRAME, 20, 12, method=method))
    assert handle.accelerated == 1


@pytest.mark.parametrize(
    "keywords",
    [
        {"radial_range": (3, 9)},
        {"azimuth_range": (150, 210)},
        {"correctSolidAngle": 1},
        {"method": "CSR"},
        {"method": "splitpixel", "radial_range": (3, 9), "azimuth_range": (-30, 90)},
        {"mask": np.eye(*SHAPE, dtype=bool), "normalization_factor": -2},
        {"unit": pyFAI.units.Unit("twice_m", formula="2*sqrt(x*x+y*y)")},
    ],
)
def test_pyfais_quirks_are_kept_and_accelerated(keywords, handle):
    check(small_integrator(), **keywords)
    assert handle.accelerated == 1


def test_markers_count_unless_pyfai_drops_them(handle):
    frame = FRAME.astype(np.uint32)
    frame[30, 30] = 2**32 - 1
    with pytest.warns(ringfold.DataWarning):
        assert check(small_integrator(), arguments=(frame, 30)).intensity.max() > 1e6
    eiger = pyFAI.detector_factory("Eiger500k", {"max_shape": SHAPE})
    assert check(small_integrator(detector=eiger), arguments=(frame, 30)).intensity.max() < 100
    assert handle.accelerated == 2


@pytest.mark.parametrize(
    ("name", "keywords", "reason"),
    [
        ("integrate1d", {"error_model": "azimuthal"}, "azimuthal errors"),
        ("integrate1d", {"method": ("no", "csr", "python")}, "a method that names python"),
        ("integrate1d", {"mask": np.eye(*SHAPE, dtype=int) * 256}, "lost in int8"),
        ("integrate1d", {"flat": 1 - 2 * np.eye(*SHAPE)}, "a negative flat"),
        ("integrate1d", {"radial_range": (500, 600)}, "leave no pixel"),
        ("integrate2d", {"method": ("pseudo", "histogram", "cython")}, "pseudo splitting"),
        ("sigma_clip", {}, "clipping without an error model"),
        ("medfilt1d_ng", {"dummy": 50}, "invalid pixels in a median"),
    ],
)
def test_other_numbers_are_left_to_pyfai_with_the_reason(name, keywords, reason, handle):
    check(small_integrator(), name, **keywords)
    ((found, calls),) = handle.fallbacks.items()
    assert (reason in found, calls, handle.accelerated) == (True, 1, 0)


@pytest.mark.parametrize(
    "keywords", [{"unit": "furlong"}, {"mask": np.zeros((2, 2))}, {"nbins": 1}]
)
def test_bad_input_raises_what_pyfai_raises(keywords, handle):
    with pytest.raises(Exception, match=r".") as due:
        PLAIN["integrate1d"](small_integrator(), FRAME, 30, **keywords)
    with pytest.raises(due.type) as found:
        small_integrator().integrate1d(FRAME, 30, **keywords)
    assert (str(found.value), handle.fallbacks.total()) == (str(due.value), 1)


def test_a_version_with_other_signatures_is_left_alone(monkeypatch):
    def other(self, data, npt_rad, npt_azim=360, filename=None):
        raise NotImplementedError

    monkeypatch.setattr(AzimuthalIntegrator, "integrate2d", other)
    with pytest.warns(ringfold.DataWarning, match="is left alone: its integrate2d") as said:
        handle = ringfold.accelerate()
    check(small_integrator())
    assert (len(said), handle.accelerated) == (1, 0)
    assert AzimuthalIntegrator.integrate1d is PLAIN["integrate1d"]


CHANGES = {
    "distance": lambda ai, _: setattr(ai, "dist", 0.2),
    "wavelength": lambda ai, _: setattr(ai, "wavelength", 2e-10),
    "pixel": lambda ai, _: setattr(ai.detector, "pixel1", 2e-3),
    "detector": lambda ai, _: setattr(ai, "detector", pyFAI.detectors.Detector(9e-4, 8e-4)),
    "cut": lambda ai, _: ai.setChiDiscAtZero(),
    "mask in place": lambda ai, _: ai.mask[40:].fill(1),
    "unmasked in place": lambda ai, _: ai.mask.fill(0),
    "dark in place": lambda _, dark: dark.fill(7),
}


@pytest.mark.parametrize("keywords", [{}, {"azimuth_range": (10, 170)}, {"error_model": "azim"}])
@pytest.mark.parametrize("change", CHANGES)
def test_no_change_meets_a_stale_plan(change, keywords, handle):
    ai, dark = small_integrator(), np.ones(SHAPE)
    ai.mask = np.arange(FRAME.size).reshape(SHAPE) < 500
    check(ai, dark=dark, **keywords)
    CHANGES[change](ai, dark)
    check(ai, dark=dark, **keywords)
    assert handle.accelerated == (0 if "error_model" in keywords else 2)


def test_a_mask_for_each_frame_stops_the_making_of_plans(handle, plans):
    ai, mask = small_integrator(), np.zeros(SHAPE, bool)
    for row in range(12):
        mask[row] = True
        check(ai, mask=mask, safe=False)
    assert len(plans) == handle.accelerated == 3
    for _ in range(10):
        check(ai, mask=mask)
    assert (len(plans), handle.accelerated) == (4, 3 + 8)


def test_plans_are_few_and_go_with_a_reset_and_with_their_integrator(handle, plans):
    def living():
        gc.collect()
        return sum(plan() is not None for plan in plans)

    ai = small_integrator()
    for bins in range(10, 30):
        ai.integrate1d(FRAME, bins, normalization_factor=bins)
        ai.integrate1d(FRAME, bins)
    assert (len(plans), living()) == (20, 8)
    ai.reset()
    assert living() == 0
    ai.integrate1d(FRAME, 10)
    del ai
    assert living() == 0


def test_results_are_the_callers_own(handle):
    ai = small_integrator()
    for keywords in ({}, {"radial_range": (3, 9)}):
        first = ai.integrate1d(FRAME, 30, **keywords)
        for array in (*first, first.sum_signal, first.count):
            array[:] = 0
        check(ai, **keywords)


@pytest.mark.parametrize("keywords", [{}, {"radial_range": (3, 9)}])
def test_the_matrix_appears_on_demand(keywords, handle):
    ai, other = small_integrator(), small_integrator()
    for bins in (20, 30):
        method = ai.integrate1d(FRAME, bins, **keywords).method
        PLAIN["integrate1d"](other, FRAME, bins, **keywords)
        for own, due in zip(
            *(each.engines[method].engine.lut for each in (ai, other)), strict=True
        ):
            np.testing.assert_array_equal(own, due)


def test_pyfai_still_learns_from_a_call(handle):
    ai = small_integrator(detector=pyFAI.detectors.Detector(1e-3, 1e-3))
    due = check(ai, polarization_factor=-0.8)
    assert ai.center_array().shape == ai.detector.shape == SHAPE
    found = ai.integrate1d(FRAME, 30, polarization_factor=True)
    np.testing.assert_allclose(found.intensity, due.intensity, rtol=1e-5)


def test_a_file_is_written_as_pyfai_writes_it(handle, tmp_path):
    path = tmp_path / "curve.dat"
    PLAIN["integrate1d"](small_integrator(), FRAME, 30, filename=str(path))
    header, due = [line for line in path.open() if line[0] == "#"], np.loadtxt(path)
    path.unlink()
    small_integrator().integrate1d(FRAME, 30, filename=str(path))
    assert [line for line in path.open() if line[0] == "#"] == header
    np.testing.assert_allclose(np.loadtxt(path), due, rtol=1e-5)


def test_inner_callers():
    def run():
        pair = MultiGeometry([small_integrator(), small_integrator(rot1=0.3)], unit="2th_deg")
        joined = pair.integrate1d([FRAME, small_frame(1)], 40, error_model=ErrorModel.POISSON)
        worker = Worker(small_integrator(), shapeIn=SHAPE, shapeOut=(1, 30))
        profile = small_integrator().integrate_radial(FRAME, 20, 10)
        return worker, [*joined, worker.process(FRAME, normalization_factor=2.0), *profile]

    with ringfold.accelerate() as handle:
        worker, found = run()
    calls = handle.accelerated
    for own, due in zip(found, run()[1], strict=True):
        np.testing.assert_allclose(own, due, rtol=5e-5)
    np.testing.assert_allclose(worker.process(FRAME, normalization_factor=2.0), found[3], rtol=1e-5)
    assert (calls >= 4, handle.accelerated, handle.fallbacks) == (True, calls, {})


def test_threads_share_one_plan(handle, plans):
    ai, frames = small_integrator(), [small_frame(seed) for seed in range(40)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda frame: ai.integrate1d(frame, 30), frames))
    other = small_integrator()
    for frame, found in zip(frames, results, strict=True):
        assert_same_result(found, PLAIN["integrate1d"](other, frame, 30))
    assert (handle.accelerated, len(plans)) == (40, 1)


def test_pickles_and_copies_take_nothing_of_ours(handle):
    ai = small_integrator()
    check(ai)
    assert b"ringfold" not in pickle.dumps((ai, ai.integrate1d, AzimuthalIntegrator.integrate1d_ng))
    for twin in (pickle.loads(pickle.dumps(ai)), copy.copy(ai), copy.deepcopy(ai)):
        twin.dist = 0.3
        check(twin)
    check(ai)
    assert handle.accelerated == 5


def test_a_forked_child_goes_on_with_the_plan(handle):
    ai, context = small_integrator(), multiprocessing.get_context("fork")
    due = check(ai).intensity
    ours, theirs = context.Pipe()

    def work():
        theirs.send((ai.integrate1d(FRAME, 30).intensity, handle.accelerated))

    child = context.Process(target=work)
    child.start()
    theirs.close()
    found, calls = ours.recv()
    child.join()
    assert (found.tobytes(), calls) == (due.tobytes(), 2)


def test_a_fibres_angles_count_and_its_plans_are_reused(handle, plans):
    ours, theirs = (
        small_integrator().promote("pyFAI.integrator.fiber.FiberIntegrator") for _ in "ab"
    )
    options = {"npt_ip": 20, "npt_oop": 15, "method": ("bbox", "csr", "cython")}
    found = [
        ours.integrate2d_fiber(FRAME, incident_angle=angle, **options) for angle in (0.1, 0.1, 0.3)
    ]
    handle.undo()
    for own, angle in zip(found, (0.1, 0.1, 0.3), strict=True):
        due = theirs.integrate2d_fiber(FRAME, incident_angle=angle, **options)
        np.testing.assert_allclose(own.intensity, due.intensity, rtol=1e-5)
    assert (handle.accelerated, len(plans)) == (3, 2)


@pytest.mark.parametrize("kind", ["spline", "parallax", "refinement"])
def test_other_geometries_keep_one_plan(kind, handle, plans, tmp_path):
    ai = small_integrator()
    if kind == "spline":
        write_spline(tmp_path / "a.spline", SHAPE)
        ai.detector = pyFAI.detectors.Detector(splinefile=str(tmp_path / "a.spline"))
    elif kind == "parallax":
        ai.enable_parallax(True, "Si", 1e-3)
    else:
        ai = GeometryRefinement(dist=0.1, poni1=0.01, detector=ai.detector, wavelength=1e-10)
    frame = small_frame(shape=ai.detector.shape)
    found = [ai.integrate1d(frame, 30) for _ in range(3)]
    assert_same_result(found[-1], PLAIN["integrate1d"](ai, frame, 30))
    assert (handle.accelerated, len(plans)) == (3, 1)
