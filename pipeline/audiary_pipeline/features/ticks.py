"""The front end: blocks of samples in, a row for each tick out."""

from audiary_pipeline.features.layout import Floats
from audiary_pipeline.features.stream import Stream
from audiary_pipeline.units import TICK


class FrontEnd(Stream):
    """`push` returns [ticks, WIDTH], laid out as in `layout`, and the same bits whatever the block sizes."""

    def __init__(self) -> None:
        super().__init__(by_frame=False)

    def flush(self) -> Floats:
        """Complete the last whole tick, so that n samples give n // TICK ticks in all, and start afresh."""
        return self._finish(self._held // TICK)
