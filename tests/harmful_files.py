"""HDF5 files that make the library crash or hang."""

import h5py
from harness import DATA, SHAPE, compile_library, counts, overwrite_bytes, write_stack

# No damage crashes every version of HDF5, so a filter of the tests' own does it from within.
FILTER = 301
PLUGIN = """
#include <stddef.h>
static size_t crash(unsigned flags, size_t count, const unsigned* values, size_t size, size_t* room,
                    void** buffer) { return **(volatile size_t**)*buffer; }
static const struct { int version, id; unsigned encodes, decodes; const char* name;
                      void *can_apply, *set_local, *run; }
    filter = {1, %d, 1, 1, "crash", 0, 0, crash};
int H5PLget_plugin_type(void) { return 0; }
const void* H5PLget_plugin_info(void) { return &filter; }
"""


def install_crashing_filter(folder, monkeypatch):
    (folder / "plugins").mkdir()
    compile_library(folder / "plugins/libcrash.so", source=PLUGIN % FILTER)
    monkeypatch.setenv("HDF5_PLUGIN_PATH", str(folder / "plugins"))


def write_harmful(path, fault):
    """One that is to crash needs the filter, and does so only when its pixels are read."""
    path.parent.mkdir(exist_ok=True)
    if fault == "crash":
        storage = {"chunks": (1, *SHAPE), "compression": FILTER, "allow_unknown_filter": True}
        with h5py.File(path, "w") as file:
            dataset = file.create_dataset(DATA, (2, *SHAPE), "u2", **storage)
            for index in range(2):
                dataset.id.write_direct_chunk((index, 0, 0), bytes(64))
        return path
    write_stack(path, counts(2))
    with h5py.File(path, "a") as file:
        file[DATA].attrs["target"] = file["entry"].attrs["NX_class"] = "NXentry"
    # HDF5 walks the heap of texts by the sizes of its objects, and never gets past one of size 0.
    overwrite_bytes(path, path.read_bytes().index(b"GCOL") + 16, bytes(32))
    return path
