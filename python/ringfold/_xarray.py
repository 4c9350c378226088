"""A result as an xarray Dataset. Only `Result.to_xarray` imports this."""

from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from ringfold._absent import find_absent
from ringfold._gpu_arrays import to_host
from ringfold._patterns import DONE, Patterns
from ringfold._plot.labels import quantity_and_unit

# A larger array is read as its parts are used, since it may exceed the memory.
_MOST_COPIED_BYTES = 64 << 20
_STATUS_FLAGS = {
    "flag_values": np.arange(4, dtype=np.uint8),
    "flag_meanings": "pending done missing damaged",
}


def _outer_index(array: NDArray[Any], key: tuple[Any, ...]) -> NDArray[Any]:
    """Each entry acts on its own axis, as in xarray."""
    kept = [entry for entry in key if isinstance(entry, slice | np.ndarray)]
    part = array[tuple(slice(None) if isinstance(entry, np.ndarray) else entry for entry in key)]
    for axis, entry in enumerate(kept):
        if isinstance(entry, np.ndarray):
            part = part[(slice(None),) * axis + (entry,)]
    return np.asarray(part)


class _WithGaps(BackendArray):
    """The intensity or its errors, with NaN for what is absent."""

    def __init__(
        self, values: NDArray[Any], intensity: NDArray[Any], sigma: Any, result: Patterns
    ) -> None:
        self.shape, self.dtype = values.shape, values.dtype
        self._arrays = values, intensity, sigma
        status = result.frame_status
        self._done = np.reshape(status == DONE, status.shape + (1,) * (values.ndim - status.ndim))
        self._empty = result.empty

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.OUTER, self.read
        )

    def read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        values, intensity, sigma = self._arrays
        absent = find_absent(
            _outer_index(intensity, key),
            None if sigma is None else _outer_index(sigma, key),
            _outer_index(np.broadcast_to(self._done, self.shape), key),
            self._empty,
        )
        return np.where(absent, np.float32(np.nan), _outer_index(values, key))

    def for_xarray(self) -> Any:
        if self._arrays[0].nbytes <= _MOST_COPIED_BYTES:
            return self.read(())
        lazy: Any = indexing.LazilyIndexedArray(self)
        return indexing.CopyOnWriteArray(lazy)


def _bin_coordinates(name: str, centres: Any, edges: Any, pyfai_unit: str) -> dict[str, Any]:
    quantity, unit = quantity_and_unit(pyfai_unit)
    units = {"units": unit} if unit else {}
    words = {"long_name": quantity, **units, **({"unit": pyfai_unit} if pyfai_unit else {})}
    return {
        name: (name, centres.copy(), words),
        f"{name}_low": (name, edges[:-1].copy(), units),
        f"{name}_high": (name, edges[1:].copy(), units),
    }


def _counter_names(result: Patterns, own_names: set[str]) -> dict[str, str]:
    """A counter that has one of our names gets underscores after it."""
    taken = own_names | result.counters.keys()
    names = {}
    for counter in result.counters:
        name = counter
        while counter in own_names and name in taken:
            name += "_"
        taken.add(name)
        names[counter] = name
    return names


def to_dataset(result: Patterns) -> xarray.Dataset:
    bins = _bin_coordinates("radial", result.radial, result.radial_edges, result.unit)
    bin_axes = ["radial"]
    if result.azimuthal is not None:
        second = result.azimuthal, result.azimuthal_edges, result.unit_azim or ""
        bins |= _bin_coordinates("azimuthal", *second)
        bin_axes.insert(0, "azimuthal")

    status = result.frame_status
    numbered = ["frame"] if status.ndim == 1 else [f"frame_{axis}" for axis in range(status.ndim)]
    names = _counter_names(result, {"intensity", "sigma", "frame_status", *bins, *numbered})
    motors = result._motors or (None,) * status.ndim
    axes = [names[motor] if motor else own for motor, own in zip(motors, numbered, strict=True)]

    coordinates: dict[str, Any] = {
        axis: np.arange(length)
        for axis, motor, length in zip(axes, motors, status.shape, strict=True)
        if not motor
    }
    coordinates |= bins
    coordinates["frame_status"] = axes, status.copy(), _STATUS_FLAGS
    for counter, values in result.counters.items():
        unit = result._counter_units.get(counter)
        own_axes = [names[counter]] if counter in motors else axes
        coordinates[names[counter]] = own_axes, values.copy(), {"units": unit} if unit else {}

    intensity = to_host(result.intensity)
    sigma = None if result.sigma is None else to_host(result.sigma)
    variables = {
        name: (axes + bin_axes, _WithGaps(values, intensity, sigma, result).for_xarray())
        for name, values in (("intensity", intensity), ("sigma", sigma))
        if values is not None
    }
    return xarray.Dataset(variables, coordinates)
