"""Each tutorial runs as it is printed, and finds what was simulated."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from harness import PROGRAM, ROOT
from scipy.optimize import curve_fit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::ringfold.DataWarning")]


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a tutorial's blocks in order, and returns the variables of its Python."""
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    path = f"{PROGRAM.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"

    def run(name):
        page, names = (ROOT / "docs/tutorials" / name).read_text(), {}
        for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", page, re.S | re.M):
            if language == "python":
                exec(compile(code, name, "exec"), names)
                continue
            command = ["bash", "-ec", code]
            done = subprocess.run(
                command, capture_output=True, text=True, env=os.environ | {"PATH": path}
            )
            assert done.returncode == 0, done.stderr
            assert "warning" not in done.stderr
        pictures = re.findall(r"\]\(\.\./images/(.*)\)", page)
        assert sorted(pictures) == sorted(picture.name for picture in tmp_path.glob("*.png"))
        return names

    return run


def fitted_cell_angstrom(path):
    """Fits Gaussians at the places of one cubic cell to the whole pattern."""
    centidegrees, intensity, sigma = np.loadtxt(path, skiprows=2).T
    q = 4 * np.pi * np.sin(np.radians(centidegrees / 200)) / 0.6199
    squares = np.array([3, 4, 8, 11, 12, 16, 19, 20])[:, None]

    def pattern(q, cell, width, level, *heights):
        offsets = q - 2 * np.pi * np.sqrt(squares) / cell
        return level + np.array(heights) @ np.exp(-0.5 * (offsets / width) ** 2)

    best, _ = curve_fit(pattern, q, intensity, [3.54, 0.03, 2, *[100] * 8], sigma)
    # Between the lines, only the sample's own level is left of the capillary's halo.
    between = np.abs(q - 2 * np.pi * np.sqrt(squares) / best[0]).min(axis=0) > 0.12
    assert np.abs(np.mean(((intensity - 2) / sigma)[between])) < 0.25
    return best[0]


def test_powder(follow):
    follow("powder.md")
    with Path("patterns/nickel.index.tsv").open() as file:
        lines = list(csv.DictReader(file, delimiter="\t"))
    assert [lines[0]["kelvin"], lines[-1]["kelvin"]] == ["300", "900"]
    for line in lines[::10]:
        due = 3.5239 * (1 + 15e-6 * (float(line["kelvin"]) - 300))
        assert fitted_cell_angstrom(f"patterns/{line['file']}") == pytest.approx(due, abs=1e-4)


def test_saxs(follow):
    assert follow("saxs.md")["constant"] == pytest.approx(0.04, rel=2e-3)
    q, intensity, sigma = np.loadtxt("spheres.dat").T
    radii = 5 * (1 + 0.015 * np.arange(-12, 13))[:, None]
    weights = np.exp(-0.5 * ((radii - 5) / 0.3) ** 2) * radii**6
    x = q * radii
    due = (weights * (3 * (np.sin(x) - x * np.cos(x)) / x**3) ** 2).sum(axis=0) / weights.sum()
    # A bin is a mean over its width, which shows where the curve is steep and its errors are small.
    scores = (intensity - due) / np.hypot(sigma, 5e-3 * due)
    assert np.abs(scores).max() < 4
    assert np.abs(np.mean(intensity[q < 0.3] / due[q < 0.3]) - 1) < 3e-3


def test_xrdct(follow):
    slices = follow("xrdct.md")["slices"]
    y, x = (np.indices((41, 41)) - 20) * [[[-0.05]], [[0.05]]]
    from_wires = np.minimum(np.hypot(x - 0.3, y - 0.2) - 0.25, np.hypot(x + 0.35, y + 0.25) - 0.13)
    from_disc = np.maximum(np.hypot(x, y) - 0.8, -from_wires)
    for image, distance_mm in zip(slices.values(), (from_disc, from_wires), strict=True):
        image = image / np.median(image[distance_mm < -0.06])
        assert image[distance_mm < -0.06].min() > 0.6
        assert np.abs(image[distance_mm > 0.06]).max() < 0.3
