"""ringfold.compat saves, converts and samples a geometry as pyFAI does."""

import numpy as np
import pyFAI
import pytest
from harness import SHAPE
from pyfai_cases import PLACEMENT, our_integrator, pyfai_integrator, pyfai_load
from ringfold import UsageError, compat


def placement_of(ai):
    return [getattr(ai, name) for name in PLACEMENT]


def test_a_saved_file_loads_in_both_and_the_last_calibration_counts(tmp_path):
    path = tmp_path / "a.poni"
    first = our_integrator(dist=0.5)
    first.enable_parallax(True, "Si", 450e-6)
    first.save(path)
    assert compat.load(path).parallax
    assert pyfai_load(str(path)).parallax is not None
    last = compat.AzimuthalIntegrator(**PLACEMENT, detector="Pilatus100k")
    last.write(path)
    assert "Distance: 0.5\n" in path.read_text()
    for loaded in (compat.load(path), pyfai_load(str(path))):
        assert placement_of(loaded) == list(PLACEMENT.values())
        assert (tuple(loaded.detector.shape), loaded.parallax) == ((195, 487), None)


@pytest.mark.parametrize(("tilt", "plane"), [(0, 0), (12, 116), (-5, 30), (40, -100), (3, 180)])
def test_fit2d_both_ways(tilt, plane):
    ours, theirs = compat.AzimuthalIntegrator(), pyFAI.load(pyfai_integrator().get_config())
    for ai in (ours, theirs):
        ai.setFit2D(102.5, 57.9, 176.5, tilt, plane, pixelX=150, pixelY=172, wavelength=0.7)
    np.testing.assert_allclose(placement_of(ours), placement_of(theirs), rtol=1e-9, atol=1e-12)
    found, due = ours.getFit2D(), theirs.getFit2D()
    assert found.keys() == set(due.keys())
    for name in found.keys() - {"detector", "splinefile"}:
        assert found[name] == getattr(found, name) == pytest.approx(due[name], abs=1e-5)
    again = compat.AzimuthalIntegrator().setFit2D(**found)
    np.testing.assert_allclose(placement_of(again), placement_of(ours), atol=1e-12)


def test_fit2d_does_not_drop_other_pixel_sizes():
    ai = our_integrator()
    before = ai.get_config()
    for detector in (None, "Pilatus1M"):
        with pytest.raises(UsageError, match="pixelX and pixelY"):
            ai.setFit2D(100, 5, 5, pixelX=75, pixelY=75, detector=detector)
    assert ai.get_config() == before


@pytest.mark.parametrize("is_cut_at_zero", [False, True])
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        *((name, {}) for name in ("twoThetaArray", "chiArray", "qArray", "rArray", "center_array")),
        ("center_array", {"unit": "q_A^-1", "scale": False}),
        ("array_from_unit", {"unit": "chi_deg"}),
        ("solidAngleArray", {}),
        ("solidAngleArray", {"absolute": True}),
        ("polarization", {}),
        ("polarization", {"factor": 0.9, "axis_offset": 0.3}),
    ],
)
def test_arrays_of_the_pixels(name, keywords, is_cut_at_zero):
    pair = our_integrator(), pyfai_integrator()
    for ai in pair if is_cut_at_zero else ():
        ai.setChiDiscAtZero()
    found, due = (getattr(ai, name)(SHAPE, **keywords) for ai in pair)
    assert found.dtype == due.dtype
    np.testing.assert_allclose(found, due, rtol=0, atol=1e-6 * np.abs(due).max())


def test_setters():
    ai = our_integrator()
    ai.set_param([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
    ai.set_wavelength(2e-10)
    ai.set_rot3(0)
    assert placement_of(ai) == [0.1, 0.2, 0.3, 0.4, 0.5, 0, 2e-10]
    assert ai.get_dist() == 0.1
    with pytest.raises(UsageError, match="dist"):
        ai.set_dist(-1)
    with pytest.raises(UsageError, match="no shape"):
        ai.qArray()
