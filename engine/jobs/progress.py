"""Progress, as stages that each own a share of the whole."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Callable

Listener = Callable[[float, str], None]


class Progress:
    """Tells a listener the fraction done, and keeps the seconds that each stage took."""

    def __init__(self, listener: Listener | None = None) -> None:
        self._listener = listener
        self._start = self._end = 0.0
        self._text = ""
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str, text: str, until: float) -> Iterator[None]:
        """A stage that runs from where the last one ended to the fraction `until`."""
        self._start, self._end, self._text = self._end, max(until, self._end), text
        self.advance(0.0)
        began = time.perf_counter()
        yield
        self.seconds[name] = round(time.perf_counter() - began, 3)
        self.advance(1.0)

    def advance(self, fraction: float, text: str = "") -> None:
        """Report a fraction of the current stage."""
        self._text = text or self._text
        if self._listener:
            self._listener(self._start + fraction * (self._end - self._start), self._text)
