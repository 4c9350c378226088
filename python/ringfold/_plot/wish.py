"""What a caller asks of a picture."""

from typing import Any, NamedTuple


class Wish(NamedTuple):
    """These are the arguments of `Result.plot`, not yet checked."""

    kind: str | None = None
    frames: Any = None
    window: Any = None
    calibrant: Any = None
    against: str | None = None
