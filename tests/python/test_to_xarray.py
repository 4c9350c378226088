"""Result.to_xarray()."""

import tracemalloc

import harness
import numpy as np
import pytest
import ringfold
from numpy.testing import assert_array_equal
from picture_reading import FAST_MM, SLOW_MM, damage, integrate, result_of, with_gaps, write_scan


def test_a_series_with_errors_counters_and_gaps(job):
    path = write_scan(job)
    damage(path, 3)
    with pytest.warns(ringfold.DataWarning):
        result = integrate(job, path, error_model="poisson", radial_range=(0, 30), copy=["x"])
    data = result.to_xarray()
    assert data.intensity.dims == data.sigma.dims == ("frame", "radial")
    assert data.intensity.dtype == np.float32
    assert_array_equal(data.intensity, with_gaps(result.intensity))
    assert_array_equal(data.sigma, with_gaps(result.sigma))
    assert data.intensity[:, -1].isnull().all()
    assert data.frame_status[3] == harness.DAMAGED
    assert_array_equal(data.radial, result.radial)
    assert_array_equal(data.radial_low, result.radial_edges[:-1])
    assert_array_equal(data.radial_high, result.radial_edges[1:])
    assert data.radial.attrs == {"long_name": "2theta", "units": "degrees", "unit": "2th_deg"}
    assert_array_equal(data.x, np.tile(FAST_MM, 3))
    assert data.x.attrs == {"units": "mm"}


def test_a_map_of_cakes_has_its_motors_as_dimensions(job):
    result = integrate(job, write_scan(job), npt_azim=6, map=(3, 4), copy=["x", "y", "i0"])
    data = result.map.to_xarray()
    assert data.intensity.dims == ("y", "x", "azimuthal", "radial")
    assert "sigma" not in data
    assert_array_equal(data.y, SLOW_MM)
    assert_array_equal(data.azimuthal, result.azimuthal)
    point = data.sel(y=2.0, x=11.5)
    assert_array_equal(point.intensity, with_gaps(result.intensity[6]))
    assert point.i0 == result.counters["i0"][6]


@pytest.mark.parametrize(("leading", "names"), [((), ()), ((2, 3), ("frame_0", "frame_1"))])
def test_any_number_of_leading_axes(job, leading, names):
    result = ringfold.Integrator(job.poni, npt=7)(harness.counts(leading))
    data = result.to_xarray()
    assert data.intensity.dims == (*names, "radial")
    assert_array_equal(data.intensity, result.intensity)
    assert not np.shares_memory(data.intensity.values, result.intensity)


def test_counters_give_way_to_our_names():
    counters = {name: np.array([n]) for n, name in enumerate(["sigma", "frame", "frame_"])}
    data = result_of([[1, 2]], sigma=[[3, 4]], counters=counters).to_xarray()
    assert [data[name].item() for name in ("sigma_", "frame__", "frame_")] == [0, 1, 2]
    assert_array_equal(data.sigma, [[3, 4]])


def test_a_large_result_is_read_as_it_is_used():
    row = np.arange(100_000, dtype="f4")
    row[1] = -0.0
    status = np.ones((300, 400))
    status[2, 5] = 0
    result = result_of(np.broadcast_to(row, (300, 400, row.size)), status=status)
    result_of([1]).to_xarray()
    tracemalloc.start()
    try:
        data = result.to_xarray()
        assert "radial: 100000" in repr(data)
        part = data.intensity.isel(frame_0=[299, 2], frame_1=5, radial=[0, 1, 99_999]).values
        image = data.intensity.sel(radial=slice(0, 4)).mean("radial")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 100e6
    assert_array_equal(part, [[0, np.nan, 99_999], [np.nan] * 3])
    assert_array_equal(image, np.where(status == 1, np.float32(5 / 3), np.nan))
    assert data.intensity[0, 0, 7].item() == 7
