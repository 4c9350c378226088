"""pyFAI's sparse matrices, which clients read from `ai.engines`, made only when they do."""

import contextvars
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyFAI.engines import Engine

from ringfold._accelerate._call import Call
from ringfold._accelerate._plans import Plan, build_matrix

_builds_on_demand = contextvars.ContextVar("builds_on_demand", default=True)


@contextmanager
def left_unbuilt() -> Iterator[None]:
    """pyFAI makes the matrix that its own call needs, so that of an earlier one would be wasted."""
    token = _builds_on_demand.set(False)
    try:
        yield
    finally:
        _builds_on_demand.reset(token)


class _EngineOnDemand(Engine):  # type: ignore[misc]
    _matrix: Any

    def __init__(self, call: Call, plan: Plan) -> None:
        super().__init__(plan.matrix)
        plan.matrix = None
        self.plan: weakref.ref[Plan] | None = weakref.ref(plan)
        self._recipe = weakref.ref(call.ai), call.binning, plan.mask

    @property
    def engine(self) -> Any:
        if self._matrix is None and self.plan is not None and _builds_on_demand.get():
            integrator, binning, mask = self._recipe
            if (ai := integrator()) is not None:
                self._matrix = build_matrix(ai, binning, mask, binning.method.algo_lower)
        return self._matrix

    @engine.setter
    def engine(self, matrix: Any) -> None:
        self._matrix, self.plan = matrix, None


def offer_engine(call: Call, plan: Plan) -> None:
    if not call.method.algo_is_sparse:
        return
    known = getattr(call.ai.engines.get(call.method), "plan", None)
    if known is None or known() is not plan:
        call.ai.engines[call.method] = _EngineOnDemand(call, plan)
