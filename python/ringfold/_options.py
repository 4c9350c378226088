"""The command line's options as keywords. docs/usage.md says what each one means."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from numpy.typing import ArrayLike, NDArray

PathLike: TypeAlias = str | os.PathLike[str]
Image: TypeAlias = PathLike | NDArray[Any]
Images: TypeAlias = Image | Sequence[Image]
Counter: TypeAlias = str | ArrayLike
Counters: TypeAlias = (
    Counter | Mapping[str, ArrayLike] | Sequence[Counter | Mapping[str, ArrayLike]]
)


class IntegratorOptions(TypedDict, total=False):
    npt: int | None
    npt_azim: int | None
    unit: str | None
    unit_azim: str | None
    radial_unit: str | None
    split: str | None
    radial_range: Sequence[float] | None
    azimuth_range: Sequence[float] | None
    log_bins: bool | None
    edges: PathLike | ArrayLike | None
    incident_angle: float | None
    tilt_angle: float | None
    sample_orientation: int | None
    error_model: str | None
    variance: Images | None
    sigma_clip: float | None
    max_iter: int | None
    percentile: float | Sequence[float] | None
    polarization: float | None
    polarization_offset: float | None
    no_solid_angle: bool | None
    flat: Images | None
    dark: Images | None
    absorption: Images | None
    sensor_efficiency: bool | None
    sensor: str | tuple[str, float] | None
    normalization: float | None
    empty: float | None
    mask: Images | None
    invert_mask: bool | None
    no_detector_mask: bool | None
    flip_y: bool | None
    flip_mask: bool | None
    no_geometry_check: bool | None
    negatives: str | None
    dummy: float | None
    delta_dummy: float | None
    invalid_below: float | None
    invalid_above: float | None
    device: str | None
    threads: int | None
    simd: str | None


class JobOptions(IntegratorOptions, total=False):
    output: PathLike | None
    # A path or a live pyFAI integrator, or a list of them.
    poni: Any
    config: PathLike | None
    job: PathLike | None
    monitor: Counters | None
    transmission: float | Counter | None
    thickness: float | Counter | None
    # A path or a Result.
    background: Any
    background_scale: float | Counter | None
    frames: slice | int | str | range | list[Any] | NDArray[Any] | None
    sum: int | None
    channel: int | None
    no_series_gaps: bool | None
    map: Sequence[int] | Literal["auto"] | None
    zigzag: bool | None
    copy: Counters | None
    stack_stats: bool | None
    detector: str | None
    output_template: str | None
    dry_run: bool | None
    shard: str | None
    follow: bool | None
    idle_timeout: float | None
    raw: PathLike | None
    no_raw: bool | None
    relay: str | None
    overwrite: bool | None
    resume: bool | None
    report: PathLike | None
