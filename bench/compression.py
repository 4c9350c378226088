"""`ringfold compress`: the rate and the size of each encoder, from uncompressed frames."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401
import numpy as np

from bench import page_cache
from bench.measurements import Row
from bench.program import DATA, Ringfold, Stack

# Far more than a cache holds. Longer jobs name the file several times.
PLAIN_FRAMES = 32
FRAMES_A_CORE = 64
FEWEST_FRAMES = 256
LARGEST_SIZE_RATIO = 1.1


def _write_plain(stack: Stack) -> tuple[Path, int]:
    path, frames = stack.path.with_name("plain.h5"), min(stack.frames, PLAIN_FRAMES)
    with h5py.File(stack.path) as packed, h5py.File(path, "w") as plain:
        plain[DATA] = packed[DATA][:frames]
    return path, frames


def _compress(
    ringfold: Ringfold, inputs: list[Path], output: Path, device: str, cpus: Sequence[int]
) -> Row:
    report = output.with_suffix(".json")
    output.unlink(missing_ok=True)
    command = [str(ringfold.program), "compress", *map(str, inputs), "--device", device, "--quiet"]
    command += ["-o", str(output), "--report", str(report)]
    subprocess.run(["taskset", "--cpu-list", ",".join(map(str, cpus)), *command], check=True)
    figures: Row = json.loads(report.read_text())
    return figures


def _check(output: Path, plain: Path) -> None:
    """Decodes the first pass with hdf5plugin. Every later one must have the same chunks."""
    with h5py.File(output) as packed_file, h5py.File(plain) as plain_file:
        packed, frames = packed_file[DATA], plain_file[DATA]
        for index in range(len(frames)):
            chunks = {
                packed.id.read_direct_chunk((row, 0, 0))
                for row in range(index, len(packed), len(frames))
            }
            if len(chunks) != 1 or not np.array_equal(packed[index], frames[index]):
                raise ValueError(f"frame {index} does not come back from {output}")


def compare_encoders(
    ringfold: Ringfold,
    stack: Stack,
    devices: Sequence[str],
    cpu_sets: Sequence[Sequence[int]],
    repeats: int,
) -> list[Row]:
    """A row for each set of cores, with the devices side by side."""
    plain, frames = _write_plain(stack)
    output = ringfold.results / "compressed.h5"
    rows = []
    for cpus in cpu_sets:
        page_cache.read_through(plain, len(cpus))
        inputs = [plain] * -(-max(FEWEST_FRAMES, FRAMES_A_CORE * len(cpus)) // frames)
        row: Row = {
            "stack": stack.workload.name,
            "cores": len(cpus),
            "frames": frames * len(inputs),
        }
        for device in devices:
            runs = [_compress(ringfold, inputs, output, device, cpus) for _ in range(repeats)]
            _check(output, plain)
            median = sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]
            row[f"{device} frames/s"] = median["frames_per_second"]
            row[f"{device} GB/s"] = median["pixel_bytes"] / median["seconds"] / 1e9
            row[f"{device} MB a frame"] = median["file_bytes"] / median["frames"] / 1e6
            row[f"{device} set-up s"] = median["setup_seconds"]
            row[f"{device} limit"] = median["limit"]
        if "cuda" in devices:
            row["size ratio"] = row["cuda MB a frame"] / row["cpu MB a frame"]
            if row["size ratio"] > LARGEST_SIZE_RATIO:
                raise ValueError(
                    f"the CUDA encoder's file is {row['size ratio']:.3f} times the CPU's"
                )
        rows.append(row)
    output.unlink(missing_ok=True)
    plain.unlink()
    return rows
