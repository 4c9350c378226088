"""The file that `save` writes."""

import json
from pathlib import Path
from typing import Any

from ringfold._keywords import text

_KEYS = {"poni_version": "poni_version", "detector": "Detector"}
_KEYS |= {"detector_config": "Detector_config", "dist": "Distance"}
_KEYS |= {name: name.title() for name in ("poni1", "poni2", "rot1", "rot2", "rot3")}
_KEYS |= {"wavelength": "Wavelength", "parallax": "Parallax"}


def append_poni(filename: Any, config: dict[str, Any]) -> None:
    """As in pyFAI, earlier calibrations stay in the file, and the last of equal keys counts."""
    values = config | {"detector_config": json.dumps(config["detector_config"])}
    with Path(text("filename", filename)).open("a", encoding="utf-8") as file:
        if file.tell():
            # An earlier calibration's parallax must not outlive it.
            values = {"parallax": False} | values
            file.write("\n")
        file.writelines(f"{key}: {values[name]}\n" for name, key in _KEYS.items() if name in values)
