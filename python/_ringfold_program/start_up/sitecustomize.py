"""Python imports this at its start, in each process under `ringfold accelerate`.

It waits until the process imports pyFAI's integrator, so that the others pay nothing. It may find
itself in any Python 3, with or without ringfold.
"""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import sys
from collections import Counter
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

# The second is the name in old versions, whose users are to be told that they are left alone.
_INTEGRATOR_MODULES = ("pyFAI.integrator.azimuthal", "pyFAI.azimuthalIntegrator")


class _Tally:
    """Each process keeps a file up to date, since a pool's workers end without any notice."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._start()
        os.register_at_fork(after_in_child=self._start)

    def _start(self) -> None:
        self._path = self._folder / os.urandom(8).hex()
        # By reason. The accelerated calls have none, and an obstacle to all calls has no count.
        self._calls: Counter[str] = Counter()

    def add(self, reason: str | None, calls: int = 1) -> None:
        self._calls[reason or ""] += calls
        # A process may outlive the command, and thus the folder.
        with contextlib.suppress(OSError):
            # The text only grows, so one write replaces it.
            descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                os.write(descriptor, json.dumps(self._calls).encode())
            finally:
                os.close(descriptor)


def _accelerate() -> None:
    tally = _Tally(os.environ["RINGFOLD_TALLIES"])
    try:
        from ringfold._accelerate._handle import activate
    except ImportError:
        tally.add(f"ringfold cannot be imported in {sys.executable}", 0)
        return
    if obstacle := activate(tally.add):
        tally.add(obstacle, 0)


class _Watcher:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _INTEGRATOR_MODULES:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_accelerate(module: ModuleType) -> None:
            execute(module)
            if self in sys.meta_path:
                sys.meta_path.remove(self)
                _accelerate()

        spec.loader.exec_module = execute_and_accelerate  # type: ignore[method-assign]
        return spec


def _run_hidden_namesake() -> None:
    """The site may have a module of this name too."""
    others = [folder for folder in sys.path if Path(folder) != Path(__file__).parent]
    spec = PathFinder.find_spec(__name__, others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if "RINGFOLD_TALLIES" in os.environ:
    sys.meta_path.insert(0, _Watcher())
_run_hidden_namesake()
