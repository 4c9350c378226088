"""Small results, and what matplotlib's artists show of them."""

import h5py
import harness
import numpy as np
import ringfold
from matplotlib.figure import Figure

SLOW_MM = np.array([3.0, 2.0, 1.0])
FAST_MM = np.array([10.0, 10.5, 11.5, 13.0])


def integrate(job, inputs, /, **options):
    return ringfold.integrate(
        inputs, poni=job.poni, device="cpu", quiet=True, **{"npt": 40, **options}
    )


def write_scan(job, name="scan.h5"):
    """3 lines of 4 frames. The slow motor descends, and the fast one takes uneven steps."""
    path = job.stack(harness.counts(12), name)
    counters = {"y": np.repeat(SLOW_MM, 4), "x": np.tile(FAST_MM, 3), "i0": np.arange(12.0) % 5}
    with h5py.File(path, "a") as file:
        for counter, values in counters.items():
            file[f"/entry/data/{counter}"] = values
        for motor in "xy":
            file[f"/entry/data/{motor}"].attrs["units"] = "mm"
    return path


def damage(path, frame):
    offset, _ = harness.chunk_place(path, frame)
    harness.overwrite_bytes(path, offset, b"\xff" * 20)


def result_of(intensity, edges=None, sigma=None, status=None, **fields):
    """For values that no small job gives."""
    intensity = np.asarray(intensity, np.float32) if isinstance(intensity, list) else intensity
    edges = np.arange(intensity.shape[-1] + 1.0) if edges is None else np.asarray(edges, float)
    status = np.ones(intensity.shape[:-1]) if status is None else status
    return ringfold.Result(
        intensity=intensity,
        sigma=np.asarray(sigma, np.float32) if isinstance(sigma, list) else sigma,
        frame_status=np.asarray(status, np.uint8),
        radial=(edges[1:] + edges[:-1]) / 2,
        radial_edges=edges,
        **{"unit": "q_A^-1", **fields},
    )


def drawn(result, *kind, **keywords):
    return result.plot(*kind, ax=Figure().add_subplot(), **keywords)


def image_artist(ax):
    (artist,) = [*ax.images, *ax.collections]
    return artist


def cells(ax):
    """The edges along x and y, and the values between them."""
    artist = image_artist(ax)
    values = np.ma.filled(artist.get_array(), np.nan)
    if not ax.images:
        corners = np.asarray(artist.get_coordinates())
        return corners[0, :, 0], corners[:, 0, 1], values
    assert artist.origin == "lower"
    left, right, bottom, top = artist.get_extent()
    rows, columns = values.shape
    return np.linspace(left, right, columns + 1), np.linspace(bottom, top, rows + 1), values


def with_gaps(intensity):
    return np.where((intensity == 0) & np.signbit(intensity), np.nan, intensity)
