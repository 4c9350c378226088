"""What is remembered of an integrator: its state and its plans.

None of it lies in the integrator, where pickles and copies would take it along.
"""

import re
import weakref
from dataclasses import dataclass, field, replace
from typing import Any

from ringfold._accelerate._call import Call, Fallback
from ringfold._accelerate._payoff import CALLS_TO_PAY_OFF, Payoff
from ringfold._accelerate._plans import Plan, check_matrix_fits, make_plan, own_geometry_fits
from ringfold._errors import Error
from ringfold._forks import ProcessLock
from ringfold._pyfai_geometry import DetectorState, capture_detector
from ringfold.compat._detector_contents import detector_contents, leaves
from ringfold.compat._plan_cache import PlanCache, Snapshot

_PLACEMENT = ("dist", "poni1", "poni2", "rot1", "rot2", "rot3", "wavelength", "chiDiscAtPi")
# These are read in other ways, but for the last, which pyFAI only fills in.
_NOT_GEOMETRY = re.compile(r"_?(shape|mask|flat|dark|dummy|delta_dummy|pixel_corners|pixel_edges)")


class NotWorthAPlan(Fallback):
    pass


@dataclass(eq=False)
class _Candidate:
    """Inputs that have been seen, with their plan once that is worth making."""

    images: dict[str, Any]
    # While it is held here, no other copy of the detector's mask can get its id.
    detector_mask: dict[str, Any]
    calls: int = 0
    plan: Plan | None = None
    refusal: str | None = None
    lock: ProcessLock = field(default_factory=ProcessLock)


def _geometry_of(ai: Any, frame_shape: Any) -> dict[str, Any]:
    contents = detector_contents(ai.detector)
    state = {name: value for name, value in contents.items() if not _NOT_GEOMETRY.match(name)}
    # The first call gives a detector without a shape that of the frame.
    state["shape"] = tuple(ai.detector.shape or frame_shape)
    state |= {name: float(getattr(ai, name) or 0) for name in _PLACEMENT}
    state |= {"spline's solid angle": ai.correct_SA_spline, "parallax": ai.parallax}
    return state | dict(leaves("parallax sensor", getattr(ai.parallax, "sensor", None), True))


class Memory:
    def __init__(self) -> None:
        self._lock = ProcessLock()
        self._candidates: PlanCache[_Candidate] = PlanCache()
        self._geometry = Snapshot({})
        # A table of corners is too large to compare with each call, and pyFAI only replaces it.
        self._corners: Any = None
        self._detector_mask = Snapshot({})
        self._grid: list[DetectorState | None] = []
        self._payoff = Payoff()
        self._polarization_due: tuple[Any, ...] = ()

    def free_plans(self) -> None:
        self._candidates.clear()
        self._payoff.pyfai_starts_afresh = True

    def follow(self, ai: Any, frame_shape: Any, polarization_factor: Any) -> None:
        """Resets what a change has made stale, since pyFAI itself misses some changes."""
        mask = {"mask": ai.detector.mask}
        with self._lock:
            geometry, corners = _geometry_of(ai, frame_shape), ai.detector._pixel_corners
            # pyFAI fills in an absent table when it first needs one.
            has_other_corners = self._corners is not None and corners is not self._corners
            self._corners = corners
            if has_other_corners or not self._geometry.matches(geometry):
                if self._geometry:
                    ai.reset(collect_garbage=False)
                self._geometry, self._grid = Snapshot(geometry), []
            if not self._detector_mask.matches(mask):
                if self._detector_mask:
                    ai.engines.clear()
                self._detector_mask = Snapshot(mask)
            due, self._polarization_due = self._polarization_due, ()
        if polarization_factor is None:
            self._polarization_due = due
        elif polarization_factor is True and due and due[0] == self._polarization_marks(ai):
            ai.polarization(*due[1:])

    @staticmethod
    def _polarization_marks(ai: Any) -> tuple[int, int]:
        """They change with a reset, and with any polarization that pyFAI works out."""
        return id(ai._cached_array), id(ai._cached_array.get(ai._LAST_POLARIZATION))

    def leave_traces(self, call: Call) -> None:
        """From a call, pyFAI learns the frames' shape and what polarization_factor=True means."""
        ai, shape = call.ai, call.binning.shape
        if ai.detector.shape is None:
            ai.detector.shape = shape
        if call.polarization is not None:
            self._polarization_due = self._polarization_marks(ai), shape, call.polarization

    def _regular_grid(self, detector: Any) -> DetectorState | None:
        with self._lock:
            if not self._grid:
                self._grid = [_regular_grid(detector)]
            return self._grid[0]

    def _is_worth_a_plan(
        self, call: Call, request: dict[str, Any], calls: int, has_own_geometry: bool
    ) -> bool:
        if calls > 1:
            return calls >= CALLS_TO_PAY_OFF
        with self._lock:
            return self._payoff.favours_a_plan(call, request, has_own_geometry)

    def _candidate_for(self, call: Call, request: dict[str, Any]) -> _Candidate:
        given = dict(call.images)
        kept: dict[str, Any] = {}
        if call.arguments["mask"] is None and given.pop("mask", None) is not None:
            # `follow` has compared it with this copy, and once is enough.
            kept = self._detector_mask
        return self._candidates.job_for(
            request | given | {"detector's mask": id(kept) if kept else None},
            lambda copies: _Candidate({name: copies[name] for name in given} | kept, kept),
        )

    def plan_for(self, call: Call) -> Plan:
        request = call.options | {
            "binning": call.binning._replace(units=()),
            "solid angle": call.solid_angle_order,
            "polarization": call.polarization,
            "rejects": call.kind,
        }
        candidate = self._candidate_for(call, request)
        with candidate.lock:
            candidate.calls += 1
            if candidate.plan is not None:
                if candidate.calls >= CALLS_TO_PAY_OFF:
                    self._payoff.paid_off()
                return candidate.plan
            if candidate.refusal:
                raise Fallback(candidate.refusal)
            grid = self._regular_grid(call.ai.detector)
            if not own_geometry_fits(call, grid):
                grid = None
                check_matrix_fits(call)
            if not self._is_worth_a_plan(call, request, candidate.calls, grid is not None):
                raise NotWorthAPlan("inputs that have not yet come often enough for a plan")
            try:
                candidate.plan = make_plan(replace(call, images=candidate.images), grid)
            except (Fallback, Error) as error:
                candidate.refusal = str(error)
                raise Fallback(candidate.refusal) from None
            return candidate.plan


def _regular_grid(detector: Any) -> DetectorState | None:
    if detector.spline is not None or not (detector.uniform_pixel and detector.IS_FLAT):
        return None
    try:
        state = capture_detector(detector)
    except Error:
        return None
    return state if state.corners is None else None


# By the integrator's id, since it has no hash.
_memories: dict[int, tuple[Memory, Any]] = {}


def memory_of(ai: Any) -> Memory:
    key = id(ai)
    if key not in _memories:
        _memories.setdefault(key, (Memory(), weakref.ref(ai, lambda _: _memories.pop(key, None))))
    return _memories[key][0]


def free_plans(ai: Any) -> None:
    if known := _memories.get(id(ai)):
        known[0].free_plans()


def forget_all() -> None:
    _memories.clear()
