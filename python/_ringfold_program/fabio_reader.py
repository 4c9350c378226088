"""Reads images with fabio for the program and the package, which start it when they need it.

src/input/images/fabio.cpp is the other side. Requests and replies share the socket that is the
standard input. The first byte of all says that fabio is there.
"""

import functools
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


@functools.lru_cache(maxsize=1)
def _open(path: str, _version: tuple[int, int]) -> Any:
    import fabio

    return fabio.open(path)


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
