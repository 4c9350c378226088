"""Reads what a result lacks from the inputs that it names, in a process that holds up no page."""

import multiprocessing
import signal
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._errors import Error
from ringfold._patterns import Patterns
from ringfold._stack import open as open_stack
from ringfold._view.sampling import Span, pooled

T = TypeVar("T")

_PIXEL_OPTIONS = ["channel", "invert_mask", "flip_mask", "flip_y", "no_detector_mask", "negatives"]
_PIXEL_OPTIONS += ["dummy", "delta_dummy", "invalid_below", "invalid_above"]
_MOST_PIXELS_ACROSS = 700


@dataclass(frozen=True)
class FrameWish:
    """One stored frame, and what the job that integrated it knew of its pixels."""

    name: str
    index: int
    poni_text: str
    masks: tuple[str, ...]
    mask_checksum: str | None
    options: tuple[tuple[str, Any], ...]


class ShownFrame(NamedTuple):
    # It has NaN where a pixel is masked or invalid.
    pixels: NDArray[np.float32]
    columns: Span
    rows: Span
    shape: tuple[int, int]
    is_jobs_mask: bool
    wish: FrameWish


def parameters_of(result: Patterns) -> dict[str, Any]:
    return dict(result._record["parameters"])


def _near(result: Patterns, name: str) -> str:
    """The job's working folder is not recorded, but its results usually lie within it."""
    file = name.partition("::")[0]
    folders = [Path.cwd(), *(result.path.absolute().parents if result.path else ())]
    return next((str(folder / name) for folder in folders if (folder / file).exists()), name)


def _origin_of(result: Patterns, row: int) -> tuple[str, int]:
    record = result._record
    if "files" in record:
        number = record["file"][row]
        file, dataset = record["files"][number], record["datasets"][number]
        return f"{file}::{dataset}" if dataset else file, int(record["frame"][row])
    # These counts are from when the partial file was laid out, and the last input has grown since.
    frame = row * int(parameters_of(result).get("sum", 1))
    starts = np.cumsum([0, *dict(record["provenance"])["input_frames"][:-1]])
    number = np.searchsorted(starts, frame, "right") - 1
    return record["input_files"][number], int(frame - starts[number])


def wish_for_frame(result: Patterns, row: int) -> FrameWish:
    """A row of several frames or geometries gives its first."""
    parameters, provenance = parameters_of(result), dict(result._record["provenance"])
    masks = [parameters["mask"], *parameters.get("more_masks", ())] if "mask" in parameters else []
    return FrameWish(
        *_origin_of(result, row),
        provenance["poni"],
        tuple(_near(result, mask) for mask in masks),
        provenance.get("mask_checksum"),
        tuple((name, parameters[name]) for name in _PIXEL_OPTIONS if name in parameters),
    )


def _masked_as_by_job(wish: FrameWish) -> tuple[NDArray[np.float32], bool]:
    options = dict(wish.options) | {"frames": str(wish.index), "no_geometry_check": True}
    options |= {"poni": ["the PONI file"], "mask": list(wish.masks)}
    # A request needs the name of an output, though this one writes nothing.
    request = _core.Request([wish.name], options, "unwritten.h5")
    request.attach_geometry("the PONI file", _core.Geometry.parse(wish.poni_text, "the PONI file"))
    pixels, checksum = request.counted_pixels()
    return pixels, checksum == wish.mask_checksum


@lru_cache(maxsize=1)
def _read_frame(wish: FrameWish) -> tuple[NDArray[np.float32], bool]:
    if not wish.name.startswith("/"):
        raise Error("the frames were not saved")
    try:
        return _masked_as_by_job(wish)
    except (Error, OSError):
        with open_stack(wish.name, channel=dict(wish.options).get("channel"), threads=1) as stack:
            pixels = stack[wish.index].astype(np.float32)
            return pixels if stack.mask is None else np.where(stack.mask, np.nan, pixels), False


def show_frame(wish: FrameWish, columns: Span | None, rows: Span | None) -> ShownFrame:
    pixels, is_jobs_mask = _read_frame(wish)
    height, width = pixels.shape
    across, down = Span.of_cells(columns, width), Span.of_cells(rows, height)
    part = pixels[down.cells(), across.cells()]
    return ShownFrame(
        pooled(part, _MOST_PIXELS_ACROSS), across, down, (height, width), is_jobs_mask, wish
    )


def growing_counters(result: Patterns) -> dict[str, str]:
    """A partial result has no copied counters yet. This gives their paths, by their names."""
    inputs = result._record.get("input_files", ())
    paths = list(parameters_of(result).get("copy", ()))
    if dict(result._record["provenance"]).get("stream") and inputs[0].startswith("/"):
        paths.insert(0, "start_time")
    return {path.rpartition("::")[2].rpartition("/")[2]: _near(result, path) for path in paths}


def read_counter(path: str, inputs: list[str], parameters: dict[str, Any]) -> tuple[Any, str]:
    """Returns each row's mean, and the unit."""
    values, unit = _core.read_growing_counter(path, inputs, parameters.get("channel"))
    summed = int(parameters.get("sum", 1))
    return values[: len(values) // summed * summed].reshape(-1, summed).mean(axis=1), unit


def _prepare_helper() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")


class InputReader:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def submit(self, work: Callable[..., T], *arguments: Any) -> Future[T]:
        try:
            if self._pool is not None:
                return self._pool.submit(work, *arguments)
        except BrokenProcessPool:
            self._pool = None
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_helper)
        return self._pool.submit(work, *arguments)
