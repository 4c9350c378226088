"""Puts the licences of all third-party code in a wheel under its `licenses/bundled/`."""

import json
import re
import shutil
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

# Compiled into ringfold's own files, where auditwheel cannot see them.
COMPILED_IN = {
    "cli11",
    "cppzmq",
    "fmt",
    "libgcc",
    "libstdcxx",
    "nlohmann_json",
    "opencl-headers",
    "tomlplusplus",
}
# scripts/conda.sh has made these: a copy of libgcc_s, and libraries without code.
MADE_HERE = ("libgcc_new", "libaws-", "libxml2", "libLerc")

CUDA_NOTICE = """\
This software contains the NVIDIA CUDA runtime (libcudart_static.a), which is copyright NVIDIA
Corporation. It is redistributed under the NVIDIA CUDA Toolkit End User License Agreement, and
ringfold's own licence does not apply to it.
"""


def packages_in_wheel(libraries: Path, tools: Path) -> list[dict[str, Any]]:
    """Returns conda's records of them."""
    names = {re.sub(r"-[0-9a-f]{8}\.so", ".so", path.name) for path in libraries.iterdir()}
    files = {f"lib/{name}" for name in names if not name.startswith(MADE_HERE)}
    records = [json.loads(path.read_text()) for path in tools.glob("conda-meta/*.json")]
    used = [own for own in records if own["name"] in COMPILED_IN or files & set(own["files"])]
    if strays := files.difference(*(own["files"] for own in used)):
        sys.exit(f"these libraries are from no package of {tools}: {', '.join(sorted(strays))}")
    return used


def copy_conda_notices(record: dict[str, Any], folder: Path) -> None:
    # GCC's packages install their licences, where others keep them with their records.
    place = "share" if record["name"] in ("libgcc", "libstdcxx") else "info"
    notices = Path(record["extracted_package_dir"], place, "licenses")
    if not notices.is_dir():
        sys.exit(f"{notices} is absent, and the wheel must hold it (remove .wheel-tools)")
    shutil.copytree(notices, folder / record["name"])


def copy_nanobind_notices(folder: Path) -> None:
    files = {file.name: file for file in metadata.files("nanobind") or []}
    (folder / "nanobind.txt").write_text(files["LICENSE"].read_text())
    # Its hash table has no file of its own, but opens with the licence.
    header, end, _ = files["robin_map.h"].read_text().partition("*/")
    (folder / "robin-map.txt").write_text(f"{header}{end}\n")


def write_notices(unpacked_wheel: Path, build: Path, tools: Path) -> None:
    (dist_info,) = unpacked_wheel.glob("*.dist-info")
    folder = dist_info / "licenses/bundled"
    for record in packages_in_wheel(unpacked_wheel / "ringfold.libs", tools):
        copy_conda_notices(record, folder)
    copy_nanobind_notices(folder)
    if "cudart_static" in (build / "build.ninja").read_text():
        (folder / "cuda-runtime.txt").write_text(CUDA_NOTICE)
