"""How a dataset is stored, and how it is found."""

import ctypes
import os
import resource
import signal
import subprocess
import sys

import h5py
import numpy as np
import pytest
from harness import BSLZ4, DATA, DONE, MISSING, SHAPE, add_fields, counts, inspect, write_stack

pytestmark = pytest.mark.readers


@pytest.mark.parametrize("storage", [{}, BSLZ4, {"compression": "gzip"}])
@pytest.mark.parametrize(
    "chunks", [(2, 37, 45), (5, 37, 45), (1, 10, 45), (1, 16, 7), (3, 25, 22), (1, 64, 64)]
)
def test_chunks_of_several_frames_and_tiles(job, chunks, storage):
    frames = counts(5)
    stack = job.stack(frames, chunks=chunks, maxshape=(None, 64, 64), **storage)
    assert inspect(stack)["read_by"] == {"workers": 5}
    job.assert_reads(stack, frames, "--threads", 3)


@pytest.mark.parametrize("libver", ["earliest", "v110"])
@pytest.mark.parametrize("storage", [{}, {"chunks": (1, *SHAPE), **BSLZ4}])
def test_a_user_block(job, libver, storage):
    frames = counts(3)
    with h5py.File(
        job.folder / "scan.h5", "w", userblock_size=1024, libver=(libver, "v110")
    ) as file:
        file.create_dataset("frames", data=frames, **storage)
    with (job.folder / "scan.h5").open("r+b") as file:
        file.write(b'{"looks like": "EDF"}\n')
    assert "H5Dread" not in inspect(job.folder / "scan.h5")["read_by"]
    job.assert_reads(job.folder / "scan.h5", frames)


@pytest.mark.parametrize("maxshape", [None, (None, 37, 45), (6, None, 45), (None, None, 45)])
def test_each_chunk_index_with_frames_written_out_of_order(job, maxshape):
    frames = counts(6)
    with h5py.File(job.folder / "scan.h5", "w", libver=("v110", "v110")) as file:
        dataset = file.create_dataset(
            DATA, frames.shape, "u2", chunks=(1, 13, 45), maxshape=maxshape, **BSLZ4
        )
        for index in (4, 0, 5, 2, 1):
            dataset[index] = frames[index]
    job.assert_reads(job.folder / "scan.h5", frames, status=[DONE, DONE, DONE, MISSING, DONE, DONE])


@pytest.mark.parametrize("fill", [0, 65535])
def test_unwritten_frames_are_missing_whatever_the_fill_value(job, device, fill):
    frames = counts(6)
    with h5py.File(job.folder / "scan.h5", "w") as file:
        dataset = file.create_dataset(
            DATA, frames.shape, "u2", chunks=(1, *SHAPE), fillvalue=fill, **BSLZ4
        )
        dataset[1:3] = frames[1:3]
    status = [MISSING, DONE, DONE, MISSING, MISSING, MISSING]
    result = job.assert_reads(job.folder / "scan.h5", frames, "--device", device, status=status)
    assert "frames 3 to 5: missing: it was never written" in result.stderr
    assert inspect(job.folder / "scan.h5")["missing_frames"] == 4


def test_a_frame_with_an_unwritten_tile_is_missing_on_every_route(job):
    frames = counts(2)
    for name, storage in {"native.h5": BSLZ4, "library.h5": {"scaleoffset": 0}}.items():
        with h5py.File(job.folder / name, "w") as file:
            dataset = file.create_dataset(DATA, frames.shape, "u2", chunks=(1, 20, 45), **storage)
            dataset[0], dataset[1, :20] = frames[0], frames[1, :20]
        job.assert_reads(job.folder / name, frames, status=[DONE, MISSING])


@pytest.mark.parametrize("chunks", [None, (1, *SHAPE)])
def test_a_dataset_that_was_never_written_is_refused(job, chunks):
    with h5py.File(job.folder / "scan.h5", "w") as file:
        file.create_dataset(DATA, (3, *SHAPE), "u2", chunks=chunks)
    assert "frame 0: it was never written" in job.refusal(job.folder / "scan.h5")


def create_with(path, frames, configure):
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    configure(properties)
    with h5py.File(path, "w", libver=("v110", "v110")) as file:
        space = h5py.h5s.create_simple(frames.shape)
        h5py.Dataset(h5py.h5d.create(file.id, b"data", h5py.h5t.NATIVE_UINT16, space, properties))[
            :
        ] = frames
    return path


def test_compact_storage(job):
    frames = counts(2)
    job.assert_reads(
        create_with(job.folder / "scan.h5", frames, lambda p: p.set_layout(h5py.h5d.COMPACT)),
        frames,
    )


def test_edge_chunks_that_the_writer_left_unfiltered(job):
    def configure(properties):
        properties.set_chunk((1, 20, 45))
        properties.set_deflate(4)
        # h5py has no wrapper for this call. Its modules lead to the library that they use.
        assert (
            ctypes.CDLL(h5py.h5p.__file__).H5Pset_chunk_opts(ctypes.c_int64(properties.id), 2) == 0
        )

    frames = counts(2)
    job.assert_reads(create_with(job.folder / "scan.h5", frames, configure), frames)


def test_raw_side_files(job):
    frames = counts(3)
    frames.tofile(job.folder / "pixels.raw")
    with h5py.File(job.folder / "scan.h5", "w") as file:
        file.create_dataset(DATA, frames.shape, "u2", external=[("pixels.raw", 0, frames.nbytes)])
    job.assert_reads(job.folder / "scan.h5", frames)
    os.truncate(job.folder / "pixels.raw", frames.nbytes - 2)
    assert "pixels.raw is too short" in job.refusal(job.folder / "scan.h5")


def test_a_single_image(job):
    image = counts(1)[0]
    assert inspect(job.stack(image))["read_by"] == {"direct": 1}
    job.assert_reads(job.folder / "scan.h5", image)


@pytest.mark.parametrize("storage", [{}, {"chunks": None}, {"chunks": (2, 2, 20, 45)}])
def test_a_4d_scan_keeps_its_axes(job, storage):
    frames = counts((3, 4))
    result = job.assert_reads(job.stack(frames, **storage), frames)
    with h5py.File(job.output) as file:
        np.testing.assert_array_equal(file["/entry/map/I"], result.intensity.reshape(3, 4, -1))
        np.testing.assert_array_equal(file["/entry/map/radial_axis"], result.radial)


def test_inputs_are_joined_in_order_and_a_glob_sorts_numbers(job, device):
    parts = {
        "s2.h5": counts(3, seed=1),
        "s10.h5": counts(2, dtype="u4", seed=2),
        "s1.h5": counts(1, dtype="f4", seed=3),
    }
    for name, frames in parts.items():
        job.stack(frames, name)
    inputs = [f"{job.folder}/s*.h5::{DATA}", f"silx:{job.folder}/s2.h5?{DATA}"]
    job.assert_reads(
        inputs, np.concatenate([parts[f"s{n}.h5"] for n in (1, 2, 10, 2)]), "--device", device
    )


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("2:9:3", np.s_[2:9:3]),
        (":2", np.s_[:2]),
        ("-3:", np.s_[-3:]),
        ("::4", np.s_[::4]),
        ("6", np.s_[6:7]),
        ("-1", np.s_[-1:]),
    ],
)
def test_frames_selects_across_inputs(job, text, part):
    frames = counts(10)
    job.assert_reads(
        [job.stack(frames[:5], "a.h5"), job.stack(frames[5:], "b.h5")],
        frames[part],
        f"--frames={text}",
    )


def test_a_selection_outside_the_input_is_refused(job):
    stack = job.stack(counts(4))
    assert "reaches past the 4 frames" in job.refusal(stack, "--frames", "2:5")
    assert "selects none" in job.refusal(stack, "--frames", "3:3")


def test_the_stack_is_found_among_links_and_calibration_tables(job):
    frames = counts(2)
    stack = job.stack(frames, dataset="/entry_0000/ESRF/eiger/data")
    with h5py.File(stack, "a") as file:
        file["/entry_0000/measurement/data"] = h5py.SoftLink("/entry_0000/ESRF/eiger/data")
        file["/entry_0000/again"] = file["/entry_0000"]
        file["/entry_0000/ESRF/eiger/flatfield"] = np.ones((1, *SHAPE))
        file["/entry_0000/mca"] = np.ones((2, 100))
    job.assert_reads(stack, frames)


def test_several_scans_are_listed_by_number(job):
    for scan in ("10.1", "2.1"):
        stack = job.stack(counts(2), dataset=f"/{scan}/instrument/eiger/data")
    lines = job.refusal(stack).splitlines()
    assert "holds several stacks" in lines[0]
    assert [line.split()[0] for line in lines[1:]] == [
        f"{stack}::/{scan}/instrument/eiger/data" for scan in ("2.1", "10.1")
    ]
    job.assert_reads(lines[1].split()[0], counts(2))


WRITER = """
import h5py, numpy, sys
file = h5py.File(sys.argv[1], "w", libver=("v110", "v110"))
frames = numpy.load(sys.argv[2])
data = file.create_dataset("data", data=frames, chunks=True, maxshape=(None, 37, 45))
if sys.argv[3] == "swmr":
    file.swmr_mode = True
file.flush()
print("written", flush=True)
input()
"""


@pytest.mark.parametrize("route", ["itself", "link", "link to a link", "virtual"])
@pytest.mark.parametrize("mode", ["swmr", "plain"])
def test_a_file_that_its_writer_holds_or_left_open(job, mode, route):
    frames, stack = counts(3), job.folder / "scan.h5"
    np.save(job.folder / "frames.npy", frames)
    add_fields(job.folder / "link", {"entry/data": h5py.ExternalLink("scan.h5", "/")})
    add_fields(job.folder / "link to a link", {DATA: h5py.ExternalLink("link", DATA)})
    layout = h5py.VirtualLayout(frames.shape, frames.dtype)
    layout[:] = h5py.VirtualSource("scan.h5", "data", frames.shape)
    with h5py.File(job.folder / "virtual", "w") as file:
        file.create_virtual_dataset(DATA, layout)
    named = stack if route == "itself" else job.folder / route
    command = [sys.executable, "-c", WRITER, stack, job.folder / "frames.npy", mode]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline()
        if mode == "swmr":
            job.assert_reads(named, frames)
        else:
            assert "scan.h5: is open for writing in another program" in job.refusal(named)
        writer.send_signal(signal.SIGKILL)
    before = stack.read_bytes()
    stderr = job.assert_reads(named, frames).stderr
    assert ("scan.h5: its writer has not closed it" in stderr) == (mode == "plain")
    assert stack.read_bytes() == before


@pytest.mark.parametrize("libver", ["latest", ("v114", "v114")])
def test_the_newest_formats_are_read_or_refused_with_the_remedy(job, libver, has_newer_libraries):
    frames = counts(2)
    layout = h5py.VirtualLayout(frames.shape, frames.dtype)
    for index in range(2):
        layout[index] = h5py.VirtualSource("raw.h5", DATA, frames.shape)[index]
    with h5py.File(job.folder / "raw.h5", "w", libver=libver) as file:
        file.create_dataset(DATA, data=frames, chunks=(1, *SHAPE), **BSLZ4)
    with h5py.File(job.folder / "scan.h5", "w", libver=libver) as file:
        file.create_virtual_dataset(DATA, layout)
    if has_newer_libraries:
        job.assert_reads(job.folder / "scan.h5", frames)
        return
    for output in (job.output, f"{job.folder}/processed/"):
        run = job.run(job.folder / "scan.h5", "-o", output, code=None)
        assert run.returncode == 0 or "micromamba, mamba or conda" in run.stderr


def test_a_lock_on_the_input_is_no_obstacle(job):
    frames = counts(2)
    with h5py.File(job.stack(frames), "a", locking=True):
        job.assert_reads(job.folder / "scan.h5", frames)


def test_many_files_need_few_descriptors(job):
    frames = counts(120, (8, 9))
    layout = h5py.VirtualLayout(frames.shape, "u2")
    for index in range(len(frames)):
        write_stack(job.folder / f"part{index}.h5", frames[index : index + 1])
        layout[index] = h5py.VirtualSource(f"part{index}.h5", DATA, (1, 8, 9))[0]
    with h5py.File(job.folder / "scan.h5", "w") as file:
        file.create_virtual_dataset(DATA, layout)
    for inputs in (job.folder / "scan.h5", job.folder / "part*.h5"):
        job.assert_reads(
            inputs,
            frames,
            "--threads",
            2,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
        )


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((2, 20000, 20000), "limit of 134217728 pixels"),
        ((2**40, 37, 45), "limit of 268435456 frames"),
        ((0, 37, 45), "holds no frames"),
    ],
)
def test_claims_beyond_the_limits(job, shape, message):
    with h5py.File(job.folder / "scan.h5", "w") as file:
        file.create_dataset(DATA, shape, "u1", chunks=(1, 8, 8), maxshape=(None, None, None))
    assert message in job.refusal(job.folder / "scan.h5")
