"""ringfold.compat makes a plan when its inputs have changed, and only then."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyFAI
import pytest
from harness import SHAPE, counts
from pyfai_cases import assert_same, our_integrator, pyfai_integrator
from ringfold import compat
from ringfold._array_job import ArrayJob
from ringfold.compat._plan_cache import MOST_PLANS

FRAME = counts(1)[0]
KINDS = {"ours": our_integrator, "pyFAI's": lambda: compat.load(pyfai_integrator())}
each_kind_of_detector = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


@pytest.fixture
def plans(monkeypatch):
    """Grows by one for each plan that is made."""
    made, plan = [], ArrayJob._plan
    monkeypatch.setattr(ArrayJob, "_plan", lambda job, shape: made.append(1) or plan(job, shape))
    return made


@each_kind_of_detector
def test_what_needs_no_new_plan(plans, make):
    ai, mask = make(), FRAME > 100
    first = ai.integrate1d(FRAME, 20, mask=mask, variance=FRAME)
    ai.empty, ai.dist = np.nan, ai.dist
    for factor in (2, 0.25, np.float32(-4)):
        arguments = {"mask": mask.copy(), "variance": FRAME * 4.0, "method": "lut"}
        found = ai.integrate1d(FRAME.astype("f4"), 20, normalization_factor=factor, **arguments)
        np.testing.assert_allclose(found.intensity * factor, first.intensity, rtol=2e-6)
        np.testing.assert_allclose(found.sigma * factor, 2 * first.sigma, rtol=2e-6)
    assert len(plans) == 1


@pytest.mark.parametrize("name", ["mask", "flat", "dark", "absorption"])
@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, lambda image: image[::-1]])
def test_an_argument_changed_in_place_is_noticed(plans, name, layout):
    ai, image = our_integrator(), layout(np.full(SHAPE, float(name != "mask")))
    before = ai.integrate1d(FRAME, 20, safe=False, **{name: image})
    assert_same(ai.integrate1d(FRAME, 20, **{name: image}), before)
    assert len(plans) == 1
    image[-1, -2] = 3
    after = ai.integrate1d(FRAME, 20, safe=False, **{name: image})
    assert not np.array_equal(after.intensity, before.intensity)
    assert_same(after, our_integrator().integrate1d(FRAME, 20, **{name: image.copy()}))


def test_the_same_bytes_in_another_order_are_another_mask():
    ai, frame = our_integrator(), FRAME[:30, :30]
    mask = np.triu(np.ones(frame.shape, bool), 9)
    ai.integrate1d(frame, 20, mask=mask)
    due = our_integrator().integrate1d(frame, 20, mask=mask.T.copy())
    assert_same(ai.integrate1d(frame, 20, mask=mask.T), due)


@each_kind_of_detector
@pytest.mark.parametrize(
    ("attribute", "argument"), [("mask", "mask"), ("flatfield", "flat"), ("darkcurrent", "dark")]
)
def test_an_attribute_changed_in_place_is_noticed(make, attribute, argument):
    ai = make()
    setattr(ai, attribute, np.full(SHAPE, attribute != "mask", np.int8))
    ai.integrate1d(FRAME, 20)
    getattr(ai, attribute)[10:20] = 2
    due = our_integrator().integrate1d(FRAME, 20, **{argument: getattr(ai, attribute)})
    assert_same(ai.integrate1d(FRAME, 20), due)


def test_the_gaps_can_be_edited_in_place():
    ai = compat.AzimuthalIntegrator(detector="Pilatus100k", wavelength=1e-10)
    frame = np.ones(ai.detector.shape)
    mask = ai.mask
    ai.pixel1 = 2e-4
    assert ai.integrate1d(frame, 9, method="cython").count.sum() == frame.size
    mask[:5] = 1
    assert ai.integrate1d(frame, 9, method="cython").count.sum() == frame[5:].size


def test_changes_to_a_pyfai_detector_are_noticed():
    ai = compat.load(pyfai_integrator())
    for shift in (0.3, 0.9):
        before = ai.integrate1d(FRAME, 20)
        ai.detector.set_dx(np.full(SHAPE, shift))
        after = ai.integrate1d(FRAME, 20)
        assert after.radial[-1] > before.radial[-1]
        assert_same(after, compat.load(ai).integrate1d(FRAME, 20))


def test_a_model_of_pyfais_is_planned_once(plans):
    ai = compat.AzimuthalIntegrator(detector=pyFAI.detector_factory("ImXPadS10"), wavelength=1e-10)
    for frame in counts(3, ai.detector.shape):
        ai.integrate1d(frame, 20)
    assert len(plans) == 1


def test_the_plan_that_was_used_longest_ago_goes(plans):
    ai = our_integrator()
    for npt in [*range(1, MOST_PLANS + 1), 1, 99, 1, 3]:
        ai.integrate1d(FRAME, npt)
    assert len(plans) == MOST_PLANS + 1
    ai.integrate1d(FRAME, 2)
    assert len(plans) == MOST_PLANS + 2
    ai.reset()
    ai.integrate1d(FRAME, 2)
    assert len(plans) == MOST_PLANS + 3


def test_each_of_many_geometries_is_planned_once_even_outside_the_range(plans):
    count = MOST_PLANS + 2
    multi = compat.MultiGeometry(
        [our_integrator(rot1=0.1 * step) for step in range(count)], radial_range=(0, 20)
    )
    for monitor in (1, 2):
        multi.integrate1d(counts(count), 20, normalization_factor=monitor)
    assert len(plans) == count


@each_kind_of_detector
@pytest.mark.parametrize("twin", [copy.deepcopy, lambda ai: pickle.loads(pickle.dumps(ai))])
def test_copies_are_complete_and_independent(make, twin):
    ai = make()
    ai.mask, ai.empty = FRAME > 100, -1
    multi = compat.MultiGeometry([ai], empty=-1, radial_range=(0, 40))
    due = ai.integrate1d(FRAME, 20, radial_range=(0, 40)), multi.integrate1d([FRAME], 20)
    other, other_multi = twin(ai), twin(multi)
    ai.mask[:9], ai.dist = 1, 0.5
    assert_same(other.integrate1d(FRAME, 20, radial_range=(0, 40)), due[0])
    assert_same(other_multi.integrate1d([FRAME], 20), due[1])


@pytest.mark.parametrize("masks", [3, 2 * MOST_PLANS])
def test_threads_share_an_integrator(plans, masks):
    def fold(ai, index):
        return ai.integrate1d(FRAME + index, 20, mask=60 + index % masks < FRAME)

    ai = our_integrator()
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(fold, [ai] * 96, range(96)))
    assert masks > MOST_PLANS or len(plans) == masks
    for index, found in enumerate(results):
        assert_same(found, fold(our_integrator(), index))
