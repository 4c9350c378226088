"""Plain reads and writes, and putting a file into the page cache or out of it."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PIECE_BYTES = 4 << 20


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read_through(path: Path, threads: int) -> float:
    """Reads the file and does nothing else. Returns the seconds that took."""
    size = path.stat().st_size

    def read_part(part: int) -> None:
        piece = bytearray(PIECE_BYTES)
        with path.open("rb") as file:
            for offset in range(size * part // threads, size * (part + 1) // threads, PIECE_BYTES):
                os.preadv(file.fileno(), [piece], offset)

    start = time.monotonic()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read_part, range(threads)))
    return time.monotonic() - start


def write_through(path: Path, row_bytes: int, rows: int) -> float:
    """Writes that much to storage, and removes it again. Returns the seconds of the writing."""
    row = os.urandom(row_bytes)
    start = time.monotonic()
    with path.open("wb", buffering=0) as file:
        for _ in range(rows):
            file.write(row)
        os.fdatasync(file.fileno())
    seconds = time.monotonic() - start
    path.unlink()
    return seconds
