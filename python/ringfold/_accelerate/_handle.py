"""Replaces the methods of pyFAI's class, puts them back, and counts their calls."""

import functools
import importlib
import inspect
from collections import Counter
from collections.abc import Callable
from typing import Any, Self

from ringfold._errors import Error, warn
from ringfold._forks import ProcessLock
from ringfold.compat import AzimuthalIntegrator as OwnIntegrator

# pyFAI binds each of these names when it makes the class, so each has to be replaced.
_NAMES_BY_KIND = {
    "integrate1d": ("integrate1d", "integrate1d_ng", "_integrate1d_ng"),
    "integrate2d": ("integrate2d", "integrate2d_ng", "_integrate2d_ng"),
    "sigma_clip": ("sigma_clip", "sigma_clip_ng"),
    "medfilt1d_ng": ("medfilt1d_ng",),
}
_HELPERS = ["_normalize_method", "_normalize_dummies", "_normalize_range", "reset_engines"]
_HELPERS += ["_normalize_azimuth_range", "_normalize_error_model_variance"]

_lock = ProcessLock()
# Each is told of every call: the reason why it went to pyFAI, or None.
_counters: list[Callable[[str | None], None]] = []
_restorers: list[Callable[[], None]] = []


class Acceleration:
    """What `accelerate()` returns. As a context manager, it calls `undo()` at the end.

    `accelerated` counts this process's calls that ran on ringfold, and `fallbacks` the others, by
    their reason.
    """

    __module__ = "ringfold"

    def __init__(self) -> None:
        self.accelerated = 0
        self.fallbacks: Counter[str] = Counter()

    def _count(self, reason: str | None) -> None:
        if reason is None:
            self.accelerated += 1
        else:
            self.fallbacks[reason] += 1

    def undo(self) -> None:
        """Stops counting. The last handle that is undone gives pyFAI its own methods back."""
        with _lock:
            if self._count in _counters:
                _counters.remove(self._count)
            while _restorers and not _counters:
                _restorers.pop()()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def __repr__(self) -> str:
        return f"<Acceleration: {self.accelerated} calls, fallbacks {dict(self.fallbacks)}>"


def _count(reason: str | None) -> None:
    with _lock:
        for count in _counters:
            count(reason)


def _parameters(function: Any) -> list[tuple[str, Any]]:
    own = inspect.signature(function).parameters.values()
    return [(each.name, each.kind) for each in own if each.kind != each.VAR_KEYWORD]


def _differences(integrator: Any) -> list[str]:
    """`ringfold.compat` has the signatures that are known."""
    return [name for name in _HELPERS if not hasattr(integrator, name)] + [
        name
        for kind, names in _NAMES_BY_KIND.items()
        for name in names
        if not hasattr(integrator, name)
        or _parameters(getattr(integrator, name)) != _parameters(getattr(OwnIntegrator, kind))
    ]


def _replace(integrator: type, name: str, wrapper: Callable[..., Any]) -> None:
    if name in vars(integrator):
        _restorers.append(functools.partial(setattr, integrator, name, vars(integrator)[name]))
    else:
        _restorers.append(functools.partial(delattr, integrator, name))
    setattr(integrator, name, wrapper)


def _wrap_methods(integrator: Any) -> None:
    from ringfold._accelerate import _dispatch, _memory

    # Names that share a function go on doing so, which pickle relies on.
    @functools.cache
    def wrapper_of(kind: str, original: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(original)

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            # A Worker keeps its bound method after undo().
            if not _counters:
                return original(*args, **kwargs)
            return _dispatch.dispatch(kind, original, signature, args, kwargs, _count)

        return wrapper

    for kind, names in _NAMES_BY_KIND.items():
        for name in names:
            _replace(integrator, name, wrapper_of(kind, getattr(integrator, name)))

    free_engines = integrator.reset_engines

    @functools.wraps(free_engines)
    def reset_engines(self: Any, *args: Any, **kwargs: Any) -> Any:
        _memory.free_plans(self)
        return free_engines(self, *args, **kwargs)

    _replace(integrator, "reset_engines", reset_engines)
    _restorers.append(_memory.forget_all)


def activate(count: Callable[[str | None], None]) -> str | None:
    """Returns why pyFAI was left alone, if it was."""
    try:
        version = importlib.import_module("pyFAI").version
    except ImportError as error:
        raise Error(f"accelerate() needs pyFAI ({error}); ringfold.compat does not") from None
    try:
        integrator = importlib.import_module("pyFAI.integrator.azimuthal").AzimuthalIntegrator
    except ModuleNotFoundError:
        integrator = object
    with _lock:
        if not _counters:
            if differences := _differences(integrator):
                return f"pyFAI {version} is left alone: its {differences[0]} is unlike 2026.9's"
            _wrap_methods(integrator)
        _counters.append(count)
    return None


def accelerate() -> Acceleration:
    """From here on, pyFAI's integrators run on ringfold, and return pyFAI's own results.

    This covers `integrate1d`, `integrate2d`, `sigma_clip` and `medfilt1d_ng`, whoever calls them.
    A call whose numbers would differ runs in pyFAI, and the handle counts it with its reason.
    """
    handle = Acceleration()
    if obstacle := activate(handle._count):
        warn(obstacle)
    return handle
