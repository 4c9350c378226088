"""Whom a job tells how it is going."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Observer:
    on_warning: Callable[[str], None]
    # Says what is being waited for.
    notify: Callable[[str], None]
    # Finished frames, all frames, and frames a second.
    progress: Callable[[int, int, float], None]
    _warned: set[str] = field(default_factory=set)

    def warn(self, text: str) -> None:
        """Once, however many workers say it."""
        if text not in self._warned:
            self._warned.add(text)
            self.on_warning(text)
