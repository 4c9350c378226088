"""A job as every worker gets it: names and numbers that mean the same in any working folder."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from ringfold import _core
from ringfold._errors import UsageError
from ringfold._keywords import COUNTERS, GivenCounter
from ringfold._patterns import Patterns
from ringfold._request import make_request
from ringfold._stack import _anchored

# The Dealer describes its job in this form.
Facts: TypeAlias = dict[str, Any]

_VALUE_NAMES = {row[0]: row[5] for row in _core.list_options()}


@dataclass(frozen=True)
class Order:
    inputs: list[str]
    options: dict[str, Any]
    # The results record this command.
    command: str
    file_timeout_seconds: float

    def request(self, **changes: Any) -> _core.Request:
        return make_request(self.inputs, {**self.options, **changes})


def check_seconds(name: str, seconds: float) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise TypeError(f"{name} must be a number, not {seconds!r:.60}")
    if math.isnan(seconds) or seconds < 0:
        raise UsageError(f"{name} is {seconds}, but must be 0 or more seconds")
    return float(seconds)


def _absolute(option: str, value: Any) -> Any:
    kind = _VALUE_NAMES[option]
    # Counters are small enough to cross the network.
    if (kind != "FILE" and option not in COUNTERS) or isinstance(value, GivenCounter):
        return value
    if isinstance(value, Patterns) and value.path is not None and not value._record.get("name"):
        value = str(value.path)
    if isinstance(value, list):
        return [_absolute(option, item) for item in value]
    if not isinstance(value, str):
        raise TypeError(
            f"{option} must be a file that the workers can read, not a {type(value).__name__}: "
            "only names and counts cross the network"
        )
    scheme = "silx:" if value.startswith("silx:") else ""
    rest = value.removeprefix(scheme)
    names_a_file = kind == "FILE" or scheme or "::" in value
    if not names_a_file or not rest or rest.startswith("/"):
        return value
    # A Path would drop the slash that marks an output as a folder.
    return f"{scheme}{Path.cwd()}/{rest}"


def make_order(
    inputs: list[str], options: dict[str, Any], command: str, file_timeout_seconds: float
) -> Order:
    """`options` have been through `read_keywords`."""
    return Order(
        [name and _anchored(name) for name in inputs],
        {option: _absolute(option, value) for option, value in options.items()},
        command,
        file_timeout_seconds,
    )
