"""Chunks written by hdf5plugin and HDF5 itself come back as the pixels that went in."""

import struct
import zlib

import h5py
import hdf5plugin
import numpy as np
import pytest
from harness import BSLZ4, DAMAGED, DATA, DONE, SHAPE, chunk_place, counts, inspect, overwrite_bytes

pytestmark = pytest.mark.readers

FRAME_CHUNKS = (1, *SHAPE)


@pytest.mark.parametrize("seed", range(36))
def test_bitshuffle_lz4_of_any_type_size_and_block(job, device, seed):
    random = np.random.default_rng(seed)
    dtype = np.dtype(["u1", "i1", "u2", "i2", "u4", "i4"][seed % 6])
    shape = tuple(random.integers(2, random.choice([4, 60, 140]), 2).tolist())
    block = int(random.choice([0, 8, 64, 8 * random.integers(1, 3000)]))
    limits = np.iinfo(dtype)
    frames = random.integers(0, limits.max - 2, (int(random.integers(1, 20)), *shape), dtype)
    frames >>= random.integers(0, limits.bits, (len(frames), 1, 1), dtype)
    if dtype.kind == "i":
        frames[::2] *= -1
    stack = job.stack(
        frames, chunks=(1, *shape), **hdf5plugin.Bitshuffle(nelems=block, cname="lz4")
    )
    assert inspect(stack)["read_by"] == {"direct": len(frames)}
    job.assert_reads(stack, frames, "--device", device)


CODECS = {
    "none": {},
    "bitshuffle": hdf5plugin.Bitshuffle(cname="none", nelems=64),
    "bitshuffle-zstd": hdf5plugin.Bitshuffle(cname="zstd"),
    "lz4": hdf5plugin.LZ4(nbytes=1001),
    "deflate": {"compression": "gzip"},
    "shuffle + deflate": {"compression": "gzip", "shuffle": True},
    "shuffle + deflate + fletcher32": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "shuffle + bitshuffle-lz4": {"shuffle": True, **BSLZ4},
    "bitshuffle-lz4 + fletcher32": {"fletcher32": True, **BSLZ4},
    "fletcher32": {"fletcher32": True},
    "lzf": {"compression": "lzf"},
    "shuffle + lzf + fletcher32": {"compression": "lzf", "shuffle": True, "fletcher32": True},
    "zstd": hdf5plugin.Zstd(),
    "blosc": hdf5plugin.Blosc(),
}


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("dtype", ["u1", ">i2", "<u4"])
def test_codecs_are_decoded_by_the_workers(job, codec, dtype):
    frames = counts(3, dtype=dtype)
    stack = job.stack(frames, chunks=FRAME_CHUNKS, **CODECS[codec])
    facts = inspect(stack)
    assert (facts["codec"], facts["read_by"]) == (codec, {"workers": 3})
    job.assert_reads(stack, frames)


@pytest.mark.parametrize("dtype", [">u2", ">i4", "<u8", ">i8", "<f4", ">f4", "<f8"])
def test_other_pixel_types(job, device, dtype):
    frames = (counts(3, dtype="f8") * 200.25).astype(dtype)
    stack = job.stack(frames)
    assert inspect(stack)["read_by"] == {"direct" if dtype == "<f4" else "workers": 3}
    job.assert_reads(stack, frames, "--device", device)


def test_lz4_stores_incompressible_blocks_as_they_are(job):
    frames = np.random.default_rng(0).integers(0, 250, (2, *SHAPE), "u1")
    job.assert_reads(job.stack(frames, chunks=FRAME_CHUNKS, **hdf5plugin.LZ4()), frames)


def test_a_header_block_size_of_zero_as_lima_writes_it(job, device):
    frames = counts(2, (70, 71), "u4")
    stack = job.stack(frames)
    for frame in range(2):
        overwrite_bytes(stack, chunk_place(stack, frame)[0] + 8, struct.pack(">I", 0))
    job.assert_reads(stack, frames, "--device", device)


def test_unfiltered_chunks_within_a_filtered_dataset(job, device):
    frames = counts(4)
    stack = job.stack(frames)
    with h5py.File(stack, "a") as file:
        file[DATA].id.write_direct_chunk((2, 0, 0), frames[2].tobytes(), filter_mask=1)
    assert inspect(stack)["read_by"] == {"direct": 3, "workers": 1}
    job.assert_reads(stack, frames, "--device", device)


def test_one_of_two_filters_skipped(job):
    frames = counts(2)
    stack = job.stack(frames, chunks=FRAME_CHUNKS, shuffle=True, compression="gzip")
    with h5py.File(stack, "a") as file:
        file[DATA].id.write_direct_chunk(
            (1, 0, 0), zlib.compress(frames[1].tobytes()), filter_mask=1
        )
    job.assert_reads(stack, frames)


def test_a_property_list_used_twice_repeats_the_filters_parameters(job):
    frames = counts(2)
    with (
        h5py.File(job.stack(frames, "first.h5")) as first,
        h5py.File(job.folder / "scan.h5", "w") as file,
    ):
        source = first[DATA].id
        copy = h5py.h5d.create(
            file.id, b"data", source.get_type(), source.get_space(), source.get_create_plist()
        )
        h5py.Dataset(copy)[:] = frames
    job.assert_reads(job.folder / "scan.h5", frames)


@pytest.mark.parametrize(
    ("dtype", "storage"),
    [("f2", {}), ("u2", {"scaleoffset": 0}), ("f2", BSLZ4), ("f2", hdf5plugin.LZ4())],
)
def test_the_rest_goes_through_h5dread(job, device, dtype, storage):
    frames = counts(3, dtype=dtype)
    stack = job.stack(frames, chunks=(2, 20, 45), **storage)
    assert inspect(stack)["read_by"] == {"H5Dread": 3}
    job.assert_reads(stack, frames, "--device", device)


@pytest.mark.parametrize("shape", [(384, 400), (381, 397)])
@pytest.mark.parametrize(
    ("dtype", "storage"),
    [
        ("u4", hdf5plugin.Blosc("lz4", 1, hdf5plugin.Blosc.BITSHUFFLE)),
        ("u2", hdf5plugin.Blosc("zstd", 1, hdf5plugin.Blosc.SHUFFLE)),
        ("f8", hdf5plugin.Blosc("blosclz", 1, hdf5plugin.Blosc.BITSHUFFLE)),
        ("u2", hdf5plugin.Blosc("lz4", 0)),
        ("i4", hdf5plugin.Bitshuffle(cname="zstd", nelems=1000)),
        ("f4", BSLZ4),
        ("u4", hdf5plugin.LZ4()),
        ("u2", hdf5plugin.LZ4(nbytes=100_001)),
        ("f8", {}),
        *((dtype, {"compression": "gzip", "shuffle": True}) for dtype in ("u2", "i4", "f4", "f8")),
        ("u4", {"shuffle": True}),
    ],
)
def test_chunks_that_are_read_in_many_pieces(job, shape, dtype, storage):
    frames = counts(2, shape, dtype) // 16
    frames[1, 50:300] = 3
    job.assert_reads(job.stack(frames, chunks=(1, *shape), **storage), frames)


@pytest.mark.parametrize("chunks", [FRAME_CHUNKS, (2, 20, 30)])
@pytest.mark.parametrize("shuffle", [0, 1, 2])
@pytest.mark.parametrize("codec", ["blosclz", "lz4", "lz4hc", "zlib", "zstd"])
def test_blosc_of_either_generation(job, codec, shuffle, chunks, has_newer_libraries):
    frames = counts(3) // 16
    stack = job.stack(frames, chunks=chunks, **hdf5plugin.Blosc(codec, 5, shuffle))
    job.assert_reads(stack, frames)
    if has_newer_libraries:
        stack = job.stack(frames, "2.h5", chunks=chunks, **hdf5plugin.Blosc2(codec, 5, shuffle))
        assert inspect(stack)["read_by"] == {"workers": 3}
        job.assert_reads(stack, frames)


@pytest.mark.parametrize("codec", ["lzf", "zstd", "blosc", "blosc2"])
def test_counters_and_half_floats_need_no_plugin_and_a_cut_chunk_costs_one_frame(
    job, codec, has_newer_libraries
):
    if codec == "blosc2" and not has_newer_libraries:
        pytest.skip("this build may lack c-blosc2")
    storage = {**CODECS, "blosc2": hdf5plugin.Blosc2()}[codec]
    frames = counts(300, (8, 9)) // 64
    halves = job.stack(frames.astype("f2"), "halves.h5", chunks=(100, 8, 9), **storage)
    with h5py.File(halves, "a") as file:
        file.create_dataset("i0", data=np.full(300, 2.0), **storage)
    due = job.integrate(job.stack(frames, "plain.h5")).intensity / 2
    np.testing.assert_allclose(job.integrate(halves, "--monitor", "i0").intensity, due, rtol=1e-6)

    frames = counts(3) // 64
    with h5py.File(stack := job.stack(frames, chunks=FRAME_CHUNKS, **storage), "a") as file:
        chunk = file[DATA].id.read_direct_chunk((1, 0, 0))[1]
        file[DATA].id.write_direct_chunk((1, 0, 0), chunk[: len(chunk) // 2])
    job.assert_reads(stack, frames, status=[DONE, DAMAGED, DONE])


def test_a_missing_plugin_is_named(job, monkeypatch):
    monkeypatch.setenv("HDF5_PLUGIN_PATH", str(job.folder / "no-plugins"))
    message = job.refusal(job.stack(counts(2), chunks=FRAME_CHUNKS, **hdf5plugin.BZip2()))
    assert "scan.h5" in message
    assert "filter 307 (bzip2)" in message


def test_the_users_plugins_are_used(job, monkeypatch):
    monkeypatch.setenv("HDF5_PLUGIN_PATH", hdf5plugin.PLUGIN_PATH)
    frames = counts(2)
    job.assert_reads(job.stack(frames, chunks=FRAME_CHUNKS, **hdf5plugin.BZip2()), frames)


@pytest.mark.parametrize(
    ("codec", "offset", "reason"),
    [
        ("bitshuffle-zstd", 16, "block 0 cannot be decompressed"),
        ("lz4", 12, "block 0 needs"),
        ("shuffle + deflate", 200, "deflate stream"),
        ("fletcher32", 200, "checksum is wrong"),
    ],
)
def test_damage_is_noticed_in_each_codec(job, codec, offset, reason):
    frames = counts(3)
    stack = job.stack(frames, chunks=FRAME_CHUNKS, **CODECS[codec])
    overwrite_bytes(stack, chunk_place(stack, 1)[0] + offset, b"\x7f\x01\x02\x03")
    assert reason in job.assert_reads(stack, frames, status=[DONE, DAMAGED, DONE]).stderr
