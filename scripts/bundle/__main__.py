"""Copies the libraries that a wheel needs into it with auditwheel, and adds their licences."""

import argparse
import platform
import sys
import tempfile
from pathlib import Path

from scripts.bundle.commands import output_of
from scripts.bundle.notices import write_notices


def bundle(build: Path, tools: Path, destination: Path, scratch: Path) -> None:
    repaired, unpacked = scratch / "repaired", scratch / "unpacked"
    (wheel,) = build.glob("*.whl")
    # auditwheel fails if anything in the wheel needs a newer system than this.
    tag = [f"--plat=manylinux_2_28_{platform.machine()}", "--only-plat"]
    repair = ["repair", *tag, "--zip-compression-level=0", f"--wheel-dir={repaired}", str(wheel)]
    output_of(sys.executable, "-m", "auditwheel", *repair, AUDITWHEEL_LD_LIBRARY_PATH=tools / "lib")
    output_of(sys.executable, "-m", "wheel", "unpack", *repaired.iterdir(), "--dest", unpacked)
    (tree,) = unpacked.iterdir()
    write_notices(tree, build, tools)
    output_of(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", destination)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.bundle", description=__doc__)
    parser.add_argument("build", type=Path, help="the CMake folder in which the wheel was built")
    parser.add_argument("tools", type=Path, help="the conda environment that it was built with")
    parser.add_argument("destination", type=Path, help="the folder for the new wheel")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bundle(arguments.build, arguments.tools, arguments.destination, Path(scratch))


if __name__ == "__main__":
    main()
