"""What the layout of the files costs: a virtual dataset, and very many small chunks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

from bench import page_cache
from bench.measurements import FRAMES_A_CORE, GPU_FRAMES, Row
from bench.program import DATA, Ringfold, Stack
from bench.workloads import Workload

LIMA_DATA = "/entry_0000/measurement/data"
LIMA_FILES = 125
SMALL_SHAPE = (32, 32)
SMALL_PONI = "PixelSize1: 1e-4\nPixelSize2: 1e-4\nDistance: 0.1\nWavelength: 1e-10\n" + "".join(
    f"{key}: 0\n" for key in ("Poni1", "Poni2", "Rot1", "Rot2", "Rot3")
)


def create_stack(file: h5py.File, name: str, shape: tuple[int, ...], dtype: object) -> h5py.Dataset:
    return file.create_dataset(
        name, shape, dtype, chunks=(1, *shape[1:]), **hdf5plugin.Bitshuffle()
    )


def _write_bliss(stack: Stack) -> Path:
    """Deals the stack's chunks out to Lima files, and maps them back together."""
    folder = stack.path.parent
    (folder / "scan0001").mkdir()
    with h5py.File(stack.path) as plain, h5py.File(folder / "bliss.h5", "w") as master:
        frames = plain[DATA]
        layout = h5py.VirtualLayout(frames.shape, frames.dtype)
        for number in range(LIMA_FILES):
            first, end = (len(frames) * n // LIMA_FILES for n in (number, number + 1))
            name, shape = f"scan0001/eiger_{number:04}.h5", (end - first, *frames.shape[1:])
            with h5py.File(folder / name, "w") as lima:
                part = create_stack(lima, LIMA_DATA, shape, frames.dtype)
                for index in range(first, end):
                    part.id.write_direct_chunk(
                        (index - first, 0, 0), frames.id.read_direct_chunk((index, 0, 0))[1]
                    )
            layout[first:end] = h5py.VirtualSource(name, LIMA_DATA, shape)
        master.create_virtual_dataset("/1.1/instrument/eiger/data", layout)
    (folder / "bliss.poni").write_text(stack.poni.read_text())
    return folder / "bliss.h5"


def _rows_of(result: Path) -> bytes:
    with h5py.File(result) as file:
        return bytes(file["/entry/data/I"][:].tobytes())


def virtual_dataset(
    ringfold: Ringfold, stack: Stack, devices: Sequence[str], cpus: Sequence[int], repeats: int
) -> list[Row]:
    """The same chunks in one file and in many, in turns, with the same bits required of both."""
    layouts = {"one file": stack, f"{LIMA_FILES} files": replace(stack, path=_write_bliss(stack))}
    rows = []
    for device in devices:
        passes = -(-(GPU_FRAMES if device == "cuda" else FRAMES_A_CORE * len(cpus)) // stack.frames)
        for path in stack.path.parent.rglob("*.h5"):
            page_cache.read_through(path, len(cpus))
        reports: dict[str, list[Row]] = {name: [] for name in layouts}
        results = set()
        for _ in range(repeats):
            for name, layout in layouts.items():
                run = ringfold.integrate(layout, device, cpus, passes)
                reports[name].append(run.report)
                results.add(_rows_of(run.result))
        if len(results) != 1:
            raise ValueError("the virtual dataset gives another result than the plain file")
        row: Row = {"device": run.report["device"], "cores": len(cpus)}
        for name, runs in reports.items():
            row[f"{name} frames/s"] = float(np.median([run["frames_per_second"] for run in runs]))
            row[f"{name} set-up s"] = float(np.median([run["setup_seconds"] for run in runs]))
        rows.append(row)
    return rows


def small_chunks(ringfold: Ringfold, folder: Path, cpus: Sequence[int]) -> list[Row]:
    """Times with the set-up, in which a listing that grew faster than the file would hide."""
    rows = []
    (folder / "small.poni").write_text(SMALL_PONI)
    for frames in (20_000, 200_000):
        with h5py.File(folder / "small.h5", "w") as file:
            dataset = create_stack(file, DATA, (frames, *SMALL_SHAPE), "u2")
            dataset[:7] = np.arange(7).reshape(7, 1, 1)
            chunks = [dataset.id.read_direct_chunk((index, 0, 0))[1] for index in range(7)]
            for index in range(7, frames):
                dataset.id.write_direct_chunk((index, 0, 0), chunks[index % 7])
        run = ringfold.integrate(
            Stack(Workload("small", "small", bins=10), folder / "small.h5", frames), "cpu", cpus
        )
        with h5py.File(run.result) as file:
            # The solid angle is within 0.4% of 1.
            np.testing.assert_allclose(
                file["/entry/data/I"][:, 5], np.arange(frames) % 7, rtol=4e-3
            )
        seconds = run.report["setup_seconds"] + run.report["seconds"]
        rows.append({"chunks": frames, "seconds": seconds, "µs a chunk": 1e6 * seconds / frames})
    return rows
