"""What a part of the daemon may see of one source."""

from typing import Any

from audiary.sources.items import Samples
from audiary_pipeline.arrays import Floats
from audiary_pipeline.events import Event

Events = list[Event[Any]]  # timed in seconds of the stream or, as the daemon's own events are, by UTC datetimes


class Tap:
    """Override what you need. Calls come one at a time and in this order for each block, so they must be quick.

    `start` is in seconds of the stream, and jumps at a gap. A block is 100 ms when live, and longer from a file.
    """

    needs_samples = False  # an import hands over samples only if some tap needs them

    def on_samples(self, samples: Samples, start: float) -> None:
        """16 kHz mono."""

    def on_ticks(self, ticks: Floats, start: float) -> None:
        """One or more rows, as in `features.layout`."""

    def on_events(self, events: Events) -> Events:
        """Return what is to be journalled. Called after every block, gap and command, even with no events."""
        return events

    def close(self) -> Events:
        return []
