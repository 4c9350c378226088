"""./run bench: measures, checks and prints the tables of docs/performance.md."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pyFAI

from bench import (
    cluster,
    compression,
    corrections,
    energy,
    folders,
    growth,
    latency,
    layouts,
    manual,
    options,
    proportion,
    python_package,
    short_jobs,
    stream,
)
from bench.measurements import Row, StackBench
from bench.program import Ringfold
from bench.workloads import WORKLOADS

ROOT = Path(__file__).resolve().parent.parent
PARTS = [
    "rates",
    "options",
    "peer",
    "corrections",
    "growth",
    "proportion",
    "short",
    "cold",
    "layouts",
    "python",
    "folders",
    "small",
    "million",
    "cluster",
    "latency",
    "stream",
    "series",
    "page",
    "compression",
    "energy",
    "opencl",
]
CHECK_RETRIES = 2
# These make their own inputs.
PARTS_WITHOUT_STACKS = {"options", "proportion", "series"}


def parse_arguments() -> argparse.Namespace:
    real_data = Path(os.environ.get("RINGFOLD_REAL_DATA", ROOT.parent / "shared" / "real"))
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    add = parser.add_argument
    add("--stacks", nargs="+", choices=list(WORKLOADS), default=list(WORKLOADS))
    add("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure on the stacks")
    add(
        "--jobs",
        nargs="+",
        choices=list(options.JOBS),
        default=list(options.JOBS),
        help="those of the part 'options'",
    )
    add("--cores", nargs="*", type=int, help="core counts for the CPU engine (default: 1 and all)")
    add("--frames", type=int, default=1000, help="frames in a stack, of about 3 MB each")
    add("--repeats", type=int, default=3, help="runs of ringfold, of which the median counts")
    add(
        "--pyfai-gpu",
        nargs="*",
        type=int,
        default=[2, 4, 8, 16],
        metavar="N",
        help="process counts to try",
    )
    add(
        "--folder",
        type=Path,
        default=ROOT / "build",
        help="where the stacks are written, one at a time",
    )
    add("--results", type=Path, help="where ringfold writes, if not beside the stacks")
    add("--program", type=Path, default=ROOT / "build" / "bin" / "ringfold")
    add(
        "--recording",
        type=Path,
        default=real_data / "hdf5/eiger1-4m/bitshuffle.h5",
        help="the frame of the stack 'real'",
    )
    add("--json", type=Path, help="also write the figures here")
    add(
        "--check",
        action="store_true",
        help="fail if a ratio of one core is 20%% worse than in docs/performance.md",
    )
    arguments = parser.parse_args()
    if arguments.check:
        arguments.parts, arguments.stacks = ["options", "peer"], manual.PEER_STACKS
        arguments.cores, arguments.frames = [1], min(arguments.frames, 200)
        arguments.results = arguments.results or Path("/dev/shm")
    return arguments


def cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def markdown(rows: list[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [
        columns,
        ["---"] * len(columns),
        *([cell(row.get(c, "")) for c in columns] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(
        prefix="bench-", dir=arguments.results or arguments.folder
    ) as results:
        measure(arguments, Ringfold(arguments.program, Path(results)))


def measure(arguments: argparse.Namespace, ringfold: Ringfold) -> None:
    devices = ringfold.devices()
    has_gpu = bool(devices["cuda"]["devices"])
    has_opencl_gpu = any(device["type"] == "gpu" for device in devices["opencl"]["devices"])
    cpus = sorted(os.sched_getaffinity(0))[: devices["cpu"]["default_threads"]]
    core_counts = sorted({1, len(cpus)}) if arguments.cores is None else arguments.cores
    if not all(1 <= count <= len(cpus) for count in core_counts):
        sys.exit(f"--cores must be from 1 to {len(cpus)} on this machine")
    tables: dict[str, list[Row]] = defaultdict(list)

    def record(table: str, *rows: Row) -> None:
        tables[table] += rows
        for row in rows:
            print(
                f"{table}:",
                *(f"{key} {cell(value)};" for key, value in row.items()),
                file=sys.stderr,
            )

    if "proportion" in arguments.parts:
        record("Ten times the input", *proportion.ten_times(ringfold, arguments.repeats))
    if "series" in arguments.parts:
        record("A million frames of a stream", stream.million_frames(ringfold))
    if "options" in arguments.parts:
        settings = [
            options.Setting(f"{count} of the cores", "cpu", cpus[:count]) for count in core_counts
        ]
        if has_gpu and not arguments.check:
            settings.append(options.Setting("the GPU machine", "auto", cpus))
        with tempfile.TemporaryDirectory(prefix="bench-", dir=arguments.folder) as folder:
            stack = ringfold.simulate(
                options.PLAIN, options.STACK_FRAMES, Path(folder), arguments.recording
            )
            options_bench = options.OptionsBench(ringfold, stack, arguments.repeats)
            for job in arguments.jobs:
                rows = options_bench.measure(job, settings)
                # A slower program misses every time, and a busy machine does not.
                for _ in range(CHECK_RETRIES if arguments.check else 0):
                    if not manual.find_regressions(
                        rows, [], manual.column_for(devices["cpu"]), manual.PAGE.read_text()
                    ):
                        break
                    rows = options_bench.measure(job, settings)
                record("Options", *rows)
    for name in arguments.stacks if set(arguments.parts) - PARTS_WITHOUT_STACKS else ():
        if name == "real" and not arguments.recording.exists():
            print(
                f"The stack 'real' is left out: {arguments.recording} does not exist",
                file=sys.stderr,
            )
            continue
        workload = WORKLOADS[name]
        with tempfile.TemporaryDirectory(prefix="bench-", dir=arguments.folder) as folder:
            stack = ringfold.simulate(
                workload,
                arguments.frames * workload.length_factor,
                Path(folder),
                arguments.recording,
            )
            bench = StackBench(ringfold, stack, arguments.repeats)
            engines = ["cpu", "cuda"] if has_gpu else ["cpu"]
            if "rates" in arguments.parts:
                for count in core_counts:
                    record("CPU", bench.on_cpu(cpus[:count]))
                if has_gpu:
                    record("GPU", bench.on_gpu(cpus, arguments.pyfai_gpu))
                if name == "cake":
                    record("Plain write", bench.plain_write())
            if name in manual.PEER_STACKS and "peer" in arguments.parts:
                # It has no wheel for other processors than x86-64.
                from bench import sparse_peer

                record("bslz4_to_sparse", sparse_peer.compare(bench, cpus[0]))
            if name == workload.stack and "compression" in arguments.parts:
                cpu_sets = [cpus[:count] for count in core_counts]
                record(
                    "Compression",
                    *compression.compare_encoders(
                        ringfold, stack, engines, cpu_sets, arguments.repeats
                    ),
                )
            if name == "liquid" and "opencl" in arguments.parts and has_opencl_gpu:
                record("OpenCL", bench.on_gpu(cpus, arguments.pyfai_gpu, "opencl"))
            if name == "powder" and "corrections" in arguments.parts:
                for device in engines:
                    used = cpus if device == "cuda" else cpus[:1]
                    record("Corrections", corrections.cost(ringfold, stack, device, used))
            if name in ("liquid", "powder") and "python" in arguments.parts:
                for count in core_counts:
                    record("One frame", python_package.single_frame(stack, cpus[:count]))
            if name == "liquid" and "python" in arguments.parts:
                for device in engines:
                    record("Python job", python_package.whole_job(ringfold, stack, device, cpus))
                record("A mask for each frame", python_package.changing_masks(stack, cpus[:1]))
                if has_gpu:
                    record("GPU arrays", python_package.resident_frames(stack, cpus))
            if name == "liquid" and "folders" in arguments.parts:
                for device in engines:
                    record("Short files", folders.short_files(ringfold, stack, device, cpus))
            if name in ("liquid", "sparse", "xrdct") and "small" in arguments.parts:
                for has_mask in (False, True):
                    record("Small scans", folders.small_scans(ringfold, stack, has_mask, cpus))
            if name == "liquid" and "cluster" in arguments.parts:
                for device in engines:
                    workers = [1] if device == "cuda" else sorted({1, min(len(cpus), 4)})
                    rows = cluster.against_one_process(
                        ringfold, stack, device, cpus, workers, arguments.repeats
                    )
                    record("dask", *rows)
            if name == "liquid" and "million" in arguments.parts and has_gpu:
                record("A million frames", folders.million(ringfold, stack, cpus))
            if name == "liquid" and "latency" in arguments.parts:
                for device in engines:
                    record("Following", latency.following(ringfold, stack, device))
                    record("Ctrl-C", latency.interrupting(stack, device))
            if name == "powder" and "stream" in arguments.parts:
                for device in engines:
                    row = stream.against_bare_receiver(ringfold, stack, device, arguments.repeats)
                    record("A stream", row)
            if name == "powder" and "page" in arguments.parts and shutil.which("chromedriver"):
                record("From a frame to the page", stream.frame_to_page(ringfold, stack))
                record("Opening the page", stream.opening_many_rows(ringfold, stack))
            if name == "liquid" and "energy" in arguments.parts and has_gpu:
                rivals = arguments.pyfai_gpu
                record("Energy", *energy.on_gpu(ringfold, stack, engines[1:], cpus, rivals))
            if name == "liquid" and "layouts" in arguments.parts:
                record(
                    "Virtual dataset",
                    *layouts.virtual_dataset(ringfold, stack, engines, cpus, arguments.repeats),
                )
                record("Small chunks", *layouts.small_chunks(ringfold, Path(folder), cpus))
            if name == "powder" and "growth" in arguments.parts:
                record("Growth", *growth.frames_and_pixels(bench, engines, cpus))
            if name == "liquid" and "short" in arguments.parts:
                record("Short job", *short_jobs.on_each_device(bench, engines, cpus))
                for device in engines:
                    record("Chunk to curve", python_package.chunk_to_curve(stack, device))
            if name == "liquid" and "cold" in arguments.parts:
                for device in engines:
                    record("Cold cache", bench.cold_cache(device, cpus))

    print(f"{devices['cpu']['model']}, {len(cpus)} cores; pyFAI {pyFAI.version}")
    for title, rows in tables.items():
        print(f"\n{title}\n\n{markdown(rows)}")
    if arguments.json:
        arguments.json.write_text(
            json.dumps({"devices": devices, "pyfai": pyFAI.version, **tables}, indent=2)
        )
    if arguments.check:
        regressions = manual.find_regressions(
            tables["Options"],
            tables["bslz4_to_sparse"],
            manual.column_for(devices["cpu"]),
            manual.PAGE.read_text(),
        )
        if regressions:
            sys.exit("\n".join(regressions))
        print("\nNo ratio is more than 20% worse than the manual's.")


if __name__ == "__main__":
    main()
