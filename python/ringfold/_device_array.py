"""GPU memory of our own."""

import math
import os
import weakref
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ringfold import _core
from ringfold._forks import open_gpu
from ringfold._host_arrays import address_of
from ringfold._streams import DEFAULT_HANDLE, Stream, given_stream

DLPACK_CUDA = 2


@dataclass
class _Allocation:
    gpu: _core.Gpu
    address: int
    # The memory is reused only after what these streams have been given. None if some are unknown.
    users: dict[int, Stream] | None = field(default_factory=dict)
    process: int = field(default_factory=os.getpid)

    def release(self) -> None:
        if self.process == os.getpid():
            self.gpu.release(self.address, None if self.users is None else list(self.users))


class DeviceArray:
    """A C-ordered array in GPU memory.

    `cupy.from_dlpack`, `torch.from_dlpack` and `numba.cuda.as_cuda_array` take it without a copy,
    and so does an `Integrator`. Only ringfold makes them.
    """

    __module__ = "ringfold"

    def __init__(
        self, shape: tuple[int, ...], dtype: DTypeLike, device: int, stream: Stream | None
    ) -> None:
        self._shape = shape
        self._dtype = np.dtype(dtype)
        self._device = device
        # The one that fills it, or None if it is filled before anyone else sees it.
        self._stream = stream
        gpu = open_gpu(device)
        # An empty array needs an address too, to tell its GPU by.
        size_bytes = max(1, math.prod(shape) * self._dtype.itemsize)
        self._memory = _Allocation(gpu, gpu.allocate(size_bytes, self._stream_handle()))
        weakref.finalize(self, self._memory.release).atexit = False
        if stream:
            self._add_user(stream)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    def to_numpy(self) -> NDArray[Any]:
        """Waits for the values, and copies them to the host."""
        array = np.empty(self._shape, self._dtype)
        open_gpu(self._device).fetch(
            self._memory.address, address_of(array), array.nbytes, self._stream_handle()
        )
        return array

    def __len__(self) -> int:
        return self._shape[0]

    def __repr__(self) -> str:
        return f"<DeviceArray {self._shape} of {self._dtype} on cuda:{self._device}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        raise TypeError("this array is on a GPU; to_numpy() copies it to the host")

    def __reduce__(self) -> Any:
        raise TypeError("an array on a GPU cannot be pickled; to_numpy() copies it to the host")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        # This protocol does not say on which streams the consumer will work.
        self._memory.users = None
        return self._interface()

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("ringfold shares its GPU arrays where they are, and makes no copies")
        if stream == -1:
            self._memory.users = None
        else:
            self._lend_to(given_stream(stream or DEFAULT_HANDLE, self._device))
        return self._tensor().__dlpack__(max_version=max_version)

    def _stream_handle(self) -> int | None:
        return self._stream.handle if self._stream else None

    def _interface(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self._shape,
            "typestr": self._dtype.str,
            "data": (self._memory.address, False),
            "strides": None,
            "stream": self._stream_handle(),
        }

    def _tensor(self) -> Any:
        return _core.gpu_tensor(
            self._memory.address, self._dtype.name, self._shape, self._device, self
        )

    def _add_user(self, stream: Stream) -> None:
        if not stream.lasts:
            self._memory.users = None
        elif (users := self._memory.users) is not None:
            users[stream.handle] = stream

    def _lend_to(self, stream: Stream) -> None:
        """What `stream` does next sees the values."""
        if self._stream:
            self._memory.gpu.order(self._stream.handle, stream.handle)
        self._add_user(stream)

    def _settle(self) -> None:
        """For a new array whose stream has ended its work, and may now disappear."""
        self._stream = None
        self._memory.users = {}
