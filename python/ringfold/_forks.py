"""What a forked child cannot take over from its parent."""

import os
import threading
from typing import Any

from ringfold import _core
from ringfold._errors import Error


class ProcessLock:
    """A lock that is free in a forked child, where the thread that held it does not exist."""

    def __init__(self) -> None:
        self._by_process: dict[int, Any] = {}

    def __enter__(self) -> None:
        self._by_process.setdefault(os.getpid(), threading.RLock()).acquire()

    def __exit__(self, *exception: object) -> None:
        self._by_process[os.getpid()].release()


def keep_forks_out_of_hdf5() -> None:
    """The library's lock would stay taken in the child, if another thread had it at the fork."""
    # Both are native, since Ctrl-C could cut a Python function short and leave HDF5 barred.
    os.register_at_fork(before=_core.begin_fork, after_in_parent=_core.end_fork)


_gpus: dict[int, tuple[_core.Gpu, int]] = {}


def open_gpu(number: int) -> _core.Gpu:
    if any(process != os.getpid() for _, process in list(_gpus.values())):
        raise Error(
            "CUDA cannot be used in this process, which was forked from one that had used it; "
            "start workers with multiprocessing's 'spawn' method"
        )
    if number not in _gpus:
        _gpus[number] = _core.open_gpu(number), os.getpid()
    return _gpus[number][0]
