"""Frames in files, as an array that is read on demand."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ringfold import _core
from ringfold._device_array import DeviceArray
from ringfold._errors import Error, UsageError, warn
from ringfold._forks import ProcessLock, open_gpu
from ringfold._gpu_arrays import device_for_arrays
from ringfold._host_arrays import address_of
from ringfold._keywords import integer, text, texts
from ringfold._options import PathLike

Selection: TypeAlias = int | np.integer[Any] | slice | Sequence[int] | NDArray[Any]


def _anchored(name: str) -> str:
    """Files are opened as they are needed, and the working folder may have changed by then."""
    scheme = next((start for start in ("silx:", "fabio:") if name.startswith(start)), "")
    rest = name.removeprefix(scheme)
    return name if rest.startswith("/") else f"{scheme}{Path.cwd()}/{rest}"


class Stack:
    """The frames of some files. It is indexed as an array is, and `open` makes one."""

    __module__ = "ringfold"

    def __init__(self, inputs: list[str], channel: int | None, threads: int | None) -> None:
        self._arguments = inputs, channel, threads
        self._lock = ProcessLock()
        reader = _core.Reader(*self._arguments)
        # A forked child gets a reader of its own. It keeps its parent's, which may be locked.
        self._readers: dict[int, _core.Reader] | None = {os.getpid(): reader}
        self._facts = reader.describe()
        for warning in self._facts["warnings"]:
            warn(warning)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Frames, rows and columns."""
        shape: tuple[int, int, int] = self._facts["shape"]
        return shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(str(self._facts["type"]))

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """The files' own `pixel_mask`, true where a pixel is bad. `integrate` applies it."""
        mask: NDArray[np.uint8] | None = self._facts["mask"]
        return None if mask is None else np.not_equal(mask, 0)

    @overload
    def read(self, frames: Selection = ..., *, device: Literal["cpu"] = ...) -> NDArray[Any]: ...
    @overload
    def read(self, frames: Selection = ..., *, device: str) -> Any: ...
    def read(self, frames: Selection = slice(None), *, device: str = "cpu") -> Any:
        """Decodes one frame, a slice or a list of frames, on several threads.

        With the device `cuda` or `cuda:NUMBER` it gives a `DeviceArray`, and bitshuffle-LZ4 frames
        cross to the GPU still compressed. A frame that is missing or damaged raises `Error`.
        """
        kind, number = device_for_arrays(text("device", device), "auto")
        if kind == "auto":
            raise UsageError("the device must be cpu, cuda or cuda:NUMBER")
        indices = self._select(frames)
        shape = indices.shape + self.shape[1:]
        if kind == "cpu":
            array = np.empty(shape, self.dtype)
            self._reader().read(indices.ravel().tolist(), address_of(array), None)
            return array
        on_gpu = DeviceArray(shape, self.dtype, number, None)
        self._reader().read(indices.ravel().tolist(), on_gpu._memory.address, open_gpu(number))
        return on_gpu

    def close(self) -> None:
        """Closes the files. Dropping the stack does that too."""
        self._readers = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> NDArray[Any]:
        if not isinstance(key, tuple):
            return self.read(key)
        if not key or key[0] is Ellipsis or key[0] is None:
            return self.read()[key]
        frames, *within = key
        indices = self._select(frames)
        # The frames that were read are indexed as the stack was, so that NumPy's rules apply.
        places = np.arange(indices.size).reshape(indices.shape)
        own = slice(None) if isinstance(frames, slice) else places
        return self.read(indices.ravel())[(own, *within)]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self.read(index) for index in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a stack's frames have to be read to make an array")
        return np.asarray(self.read(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stack, self._arguments

    def __repr__(self) -> str:
        return f"<Stack {self.shape} of {self.dtype} from {self._facts['name']}>"

    def _select(self, frames: Selection) -> NDArray[np.int64]:
        count = len(self)
        if isinstance(frames, slice):
            return np.arange(*frames.indices(count))
        indices = np.asarray(frames)
        if indices.dtype.kind == "b" and indices.shape == (count,):
            return np.flatnonzero(indices)
        if indices.size and indices.dtype.kind not in "iu":
            raise IndexError(f"frames are chosen by integers or a slice, not by {frames!r:.60}")
        if (outside := indices[(indices < -count) | (indices >= count)]).size:
            raise IndexError(f"{self._facts['name']}: has no frame {outside[0]} among {count}")
        return np.asarray(indices.astype(np.int64) % count)

    def _reader(self) -> _core.Reader:
        with self._lock:
            if self._readers is None:
                raise UsageError(f"{self._facts['name']}: the stack has been closed")
            if os.getpid() not in self._readers:
                reader = _core.Reader(*self._arguments)
                if any(reader.describe()[key] != self._facts[key] for key in ("shape", "type")):
                    raise Error(f"{self._facts['name']}: has changed since it was opened")
                self._readers[os.getpid()] = reader
            return self._readers[os.getpid()]


def open(
    inputs: PathLike | Sequence[PathLike], *, channel: int | None = None, threads: int | None = None
) -> Stack:
    """Opens whatever `integrate` reads: a file, `file::/dataset` or a glob, or a list of them."""
    names = texts("inputs", inputs)
    if not names:
        raise UsageError("there is no input")
    for name, value, least in (("channel", channel, 0), ("threads", threads, 1)):
        if value is not None and integer(name, value) < least:
            raise UsageError(f"{name} is {value}, but must be at least {least}")
    return Stack([_anchored(name) for name in names], channel, threads)
