"""Reads the JSON of `ringfold bench`."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ringfold._errors import Error

_KEY, _FORMAT = "ringfold_profile", 1
_MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Bar:
    label: str
    # Bars of one series share a colour.
    series: str
    # None if it was not measured.
    value: float | None
    is_limit: bool = False


@dataclass(frozen=True)
class Profile:
    title: str
    verdict: str
    stages: list[Bar]
    ways: list[Bar]
    energy: list[Bar]
    # For each device, the frames a second by the number of threads.
    scaling: dict[str, dict[int, float]]


def is_json(path: str) -> bool:
    """A result is HDF5, whatever its name."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(64).lstrip().startswith(b"{")


def _number(value: Any, scale: float = 1) -> float | None:
    if value is None:
        return None
    if not 0 <= value < math.inf:
        raise ValueError(f"{value} is no measurement")
    return float(value * scale)


def _stage_bars(device: dict[str, Any]) -> list[Bar]:
    uncached = device["one_pass"]["uncached"]
    rates = {**device["stages"], "whole job": device["whole"], "uncached job": uncached}
    name = str(device["device"])
    return [
        Bar(stage, name, _number(rate["frames_per_second"]), stage == device["limit"])
        for stage, rate in rates.items()
    ]


def _way_bars(ways: list[dict[str, Any]]) -> list[Bar]:
    return [
        Bar(
            f"{way['way']}, {way['threads']} thread{'' if way['threads'] == 1 else 's'}",
            way[place].get("source") or place,
            _number(way[place].get("bytes_per_second"), 1e-9),
        )
        for place in ("cached", "uncached")
        for way in ways
    ]


def _energy_bars(device: dict[str, Any]) -> list[Bar]:
    name = str(device["device"])
    return [
        Bar(f"{part.upper()}, job on {name.split()[0]}", name, _number(use["joules_per_frame"]))
        for part, use in device["energy"].items()
        if use is not None
    ]


def _profile_of(facts: dict[str, Any]) -> Profile:
    devices = facts["devices"]
    rows, columns = facts["shape"]
    return Profile(
        title=f"{Path(facts['input'].partition('::')[0]).name}: {rows}x{columns} {facts['type']}, "
        f"{facts['bytes_per_frame'] / 1e6:.3g} MB a frame; {facts['processor']}",
        verdict=str(facts["verdict"]),
        stages=[bar for device in devices for bar in _stage_bars(device)],
        ways=_way_bars(facts["reading"]),
        energy=[bar for device in devices for bar in _energy_bars(device)],
        scaling={
            str(device["device"]): {
                int(run["threads"]): _number(run["frames_per_second"]) or 0
                for run in device["scaling"]
            }
            for device in devices
        },
    )


def read_profile(path: str) -> Profile:
    foreign = f"{path}: is neither a result nor the JSON of 'ringfold bench --report'"
    if Path(path).stat().st_size > _MOST_BYTES:
        raise Error(foreign)
    try:
        facts = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise Error(f"{path}: is not valid JSON: {error}") from error
    if _KEY not in facts:
        raise Error(foreign)
    if facts[_KEY] != _FORMAT:
        raise Error(f"{path}: has the format {facts[_KEY]}, which needs a newer ringfold")
    try:
        return _profile_of(facts)
    except KeyError as error:
        raise Error(f"{path}: is a damaged profile: {error} is missing") from error
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise Error(f"{path}: is a damaged profile: {error}") from error
