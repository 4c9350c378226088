"""A calibrant's lines, and a waterfall against a counter."""

import harness
import numpy as np
import pyFAI.calibrant
import pytest
import ringfold
from numpy.testing import assert_allclose, assert_array_equal
from picture_reading import cells, drawn, integrate, result_of, write_scan
from ringfold._plot.calibrants import NAMES, spacings_angstrom


def lines_in(ax):
    return np.array([segment[0, 0] for segment in ax.collections[-1].get_segments()])


@pytest.mark.parametrize("name", NAMES)
def test_the_lines_are_those_of_pyfai(name):
    theirs = {"Al2O3": "alpha_Al2O3_SRM676a_2015"}.get(name, name)
    due = np.unique(np.round(pyFAI.calibrant.get_calibrant(theirs).dspacing, 5))[::-1][:9]
    assert_allclose(spacings_angstrom(theirs)[: due.size], due, rtol=1e-4)


@pytest.mark.parametrize("cake", [None, 4])
@pytest.mark.parametrize("unit", ["2th_deg", "q_nm^-1", "r_mm"])
def test_lines_fall_where_the_planes_scatter(job, unit, cake):
    job.poni.write_text(harness.poni_text(Distance=0.005, Rot1=0, Rot2=0))
    result = integrate(job, harness.counts(1), unit=unit, npt_azim=cake)
    ax = drawn(result, calibrant="lab6")
    d_angstrom = 4.156826 / np.sqrt([1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13])
    angle = 2 * np.arcsin(0.5 / d_angstrom)
    due = {"2th_deg": np.degrees(angle), "q_nm^-1": 20 * np.pi / d_angstrom}
    due = due.get(unit, 5 * np.tan(angle))
    assert_allclose(lines_in(ax), due[due < result.radial_edges[-1]])
    assert "red: lab6" in ax.get_title()
    assert ax.get_xlim()[1] < 1.02 * result.radial_edges[-1]


def test_lines_from_a_file_and_what_is_refused(job):
    result, path = integrate(job, write_scan(job), map=(3, 4)), job.folder / "own.D"
    path.write_bytes("# Å\r\n10 # (1 0 0)\r\n\r\n5.0 2\r\n0.1\r\n".encode("utf-16"))
    found = lines_in(drawn(result, frames=0, calibrant=path))
    assert_allclose(found, np.degrees(2 * np.arcsin([0.05, 0.1])))
    assert (
        "no line of Si lies here"
        in drawn(result, frames=0, calibrant="Si", window=(1, 9)).get_title()
    )
    path.write_text("3,1\n")
    for keywords, cause in (
        ({"frames": 0, "calibrant": path}, "line 1: '3,1' is not a d-spacing"),
        ({"frames": 0, "calibrant": "Ce02"}, "did you mean CeO2"),
        ({"calibrant": "Si"}, "a map has no place"),
    ):
        with pytest.raises(ringfold.Error, match=cause):
            drawn(result, **keywords)
    with pytest.raises(ringfold.Error, match="no place on its axis"):
        drawn(integrate(job, harness.counts(1), unit="chi_deg"), calibrant="Si")


def test_the_noise_of_a_subtracted_curve_stays_within_the_linear_part_of_its_scale():
    result = result_of([[1, 1e-2, 3e-7, -1e-4]], sigma=[[1e-3, 1e-4, 1e-4, 1e-4]])
    assert drawn(result, log=True).yaxis.get_transform().linthresh == 1e-4


def series(kelvin):
    intensity = [[row + 1.0] * 3 for row in range(len(kelvin))]
    counters = {"kelvin": np.array(kelvin, float)}
    return result_of(intensity, counters=counters, _counter_units={"kelvin": "K"})


def test_a_waterfall_has_each_row_at_its_counter():
    ax = drawn(series([300, np.nan, 100, 140]), against="kelvin")
    _, edges, values = cells(ax)
    assert_array_equal(edges, [80, 120, 220, 380])
    assert_array_equal(values[:, 0], [3, 4, 1])
    assert ax.get_ylabel() == "kelvin (K)"
    assert "1 without kelvin left out" in ax.get_title()


@pytest.mark.parametrize("kelvin", [[*range(100, 200, 10), *range(195, 100, -10)], [80, 80, 90]])
def test_a_cycle_or_a_plateau_keeps_its_order_and_shows_its_values(kelvin):
    ax = drawn(series(kelvin), against="kelvin")
    assert_array_equal(cells(ax)[2][:, 0], np.arange(len(kelvin)) + 1)
    label = ax.yaxis.get_major_formatter()
    assert [float(label(row)) for row in range(len(kelvin))] == kelvin


def test_against_takes_a_motor_or_the_monitor_and_names_the_nearest(job):
    options = {"map": (3, 4), "copy": ["x", "y"], "monitor": np.arange(12.0, 0, -1)}
    result = integrate(job, write_scan(job), **options)
    assert_array_equal(cells(drawn(result, against="monitor"))[2], result.intensity[::-1])
    ax = drawn(result, against="y", frames=(slice(None), 1))
    assert_array_equal(cells(ax)[2], result.intensity[[9, 5, 1]])
    with pytest.raises(ringfold.Error, match="did you mean monitor"):
        drawn(result, against="moniter")
    with pytest.raises(ringfold.UsageError, match="is for a waterfall"):
        drawn(result, "map", against="x")
