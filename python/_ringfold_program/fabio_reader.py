"""Reads images with fabio for the program and the package, which start it when they need it.

src/input/images/fabio.cpp is the other side. Requests and replies share the socket that is the
standard input. The first byte of all says that fabio is there.
"""

import bz2
import functools
import gzip
import io
import logging
import os
import socket
import struct
import sys
from pathlib import Path
from typing import Any

REQUEST = struct.Struct("=3Q")
REPLY = struct.Struct("=6Q")
# These are in the order of PixelType.
TYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")
MOST_TEXT_BYTES = 1 << 20


class Complaints(logging.Handler):
    """Where a file ends too soon, some of fabio's readers only log that, and make up the rest."""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        signs = ("trunc", "incomplete", "padd", "checksum", "expected", "mismatch")
        if record.levelno >= logging.ERROR or any(sign in message.lower() for sign in signs):
            self.messages.append(message)

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []


def _check_whole(image: Any, path: str) -> None:
    """The mar345 decoder fills in what a file lacks, so more bytes would change those pixels."""
    packers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
    with packers.get(Path(path).suffix, open)(path, "rb") as file:
        longer = type(image)().read(io.BytesIO(file.read() + b"\x5a" * 4096))
    if (longer.data != image.data).any():
        raise ValueError("its data ends before its last pixel")


@functools.lru_cache(maxsize=1)
def _open(path: str, _version: tuple[int, int]) -> Any:
    import fabio

    image = fabio.open(path)
    if isinstance(image, fabio.mar345image.Mar345Image):
        _check_whole(image, path)
    return image


def _read(path: str, index: int, complaints: Complaints) -> tuple[bytes, Any]:
    """Returns the reply with its text, and the pixels."""
    complaints.messages.clear()
    status = Path(path).stat()
    image = _open(path, (status.st_size, status.st_mtime_ns))
    frame = image.get_frame(index) if image.nframes > 1 else image
    pixels = frame.data
    if complaints.messages:
        raise ValueError(complaints.messages[0])
    if pixels is None or pixels.ndim != 2:
        raise ValueError("it holds no grey image")
    kind = {"b1": "u1", "f2": "f4"}.get(pixels.dtype.str[1:], pixels.dtype.str[1:])
    if kind not in TYPES:
        raise ValueError(f"its pixels are {pixels.dtype}")
    items = (f"{key}={value}" for key, value in {**image.header, **frame.header}.items())
    header = "\0".join(items).encode(errors="replace")[:MOST_TEXT_BYTES]
    reply = REPLY.pack(0, TYPES.index(kind), *pixels.shape, image.nframes, len(header))
    return reply + header, pixels.astype(kind, order="C", copy=False)


def _serve(connection: socket.socket) -> None:
    complaints = Complaints()
    logging.getLogger().handlers = [complaints]
    connection.sendall(b"\0")
    while request := connection.recv(REQUEST.size, socket.MSG_WAITALL):
        index, wants_pixels, path_bytes = REQUEST.unpack(request)
        path = os.fsdecode(connection.recv(path_bytes, socket.MSG_WAITALL))
        try:
            reply, pixels = _read(path, index, complaints)
        # Each of fabio's readers fails in its own way.
        except Exception as error:
            _open.cache_clear()
            cause = " ".join((str(error) or type(error).__name__).split())[:300]
            text = cause.encode(errors="replace")
            connection.sendall(REPLY.pack(1, 0, 0, 0, 0, len(text)) + text)
            continue
        connection.sendall(reply)
        if wants_pixels:
            connection.sendall(pixels)


def main() -> None:
    try:
        connection = socket.socket(fileno=0)
    except OSError:
        sys.exit("ringfold starts this program by itself, for the formats that fabio reads")
    # What fabio prints would land amid the job's own output, and keep its pipes open.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, sys.stdout.fileno())
    os.dup2(nowhere, sys.stderr.fileno())
    # There is a reader for each core already.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    __import__("fabio")
    _serve(connection)


if __name__ == "__main__":
    main()
