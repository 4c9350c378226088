"""Takes one call to ringfold or, failing that, to pyFAI."""

import inspect
from collections.abc import Callable
from typing import Any

from pyFAI.io import save_integrate_result

from ringfold._accelerate._call import Fallback, read_call
from ringfold._accelerate._engines import left_unbuilt, offer_engine
from ringfold._accelerate._memory import Memory, NotWorthAPlan, memory_of
from ringfold._accelerate._pixel_checks import check_frame, check_sums
from ringfold._accelerate._results import make_result
from ringfold._errors import DataWarning, NoPixelsError


def _run_here(kind: str, arguments: dict[str, Any], memory: Memory) -> Any:
    call = read_call(kind, arguments)
    check_frame(call)
    plan = memory.plan_for(call)
    sums = plan.fold(call)
    check_sums(call, sums)
    result = make_result(call, sums)
    offer_engine(call, plan)
    memory.leave_traces(call)
    return result


def _reason(error: Exception) -> str:
    if isinstance(error, Fallback):
        return str(error)
    if isinstance(error, NoPixelsError):
        return "masks or ranges that leave no pixel"
    return f"input that ringfold does not take ({type(error).__name__})"


def dispatch(
    kind: str,
    original: Callable[..., Any],
    signature: inspect.Signature,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    count: Callable[[str | None], None],
) -> Any:
    arguments: dict[str, Any] = {}
    try:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = bound.arguments
        ai = arguments["self"]
        memory = memory_of(ai)
        memory.follow(ai, arguments["data"].shape, arguments["polarization_factor"])
        is_cake = kind == "integrate2d"
        default = ai.DEFAULT_METHOD_2D if is_cake else ai.DEFAULT_METHOD_1D
        # Resolved once, since pyFAI logs each method that it replaces.
        method = ai._normalize_method(arguments["method"], dim=2 if is_cake else 1, default=default)
        arguments["method"] = kwargs["method"] = method
        result = _run_here(kind, arguments, memory)
    except DataWarning:
        raise
    except Exception as error:
        # Whatever is wrong with the input, pyFAI says so in its own way.
        count(_reason(error))
        if isinstance(error, NotWorthAPlan):
            # With safe=False, pyFAI would use the matrix of other inputs.
            kwargs["safe"] = True
    else:
        count(None)
        if arguments.get("filename") is not None:
            save_integrate_result(arguments["filename"], result)
        return result
    with left_unbuilt():
        return original(*args, **kwargs)
