"""The queue by which other threads reach a station."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

Owner = TypeVar("Owner")
T = TypeVar("T")


class Closed(Exception):
    """The station has ended, and the command was not run."""


class Commands(Generic[Owner]):
    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._waiting: deque[tuple[Callable[[Owner], Any], Future[Any]]] = deque()
        self._closed = False
        self._closing = threading.Lock()  # so that no command arrives after the last was turned away

    def ask(self, command: Callable[[Owner], T]) -> T:
        """From another thread: wait for the command to be run, and return or raise what it did."""
        done: Future[T] = Future()
        with self._closing:
            if self._closed:
                raise Closed
            self._waiting.append((command, done))
        return done.result()

    def serve(self) -> None:
        """Run the commands that wait. The owner's thread calls this between blocks."""
        while self._waiting:
            command, done = self._waiting.popleft()
            try:
                done.set_result(command(self._owner))
            except Exception as error:
                done.set_exception(error)

    def close(self) -> None:
        with self._closing:
            self._closed = True
        while self._waiting:
            self._waiting.popleft()[1].set_exception(Closed())
