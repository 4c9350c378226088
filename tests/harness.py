"""Runs the program as a user would, and makes its inputs."""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pyFAI
import pytest

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("RINGFOLD_PROGRAM", ROOT / "build/bin/ringfold")).resolve()
REAL_DATA = Path(os.environ.get("RINGFOLD_REAL_DATA", ROOT.parent / "shared/real")).resolve()
IN_CONDA_ENVIRONMENT = Path(os.environ.get("CONDA_PREFIX", "/absent"), "include/hwy").exists()

DATA = "/entry/data/data"
BSLZ4 = hdf5plugin.Bitshuffle(cname="lz4")
SHAPE = (37, 45)
# With these, each frame takes long enough for a job to be caught under way.
SLOW_OPTIONS = {"npt": 400, "percentile": 50, "error_model": "azimuthal", "threads": 1}
SLOW_FLAGS = [
    word for name, value in SLOW_OPTIONS.items() for word in ("--" + name.replace("_", "-"), value)
]
DONE, MISSING, DAMAGED = 1, 2, 3
PYFAI_TOLERANCE = {"no": 1e-5, "bbox": 1e-5, "full": 5e-5}
needs_ram_disk = pytest.mark.skipif(
    shutil.disk_usage("/dev/shm").free < 1 << 30, reason="/dev/shm has less than 1 GiB free"
)


def ringfold(*arguments, code=0, **options):
    command = [PROGRAM, *map(str, arguments)]
    run = subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=300, **options
    )
    assert code in (None, run.returncode), run.stderr
    return run


def inspect(*arguments, **options):
    return json.loads(ringfold("inspect", *arguments, "--json", **options).stdout)


@contextmanager
def reserved_port():
    """A port of loopback where nothing listens yet, and which no test beside this one is given."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        yield holder.getsockname()[1]


def counts(frames, shape=SHAPE, dtype="u2", seed=0):
    """Frames that all differ, below every type's markers."""
    leading = frames if isinstance(frames, tuple) else (frames,)
    return np.random.default_rng(seed).integers(1, 120, (*leading, *shape)).astype(dtype)


def write_stack(path, frames, dataset=DATA, **storage):
    """One bitshuffle-LZ4 chunk a frame, unless `storage` says otherwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    storage = storage or {"chunks": (1,) * (frames.ndim - 2) + frames.shape[-2:], **BSLZ4}
    with h5py.File(path, "a") as file:
        file.create_dataset(dataset, data=frames, **storage)
    return path


def chunk_place(path, frame, dataset=DATA):
    with h5py.File(path) as file:
        info = file[dataset].id.get_chunk_info_by_coord((frame, 0, 0))
    return info.byte_offset, info.size


def overwrite_bytes(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def poni_text(detector="Detector", config=None, **changes):
    if config is None:
        config = {"pixel1": 172e-6, "pixel2": 150e-6} if detector == "Detector" else {}
    lines = {
        "poni_version": 2.1,
        "Detector": detector,
        "Detector_config": json.dumps({"orientation": 3, **config}),
        "Distance": 0.02,
        "Poni1": 0.0031,
        "Poni2": 0.0023,
        "Rot1": 0.03,
        "Rot2": -0.05,
        "Rot3": 0.2,
        "Wavelength": 1e-10,
        **changes,
    }
    return "".join(f"{key}: {value}\n" for key, value in lines.items() if value is not None)


@dataclass
class Result:
    intensity: np.ndarray
    errors: np.ndarray | None
    radial: np.ndarray
    status: list[int]
    norm: np.ndarray | None = None
    stderr: str = ""
    azimuthal: np.ndarray | None = None

    @classmethod
    def read(cls, path, stderr="", group="/entry/data"):
        with h5py.File(path, locking=False) as file:
            data = file[group]
            errors = data["I_errors"][:] if "I_errors" in data else None
            return cls(
                data["I"][:],
                errors,
                data["radial_axis"][:],
                data["frame_status"][:].tolist(),
                data["norm"][:],
                stderr,
                data["azimuthal_axis"][:] if "azimuthal_axis" in data else None,
            )

    @property
    def signal(self):
        """Each bin's sum of counts, in frames without invalid pixels."""
        return self.intensity * self.norm

    def assert_like_pyfai(self, poni, frames, split="full", unit="2th_deg", **options):
        integrator = pyFAI.load(str(poni)) if isinstance(poni, Path) else poni
        if self.errors is not None and "variance" not in options:
            options["error_model"] = "poisson"
        assert len(frames) == len(self.intensity)
        for row, frame in enumerate(frames):
            due = integrator.integrate1d(
                frame, len(self.radial), unit=unit, method=(split, "csr", "cython"), **options
            )
            assert due.method.split_lower == split
            np.testing.assert_allclose(self.radial, due.radial, rtol=1e-7)
            np.testing.assert_allclose(
                self.intensity[row], due.intensity, rtol=PYFAI_TOLERANCE[split]
            )
            if self.errors is not None:
                np.testing.assert_allclose(self.errors[row], due.sigma, rtol=PYFAI_TOLERANCE[split])


class Job:
    """A folder with a PONI file for a generic detector of any shape."""

    def __init__(self, folder):
        self.folder = folder
        self.output = folder / "out.h5"
        self.partial = folder / "out.h5.partial"
        self.poni = folder / "geometry.poni"
        self.poni.write_text(poni_text())
        self.defaults = {"--poni": self.poni, "-o": self.output, "--npt": 40, "--device": "cpu"}

    def stack(self, frames, name="scan.h5", **storage):
        return write_stack(self.folder / name, frames, **storage)

    def image(self, name, pixels):
        np.save(self.folder / f"{name}.npy", pixels)
        return self.folder / f"{name}.npy"

    def arguments(self, *arguments):
        words = [
            word
            for flag, value in self.defaults.items()
            if flag not in arguments and not (flag == "--npt" and "--edges" in arguments)
            for word in (flag, value)
        ]
        return ["integrate", *map(str, [*arguments, *words])]

    def run(self, *arguments, code=0, **options):
        return ringfold(*self.arguments(*arguments), code=code, **options)

    def integrate(self, *arguments, code=0, **options):
        self.output.unlink(missing_ok=True)
        stderr = self.run(*arguments, code=code, **options).stderr
        return Result.read(self.output, stderr)

    def refusal(self, *arguments, code=1, **options):
        """The message of a job that must fail and leave every file as it was."""
        self.output.unlink(missing_ok=True)
        return self.harmless_refusal(*arguments, code=code, **options)

    def harmless_refusal(self, *arguments, code=1, **options):
        before = self._contents()
        message = self.run(*arguments, code=code, **options).stderr
        assert self._contents() == before
        # A slow machine has time for lines of progress first.
        assert re.match(r"(\d+/\d+ frames.*\n)*ringfold: ", message)
        assert "HDF5-DIAG" not in message
        return message

    def assert_reads(self, inputs, frames, *flags, status=None, mask=None, **options):
        """Asserts that the inputs give these frames, and NaN where `status` is not DONE.

        The bins are so fine that few pixels share one, so a single wrong pixel shows.
        """
        frames = frames.reshape(-1, *frames.shape[-2:])
        status = status or [DONE] * len(frames)
        inputs = inputs if isinstance(inputs, list) else [inputs]
        flags = [
            "--npt",
            min(4 * frames[0].size, 100_000),
            "--split",
            "no",
            "--no-solid-angle",
            *flags,
        ]
        result = self.integrate(*inputs, *flags, code=0 if set(status) == {DONE} else 3, **options)
        assert result.status == status
        done = np.array(status) == DONE
        assert np.isnan(result.intensity[~done]).all()
        readable = Result(result.intensity[done], None, result.radial, [])
        readable.assert_like_pyfai(
            self.poni, frames[done].astype("f8"), "no", correctSolidAngle=False, mask=mask
        )
        return result

    def _contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


def level_frames(values, dtype="u2", shape=SHAPE):
    """A frame for each value, which all its pixels hold."""
    return np.array(values, dtype)[:, None, None] * np.ones(shape, dtype)


def assert_levels(job, values, *arguments):
    """Asserts that each row is level at its value. None stands for a missing frame."""
    code = 3 if None in values else 0
    result = job.integrate(*arguments, "--no-solid-angle", "--npt", 5, code=code)
    assert result.status == [MISSING if value is None else DONE for value in values]
    due = np.array(values, float)[:, None] * np.ones(5)
    np.testing.assert_allclose(result.intensity, due, rtol=1e-5)
    return result


def edf_block(image, packed=None, **keys):
    kind = {"uint8": "UnsignedByte", "uint16": "UnsignedShort", "float32": "FloatValue"}
    content = packed or image.tobytes()
    rows, columns = image.shape
    keys |= {"ByteOrder": "LowByteFirst", "DataType": kind[image.dtype.name]}
    keys |= {"Dim_1": columns, "Dim_2": rows, "Size": len(content)}
    header = "{\n" + "".join(f"{key} = {value} ;\n" for key, value in keys.items())
    return header.encode().ljust(510) + b"}\n" + content


def add_fields(path, fields):
    with h5py.File(path, "a") as file:
        for name, value in fields.items():
            file[name] = value
    return path


def compile_library(path, *arguments, source=None):
    text = ["-x", "c", "-"] if source is not None else []
    command = ["cc", "-shared", "-fPIC", "-o", path, *text, *arguments]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def preloading(folder, source):
    """An environment in which these C functions take the place of the system's."""
    headers = ("dlfcn", "errno", "fcntl", "signal", "stdarg", "stdlib", "unistd")
    includes = "#define _GNU_SOURCE\n" + "".join(f"#include <{name}.h>\n" for name in headers)
    library = compile_library(folder / "preloaded.so", source=includes + source)
    return {**os.environ, "LD_PRELOAD": str(library)}
