"""Integrates arrays: a plan for each shape of frame, and an engine for each plan and device."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._device_array import DeviceArray
from ringfold._errors import UsageError, warn
from ringfold._forks import ProcessLock, open_gpu
from ringfold._gpu_arrays import GpuView, device_for_arrays, hand_back, is_on_gpu, view_gpu_array
from ringfold._host_arrays import address_of, as_pixels
from ringfold._request import make_request
from ringfold._weights import Weights

# Signal, normalization, variance, count and squared normalization, in that order.
SUM_KINDS = 5
# A plan can take hundreds of megabytes.
_MOST_PLANS = 4


class Axis(NamedTuple):
    unit: str
    centres: NDArray[np.float64]
    edges: NDArray[np.float64]


class Folded(NamedTuple):
    """The arrays begin with the frames' axes, and are where the frames were."""

    # The radial one is last.
    axes: list[Axis]
    frames_shape: tuple[int, ...]
    intensity: Any
    errors: Any
    # With `all_sums`: [frames..., SUM_KINDS, bins...], before `normalization` is applied.
    sums: Any
    # These two are those of the Result, and the same for every call.
    correlation: NDArray[np.float64] | None = None
    record: dict[str, Any] | None = None


@dataclass
class _Planned:
    plan: _core.Plan
    axes: list[Axis]
    description: tuple[NDArray[np.float64] | None, dict[str, Any]]
    # By the GPU's number, and under None for the CPU.
    engines: dict[int | None, Any] = field(default_factory=dict)


def _host_variance(variance: Any, shape: tuple[int, ...]) -> NDArray[np.float32]:
    array = as_pixels(variance, "variance").astype(np.float32, copy=False)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise UsageError(f"the variance is {array.shape}, but the frames are {shape}") from None


class ArrayJob:
    """`options` have been through `read_keywords` and `capture_geometries`."""

    def __init__(self, options: dict[str, Any], all_sums: bool = False) -> None:
        self._settings = _core.Settings(self._request_for(options))
        (source,) = options["poni"]
        self._weights = source if isinstance(source, Weights) else None
        self._all_sums = all_sums
        self._device, self._gpu_number = device_for_arrays(
            options.get("device", "auto"), options.get("simd", "auto")
        )
        if self._device == "cuda":
            open_gpu(self._gpu_number)
        self._plans: dict[tuple[int, int], _Planned] = {}
        self._lock = ProcessLock()

    def _request_for(self, options: dict[str, Any]) -> _core.Request:
        return make_request([], options)

    def _advise(self, warning: str) -> None:
        warn(warning)

    def run(self, frames: Any, variance: Any = None, stream: Any = None) -> Folded:
        on_gpu = is_on_gpu(frames)
        if variance is not None and is_on_gpu(variance) != on_gpu:
            raise UsageError("the frames and their variance must both be on a GPU, or neither")
        if on_gpu:
            return self._run_on_gpu_array(view_gpu_array(frames, stream), variance)
        if stream is not None:
            raise UsageError("stream is for frames that are on a GPU")
        return self._run_on_host_array(as_pixels(frames, "frames"), variance)

    def _run_on_host_array(self, frames: NDArray[Any], variance: Any) -> Folded:
        variances = None if variance is None else _host_variance(variance, frames.shape)
        number = self._gpu_number if self._device == "cuda" else None
        planned, engine, frames_shape = self._prepare(frames, number)
        outputs = [
            None if shape is None else np.empty(shape, np.float32)
            for shape in self._output_shapes(planned, frames_shape)
        ]
        task = planned.plan.task(
            self._describe(frames),
            None if variances is None else self._describe(variances),
            *map(address_of, outputs),
        )
        if warning := planned.plan.integrate(engine, task):
            warn(warning)
        intensity, errors, sums = outputs
        return Folded(planned.axes, frames_shape, intensity, errors, sums, *planned.description)

    def _run_on_gpu_array(self, frames: GpuView, variance: Any) -> Folded:
        stream = frames.stream
        variances = None
        if variance is not None:
            variances = view_gpu_array(variance, stream.owner or stream.handle)
        self._check_device(frames, variances)
        planned, engine, frames_shape = self._prepare(frames, frames.device)
        outputs = [
            None if shape is None else DeviceArray(shape, np.float32, frames.device, stream)
            for shape in self._output_shapes(planned, frames_shape)
        ]
        task = planned.plan.task(
            self._describe(frames),
            None if variances is None else self._describe(variances),
            *(0 if output is None else output._memory.address for output in outputs),
        )
        planned.plan.enqueue(engine, task, open_gpu(frames.device), stream.handle)
        if not (stream.lasts and frames.library and (variances or frames).library):
            open_gpu(frames.device).wait_for(stream.handle)
            for output in outputs:
                if output is not None:
                    output._settle()
        intensity, errors, sums = (
            None if own is None else hand_back(own, frames.library) for own in outputs
        )
        return Folded(planned.axes, frames_shape, intensity, errors, sums, *planned.description)

    def _check_device(self, frames: GpuView, variances: GpuView | None) -> None:
        place = f"the frames are on cuda:{frames.device}"
        if self._device == "cpu":
            raise UsageError(f"{place}, but the CPU was asked for")
        if self._device == "cuda" and self._gpu_number != frames.device:
            raise UsageError(f"{place}, but cuda:{self._gpu_number} was asked for")
        if variances and variances.device != frames.device:
            raise UsageError(f"{place}, but their variance is on cuda:{variances.device}")

    def _as_images(self, shape: tuple[int, ...], values: tuple[int, ...], row: int) -> list[int]:
        """A spectrum is an image of one row."""
        spectra = self._weights is not None and shape and self._weights.are_for_spectra(shape)
        return [*values[:-1], row, values[-1]] if spectra else list(values)

    def _describe(self, array: NDArray[Any] | GpuView) -> _core.Frames:
        return _core.Frames(
            array.address if isinstance(array, GpuView) else address_of(array),
            array.dtype.name,
            not array.dtype.isnative,
            self._as_images(array.shape, array.shape, 1),
            self._as_images(array.shape, array.strides, array.shape[-1] * array.dtype.itemsize),
        )

    def _output_shapes(
        self, planned: _Planned, frames_shape: tuple[int, ...]
    ) -> list[tuple[int, ...] | None]:
        bins = tuple(axis.centres.size for axis in planned.axes)
        return [
            (*frames_shape, *bins),
            (*frames_shape, *bins) if planned.plan.has_errors else None,
            (*frames_shape, SUM_KINDS, *bins) if self._all_sums else None,
        ]

    def _prepare(
        self, frames: NDArray[Any] | GpuView, gpu_number: int | None
    ) -> tuple[_Planned, Any, tuple[int, ...]]:
        lengths = self._as_images(frames.shape, frames.shape, 1)
        if len(lengths) < 2:
            raise UsageError(f"a frame has two axes, but the array has {len(lengths)}")
        *frames_shape, rows, columns = lengths
        gpu = None if gpu_number is None else open_gpu(gpu_number)
        with self._lock:
            planned = self._plans.pop((rows, columns), None) or self._plan(frames)
            self._plans[rows, columns] = planned
            if len(self._plans) > _MOST_PLANS:
                del self._plans[next(iter(self._plans))]
            if gpu_number not in planned.engines:
                plan = planned.plan
                planned.engines[gpu_number] = plan.gpu_engine(gpu) if gpu else plan.cpu_engine()
            return planned, planned.engines[gpu_number], tuple(frames_shape)

    def _plan(self, frames: NDArray[Any] | GpuView) -> _Planned:
        gpu = open_gpu(frames.device) if isinstance(frames, GpuView) else None
        stream = frames.stream.handle if isinstance(frames, GpuView) else 0
        first_frames = self._describe(frames), gpu, stream
        if weights := self._weights:
            columns = weights.sums, weights.first_entries, weights.entry_rows, weights.values
            plan = self._settings.plan(*first_frames, self._all_sums, columns)
            steps = np.arange(weights.sums + 1, dtype=np.float64)
            axes = [Axis("", steps[:-1], steps - 0.5)]
        else:
            plan = self._settings.plan(*first_frames, self._all_sums, None)
            axes = [Axis(*axis) for axis in plan.list_axes()]
        for warning in plan.warnings:
            self._advise(warning)
        correlation, record = plan.describe()
        if correlation is not None:
            # All results share it.
            correlation.flags.writeable = False
        return _Planned(plan, axes, (correlation, record))
