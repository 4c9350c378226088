"""pyFAI's error models."""

import enum
from typing import Any

from ringfold._errors import UsageError


class ErrorModel(enum.IntEnum):
    """With pyFAI's numbers, so that its members and these compare equal."""

    NO = 0
    VARIANCE = 1
    POISSON = 2
    AZIMUTHAL = 3
    HYBRID = 4

    def as_str(self) -> str:
        return self.name.lower()

    @property
    def do_variance(self) -> bool:
        return self != ErrorModel.NO

    @property
    def poissonian(self) -> bool:
        return self in (ErrorModel.POISSON, ErrorModel.HYBRID)


def _parse(value: Any) -> ErrorModel:
    if value is None or (isinstance(value, str) and value.lower() == "none"):
        return ErrorModel.NO
    for model in ErrorModel:
        # pyFAI takes any start of a name, such as "azim".
        if model.name.startswith(value.upper()) if isinstance(value, str) else model == value:
            return model
    names = ", ".join(model.as_str() for model in ErrorModel)
    raise UsageError(f"the error model {value!r:.60} is unknown; these are known: {names}")


def read_error_model(value: Any, has_variance: bool) -> ErrorModel:
    """As in pyFAI, a variance takes the place of a named model."""
    model = _parse(value)
    if model == ErrorModel.VARIANCE and not has_variance:
        raise UsageError("the error model 'variance' needs a variance")
    return ErrorModel.VARIANCE if has_variance else model
