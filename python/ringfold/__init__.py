"""Azimuthal integration of X-ray detector frames, with pyFAI's numbers.

`integrate` folds files as the command line does, an `Integrator` folds arrays, `open` reads frames
and `read_result` reads a stored result. `ringfold.compat` has pyFAI's own calls.
"""

from ringfold import _core, compat
from ringfold._device_array import DeviceArray
from ringfold._errors import DataWarning, Error, UsageError
from ringfold._integrator import Integrator
from ringfold._job import integrate
from ringfold._result import Result
from ringfold._result_file import read_result
from ringfold._stack import Stack, open

__version__: str = _core.version

__all__ = [
    "DataWarning",
    "DeviceArray",
    "Error",
    "Integrator",
    "Result",
    "Stack",
    "UsageError",
    "compat",
    "integrate",
    "open",
    "read_result",
]
