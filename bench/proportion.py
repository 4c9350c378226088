"""What ten times the frames or files cost, for the inputs in which that could be far more."""

import gzip
import json
import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import monotonic

import numpy as np
import tifffile
from numpy.typing import NDArray

from bench.layouts import SMALL_PONI
from bench.measurements import Row
from bench.program import Ringfold

FEW = 2_000
MORE_FRAMES = 10
SHAPE = (64, 64)
# A job that follows waits so long at its end, which is left out of its time.
IDLE_SECONDS = 0.5
FOLLOW = ("--follow", "--idle-timeout", str(IDLE_SECONDS))


def _frames(count: int) -> NDArray[np.uint16]:
    return np.random.default_rng(0).poisson(20, (count, *SHAPE)).astype(np.uint16)


def _write_pages(folder: Path, count: int) -> Path:
    tifffile.imwrite(folder / "pages.tif", _frames(count))
    return folder / "pages.tif"


def _write_fortran(folder: Path, count: int) -> Path:
    np.save(folder / "fortran.npy", np.asfortranarray(_frames(count)))
    return folder / "fortran.npy"


def _write_series(folder: Path, count: int, suffix: str = "tif") -> Path:
    first = folder / f"frame_000000.{suffix}"
    tifffile.imwrite(first, _frames(1)[0])
    if first.suffix == ".gz":
        first.write_bytes(gzip.compress(first.read_bytes()))
    # Following reads a file that has only just been written again at each look.
    os.utime(first, (0, 0))
    for number in range(1, count):
        os.link(first, folder / f"frame_{number:06}.{suffix}")
    return folder / f"frame_*.{suffix}"


INPUTS: dict[str, tuple[Callable[[Path, int], Path], Sequence[str]]] = {
    "pages of a TIFF": (_write_pages, ()),
    "NPY in Fortran order": (_write_fortran, ()),
    "a glob": (_write_series, ()),
    "a glob of gz files": (lambda folder, count: _write_series(folder, count, "tif.gz"), ()),
    "following a glob": (_write_series, FOLLOW),
    "following a folder": (lambda folder, count: _write_series(folder, count).parent, FOLLOW),
}


def _measure(program: Ringfold, name: str, count: int, repeats: int) -> tuple[float, float]:
    """Returns the seconds from start to end, and the peak of memory in MB."""
    write, flags = INPUTS[name]
    with TemporaryDirectory(dir=program.results) as scratch:
        folder = Path(scratch)
        (folder / "raw").mkdir()
        (folder / "small.poni").write_text(SMALL_PONI)
        command = [program.program, "integrate", write(folder / "raw", count), *flags]
        command += ["--poni", "small.poni", "--npt", "10", "--device", "cpu", "-o", "result.h5"]
        command += ["--report", "report.json", "--overwrite", "--quiet"]
        seconds = []
        for _ in range(repeats):
            began = monotonic()
            subprocess.run(list(map(str, command)), cwd=folder, check=True)
            seconds.append(monotonic() - began - (IDLE_SECONDS if flags else 0))
        report = json.loads((folder / "report.json").read_text())
    if report["done"] != count:
        raise ValueError(f"{name}: {report['done']} of {count} frames were integrated")
    return median(seconds), report["peak_memory_bytes"] / 1e6


def ten_times(program: Ringfold, repeats: int) -> list[Row]:
    rows: list[Row] = []
    for name in INPUTS:
        few_seconds, few_mb = _measure(program, name, FEW, repeats)
        seconds, mb = _measure(program, name, MORE_FRAMES * FEW, repeats)
        rows.append(
            {
                "input": name,
                f"s for {FEW:,}": few_seconds,
                f"s for {MORE_FRAMES * FEW:,}": seconds,
                "ratio": seconds / few_seconds,
                "peak MB": few_mb,
                "then": mb,
            }
        )
    return rows
