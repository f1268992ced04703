"""Telling once that a source keeps cutting out, and not of each break."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from audiary.sources.items import Audio, Down, Item, Lost, Patchy, StillDown, Up
from audiary.wall import steady
from audiary_pipeline.units import RATE

BREAKS = 3  # in a row, each after a short run, that make a source patchy. More means more events before it is noticed
SHORT_SECONDS = 300  # of audio between two breaks. Raising it counts steadier sources as patchy, and for longer
OUTAGE_SECONDS = 30  # for which a patchy source may be away before it is down. Raising it delays that news


def with_cutouts(items: Iterable[Item], now: Callable[[], float] = steady) -> Iterator[Item]:
    """Add `Patchy`, and keep back the `Down` and `Up` of a patchy source's short breaks."""
    runs: deque[float] = deque(maxlen=BREAKS)  # seconds
    heard, patchy = 0.0, False
    kept: tuple[float, Down] | None = None  # with when it came
    for item in items:
        if isinstance(item, Down | Lost) and heard:
            runs.append(heard)
            heard = 0.0
            if not patchy and len(runs) == BREAKS and max(list(runs)[1:]) < SHORT_SECONDS:
                patchy = True
                yield Patchy(f"it keeps cutting out ({item.reason})")
        elif isinstance(item, Audio):
            heard += len(item.samples) / RATE
            if patchy and heard >= SHORT_SECONDS:
                patchy = False
                yield Patchy(None)
        if isinstance(item, Down) and patchy:
            kept = kept or (now(), item)
            yield StillDown(item.reason)
        elif isinstance(item, Up) and kept:
            kept = None
        else:
            if kept and now() - kept[0] > OUTAGE_SECONDS:
                yield kept[1]
                kept = None
            yield item
