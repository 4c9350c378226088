"""The file that the command writes."""

import glob
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ringfold._errors import Error, UsageError

FORMATS = "png", "pdf", "svg", "jpg", "jpeg", "tif", "tiff", "webp"
# Each picture says this in its metadata, which tells it from a frame or a picture of the user's.
_MARK = "Drawn by ringfold plot"
_MOST_PICTURE_BYTES = 1 << 26


def marking_options(file_format: str) -> dict[str, Any]:
    """What matplotlib's `savefig` needs to put the mark into a file of that format."""
    if file_format in ("png", "pdf", "svg"):
        return {"metadata": {"Software" if file_format == "png" else "Creator": _MARK}}
    if file_format == "webp":
        return {"pil_kwargs": {"xmp": _MARK.encode()}}
    return {"pil_kwargs": {"software" if file_format.startswith("tif") else "comment": _MARK}}


def _files_named(name: str) -> Iterator[str]:
    """Every file that an input's name may stand for."""
    bare = name.removeprefix("silx:").removeprefix("fabio:")
    for path in {name, bare, bare.partition("::")[0], bare.partition("?")[0]}:
        yield path
        yield from glob.iglob(path)  # noqa: PTH207 (Path.glob takes no absolute pattern)


class PictureFile:
    """It is checked before any work is done, and appears only when it is whole."""

    def __init__(self, name: str, overwrite: bool, inputs: Iterable[str]) -> None:
        self._name, self._path, self._overwrite = name, Path(name), overwrite
        if self._path.is_dir() or name.endswith("/"):
            raise Error(f"{name}: is a folder; name a file as the output")
        if self._path.exists():
            self._check_replaceable(inputs)
        self.format = self._path.suffix.lower().removeprefix(".")
        if self.format not in FORMATS:
            raise UsageError(f"{name}: its suffix must be one of .{', .'.join(FORMATS)}")
        if os.path.lexists(name) and not overwrite:
            raise self._taken()
        if not self._path.parent.is_dir():
            raise Error(f"{name}: its folder does not exist")

    def write(self, content: bytes) -> None:
        try:
            with tempfile.TemporaryDirectory(
                prefix=".ringfold-plot-", dir=self._path.parent
            ) as folder:
                staged = Path(folder, "picture")
                staged.write_bytes(content)
                self._publish(staged)
        except OSError as error:
            raise Error(f"{self._name}: cannot write: {error.strerror}") from error

    def _taken(self) -> Error:
        return Error(f"{self._name}: exists already; --overwrite replaces it")

    def _check_replaceable(self, inputs: Iterable[str]) -> None:
        if not self._path.is_file():
            raise Error(f"{self._name}: is not a regular file")
        files = (Path(path) for name in inputs for path in _files_named(name))
        if any(os.path.exists(file) and file.samefile(self._path) for file in files):  # noqa: PTH110
            raise Error(f"{self._name}: is an input of this picture, and cannot be its output")
        with self._path.open("rb") as file:
            content = file.read(_MOST_PICTURE_BYTES)
        if content and (content.startswith(b"\x89HDF") or _MARK.encode() not in content):
            raise Error(
                f"{self._name}: exists already, and is no picture that ringfold drew, so "
                "--overwrite does not replace it"
            )

    def _publish(self, staged: Path) -> None:
        if not self._overwrite:
            try:
                # Unlike renaming, linking fails if another process has taken the name meanwhile.
                self._path.hardlink_to(staged)
                return
            except OSError:
                # Some file systems have no hard links.
                if os.path.lexists(self._path):
                    raise self._taken() from None
        staged.replace(self._path)
