"""A tap sees one source's samples and events, and may add events.

Every tap finishes a step before any tap takes the next, so the order of the taps does not matter. For each block the
steps are `on_samples`, `on_ticks`, `amend`, `on_events` and `report`. What a tap reports goes through the last three
steps in turn, so all taps see it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from audiary.journal.reader import Reader
from audiary.modes import Modes
from audiary.settings import Settings
from audiary.sources.clock import StreamClock
from audiary.sources.items import Samples
from audiary.tagger.yamnet import Yamnet
from audiary_pipeline.arrays import Floats
from audiary_pipeline.events import Alert, Event, Occurrence
from audiary_pipeline.settings import EngineSettings, Room

Events = list[Event[Any]]  # timed in seconds of the stream or, as the daemon's own events are, by UTC datetimes


class EngineView(Protocol):
    """The part of `Engine` that a tap may use."""

    @property
    def seconds(self) -> float: ...

    @property
    def going_on(self) -> list[Occurrence[float]]: ...

    @property
    def backdrop(self) -> Occurrence[float] | None: ...

    @property
    def undecided_since(self) -> float: ...

    @property
    def playing(self) -> Collection[str | None]: ...

    def last_heard(self, sounds: Collection[int], before: float, least_db: float) -> float: ...

    def last_settled(self, sounds: Collection[int]) -> float: ...


@dataclass(kw_only=True)
class TapContext:
    """All that a tap is given. Its station keeps it up to date."""

    source: str
    settings: Settings
    engine_settings: EngineSettings  # with the source's own calibration
    state: Path | None  # None if nothing is to be kept
    reader: Reader  # which lags behind the events
    names: Mapping[int, str]  # of the sounds, with the events that the tap is seeing already applied
    modes: Modes
    model: Yamnet | None
    clock: StreamClock
    engine: EngineView
    rooms: Sequence[Room]  # a lone source has one, with no name
    muted: bool = False  # the ticks are of digital silence, and not of the room
    deaf: Collection[str] = ()  # the rooms that are not heard in the present block, although others are

    def is_away(self, seconds: float, room: str | None) -> bool:
        """At this stream time."""
        modes = self.modes
        return modes.may_be_away and modes.is_away(self.clock.utc(seconds).timestamp(), self.source, room)


class Tap:
    """Override what you need. Calls come from the station's one thread, so they must be quick.

    `start` is in seconds of the stream, and jumps at a gap. A block is 100 ms when live, and longer from a file.
    """

    needs_samples = False  # an import hands over samples only if some tap needs them

    @property
    def hindrances(self) -> Mapping[str, bool]:
        """What a backdrop keeps it from doing, in words that stay the same, and whether that is worth a notification.

        The status shows them all. Those that are worth it make the source impaired.
        """
        return {}

    def on_samples(self, samples: Samples, start: float) -> None:
        """[rooms, samples], at 16 kHz."""

    def on_ticks(self, ticks: Floats, start: float) -> None:
        """[ticks, rooms, values], with one or more ticks, laid out as in `features.layout`."""

    def on_down(self, now: datetime) -> Events:
        """Called often while a live source is muted, or down with stream time standing still. Return new events."""
        return []

    def amend(self, alert: Alert[float]) -> Alert[float]:
        """Fill in a field that no other tap's `amend` reads or sets."""
        return alert

    def on_events(self, events: Events) -> None:
        """Called after every block, gap and command, even with no events."""

    def report(self) -> Events:
        """Return the tap's own new events."""
        return []

    def erase(self, start: float, end: float) -> None:
        """Drop whatever is held of this stretch."""

    def close(self) -> Events:
        return []
