"""The benchmark's record of NVML's counter, against a fake library."""

import importlib
import os
import subprocess

import numpy as np
import pytest
from harness import ROOT


@pytest.fixture
def energy(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("bench.energy")


def test_a_recording_holds_each_reading(energy, tmp_path):
    library, source = tmp_path / "nvml.so", ROOT / "tests/cpp/fake_nvml.cpp"
    compiler = os.environ.get("CXX", "c++")
    subprocess.run([compiler, "-std=c++20", "-shared", "-fPIC", source, "-o", library], check=True)
    with energy.recording(energy.Nvml(str(library))) as record:
        pass
    assert len(record.times) == len(record.joules) >= 2
    np.testing.assert_allclose(np.diff(record.joules, axis=0), 250)


def test_only_the_timed_part_on_the_busiest_gpu_counts(energy):
    record = energy.Record([0, 10, 20, 30], [[0, 0], [500, 700], [1000, 4700], [1500, 5400]])
    row = energy.row_for("ringfold", 1000, (12, 17), record)
    assert (row["GPU"], row["W"], row["J a frame"], row["frames/s"]) == (1, 400, 2, 200)
    with pytest.raises(RuntimeError, match="too short"):
        record.used_between(12, 13)
    with pytest.raises(RuntimeError, match="does not cover"):
        record.used_between(25, 35)
