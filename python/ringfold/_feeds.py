"""Frames that are not named by files: arrays, datasets of other libraries, and any iterable."""

import itertools
import math
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._errors import UsageError
from ringfold._host_arrays import as_pixels, frames_of

# A dataset is read in blocks of whole chunks up to this size, so that each chunk is decoded once.
MOST_BLOCK_BYTES = 256 << 20
# Reading a block costs dask a millisecond, however small it is.
LEAST_BLOCK_BYTES = 4 << 20
# The job looks at some of an iterator's first frames before it integrates them.
HEAD_BYTES = 64 << 20
MOST_HEAD_FRAMES = 32
# These are the HDF5 filters that ringfold decodes in every build.
OWN_FILTERS = frozenset({1, 2, 3, 32000, 32001, 32004, 32008, 32015})


def _as_frame(value: Any, index: int) -> NDArray[Any]:
    frame = as_pixels(value, f"frame {index}")
    if frame.ndim != 2:
        raise UsageError(f"frame {index} must be one image, but its shape is {frame.shape}")
    return frame


class Feed:
    """Hands frames to a job, which copies each before it asks for the next."""

    scan_shape: tuple[int, ...]
    is_open_ended = False

    def frame(self, index: int) -> NDArray[Any] | None:
        raise NotImplementedError

    def attach_to(self, request: _core.Request, name: str) -> None:
        if math.prod(self.scan_shape) == 0:
            raise UsageError(f"{name}: holds no frames")
        request.attach_feed(name, list(self.scan_shape), self.is_open_ended, self._describe)

    def _describe(self, index: int) -> _core.Frames | None:
        self._alive = self.frame(index)
        return None if self._alive is None else frames_of(self._alive)


class ArrayFeed(Feed):
    """Anything with a shape that can be sliced. The last two axes are a frame's."""

    def __init__(self, array: Any) -> None:
        if len(array.shape) < 2:
            raise UsageError(f"frames need two axes or more, but the shape is {array.shape}")
        self._array = array
        self.scan_shape = tuple(map(int, array.shape[:-2]))
        self._block: tuple[tuple[int, ...], Any] = ((), None)
        frame_bytes = max(math.prod(array.shape[-2:]) * np.dtype(array.dtype).itemsize, 1)
        chunks = getattr(array, "chunksize", None) or getattr(array, "chunks", None)
        chunk = chunks[-3] if self.scan_shape and chunks else 1
        chunk = chunk if isinstance(chunk, int) else chunk[0]
        wanted = chunk * math.ceil(LEAST_BLOCK_BYTES / (chunk * frame_bytes))
        self._block_frames = max(min(wanted, MOST_BLOCK_BYTES // frame_bytes), 1)

    def frame(self, index: int) -> NDArray[Any]:
        if not self.scan_shape:
            return _as_frame(self._array[...], index)
        *outer, along = map(int, np.unravel_index(index, self.scan_shape))
        first = along - along % self._block_frames
        if self._block[0] != (*outer, first):
            self._block = ((), None)
            part = self._array[(*outer, slice(first, first + self._block_frames))]
            self._block = ((*outer, first), as_pixels(part, "the stack"))
        return _as_frame(self._block[1][along - first], index)


class ListFeed(Feed):
    def __init__(self, frames: Any) -> None:
        self._frames = frames
        self.scan_shape = (len(frames),)

    def frame(self, index: int) -> NDArray[Any]:
        return _as_frame(self._frames[index], index)


class IteratorFeed(Feed):
    def __init__(self, frames: Iterable[Any]) -> None:
        self._rest = iter(frames)
        self._head: list[NDArray[Any]] = []
        for index, frame in enumerate(itertools.islice(self._rest, MOST_HEAD_FRAMES)):
            # A generator may fill one buffer again and again.
            self._head.append(_as_frame(frame, index).copy())
            if sum(own.nbytes for own in self._head) >= HEAD_BYTES:
                break
        self._next_index = len(self._head)
        self.scan_shape = (len(self._head),)
        self.is_open_ended = True

    def frame(self, index: int) -> NDArray[Any] | None:
        if index < len(self._head):
            return self._head[index]
        if index != self._next_index:
            raise UsageError(f"the job needs frame {index} out of turn, which an iterator lacks")
        self._next_index += 1
        for frame in self._rest:
            return _as_frame(frame, index)
        return None


def name_of_dataset(value: Any) -> str | None:
    """An h5py dataset is read from its file where that gives the same frames.

    That is many times faster, and frames that were never written do not pass as zeros.
    """
    if type(value).__module__.partition(".")[0] != "h5py" or not hasattr(value, "shape"):
        return None
    file, creation = value.file, value.id.get_create_plist()
    filters = {creation.get_filter(k)[0] for k in range(creation.get_nfilters())}
    if file.mode != "r" or file.driver != "sec2" or not value.name or filters - OWN_FILTERS:
        return None
    held = f"/proc/self/fd/{file.id.get_vfd_handle()}"
    path = os.path.realpath(held)
    is_named = os.path.lexists(path) and file.get(value.name) == value
    return f"{path}::{value.name}" if is_named else None


def feed_of(frames: Any) -> Feed:
    if hasattr(frames, "__cuda_array_interface__"):
        raise TypeError("these frames are on a GPU, where an Integrator folds them")
    if hasattr(frames, "shape") and hasattr(frames, "dtype") and hasattr(frames, "__getitem__"):
        return ArrayFeed(frames)
    if isinstance(frames, list | tuple):
        return ListFeed(frames)
    if isinstance(frames, Iterable):
        return IteratorFeed(frames)
    raise TypeError(f"inputs must be the names of files, or frames, not {frames!r:.60}")
