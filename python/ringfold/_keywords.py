"""Checks the type of each keyword. Its value is checked natively, as the command line's is."""

import numbers
import operator
import os
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._errors import UsageError
from ringfold._host_arrays import as_pixels
from ringfold._patterns import Patterns

_KINDS = {row[0]: row[1] for row in _core.list_options()}
PER_GEOMETRY = frozenset(row[0] for row in _core.list_options() if row[2])
COUNTERS = frozenset(row[0] for row in _core.list_options() if row[5].endswith("COUNTER"))
_TAKE_NUMBERS = frozenset(row[0] for row in _core.list_options() if row[5].startswith("X|"))
_INT32 = np.iinfo(np.int32)


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def _refuse(name: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {wanted}, not {value!r:.60}")


def text(name: str, value: Any) -> str:
    if not is_path(value):
        raise _refuse(name, "a string or a path", value)
    decoded = os.fsdecode(value)
    if "\0" in decoded:
        raise UsageError(f"{name} holds a NUL character")
    return decoded


def integer(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise _refuse(name, "an integer", value)
    if not _INT32.min <= int(value) <= _INT32.max:
        raise UsageError(f"{name} is {value}, which is out of range")
    return int(value)


def number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise _refuse(name, "a number", value)
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _refuse(name, "True or False", value)
    return bool(value)


def _several(read: Callable[[str, Any], Any], count: int = 0) -> Callable[[str, Any], list[Any]]:
    def read_all(name: str, value: Any) -> list[Any]:
        values = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
        if count and len(values) != count:
            raise _refuse(name, "a pair", value)
        return [read(name, item) for item in values]

    return read_all


texts = _several(text)

_READERS: dict[str, Callable[[str, Any], Any]] = {
    "flag": flag,
    "integer": integer,
    "number": number,
    "text": text,
    "two integers": _several(integer, 2),
    "two numbers": _several(number, 2),
    "numbers": _several(number),
    "texts": texts,
}


def selection(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.dtype == bool and value.ndim == 1:
        value = np.flatnonzero(value)
    if isinstance(value, list | range) or (isinstance(value, np.ndarray) and value.ndim == 1):
        return ",".join(map(selection, value))
    if isinstance(value, slice):
        parts = (value.start, value.stop, value.step)
        return ":".join("" if part is None else str(operator.index(part)) for part in parts)
    return value if isinstance(value, str) else str(integer("frames", value))


def _path_or_image(name: str, value: Any) -> Any:
    if is_path(value):
        return text(name, value)
    if name == "poni":
        return value
    image = as_pixels(value, name)
    if image.ndim == 3 and name in ("dark", "flat"):
        return image
    if image.ndim not in (1, 2) or (name == "edges" and image.ndim != 1):
        wanted = "a list of numbers" if name == "edges" else "one image"
        raise UsageError(f"{name} must be {wanted}, but the array's shape is {image.shape}")
    return np.atleast_2d(image)


class GivenCounter(NamedTuple):
    """A value for each frame, in the place of a counter's name."""

    name: str
    values: NDArray[np.float64]


def _counter(name: str, value: Any, label: str | None = None) -> str | GivenCounter:
    if isinstance(value, GivenCounter):
        return value
    if is_path(value) and label is None:
        return text(name, value)
    values = np.asarray(value)
    if values.dtype.kind not in "iuf" or (values.ndim == 0 and name not in _TAKE_NUMBERS):
        raise _refuse(name, "a counter's name, or an array with a number for each frame", value)
    if values.ndim == 0:
        return repr(float(values))
    if np.ma.isMaskedArray(value):
        values = np.ma.filled(value.astype(np.float64), np.nan)
    return GivenCounter(label or name, values.astype(np.float64).ravel())


def _counters(name: str, value: Any) -> list[str | GivenCounter]:
    """A list of numbers is one counter, and a dict gives arrays their names."""
    if isinstance(value, Mapping):
        return [_counter(name, values, text(name, key)) for key, values in value.items()]
    has_names = isinstance(value, np.ndarray) and value.dtype.kind in "OSU"
    is_list = isinstance(value, list | tuple) and not isinstance(value, GivenCounter)
    if has_names or (is_list and not any(isinstance(item, numbers.Number) for item in value)):
        return [counter for item in value for counter in _counters(name, item)]
    return [_counter(name, value)]


def _sensor(value: Any) -> str:
    if isinstance(value, str):
        return text("sensor", value)
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise _refuse("sensor", 'a material and micrometres, such as ("Si", 450)', value)
    return f"{text('sensor', value[0])} {number('sensor', value[1])!r}"


def _read(name: str, value: Any) -> Any:
    if name in COUNTERS:
        return _counters(name, value) if _KINDS[name] == "texts" else _counter(name, value)
    if name == "sensor":
        return _sensor(value)
    if name == "background" and isinstance(value, Patterns):
        return value
    if name == "map" and isinstance(value, str) and value == "auto":
        return value
    if name in PER_GEOMETRY:
        # A nested list of numbers is not a list of images.
        several = isinstance(value, list | tuple) and not any(
            isinstance(item, list | tuple | numbers.Number) for item in value
        )
        return [_path_or_image(name, item) for item in (value if several else [value])]
    if name == "edges":
        return _path_or_image(name, value)
    return _READERS[_KINDS[name]](name, selection(value) if name == "frames" else value)


def read_keywords(
    keywords: Mapping[str, Any], allowed: Collection[str], caller: str
) -> dict[str, Any]:
    """None leaves an option unset. Those of a geometry become lists, with one entry or one each."""
    for name in keywords:
        if name in allowed:
            continue
        if name in _KINDS:
            raise TypeError(f"{caller}() takes no '{name}', which is for ringfold.integrate()")
        hint = _core.suggestion(f"'{name}'", [f"'{own}'" for own in sorted(allowed)])
        raise TypeError(f"{caller}() got an unexpected keyword argument '{name}'{hint}")
    return {name: _read(name, value) for name, value in keywords.items() if value is not None}
