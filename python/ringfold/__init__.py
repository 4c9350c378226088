"""Azimuthal integration of X-ray detector frames, with pyFAI's numbers.

`integrate` folds files as the command line does, an `Integrator` folds arrays, `open` reads frames
and `read_result` reads a stored result. `accelerate` speeds up pyFAI, `ringfold.compat` has its
calls without it, and `ringfold.cluster` shares a job between dask workers.
"""

import sys as _sys

from ringfold import _core, cluster, compat
from ringfold._accelerate._handle import Acceleration, accelerate
from ringfold._device_array import DeviceArray
from ringfold._errors import DataWarning, Error, UsageError
from ringfold._forks import keep_forks_out_of_hdf5 as _keep_forks_out_of_hdf5
from ringfold._integrator import Integrator
from ringfold._job import integrate, integrate_scans
from ringfold._result import Result
from ringfold._result_file import read_result
from ringfold._shared_hdf5 import let_plugins_register_first as _let_plugins_register_first
from ringfold._stack import Stack, open
from ringfold._summary import ScanSummary, Summary

_let_plugins_register_first()
_keep_forks_out_of_hdf5()
_core.set_fabio_reader([_sys.executable, "-P", "-m", "_ringfold_program.fabio_reader"])

__version__: str = _core.version

__all__ = [
    "Acceleration",
    "DataWarning",
    "DeviceArray",
    "Error",
    "Integrator",
    "Result",
    "ScanSummary",
    "Stack",
    "Summary",
    "UsageError",
    "accelerate",
    "cluster",
    "compat",
    "integrate",
    "integrate_scans",
    "open",
    "read_result",
]
