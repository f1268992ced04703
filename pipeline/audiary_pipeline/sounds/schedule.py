"""Says when a refit is due, and holds the one that is under way."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from audiary_pipeline.sounds.refit import Snapshot, refit

# The wait between refits is half of the time heard, within two limits. It is shorter while there is much to learn.
LEAST_SECONDS = 20.0  # seconds of the shortest wait. Higher finds the first sounds later
MOST_SECONDS = 600.0  # seconds of the longest wait. Higher saves time, and finds new sounds later
CURIOUS_SECONDS = 50.0  # seconds of the longest wait while there is much to learn. Higher does the same
UNEXPLAINED_SECONDS = (
    15.0  # of no known sound since the last refit, that show there is much to learn. Higher refits less often
)
YOUNG_SECONDS = 600.0  # seconds heard, until which there is always much to learn. Higher costs more at the start


class Pending(Protocol):
    def result(self) -> Any: ...


class _Done(NamedTuple):
    value: Any

    def result(self) -> Any:
        return self.value


class Schedule:
    def __init__(self, window_minutes: float, submit: Callable[..., Pending] | None) -> None:
        self.pending: Pending | None = None
        self.began = 0.0  # the time heard at the last snapshot
        self._most = min(MOST_SECONDS, 60 * window_minutes / 3)  # so that the window is relabelled before it settles
        self._submit = submit or (lambda function, argument: _Done(function(argument)))

    def is_due(self, heard: float, unexplained: float) -> bool:
        wait = min(max(self.began / 2, LEAST_SECONDS), self._most)
        if unexplained >= UNEXPLAINED_SECONDS or heard < YOUNG_SECONDS:
            wait = min(wait, CURIOUS_SECONDS)
        return heard - self.began >= wait

    def begin(self, snapshot: Snapshot, heard: float) -> None:
        self.began = heard
        self.pending = self._submit(refit, snapshot)

    def discard(self) -> None:
        """A refit under way knows nothing of what the user just did, so another starts on the next beat."""
        if self.pending:
            self.pending, self.began = None, -math.inf
