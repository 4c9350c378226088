"""Stores the frames of a stack in other formats, and times their decoders alone."""

import ctypes
import ctypes.util
import hashlib
import shutil
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np
from fabio.cbfimage import CbfImage
from fabio.tifimage import TifImage
from numpy.typing import NDArray

from bench.program import DATA, Stack

GAP = np.iinfo(np.uint32).max
CHUNK_HEADER_BYTES = 12

Step = Callable[[], list[int]]
POINTER, SIZE, INT = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def _function(library: str, name: str, result: Any, *arguments: Any) -> Any:
    if (path := ctypes.util.find_library(library)) is None:
        raise RuntimeError(f"lib{library} is not installed, so its decoder cannot be timed")
    function = getattr(ctypes.CDLL(path), name)
    function.restype, function.argtypes = result, arguments
    return function


def _blocks(chunk: bytes, frame: NDArray[np.uint8]) -> list[tuple[bytes, int, int]]:
    """Gives each block of a bitshuffle or an LZ4 chunk, with the address and size of its place."""
    (block_bytes,) = struct.unpack_from(">I", chunk, 8)
    blocks, at = [], CHUNK_HEADER_BYTES
    for start in range(0, frame.size, block_bytes):
        (length,) = struct.unpack_from(">I", chunk, at)
        room = min(block_bytes, frame.size - start)
        blocks.append((chunk[at + 4 : at + 4 + length], frame.ctypes.data + start, room))
        at += 4 + length
    return blocks


def _lz4(chunk: bytes, frame: NDArray[np.uint8]) -> Step:
    decode = _function("lz4", "LZ4_decompress_safe", INT, POINTER, POINTER, INT, INT)
    blocks = _blocks(chunk, frame)
    return lambda: [decode(block, place, len(block), room) for block, place, room in blocks]


def _zstd(chunk: bytes, frame: NDArray[np.uint8]) -> Step:
    context = _function("zstd", "ZSTD_createDCtx", POINTER)()
    decode = _function(
        "zstd", "ZSTD_decompressDCtx", ctypes.c_ssize_t, POINTER, POINTER, SIZE, POINTER, SIZE
    )
    blocks = _blocks(chunk, frame)
    return lambda: [decode(context, at, room, block, len(block)) for block, at, room in blocks]


def _deflate(chunk: bytes, frame: NDArray[np.uint8]) -> Step:
    context = _function("deflate", "libdeflate_alloc_decompressor", POINTER)()
    decode = _function(
        "deflate", "libdeflate_zlib_decompress", INT, POINTER, POINTER, SIZE, POINTER, SIZE, POINTER
    )
    return lambda: [-decode(context, chunk, len(chunk), frame.ctypes.data, frame.size, None)]


def _blosc(chunk: bytes, frame: NDArray[np.uint8]) -> Step:
    decode = _function("blosc", "blosc_decompress_ctx", INT, POINTER, POINTER, SIZE, INT)
    return lambda: [decode(chunk, frame.ctypes.data, frame.size, 1)]


def _copy(file: bytes, frame: NDArray[np.uint8]) -> Step:
    return lambda: [ctypes.memmove(frame.ctypes.data, file, frame.size)]


def _md5(file: bytes, frame: NDArray[np.uint8]) -> Step:
    return lambda: [len(hashlib.md5(file, usedforsecurity=False).digest())]


@dataclass(frozen=True)
class Format:
    # What no reader can do without. Its step gives a negative number for a failure.
    decoder: Callable[[bytes, NDArray[np.uint8]], Step]
    # The arguments of create_dataset, or None for a series of int32 images.
    filters: dict[str, Any] | None = None
    pixel_type: str = "uint32"


FORMATS = {
    "float32": Format(_lz4, dict(hdf5plugin.Bitshuffle(cname="lz4")), "float32"),
    "zstd": Format(_zstd, dict(hdf5plugin.Bitshuffle(cname="zstd"))),
    "blosc": Format(
        _blosc, dict(hdf5plugin.Blosc(cname="lz4", shuffle=hdf5plugin.Blosc.BITSHUFFLE))
    ),
    "lz4": Format(_lz4, dict(hdf5plugin.LZ4())),
    "gzip": Format(_deflate, {"compression": "gzip", "compression_opts": 1, "shuffle": True}),
    "tiff": Format(_copy, pixel_type="int32"),
    "cbf": Format(_md5, pixel_type="int32"),
}


@dataclass(frozen=True)
class Stored:
    paths: list[Path]
    decoder_seconds: float


def _distinct_frames(stack: Stack, pixel_type: str) -> list[NDArray[Any]]:
    with h5py.File(stack.path) as file:
        frames = file[DATA][: stack.workload.distinct_frames]
    if pixel_type == "float32":
        return list(np.where(frames == GAP, np.nan, frames).astype(np.float32))
    return list(frames.view(pixel_type))


def _write_dataset(path: Path, frames: list[NDArray[Any]], count: int, filters: Any) -> bytes:
    shape = frames[0].shape
    with h5py.File(path, "w") as file:
        data = file.create_dataset(
            DATA, (count, *shape), frames[0].dtype, chunks=(1, *shape), **filters
        )
        data[: len(frames)] = frames
        file.flush()
        chunks = [data.id.read_direct_chunk((i, 0, 0))[1] for i in range(len(frames))]
        for index in range(len(frames), count):
            data.id.write_direct_chunk((index, 0, 0), chunks[index % len(frames)])
    return bytes(chunks[0])


def store(stack: Stack, name: str, folder: Path) -> Stored:
    """Every frame gets bytes of its own, although only the distinct ones are encoded."""
    own = FORMATS[name]
    frames = _distinct_frames(stack, own.pixel_type)
    if own.filters is not None:
        paths = [folder / f"{name}.h5"]
        first = _write_dataset(paths[0], frames, stack.frames, own.filters)
    else:
        paths = [folder / f"frame_{index:05}.{name}" for index in range(stack.frames)]
        for index, path in enumerate(paths):
            if index < len(frames):
                (CbfImage if name == "cbf" else TifImage)(data=frames[index]).write(str(path))
            else:
                shutil.copyfile(paths[index % len(frames)], path)
        first = paths[0].read_bytes()

    room = np.ones(frames[0].nbytes, np.uint8)
    step = own.decoder(first, room)
    seconds = []
    for _ in range(9):
        start = time.monotonic()
        outcomes = step()
        seconds.append(time.monotonic() - start)
        if min(outcomes) < 0:
            raise ValueError(f"{name}: its library cannot decode the first frame")
    return Stored(paths, float(np.median(seconds)))
