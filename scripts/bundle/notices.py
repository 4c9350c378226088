"""Puts the licences of all third-party code in a wheel under its `licenses/bundled/`."""

import re
import shutil
import sys
from importlib import metadata
from pathlib import Path

from scripts.bundle.commands import output_of
from scripts.bundle.unused_libraries import FAILURES

# Compiled into ringfold's own files, where auditwheel cannot see them.
HEADER_ONLY_PACKAGES = ["libcli11-dev", "nlohmann-json3-dev", "opencl-c-headers"]

CUDA_NOTICE = """\
This software contains the NVIDIA CUDA runtime (libcudart_static.a), which is copyright NVIDIA
Corporation. It is redistributed under the NVIDIA CUDA Toolkit End User License Agreement, and
ringfold's own licence does not apply to it.
"""


def bundled_packages(libraries: Path) -> set[str]:
    """The Debian packages from which auditwheel copied libraries. Its own list has gaps."""
    packages = set()
    for library in libraries.iterdir():
        name, _, version = re.split(r"(-[0-9a-f]{8}\.so)", library.name)
        if name not in FAILURES:
            owner = output_of("dpkg-query", "--search", f"*/{name}.so{version}")
            packages.add(owner.partition(":")[0])
    return packages


def copy_debian_notice(package: str, folder: Path) -> None:
    notice = Path("/usr/share/doc", package, "copyright")
    if not notice.is_file():
        sys.exit(f"{notice} is absent, and the wheel must hold it (reinstall {package})")
    shutil.copyfile(notice, folder / f"{package}.txt")
    # Debian keeps the text of the common licences apart.
    for name in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", notice.read_text("utf-8")):
        if (text := Path("/usr/share/common-licenses", name)).is_file():
            shutil.copyfile(text, folder / "common-licenses" / name)


def copy_nanobind_notices(folder: Path) -> None:
    files = {file.name: file for file in metadata.files("nanobind") or []}
    (folder / "nanobind.txt").write_text(files["LICENSE"].read_text())
    # Its hash table has no file of its own, but opens with the licence.
    header, end, _ = files["robin_map.h"].read_text().partition("*/")
    (folder / "robin-map.txt").write_text(f"{header}{end}\n")


def write_notices(unpacked_wheel: Path, build: Path) -> None:
    (dist_info,) = unpacked_wheel.glob("*.dist-info")
    folder = dist_info / "licenses/bundled"
    (folder / "common-licenses").mkdir(parents=True)
    for package in [*bundled_packages(unpacked_wheel / "ringfold.libs"), *HEADER_ONLY_PACKAGES]:
        copy_debian_notice(package, folder)
    copy_nanobind_notices(folder)
    if "cudart_static" in (build / "build.ninja").read_text():
        (folder / "cuda-runtime.txt").write_text(CUDA_NOTICE)
