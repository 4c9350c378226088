"""Judges whether inputs that come for the first time are worth a plan.

A plan costs more than a call in pyFAI, even one that makes its matrix anew, unless pyFAI also has
to work out where the pixels lie. So it has to be used again to pay off.
"""

from collections import deque
from typing import Any

import numpy as np

from ringfold._accelerate._call import Call
from ringfold.compat._plan_cache import MOST_PLANS

# Inputs that were refused a plan get one with this call, and a plan has paid off by then.
CALLS_TO_PAY_OFF = 4
# Up to this size, a wasted plan costs hundredths of a second.
_MOST_PIXELS_OF_A_SMALL_FRAME = 1 << 19


def _has_clients_mask(call: Call) -> bool:
    """A detector's gaps stay, but any other mask may be another one with the next frame."""
    if "mask" not in call.images or call.arguments["mask"] is not None:
        return "mask" in call.images
    gaps = call.ai.detector.calc_mask()
    return gaps is None or not np.array_equal(gaps, call.images["mask"])


class Payoff:
    def __init__(self) -> None:
        self.pyfai_starts_afresh = True
        self._last_requests: deque[dict[str, Any]] = deque(maxlen=MOST_PLANS)
        # Both count the plans since the last one that paid off.
        self._plans_for_requests = 0
        self._plans_for_changes = 0
        self._has_paid_off = False

    def paid_off(self) -> None:
        self._plans_for_requests = self._plans_for_changes = 0
        self._has_paid_off = True

    def favours_a_plan(self, call: Call, request: dict[str, Any], has_own_geometry: bool) -> bool:
        """`request` is all of the call but its images."""
        is_new_request = request not in self._last_requests
        if is_new_request:
            self._last_requests.append(request)
        starts_afresh, self.pyfai_starts_afresh = self.pyfai_starts_afresh, False
        is_small = call.frame.size <= _MOST_PIXELS_OF_A_SMALL_FRAME
        # pyFAI's loop would be over before a plan for the first of many masks had been paid for.
        if not (is_small or self._has_paid_off) and _has_clients_mask(call):
            return False
        if has_own_geometry and (starts_afresh or (is_new_request and is_small)):
            return True
        # A histogram needs no matrix, so one that is called only once would pay for it in vain.
        if not (has_own_geometry or is_small or call.method.algo_is_sparse):
            return False
        if is_new_request:
            self._plans_for_requests += 1
            return self._plans_for_requests <= MOST_PLANS
        # The mask, another image or the geometry has changed, and may do so with each frame.
        self._plans_for_changes += 1
        return self._plans_for_changes <= (2 if is_small else int(self._has_paid_off))
