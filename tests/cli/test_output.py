"""The result file, the report and what is printed."""

import json
import os
import pty
import re
import shlex
import subprocess
import sys
from datetime import datetime

import h5py
import numpy as np
import pyFAI
import pytest
from harness import PROGRAM, counts, poni_text

pytestmark = pytest.mark.threads


def test_has_every_field_of_nxazint1d(job):
    frames = counts(3)
    job.run(
        job.stack(frames), "--error-model", "poisson", "--unit", "q_nm^-1", "--polarization", 0.5
    )
    with h5py.File(job.output) as file:
        assert file.attrs["ringfold_format"] == 1
        entry = file[file.attrs["default"]]
        data = entry[entry.attrs["default"]]
        classes = {
            "": "NXentry",
            "/data": "NXdata",
            "/instrument": "NXinstrument",
            "/instrument/monochromator": "NXmonochromator",
            "/instrument/source": "NXsource",
            "/reduction": "NXprocess",
            "/reduction/input": "NXparameters",
        }
        assert {path: file["/entry" + path].attrs["NX_class"] for path in classes} == classes
        assert entry["definition"][()] == b"NXazint1d"
        for name in ("solid_angle", "polarization", "normalization"):
            assert entry[f"{name}_applied"][()] is np.True_
        for name in (
            "instrument/name",
            "instrument/source/name",
            "instrument/source/type",
            "instrument/source/probe",
            "reduction/reference",
        ):
            assert entry[name].asstr()[()]
        assert entry["instrument/monochromator/wavelength"][()] == pytest.approx(1)
        assert entry["instrument/monochromator/energy"][()] == pytest.approx(12.39842)
        assert datetime.fromisoformat(entry["reduction/date"].asstr()[()]).tzinfo

        assert (data.attrs["signal"], data.attrs["interpretation"]) == ("I", "spectrum")
        assert list(data.attrs["axes"]) == [".", "radial_axis"]
        assert {name: (array.shape, array.dtype) for name, array in data.items()} == {
            "I": ((3, 40), "f4"),
            "I_errors": ((3, 40), "f4"),
            "frame_status": ((3,), "u1"),
            "radial_axis": ((40,), "f8"),
            "radial_axis_edges": ((41,), "f8"),
            "norm": ((40,), "f8"),
            "correlation": ((40, 2), "f8"),
        }
        assert dict(data["I"].attrs) == {
            "long_name": "intensity",
            "units": "arbitrary units",
            "empty": 0,
        }
        assert dict(data["radial_axis"].attrs) == {
            "long_name": "q",
            "units": "1/nm",
            "unit": "q_nm^-1",
        }
        edges = data["radial_axis_edges"][:]
        np.testing.assert_allclose((edges[1:] + edges[:-1]) / 2, data["radial_axis"], rtol=1e-14)
        due = pyFAI.load(str(job.poni)).integrate1d(
            frames[0], 40, method=("full", "csr", "cython"), polarization_factor=0.5
        )
        np.testing.assert_allclose(data["norm"], due.sum_normalization, rtol=5e-5)


def test_opens_without_plugins_and_has_no_errors_unasked(job):
    job.poni.write_text(poni_text(Wavelength=None))
    assert job.integrate(job.stack(counts(2))).errors is None
    script = "import h5py, sys; print(h5py.File(sys.argv[1])['/entry/data/I'][:].shape)"
    assert (
        subprocess.check_output([sys.executable, "-c", script, job.output], text=True)
        == "(2, 40)\n"
    )


def test_records_how_it_was_made_and_text_stays_text(job):
    first = job.stack(counts(3), "it's $HOME; é.h5")
    second = job.stack(counts(2), "b.h5")
    arguments = job.arguments(first, second, "--split", "bbox", "--polarization", 0.5)
    job.run(*arguments[1:])
    with h5py.File(job.output) as file:
        reduction = file["/entry/reduction"]
        assert shlex.split(reduction["command"].asstr()[()]) == ["ringfold", *arguments]
        assert reduction["poni"].asstr()[()] == job.poni.read_text()
        assert list(reduction["input_files"].asstr()) == [
            f"{path}::/entry/data/data" for path in (first, second)
        ]
        assert list(reduction["input_frames"]) == [3, 2]
        options = {name: field[()] for name, field in reduction["input"].items()}
    assert {
        "split": b"bbox",
        "unit": b"2th_deg",
        "npt": 40,
        "polarization_factor": 0.5,
        "flip_y": False,
    }.items() <= options.items()


def test_the_same_bits_for_any_thread_count(job, device):
    stack = job.stack(counts(150, (100, 130), "u4") ** 3)
    flags = [stack, "--error-model", "poisson", "--device", device, "--threads"]
    alone = job.integrate(*flags, 1)
    for threads in (2, 3, 11):
        result = job.integrate(*flags, threads)
        assert result.intensity.tobytes() == alone.intensity.tobytes()
        assert result.errors.tobytes() == alone.errors.tobytes()


def test_each_instruction_set_can_be_forced(job, devices):
    frames = counts(2)
    stack = job.stack(frames)
    for target in devices["cpu"]["simd"]:
        result = job.integrate(stack, "--simd", target.lower(), "--device", "auto")
        assert f"cpu ({target})" in result.stderr
        result.assert_like_pyfai(job.poni, frames)


def test_the_last_line_and_the_report_agree(job, device):
    run = job.run(
        job.stack(counts(20)),
        "--report",
        job.folder / "report.json",
        "--threads",
        2,
        "--device",
        device,
    )
    report = json.loads((job.folder / "report.json").read_text())
    assert run.stdout == ""
    closing = re.fullmatch(
        r"20 frames in .* ([\d.]+) frames/s on (.*) with 2 threads, limited by (\w+)",
        run.stderr.splitlines()[-1],
    )
    assert float(closing[1]) == pytest.approx(report["frames_per_second"], rel=0.01)
    assert closing[2] == report["device"]
    assert report["device"].startswith(device)
    assert (
        closing[3]
        == report["limit"]
        == max(report["stage_seconds"], key=report["stage_seconds"].get)
    )
    assert (report["frames"], report["done"], report["missing"], report["damaged"]) == (
        20,
        20,
        0,
        0,
    )


def test_quiet_prints_nothing(job):
    assert job.run(job.stack(counts(2)), "--quiet").stderr == ""


def test_a_terminal_gets_a_bar(job):
    ours, theirs = pty.openpty()
    subprocess.run([PROGRAM, *job.arguments(job.stack(counts(5)))], stderr=theirs, check=True)
    shown = b""
    while b"limited by" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert re.search(rb"\[[# ]{20}\] \d/5 frames.*\r\x1b\[K5 frames in", shown)
