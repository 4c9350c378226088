"""Keeps out of the wheel the libraries that our dependencies link and ringfold never needs.

Debian's static archives cannot go into a Python module, and a shared library does not load without
all that it links. So each unused library is replaced by one whose functions all report failure.
"""

import re
from collections import defaultdict
from pathlib import Path

from scripts.bundle.commands import output_of

# The functions return 0, which is a null handle, unless they are listed with another value.
FAILURES: dict[str, dict[str, str]] = {
    # For HDF5's S3 driver. It brings some 25 more libraries, several under the LGPL.
    "libcurl": {},
    "libcurl-gnutls": {},
    # For the names that hwloc gives to disks. Under the LGPL.
    "libudev": {},
    # For TIFF's JBIG compression. Under the GPL, which would bind the whole wheel.
    "libjbig": {
        "jbg_dec_in": "1",
        "jbg_strerror": '(long) "the ringfold wheel has no JBIG decoder"',
    },
}


def functions_by_version(library: Path) -> dict[str, list[str]]:
    """The exported functions. Those without a symbol version are under the empty name."""
    functions = defaultdict(list)
    symbols = output_of("nm", "--dynamic", "--defined-only", library)
    for name, version in re.findall(r" T (\w+)(?:@@(\S+))?$", symbols, re.MULTILINE):
        functions[version].append(name)
    return functions


def build_replacement(library: Path, failures: dict[str, str], target: Path) -> None:
    functions = functions_by_version(library)
    source, script = target.with_suffix(".c"), target.with_suffix(".map")
    source.write_text(
        "".join(
            f"long {name}(void) {{ return {failures.get(name, '0')}; }}\n"
            for names in functions.values()
            for name in names
        )
    )
    options = ["-shared", "-fPIC", "-nostdlib", "-Os", "-s", f"-Wl,-soname,{target.name}"]
    if versions := [version for version in functions if version]:
        script.write_text("".join(f"{v} {{ {'; '.join(functions[v])}; }};\n" for v in versions))
        options.append(f"-Wl,--version-script={script}")
    output_of("cc", *options, source, "-o", target)


def build_replacements(program: Path, folder: Path) -> None:
    """Replaces each unused library that `program` loads, under the same name in `folder`."""
    folder.mkdir()
    for soname, path in re.findall(r"(\S+) => (/\S+)", output_of("ldd", program)):
        name = soname.partition(".so")[0]
        if name in FAILURES:
            build_replacement(Path(path), FAILURES[name], folder / soname)
