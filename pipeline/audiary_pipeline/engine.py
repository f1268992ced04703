"""The engine: blocks of one source in, events out."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from audiary_pipeline.events import Event
from audiary_pipeline.settings import EngineSettings

IdKind = Literal["sound", "scene", "category", "group"]
Events = list[Event[float]]


class Pending(Protocol):
    def result(self) -> Any: ...


class Engine:
    """Not thread-safe: one thread calls everything."""

    seconds: float  # stream time, gaps included
    learning_seconds_left: float

    def __init__(
        self,
        settings: EngineSettings,
        *,
        new_id: Callable[[IdKind], int] | None = None,
        submit: Callable[..., Pending] | None = None,
        saved: bytes | None = None,
    ) -> None:
        """`submit` is like `Executor.submit` and runs refits; with none they run in place. `saved` is from `save`."""
        raise NotImplementedError

    def feed(self, samples: NDArray[np.float32]) -> Events:
        """Take any number of 16 kHz mono samples. Waits if a refit is due and late."""
        raise NotImplementedError

    def feed_ticks(self, ticks: NDArray[np.float32]) -> Events:
        """The same for a caller that runs `FrontEnd` itself."""
        raise NotImplementedError

    def gap(self, seconds: float, reason: str) -> Events:
        """Skip time that was not heard, and report it."""
        raise NotImplementedError

    def pause(self) -> Events:
        """Close the open occurrence at once, because the source went down. `gap` follows when its length is known."""
        raise NotImplementedError

    def close(self) -> Events:
        """Refit once more, and end the open occurrence and scene. `save` still works afterwards."""
        raise NotImplementedError

    def save(self) -> bytes:
        """All that was learned and the stream time, with no pickle. Nothing is open in an engine made from it."""
        raise NotImplementedError

    def name(self, kind: Literal["sound", "category"], id: int, name: str | None) -> None:
        """What has a name is never dropped, nor merged with what has another."""
        raise NotImplementedError

    def ignore(self, sound: int, ignored: bool = True) -> Events:
        """An ignored sound is still recognised, but is never key or unusual."""
        raise NotImplementedError

    def merge(self, sound: int, into: int) -> Events:
        raise NotImplementedError

    def forget(self, sound: int) -> Events:
        raise NotImplementedError

    def teach(self, examples: list[NDArray[np.float32]], name: str) -> tuple[int, Events]:
        """Learn a sound from recordings of it (16 kHz mono), or add them to the sound of that name."""
        raise NotImplementedError

    def erase(self, start: float, end: float) -> Events:
        """Drop all that was kept from this stretch of stream time, and never mention it again."""
        raise NotImplementedError
