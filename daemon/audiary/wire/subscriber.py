"""Events for a part of the same process, which can never hold up the daemon."""

import contextlib
import logging
import queue
import threading
from collections.abc import Callable

from audiary.events import Event

log = logging.getLogger(__name__)

QUEUED_EVENTS = 10_000


class Subscriber:
    """Calls back on a thread of its own. One that falls behind loses its oldest events, and sees a jump in `seq`."""

    def __init__(self, callback: Callable[[Event], object]) -> None:
        self._callback = callback
        self._queue: queue.Queue[Event | None] = queue.Queue(QUEUED_EVENTS)
        self.thread = threading.Thread(target=self._run, name="subscriber", daemon=True)
        self.thread.start()

    def put(self, event: Event | None) -> None:
        """None ends the thread, after what is queued."""
        while True:
            try:
                return self._queue.put_nowait(event)
            except queue.Full:
                with contextlib.suppress(queue.Empty):
                    self._queue.get_nowait()

    def _run(self) -> None:
        while (event := self._queue.get()) is not None:
            try:
                self._callback(event)
            except Exception:
                log.exception("A subscriber failed on event %d", event.seq)
