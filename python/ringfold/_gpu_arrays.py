"""Other libraries' GPU arrays on their way in, and results on their way back to those libraries."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._device_array import DLPACK_CUDA, DeviceArray
from ringfold._errors import UsageError
from ringfold._forks import open_gpu
from ringfold._streams import DEFAULT_HANDLE, Stream, current_stream, given_stream, stream_of

_DLPACK_CUDA_MANAGED = 13


def _library_of(array: object) -> str | None:
    """Only looks among the libraries that the caller has imported."""
    if isinstance(array, DeviceArray):
        return "ringfold"
    for library, class_name in (("cupy", "ndarray"), ("torch", "Tensor")):
        if isinstance(array, getattr(sys.modules.get(library), class_name, ())):
            return library
    return "numba" if getattr(array, "__cuda_ndarray__", False) else None


def _dlpack_gpu(array: Any) -> int | None:
    if not hasattr(array, "__dlpack_device__"):
        return None
    kind, number = array.__dlpack_device__()
    return int(number) if kind in (DLPACK_CUDA, _DLPACK_CUDA_MANAGED) else None


def is_on_gpu(array: object) -> bool:
    if isinstance(array, np.ndarray):
        return False
    return _dlpack_gpu(array) is not None or hasattr(array, "__cuda_array_interface__")


@dataclass(frozen=True)
class GpuView:
    """A caller's array, which is ready for whatever `stream` does next."""

    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    device: int
    stream: Stream
    # None for one that we do not know. It may reuse the memory as soon as `owner` is dropped.
    library: str | None
    owner: object


def _layout(interface: dict[str, Any]) -> tuple[int, np.dtype[Any], Any, Any]:
    if interface.get("mask") is not None:
        raise UsageError("GPU arrays with a mask are not supported")
    dtype = np.dtype(interface["typestr"])
    if not dtype.isnative:
        raise UsageError("arrays on a GPU must be little-endian")
    shape = tuple(interface["shape"])
    strides = interface.get("strides")
    if strides is None:
        strides, step = [], dtype.itemsize
        for length in reversed(shape):
            strides.insert(0, step)
            step *= length
    dtype = np.dtype(np.uint8) if dtype.kind == "b" else dtype
    return interface["data"][0], dtype, shape, tuple(strides)


def _view_by_dlpack(array: Any, device: int, stream: Any) -> GpuView:
    used = given_stream(DEFAULT_HANDLE if stream is None else stream, device)
    facts = _core.describe_tensor(array.__dlpack__(stream=used.handle))
    if "type" not in facts:
        raise UsageError(f"arrays of {getattr(array, 'dtype', 'this type')} are not supported")
    layout = np.dtype(facts["type"]), tuple(facts["shape"]), tuple(facts["strides"])
    return GpuView(facts["address"], *layout, device, used, None, facts["owner"])


def _view_own(array: DeviceArray, stream: Any) -> GpuView:
    used = array._stream or Stream(DEFAULT_HANDLE)
    if stream is not None:
        used = given_stream(stream, array._device)
    array._lend_to(used)
    return GpuView(*_layout(array._interface()), array._device, used, "ringfold", array)


def view_gpu_array(array: Any, stream: Any = None) -> GpuView:
    """Without `stream`, the work goes where the array's own library would put it."""
    library = _library_of(array)
    if library == "ringfold":
        return _view_own(array, stream)
    device = _dlpack_gpu(array)
    if library is None and device is not None:
        return _view_by_dlpack(array, device, stream)

    interface = (array.detach() if library == "torch" else array).__cuda_array_interface__
    layout = _layout(interface)
    if device is None:
        device = _core.gpu_holding(layout[0]) if layout[0] else 0
    if library in ("cupy", "torch"):
        producer = current_stream(library, device)
    elif library == "numba" and array.stream:
        producer = stream_of(array.stream)
    else:
        producer = Stream(interface.get("stream") or DEFAULT_HANDLE)
    used = producer if stream is None else given_stream(stream, device)
    open_gpu(device).order(producer.handle, used.handle)
    return GpuView(*layout, device, used, library, array)


def hand_back(array: DeviceArray, library: str | None) -> Any:
    """As an array of the library that the frames came from."""
    if library in ("cupy", "torch"):
        return sys.modules[library].from_dlpack(array)
    if library == "numba":
        cuda = sys.modules["numba.cuda"]
        return cuda.from_cuda_array_interface(array._interface(), owner=array, sync=False)
    return array


def to_host(array: Any) -> NDArray[Any]:
    """Any array that a result may hold."""
    match _library_of(array):
        case "ringfold":
            array = array.to_numpy()
        case "cupy":
            array = array.get()
        case "torch":
            array = array.cpu()
        case "numba":
            array = array.copy_to_host()
    return np.asarray(array)


def device_for_arrays(device: str, simd: str) -> tuple[str, int]:
    """Returns "auto", "cpu" or "cuda", and the number of the GPU."""
    kind, gpus = _core.parse_device(device, simd)
    if len(gpus) > 1:
        raise UsageError(f"the device is {device}, but arrays go to one GPU")
    if kind == "opencl":
        raise UsageError(
            f"the device is {device}, but arrays go to cpu or cuda; "
            "OpenCL serves ringfold.integrate"
        )
    return kind, gpus[0] if gpus else 0
