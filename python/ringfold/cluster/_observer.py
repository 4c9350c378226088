"""Whom a job tells how it is going."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Observer:
    on_warning: Callable[[str], None]
    # Says what is being waited for.
    notify: Callable[[str], None]
    # It takes the finished frames and all frames.
    progress: Callable[[int, int], None]
    _warned: set[str] = field(default_factory=set)

    def warn(self, text: str) -> None:
        """Passes on each text once, however many workers say it."""
        if text not in self._warned:
            self._warned.add(text)
            self.on_warning(text)

    def warn_of_all(self, texts: list[str]) -> None:
        for text in texts:
            self.warn(text)
