"""Copies the libraries that a wheel needs into it with auditwheel, and adds their licences."""

import argparse
import sys
import tempfile
from pathlib import Path

from scripts.bundle.commands import output_of
from scripts.bundle.notices import write_notices
from scripts.bundle.unused_libraries import build_replacements


def bundle(wheel: Path, build: Path, destination: Path, scratch: Path) -> None:
    replacements, repaired, unpacked = (scratch / name for name in ("lib", "repaired", "unpacked"))
    build_replacements(build / "bin/ringfold", replacements)
    repair = ["repair", "--zip-compression-level=0", f"--wheel-dir={repaired}", str(wheel)]
    output_of(sys.executable, "-m", "auditwheel", *repair, AUDITWHEEL_LD_LIBRARY_PATH=replacements)
    output_of(sys.executable, "-m", "wheel", "unpack", *repaired.iterdir(), "--dest", unpacked)
    (tree,) = unpacked.iterdir()
    write_notices(tree, build)
    output_of(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", destination)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.bundle", description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("build", type=Path, help="the CMake folder in which the wheel was built")
    parser.add_argument("destination", type=Path, help="the folder for the new wheel")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bundle(arguments.wheel, arguments.build, arguments.destination, Path(scratch))


if __name__ == "__main__":
    main()
