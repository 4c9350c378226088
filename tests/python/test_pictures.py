"""Result.plot()."""

import io
import subprocess
import sys
import tracemalloc
import types
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
import pytest
import ringfold
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from picture_reading import (
    FAST_MM,
    cells,
    damage,
    drawn,
    image_artist,
    integrate,
    result_of,
    with_gaps,
    write_scan,
)
from ringfold import _core

NAN = np.nan


@pytest.fixture
def scan(job):
    return integrate(job, write_scan(job), map=(3, 4), copy=["x", "y", "i0"], output=job.output)


def test_one_frame_is_a_pattern_with_its_errors(job):
    result = ringfold.Integrator(job.poni, npt=40, error_model="poisson")(harness.counts(1)[0])
    ax = drawn(result)
    (line,), (band,) = ax.lines, ax.collections
    assert_array_equal(line.get_xdata(), result.radial)
    assert_array_equal(line.get_ydata(), result.intensity)
    outline = band.get_paths()[0].vertices
    for x, y, sigma in zip(result.radial, result.intensity, result.sigma, strict=True):
        heights = outline[outline[:, 0] == x, 1]
        assert_allclose([heights.min(), heights.max()], [y - sigma, y + sigma], rtol=1e-6)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("2θ (°)", "intensity (arb. units)")


def test_every_unit_has_a_label_of_its_own():
    labels = {unit: drawn(result_of([1, 2], unit=unit)).get_xlabel() for unit in _core.units()}
    assert len(set(labels.values())) == len(labels)
    assert labels["q_A^-1"] == "q (Å⁻¹)"
    assert labels["d*2_nm^-2"] == "d*² (nm⁻²)"
    assert labels["log(q.nm)_None"] == "log(q.nm)"


@pytest.mark.parametrize(
    ("empty", "intensity", "sigma", "shown"),
    [
        (0.0, [1, -0.0, 0.0, 2], None, [1, NAN, 0, 2]),
        (NAN, [1, NAN, 0.0, 2], None, [1, NAN, 0, 2]),
        (-0.1, [1, -0.1, 0.0, 2], None, [1, NAN, 0, 2]),
        (2.0, [1, 2, 0.0, 2], [1, 2, 0, 1], [1, NAN, 0, 2]),
    ],
)
def test_empty_bins_are_absent_and_measured_zeros_stay(empty, intensity, sigma, shown):
    result = result_of([intensity] * 2, sigma=sigma and [sigma] * 2, empty=empty)
    before = result.intensity.tobytes()
    assert_array_equal(drawn(result, frames=1).lines[0].get_ydata(), shown)
    assert_array_equal(cells(drawn(result))[2], [shown] * 2)
    assert_allclose(drawn(result, "map").lines[0].get_ydata(), np.nanmean(shown))
    assert result.intensity.tobytes() == before


def test_a_point_between_empty_bins_gets_a_marker():
    (line,) = drawn(result_of([1, 2, -0.0, 3, -0.0])).lines
    assert line.get_marker() == "."
    assert list(line.get_markevery()) == [False, False, False, True, False]


def test_a_waterfall_shows_lost_frames_and_empty_bins_in_grey(job):
    path = write_scan(job)
    damage(path, 0)
    with pytest.warns(ringfold.DataWarning):
        result = integrate(job, path, radial_range=(0, 30))
    ax = drawn(result)
    x, y, values = cells(ax)
    assert_allclose(x, result.radial_edges)
    assert_allclose(y, np.arange(13) - 0.5)
    assert_array_equal(values, with_gaps(result.intensity))
    assert np.isnan(values[0]).all()
    assert np.isnan(values[:, -1]).all()
    assert tuple(image_artist(ax).cmap.get_bad()) == (0.8, 0.8, 0.8, 1)
    assert ax.get_title() == "1 of 12 frames not done; grey: no data"

    assert drawn(result, "pattern").get_title() == "frame 1 of 12"
    legend = drawn(result, "pattern", frames=slice(2)).get_legend()
    assert [text.get_text() for text in legend.texts] == ["frame 0 (damaged)", "frame 1"]
    with pytest.raises(ringfold.Error, match="that frame is damaged"):
        drawn(result, frames=0)


def test_pending_frames_are_absent_whatever_they_hold():
    assert_array_equal(
        cells(drawn(result_of([[1, 2], [0, 0]], status=[1, 0])))[2], [[1, 2], [NAN] * 2]
    )


@pytest.mark.parametrize(
    ("options", "scale"),
    [
        ({"log_bins": True, "radial_range": (1, 12)}, "log"),
        ({"edges": [1, 2, 5, 6, 12], "npt": None}, "linear"),
    ],
)
def test_uneven_bins_are_drawn_by_their_edges(job, options, scale):
    result = integrate(job, write_scan(job), **options)
    waterfall, pattern = drawn(result), drawn(result, frames=-1)
    assert_array_equal(cells(waterfall)[0], result.radial_edges)
    x, y = pattern.lines[0].get_data()
    assert_array_equal([x[::2], x[1::2]], [result.radial_edges[:-1], result.radial_edges[1:]])
    assert_array_equal([y[::2], y[1::2]], [result.intensity[-1]] * 2)
    assert waterfall.get_xscale() == pattern.get_xscale() == scale


def test_a_cake(job):
    result = integrate(job, write_scan(job), npt_azim=9, unit="q_nm^-1")
    ax = drawn(result, frames=7)
    x, y, values = cells(ax)
    assert_allclose(x, result.radial_edges)
    assert_allclose(y, result.azimuthal_edges)
    assert_array_equal(values, with_gaps(result.intensity[7]))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("q (nm⁻¹)", "χ (°)")
    assert drawn(result).get_title().startswith("frame 0 of 12")
    means = np.nanmean(with_gaps(result.intensity), axis=(1, 2))
    assert_allclose(drawn(result, "map").lines[0].get_ydata()[::2], means, rtol=1e-6)
    for kind in ("pattern", "waterfall"):
        with pytest.raises(ringfold.Error, match=f"holds cakes, which give no {kind}"):
            drawn(result, kind)
    with pytest.raises(ringfold.Error, match="frames selects 2, but a cake shows at most 1"):
        drawn(result, frames=slice(2))


def test_a_scan_is_a_map_along_its_motors(scan):
    ax = drawn(scan, window=scan.radial_edges[[10, 14]])
    x, y, values = cells(ax)
    assert_allclose(values, scan.intensity[:, 10:14].mean(axis=1).reshape(3, 4), rtol=1e-6)
    assert_allclose(x, [9.75, 10.25, 11, 12.25, 13.75])
    assert_allclose(y, [3.5, 2.5, 1.5, 0.5])
    assert ax.get_ylim() == (0.5, 3.5)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x (mm)", "y (mm)")
    assert ax.get_aspect() == 1
    assert drawn(scan, "sinogram").get_aspect() == "auto"


def test_even_descending_motors_put_each_frame_at_its_position():
    motors = {"slow": np.array([2.0, 1.0]), "fast": np.array([30.0, 20.0, 10.0])}
    values = np.arange(1, 7, dtype="f4").reshape(2, 3, 1)
    ax = drawn(result_of(values, counters=motors, _motors=("slow", "fast")))
    assert (ax.get_xlim(), ax.get_ylim()) == ((5, 35), (0.5, 2.5))
    x, y = ax.transData.transform((30, 1))
    assert ax.images[0].get_cursor_data(types.SimpleNamespace(x=x, y=y)) == 4


def test_a_zigzag_is_turned_round(job):
    result = integrate(job, write_scan(job), map=(3, 4), zigzag=True)
    ax = drawn(result)
    assert_allclose(cells(ax)[2][1], result.intensity[7:3:-1].mean(axis=1), rtol=1e-6)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("fast step", "slow step")


def test_parts_of_a_scan(scan):
    for frames in (6, (1, 2), "1,-2"):
        assert_array_equal(drawn(scan, frames=frames).lines[0].get_ydata(), scan.intensity[6])
    column = drawn(scan, frames=(slice(None), 2))
    assert_array_equal(cells(column)[2], scan.intensity[2::4])
    assert column.get_title() == f"out.h5, x (mm) = {FAST_MM[2]}"
    assert column.get_ylabel() == "y (mm)"
    assert_array_equal(cells(drawn(scan.map, "waterfall"))[2], scan.intensity)
    _, y, values = cells(drawn(scan, frames=slice(None, None, -5)))
    assert_array_equal(values, scan.intensity[::-5])
    assert_allclose(y, [13.5, 8.5, 3.5, -1.5])


def test_a_window_weighs_bins_by_their_widths_within_it():
    result = result_of([[1, 10, 100, 1000], [-0.0, -0.0, -0.0, 1]], edges=[0, 2, 3, 7, 8])
    ax = drawn(result, "map", window=(1, 5))
    assert_allclose(ax.lines[0].get_ydata()[::2], [(1 + 10 + 200) / 4, NAN])
    assert ax.get_title() == "q (Å⁻¹) from 1 to 5"
    assert_array_equal(cells(drawn(result, window=(2.5, 4)))[0], [2, 3, 7])


def test_three_scan_axes_show_the_section_that_they_name(job):
    result = ringfold.Integrator(job.poni, npt=5)(harness.counts((2, 3, 4)))
    for frames, section in ((None, 0), (1, 1)):
        ax = drawn(result, frames=frames)
        assert_allclose(cells(ax)[2], result.intensity[section].mean(axis=-1), rtol=1e-6)
        assert f"step of axis 0 = {section}" in ax.get_title()
    with pytest.raises(ringfold.Error, match="a map has two axes"):
        drawn(result, frames=slice(2))
    assert cells(drawn(result_of(np.ones((5, 6, 1, 2), "f4"))))[2].shape == (5, 6)


def test_sums_of_weights_are_numbered():
    weights = scipy.sparse.csr_array([[1, 1, 0], [0, 0, 0], [0, 1, 2]])
    ax = drawn(ringfold.Integrator(weights=weights)(np.array([1.0, 2.0, 3.0])))
    assert ax.get_xlabel() == "row of the weights"
    assert_array_equal(ax.lines[0].get_ydata()[::2], [3, 0, 8])


@pytest.mark.parametrize("values", [[5, 50, 500], [0, 5, 500], [-5, 0, 500], [0, 0, 0], [3, 3, 3]])
def test_a_log_scale_hides_no_measured_value(values):
    result = result_of([values] * 2)
    pattern, waterfall = drawn(result, frames=0, log=True), drawn(result, log=True)
    assert pattern.get_yscale() == ("log" if min(values) > 0 else "symlog")
    low, high = pattern.get_ylim()
    assert low <= min(values) <= max(values) <= high
    colours = image_artist(waterfall).norm(np.array(values, float))
    assert np.isfinite(np.ma.filled(colours, NAN)).all()


@pytest.mark.parametrize("frames", [None, 0])
@pytest.mark.parametrize("log", [False, True])
def test_nothing_but_empty_bins_says_so(frames, log):
    empty = [[-0.0] * 3] * 2
    ax = drawn(result_of(empty, sigma=empty), frames=frames, log=log)
    ax.figure.savefig(io.BytesIO(), dpi=30)
    assert "no data" in ax.get_title()


def test_millions_of_frames_are_thinned_and_never_loaded():
    count, bins = 3_000_000, 12_000
    numbers = np.arange(count, dtype="f4")[:, np.newaxis]
    status = np.ones(count, np.uint8)
    status[1] = harness.MISSING
    result = result_of(np.broadcast_to(numbers, (count, bins)), status=status)
    shape = (2, count // 2)
    scan = replace(
        result, intensity=result.intensity.reshape(*shape, bins), frame_status=status.reshape(shape)
    )
    tracemalloc.start()
    try:
        waterfall, image = drawn(result), drawn(scan)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 200e6
    assert_array_equal(cells(waterfall)[2][:, 0], np.arange(0, count, 3000))
    title = waterfall.get_title().replace("\n", " ")
    assert title == "1 in 3,000 frames shown; 1 in 3 bins shown; 1 of 3,000,000 frames not done"
    assert_allclose(cells(image)[2], numbers.reshape(shape)[:, ::750])
    assert "1 in 750 columns shown" in image.get_title()


def test_a_map_that_would_read_too_much_is_thinned(monkeypatch):
    monkeypatch.setattr("ringfold._plot.views._MOST_MAP_VALUES", 1000)
    result = result_of(np.ones((20, 20, 10), "f4"))
    assert "1 in 2 lines shown; 1 in 2 columns shown" in drawn(result).get_title()
    assert cells(drawn(result, window=(0, 2)))[2].shape == (20, 20)


def test_only_the_frames_that_are_shown_leave_the_gpu(monkeypatch):
    fetched = []

    class Array:
        def __init__(self, values):
            self._values, self.shape = values, values.shape

        def __getitem__(self, key):
            return Array(self._values[key])

        def get(self):
            fetched.append(self.shape)
            return self._values

    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(ndarray=Array))
    values = np.arange(24, dtype="f4").reshape(2, 3, 4)
    result = result_of(Array(values))
    assert_array_equal(drawn(result, frames=(1, 2)).lines[0].get_ydata(), values[1, 2])
    assert fetched == [(4,)]
    assert_allclose(cells(drawn(result))[2], values.mean(axis=-1))
    assert_array_equal(result.to_xarray().intensity, values)


def test_names_stay_text():
    motor = r"$\nonsense$"
    result = result_of(
        [[1, 2], [3, 4]],
        path=Path("$a_b_c$\udcff.h5"),
        counters={motor: np.array([1.0, 2.0])},
        _motors=(motor,),
    )
    ax = drawn(result)
    ax.figure.savefig(io.BytesIO(), dpi=30)
    assert (ax.get_title(), ax.get_ylabel()) == ("$a_b_c$\ufffd.h5", motor)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"kind": "pie"}, ValueError, "must be one of pattern, waterfall"),
        ({"kind": "cake"}, ringfold.Error, "holds no cakes"),
        ({"kind": "sinogram"}, ringfold.Error, "needs two axes"),
        ({"kind": "map", "frames": 1}, ringfold.Error, "one frame gives no map"),
        ({"kind": "waterfall", "frames": 1}, ringfold.Error, "one frame gives no waterfall"),
        ({"kind": "pattern", "frames": ":"}, ringfold.Error, "selects 12, but a pattern shows"),
        ({"frames": 12}, ringfold.Error, "no frame 12 among 12"),
        ({"frames": slice(5, 13)}, ringfold.Error, "reaches to 13, but there are only 12"),
        ({"frames": slice(5, 5)}, ringfold.Error, "selects none"),
        ({"frames": (1, 1)}, ringfold.Error, "2 indices"),
        ({"frames": "::0"}, ValueError, "step of 0"),
        ({"frames": "1:2:3:4"}, ValueError, "START:STOP:STEP"),
        ({"frames": 1.0}, TypeError, "integers or slices"),
        ({"window": (3, 1)}, ValueError, "must ascend"),
        ({"window": (NAN, 1)}, ValueError, "must ascend"),
        ({"window": (4, 9)}, ringfold.Error, r"outside the bins, which span 0 to 4 q_A\^-1"),
        ({"window": 2}, TypeError, "a pair of numbers"),
        ({"ax": "left"}, TypeError, "matplotlib's Axes"),
    ],
)
def test_refusals(keywords, error, message):
    with pytest.raises(error, match=message):
        result_of(np.ones((12, 4), "f4")).plot(**keywords)


@pytest.mark.parametrize(("library", "method"), [("matplotlib", "plot"), ("xarray", "to_xarray")])
def test_an_absent_library_names_the_extra(monkeypatch, library, method):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=rf"needs {library}.*ringfold\[plots\]"):
        getattr(result_of([1, 2]), method)()


def test_the_libraries_load_late_and_the_backend_stays(scan):
    script = f"""
import sys, ringfold
result = ringfold.read_result({str(scan.path)!r})
assert not {{"matplotlib", "xarray"}} & sys.modules.keys()
from matplotlib import pyplot
pyplot.switch_backend("svg")
try:
    result.plot("cake")
except ringfold.Error:
    pass
assert pyplot.get_fignums() == []
assert result.plot().figure is pyplot.gcf()
assert pyplot.get_backend() == "svg"
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)
