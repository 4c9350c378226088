"""In a conda environment, ringfold and h5py share one HDF5 library, and so its filters."""

import contextlib
import importlib
import sys
from pathlib import Path


def let_plugins_register_first() -> None:
    """hdf5plugin would keep our filters, which only decode, and h5py would not compress."""
    if Path(sys.base_prefix, "conda-meta").is_dir():
        with contextlib.suppress(ImportError):
            importlib.import_module("hdf5plugin")
