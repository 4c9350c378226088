"""Reads a calibration: a PONI file, or pyFAI's configuration as a dictionary or as JSON."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ringfold import _core
from ringfold._errors import UsageError, warn
from ringfold._keywords import is_path, text
from ringfold._pyfai_geometry import Placement, capture_placement
from ringfold.compat._detector import GENERIC, Detector

_PONI_KEYS = frozenset(
    {"poni_version", "detector", "detector_config", "pixelsize1", "pixelsize2", "splinefile"}
    | {"distance", *Placement._fields}
)
_CONFIG_NAME = "the configuration"


def _lines_of(poni: str) -> dict[str, str]:
    """The native reader has checked them. As there, the last of equal keys counts."""
    pairs = (line.partition(":") for line in poni.splitlines())
    lines = {key.strip().lower(): value.strip() for key, _, value in pairs}
    return {key: value for key, value in lines.items() if value.lower() not in ("", "none")}


def _detector_of(geometry: _core.Geometry, facts: dict[str, Any]) -> Detector:
    lines = _lines_of(geometry.text)
    model = lines.get("detector", GENERIC)
    if "detector_config" in lines:
        given = json.loads(lines["detector_config"])
        config = {key.lower(): value for key, value in given.items() if value not in (None, "")}
    else:
        config = {f"pixel{k}": float(lines[f"pixelsize{k}"]) for k in "12" if "pixelsize1" in lines}
        if "splinefile" in lines:
            # With pixel sizes, version 1 has none of the masks that go with a spline.
            model = GENERIC if config and model.lower() == "frelon" else model
            config["splinefile"] = lines["splinefile"]
    for linked in facts["linked_files"]:
        # The file has decided the sizes, and must be found from any folder.
        config = {key: value for key, value in config.items() if key not in ("pixel1", "pixel2")}
        key = "splinefile" if "splinefile" in config else "filename"
        config[key] = os.fspath(Path(linked).absolute())
        model = "NexusDetector" if key == "filename" else model
    return Detector(model, config)


def _parse_config(config: Mapping[str, Any], path: str) -> _core.Geometry:
    """A worker's configuration holds much more than the geometry, and pyFAI loads only that."""
    nested = config.get("poni")
    lines = []
    for key, value in (nested if isinstance(nested, Mapping) else config).items():
        if key.lower() in _PONI_KEYS:
            lines.append(f"{key}: {json.dumps(value) if isinstance(value, dict) else value}\n")
    return _core.Geometry.parse("".join(lines), path)


def _parse_json(content: str | bytes, path: str) -> _core.Geometry:
    try:
        return _parse_config(json.loads(content), path)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}: is not valid JSON: {error}") from None


def _holds_json(path: str) -> bool:
    try:
        with Path(path).open("rb") as file:
            return file.read(256).lstrip().startswith(b"{")
    except OSError:
        # The native reader says what is wrong.
        return False


def _read_geometry(source: Any) -> _core.Geometry:
    if isinstance(source, Mapping):
        return _parse_config(source, _CONFIG_NAME)
    if not is_path(source):
        raise TypeError(
            f"a calibration is a path, a dictionary or an integrator, not {type(source).__name__}"
        )
    name = text("filename", source)
    if name.lstrip().startswith("{") and name.rstrip().endswith("}"):
        return _parse_json(name, _CONFIG_NAME)
    if _holds_json(name):
        return _parse_json(Path(name).read_bytes(), name)
    return _core.Geometry.read(name)


def read_calibration(source: Any) -> tuple[Placement, Any]:
    """The detector of an integrator, or of pyFAI's `PoniFile`, is shared and not copied."""
    if hasattr(source, "detector") and hasattr(source, "rot3"):
        return capture_placement(source), source.detector
    geometry = _read_geometry(source)
    facts = geometry.describe()
    for warning in facts["warnings"]:
        warn(warning)
    return Placement(*(facts[name] for name in Placement._fields)), _detector_of(geometry, facts)
