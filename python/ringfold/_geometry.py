"""Geometries that are held in memory, so that they can be pickled."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ringfold import _core
from ringfold._errors import Error


class GeometrySource(Protocol):
    @property
    def name(self) -> str:
        """For messages."""

    @property
    def implied_options(self) -> dict[str, Any]:
        """What the detector brings along, such as its flat. The caller's keywords win."""

    def load(self) -> _core.Geometry: ...


def linked_digest(geometry: _core.Geometry) -> bytes:
    return hashlib.sha256(geometry.linked_content).digest()


@dataclass(frozen=True)
class PoniText:
    """A PONI file as it was when it was read."""

    name: str
    text: str
    # Of the spline or the detector file that it names, which are read anew.
    linked_digest: bytes

    @classmethod
    def read(cls, path: str) -> "PoniText":
        geometry = _core.Geometry.read(path)
        return cls(os.fspath(Path(path).absolute()), geometry.text, linked_digest(geometry))

    @property
    def implied_options(self) -> dict[str, Any]:
        return {}

    def load(self) -> _core.Geometry:
        geometry = _core.Geometry.parse(self.text, self.name)
        if linked_digest(geometry) != self.linked_digest:
            raise Error(f"{self.name}: the file that it names has changed since it was read")
        return geometry
