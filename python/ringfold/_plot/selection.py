"""Which frames a picture shows."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ringfold._errors import Error, UsageError


def _is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _parse(text: str) -> tuple[int | slice, ...]:
    entries: list[int | slice] = []
    try:
        for entry in text.split(","):
            parts = [int(part) if part.strip() else None for part in entry.split(":")]
            entries.append(slice(*parts) if len(parts) > 1 else int(entry))
    except (ValueError, TypeError):
        raise UsageError(f"frames is '{text}', but must be a number or START:STOP:STEP") from None
    return tuple(entries)


def read_entries(frames: Any) -> tuple[int | slice, ...]:
    """An entry for each of the first axes, from an index or from its text: `3`, `::2` or `3,:`."""
    if frames is None:
        return ()
    if isinstance(frames, str):
        frames = _parse(frames)
    entries = frames if isinstance(frames, tuple) else (frames,)
    for entry in entries:
        parts = [entry]
        if isinstance(entry, slice):
            parts = [part for part in (entry.start, entry.stop, entry.step) if part is not None]
        if not all(map(_is_integer, parts)):
            raise TypeError(f"frames must be integers or slices, not {frames!r:.60}")
        if isinstance(entry, slice) and entry.step == 0:
            raise UsageError("frames has a step of 0")
    return entries


def _resolve(entry: int | slice, length: int, name: str) -> int | range:
    if not isinstance(entry, slice):
        if not -length <= entry < length:
            raise Error(f"{name}: has no frame {entry} among {length}")
        return int(entry) % length
    for end in (entry.start, entry.stop):
        if end is not None and abs(end) > length:
            raise Error(f"{name}: frames reaches to {end}, but there are only {length}")
    if steps := range(length)[entry]:
        return steps
    raise Error(f"{name}: frames selects none of the {length}" if length else f"{name}: is empty")


@dataclass(frozen=True)
class Selection:
    """For each axis of the frames, one index or a range of them. The latter axes are free."""

    steps: tuple[int | range, ...]

    @classmethod
    def of(cls, entries: tuple[int | slice, ...], shape: tuple[int, ...], name: str) -> Self:
        if len(entries) > len(shape):
            raise Error(f"{name}: frames has {len(entries)} indices for frames of shape {shape}")
        entries += (slice(None),) * (len(shape) - len(entries))
        return cls(tuple(_resolve(*pair, name) for pair in zip(entries, shape, strict=True)))

    @property
    def free(self) -> dict[int, range]:
        return {axis: own for axis, own in enumerate(self.steps) if isinstance(own, range)}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.free.values()))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def replacing(self, changes: dict[int, int] | dict[int, range]) -> Self:
        return type(self)(tuple(changes.get(axis, own) for axis, own in enumerate(self.steps)))

    def view(self, array: NDArray[Any]) -> NDArray[Any]:
        key = (
            slice(own.start, None if own.stop < 0 else own.stop, own.step)
            if isinstance(own, range)
            else own
            for own in self.steps
        )
        return np.asarray(array[tuple(key)])

    def places(self, positions: range) -> NDArray[np.intp]:
        """A row of indices for each of these positions among the selected frames."""
        remaining = np.arange(positions.start, positions.stop, positions.step)
        places = np.empty((remaining.size, len(self.steps)), np.intp)
        for axis, own in reversed(list(enumerate(self.steps))):
            steps = own if isinstance(own, range) else range(own, own + 1)
            remaining, position = np.divmod(remaining, len(steps))
            places[:, axis] = steps.start + position * steps.step
        return places
