"""The file that `integrate1d(filename=...)` writes."""

import json
from pathlib import Path
from typing import Any

from ringfold._errors import UsageError
from ringfold._keywords import text
from ringfold.compat._results import Integrate1dResult

# pyFAI writes something other than columns of text to these.
_OTHER_FORMATS = (".nxs", ".xrdml")
# Scripts skip the header by its number of lines, so its layout is pyFAI's.
_GEOMETRY_KEYS = (
    *("poni_version", "dist", "poni1", "poni2", "rot1", "rot2", "rot3"),
    *("detector", "detector_config", "wavelength", "parallax"),
)


def text_file_path(filename: Any) -> Path:
    path = Path(text("filename", filename))
    if path.suffix in _OTHER_FORMATS:
        raise UsageError(f"{path}: only columns of text can be written, and no {path.suffix} file")
    return path


def _header(path: Path, result: Integrate1dResult, config: dict[str, Any]) -> list[str]:
    geometry = {key: config[key] for key in _GEOMETRY_KEYS if config.get(key, False) is not False}
    lines = [
        *json.dumps(geometry, indent=4).splitlines(),
        f"Mask applied: {result.has_mask_applied}",
        f"Dark current applied: {result.has_dark_correction}",
        f"Flat field applied: {result.has_flat_correction}",
        f"Polarization factor: {result.polarization_factor}",
        f"Normalization factor: {result.normalization_factor}",
    ]
    if result.metadata is not None:
        metadata = json.dumps(result.metadata, indent=0, default=str)
        lines += ["", "Headers of the input frame:", *metadata.splitlines()]
    lines.append(f"--> {path}")
    # A line break in a user's text must not end the comment.
    return [f"# {' '.join(line.splitlines())}" for line in lines]


def write_text_file(path: Path, result: Integrate1dResult, config: dict[str, Any]) -> None:
    """`config` is the integrator's."""
    lines = _header(path, result, config)
    lines.append(f"#{result.unit:14s} {'I':14s}" + (f" {'sigma':14s}" if len(result) > 2 else ""))
    for x, *values in zip(*result, strict=True):
        lines.append(f"{x:14.6e}  " + " ".join(f"{value:14.6e}" for value in values))
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
