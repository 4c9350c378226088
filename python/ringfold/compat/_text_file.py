"""The file that `integrate1d(filename=...)` writes."""

from pathlib import Path
from typing import Any

import numpy as np

from ringfold._errors import UsageError
from ringfold._keywords import text
from ringfold.compat._results import Integrate1dResult

# pyFAI writes something other than columns of text to these.
_OTHER_FORMATS = (".nxs", ".xrdml")


def text_file_path(filename: Any) -> Path:
    path = Path(text("filename", filename))
    if path.suffix in _OTHER_FORMATS:
        raise UsageError(f"{path}: only columns of text can be written, and no {path.suffix} file")
    return path


def write_text_file(path: Path, result: Integrate1dResult) -> None:
    settings = {
        **result.poni._asdict(),
        "split": result.method.split,
        "error model": result.error_model.as_str(),
        "mask": result.has_mask_applied,
        "dark": result.has_dark_correction,
        "flat": result.has_flat_correction,
        "solid angle": result.has_solidangle_correction,
        "polarization factor": result.polarization_factor,
        "normalization factor": result.normalization_factor,
        "metadata": result.metadata,
    }
    lines = ["Integrated by ringfold; the geometry is in metres and radians"]
    lines += [f"{name}: {value}" for name, value in settings.items()]
    lines.append("  ".join([result.unit, "I", "sigma"][: len(result)]))
    np.savetxt(path, np.column_stack(result), "%14.6e", header="\n".join(lines), encoding="utf-8")
