"""Hearing again the stretches of an imported recording whose occurrences a damaged journal lost."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from audiary import events as ev
from audiary.analysis.plan import Recording
from audiary.analysis.ticks import Block, Needs, read_ticks
from audiary.journal.fold import DAMAGED, SEAMLESS
from audiary.journal.reader import Reader
from audiary.journal.rows import ImportedFile
from audiary.sources.items import Notice
from audiary.station.station import Station
from audiary_pipeline.units import TICK, TICKS_PER_SECOND

# The journal still has these for that time, and must not get them twice.
NOT_LOST = (ev.Gap, ev.Level, ev.Alert, ev.EpisodeEnded, ev.SceneEvent, ev.SceneWithdrawn, ev.BackdropEvent, ev.Masked)


def lost_stretches(reader: Reader, file: ImportedFile) -> list[tuple[datetime, datetime]]:
    end = file.start + timedelta(seconds=file.seconds)
    gaps = (gap for gap in reader.gaps(file.start, end, source=file.source) if gap.reason == DAMAGED)
    stretches = ((max(gap.start, file.start), min(gap.end, end)) for gap in gaps)
    return [(first, last) for first, last in stretches if (last - first).total_seconds() >= SEAMLESS / 2]


def hear_again(
    station: Station, recording: Recording, needs: Needs, began: datetime, start: datetime, end: datetime
) -> Iterator[ev.Event]:
    """`began` is when the recording did. The station must have nothing open, and has nothing open afterwards."""
    station.fill_in(start, DAMAGED)
    until = station.engine.seconds + (end - start).total_seconds()
    for item in read_ticks(recording, needs, (start - began).total_seconds()):
        if (left := int((until - station.engine.seconds) * TICKS_PER_SECOND)) <= 0:
            break
        if isinstance(item, Block):
            ticks = item.ticks[:left]
            station.hear_ticks(ticks, len(ticks) * TICK)
        elif not isinstance(item, Notice):
            station.gap(item.seconds, item.reason)
    station.settle()
    return (event for event in station.take(save=False)[0] if not isinstance(event, NOT_LOST))
