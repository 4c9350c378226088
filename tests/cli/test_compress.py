"""ringfold compress, with h5py and hdf5plugin as the judges."""

import json
import os
import resource
import signal
import subprocess
import time

import fabio
import h5py
import hdf5plugin
import numpy as np
import pytest
import tifffile
from harness import (
    DAMAGED,
    DATA,
    DONE,
    MISSING,
    PROGRAM,
    SHAPE,
    chunk_place,
    counts,
    inspect,
    overwrite_bytes,
    ringfold,
    write_stack,
)

pytestmark = pytest.mark.readers

GZIP = {"chunks": (1, *SHAPE), "compression": "gzip"}
MASK = "/entry/instrument/detector/pixel_mask"
STATUS = "/entry/data/frame_status"
WRITERS = {
    "tif": tifffile.imwrite,
    "edf": lambda path, image: fabio.edfimage.EdfImage(image).write(str(path)),
    "cbf": lambda path, image: fabio.cbfimage.CbfImage(image).write(str(path)),
}


def compress(folder, *arguments, code=0, **options):
    """Returns the output and the messages."""
    output = folder / "packed.h5"
    return output, ringfold("compress", *arguments, "-o", output, code=code, **options).stderr


def refusal(folder, *arguments, code=1, **options):
    """The message of a job that must fail and leave every file as it was."""

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = contents()
    output = [] if "-o" in arguments else ["-o", folder / "packed.h5"]
    message = ringfold("compress", *arguments, *output, code=code, **options).stderr
    assert contents() == before
    assert "HDF5-DIAG" not in message
    return message


def read(path, dataset=DATA):
    with h5py.File(path) as file:
        return file[dataset][()]


def assert_holds(path, frames):
    stored = read(path)
    assert (stored.shape, stored.dtype) == (frames.shape, frames.dtype)
    assert stored.tobytes() == frames.tobytes()


def write_series(folder, frames, kind="tif"):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        WRITERS[kind](folder / f"frame_{number}.{kind}", frame)
    return folder / f"frame_*.{kind}"


def write_virtual(folder, shape, places, frames):
    """Each place has its own source file."""
    layout = h5py.VirtualLayout(shape, frames.dtype)
    for number, place in enumerate(places):
        source = write_stack(folder / f"source_{number}.h5", frames[place])
        layout[place] = h5py.VirtualSource(source.name, DATA, frames[place].shape)
    with h5py.File(folder / "virtual.h5", "w") as file:
        file.create_virtual_dataset(DATA, layout, fillvalue=0)
    return folder / "virtual.h5"


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_every_bit_of_every_type_comes_back(tmp_path, device, dtype):
    frames = counts(4, (131, 97), dtype)
    frames[1] = 0
    frames[2].view("u1")[:] = np.random.default_rng(0).integers(0, 256, frames[2].view("u1").shape)
    stack = write_stack(tmp_path / "scan.h5", frames, chunks=(3, 50, 97), compression="gzip")
    before = stack.read_bytes()
    output, _ = compress(tmp_path, stack, "--device", device)
    assert_holds(output, frames)
    assert read(output, STATUS).tolist() == [DONE] * 4
    assert stack.read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["packed.h5", "scan.h5"]


@pytest.mark.parametrize("shape", [(1, 3), (2, 4), (64, 64), (1030, 1065)])
def test_frames_of_any_size(tmp_path, device, shape):
    frames = counts(3, shape, ">u4")
    stack = write_stack(tmp_path / "scan.h5", frames, chunks=None)
    output, _ = compress(tmp_path, f"{stack}::{DATA}", "--device", device)
    assert_holds(output, frames.astype("<u4"))


@pytest.mark.parametrize("kind", WRITERS)
def test_a_series_gets_the_fast_path(tmp_path, device, kind):
    frames = counts(12, dtype="i4")
    output, _ = compress(tmp_path, write_series(tmp_path / "raw", frames, kind), "--device", device)
    assert_holds(output, frames)
    assert inspect(output)["read_by"] == {"direct": 12}
    names = read(output, "/entry/compression/input_files")
    assert names[10].decode() == str((tmp_path / f"raw/frame_10.{kind}").resolve())


def test_a_folder_with_few_descriptors(tmp_path):
    frames = counts(150)
    write_series(tmp_path / "raw", frames)
    output, _ = compress(
        tmp_path,
        tmp_path / "raw",
        "--threads",
        4,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
    )
    assert_holds(output, frames)


def test_the_chunks_do_not_depend_on_the_threads(tmp_path, device):
    frames = counts(700)
    stack = write_stack(tmp_path / "scan.h5", frames)
    chunks = []
    for threads in (1, 5):
        output, _ = compress(
            tmp_path, stack, "--threads", threads, "--device", device, "--overwrite"
        )
        assert_holds(output, frames)
        with h5py.File(output) as file:
            chunks.append([file[DATA].id.read_direct_chunk((i, 0, 0)) for i in range(700)])
    assert chunks[0] == chunks[1]


def test_an_installed_plugin_changes_nothing(tmp_path):
    frames = counts(3)
    stack = write_stack(tmp_path / "scan.h5", frames)
    output, _ = compress(
        tmp_path, stack, env={**os.environ, "HDF5_PLUGIN_PATH": hdf5plugin.PLUGIN_PATH}
    )
    assert_holds(output, frames)


def test_scan_axes_channels_and_slices(tmp_path):
    frames = counts((2, 3, 2))
    stack = write_stack(tmp_path / "scan.h5", frames)
    output, _ = compress(tmp_path, stack)
    assert_holds(output, frames)
    assert inspect(output)["frames"] == 12

    compress(tmp_path, stack, stack, "--frames", "9:20:5", "--overwrite")
    assert_holds(output, frames.reshape(12, *SHAPE)[[9, 2, 7]])
    with h5py.File(output) as file:
        record = file["/entry/compression"]
        assert record["input_frames"][:].tolist() == [12, 12]
        assert (record["first_frame"][()], record["frame_step"][()]) == (9, 5)

    compress(tmp_path, write_stack(tmp_path / "two.h5", frames[0]), "--channel", 1, "--overwrite")
    assert_holds(output, frames[0, :, 1])


@pytest.mark.parametrize(("dtype", "mark"), [("u2", 65535), ("i4", -(2**31)), ("f4", np.nan)])
def test_lost_frames_never_look_like_data(job, device, dtype, mark):
    frames = counts(6, dtype=dtype)
    stack = job.folder / "scan.h5"
    with h5py.File(stack, "w") as file:
        dataset = file.create_dataset(DATA, frames.shape, dtype, **GZIP)
        dataset[1:5] = frames[1:5]
    overwrite_bytes(stack, chunk_place(stack, 2)[0], b"damage")
    output, message = compress(job.folder, stack, "--device", device, "--quiet", code=3)
    assert "3 of 6 frames could not be read (2 missing, 1 damaged)" in message
    assert "scan.h5::/entry/data/data, frame 2: damaged" in message
    assert read(output, STATUS).tolist() == [MISSING, DONE, DAMAGED, DONE, DONE, MISSING]
    assert b"frame 2: damaged" in read(output, "/entry/compression/faults")[1]
    marked = frames.copy()
    marked[[0, 2, 5]] = mark
    np.testing.assert_array_equal(read(output), marked)
    job.assert_reads(output, frames, status=[MISSING, DONE, MISSING, DONE, DONE, MISSING])


def test_no_readable_frame_gives_no_file(tmp_path):
    stack = write_stack(tmp_path / "scan.h5", counts(1), **GZIP)
    overwrite_bytes(stack, chunk_place(stack, 0)[0], b"damage")
    assert "no frame could be read" in refusal(tmp_path, stack)
    virtual = write_virtual(tmp_path, (2, *SHAPE), [np.s_[:]], counts(2))
    (tmp_path / "source_0.h5").unlink()
    assert "source_0.h5" in refusal(tmp_path, virtual)


def test_masks_and_gaps_stay_excluded(job):
    frames = counts(4)
    places = [np.s_[:, :15], np.s_[:, 20:]]
    virtual = write_virtual(job.folder, (2, *SHAPE), places, frames[:2])
    frames[2:, 15:20] = 0
    plain = job.stack(frames[2:])
    mask = np.eye(*SHAPE, dtype="u4")
    with h5py.File(plain, "a") as file:
        file[MASK] = 4 * mask
    output, _ = compress(job.folder, virtual, plain)

    # Zeros that another input has measured in the same place stay zeros.
    frames[:2, 15:20] = 65535
    assert_holds(output, frames)
    mask[15:20] = 1
    np.testing.assert_array_equal(read(output, MASK), mask)
    job.assert_reads(output, frames, mask=mask)


@pytest.mark.parametrize("odd_one", [1, 2])
def test_types_that_differ_are_refused(tmp_path, odd_one):
    frames = list(counts(3))
    frames[odd_one] = frames[odd_one].astype("u4")
    message = refusal(tmp_path, write_series(tmp_path, frames))
    assert f"frame_{odd_one}.tif, frame 0: its pixels are uint32" in message


def test_no_input_can_be_an_output(tmp_path):
    virtual = write_virtual(tmp_path, (2, *SHAPE), [np.s_[:]], counts(2))
    source = tmp_path / "source_0.h5"
    (tmp_path / "symbolic").symlink_to(source)
    (tmp_path / "hard.partial.new").hardlink_to(source)
    for flags in (
        ["-o", virtual],
        ["-o", source],
        ["-o", tmp_path / "symbolic"],
        ["-o", tmp_path / "hard"],
        ["--report", source],
    ):
        assert "is an input" in refusal(tmp_path, virtual, *flags, "--overwrite")
    assert "is an input" in refusal(tmp_path, tmp_path, "-o", virtual, "--overwrite")


def test_refusals(tmp_path, devices):
    stack = write_stack(tmp_path / "scan.h5", counts(2))
    for flags in (
        ["--threads", 0],
        ["--device", "cuda:0,1"],
        ["--device", "opencl"],
        ["--frames", "a"],
    ):
        assert flags[0] in refusal(tmp_path, stack, *flags, code=2)
    absent = f"cuda:{len(devices['cuda']['devices'])}"
    assert "cannot be used" in refusal(tmp_path, stack, "--device", absent)
    assert "reaches past" in refusal(tmp_path, stack, "--frames", "0:3")
    assert "is a folder" in refusal(tmp_path, stack, "-o", tmp_path)
    compress(tmp_path, stack)
    assert "--overwrite replaces it" in refusal(tmp_path, stack)


def test_a_full_disk_keeps_the_earlier_output(tmp_path):
    def limit_to(size):
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    stack = write_stack(tmp_path / "scan.h5", counts(40))
    size = compress(tmp_path, stack)[0].stat().st_size
    for room in (100, size // 2, size - 100):
        assert "cannot write" in refusal(tmp_path, stack, "--overwrite", preexec_fn=limit_to(room))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_nothing(tmp_path, device, number):
    stack = write_stack(tmp_path / "scan.h5", np.zeros((20, 1000, 1000), "u4"))
    command = [
        PROGRAM,
        "compress",
        *[stack] * 500,
        "-o",
        tmp_path / "packed.h5",
        "--device",
        device,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (tmp_path / "packed.h5.partial.new").exists():
            time.sleep(0.002)
        process.send_signal(number)
        assert "interrupted; nothing was written" in process.stderr.read()
    assert process.returncode == 128 + number
    assert list(tmp_path.iterdir()) == [stack]


def test_the_last_line_and_the_report(tmp_path):
    frames = counts(5)
    stack = write_stack(tmp_path / "scan.h5", frames)
    output, message = compress(tmp_path, stack, "--report", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    # No GPU is worth opening for so little.
    assert (report["done"], report["device"]) == (5, "cpu")
    assert (report["pixel_bytes"], report["file_bytes"]) == (frames.nbytes, output.stat().st_size)
    assert set(report["stage_seconds"]) == {"listing", "reading", "encoding", "writing"}
    assert message.splitlines()[-1].startswith("5 frames in")
    assert message.endswith(f"limited by {report['limit']}\n")
    assert compress(tmp_path, stack, "--quiet", "--overwrite")[1] == ""


@pytest.mark.parametrize(
    "name",
    [
        "eiger1-4m/bitshuffle.h5",
        "eiger2-500k-uint8/eiger2_simread7_2datafiles_4images_bslz4_uint8_data_000001.h5",
    ],
)
def test_real_frames_grow_by_less_than_a_tenth(tmp_path, real, device, name):
    stack = real / "hdf5" / name
    output, _ = compress(tmp_path, stack, "--device", device)
    with h5py.File(stack) as original, h5py.File(output) as packed:
        frames = original[read(output, "/entry/compression/input_files")[0].split(b"::")[1]]
        np.testing.assert_array_equal(packed[DATA][()].ravel(), frames[()].ravel())
        assert packed[DATA].id.get_storage_size() < 1.1 * frames.id.get_storage_size()
