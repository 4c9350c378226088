"""CUDA streams, as the array libraries name them."""

import operator
import sys
from dataclasses import dataclass
from typing import Any

DEFAULT_HANDLE = 1
_PER_THREAD_HANDLE = 2


@dataclass(frozen=True)
class Stream:
    handle: int
    # Keeps the handle valid. Without one, the stream may be gone once the present call returns.
    owner: object = None

    @property
    def lasts(self) -> bool:
        if self.handle == _PER_THREAD_HANDLE:
            return False
        return self.handle == DEFAULT_HANDLE or self.owner is not None


def _handle_of(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for name in ("ptr", "cuda_stream", "handle"):
        if hasattr(stream, name):
            handle = getattr(stream, name)
            return int(getattr(handle, "value", handle) or 0)
    raise TypeError(f"stream must be a CUDA stream or its handle, not {type(stream).__name__}")


def stream_of(stream: Any) -> Stream:
    return Stream(_handle_of(stream) or DEFAULT_HANDLE, stream)


def current_stream(library: str, device: int) -> Stream:
    cuda = sys.modules[library].cuda
    find = cuda.get_current_stream if library == "cupy" else cuda.current_stream
    return stream_of(find(device))


def given_stream(stream: Any, device: int) -> Stream:
    """A bare handle gets its owner if it is a library's current stream."""
    if not hasattr(stream, "__index__") or hasattr(stream, "handle"):
        return stream_of(stream)
    handle = operator.index(stream) or DEFAULT_HANDLE
    for library in ("cupy", "torch"):
        module = sys.modules.get(library)
        if handle == DEFAULT_HANDLE or module is None:
            continue
        if library == "torch" and not module.cuda.is_initialized():
            continue
        if (current := current_stream(library, device)).handle == handle:
            return current
    return Stream(handle)
