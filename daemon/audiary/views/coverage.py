"""How much of a time was heard, since a sound that was not heard must not be taken for one that did not happen."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from audiary.journal import rows
from audiary.journal.reader import Reader, Span, utc
from audiary.views.diary.days import Zone, day_of
from audiary.views.diary.hearing import Unheard, joined, kept_from, shared, without

LAG = 120.0  # seconds by which the journal may be behind a source that is listening


class Coverage(NamedTuple):
    """Seconds of a span. The first two add up to the part of it that is past."""

    heard: float
    not_heard: float
    masked: float  # of those that were heard


def coverage(reader: Reader, source: rows.Source, spans: Sequence[Span], now: float) -> list[Coverage]:
    """For each of the spans, which are in order and do not overlap."""
    if not spans:
        return []
    last = source.last_heard.timestamp() if source.last_heard else 0.0
    now = last if now - last < LAG else now
    ends = utc(spans[0][0]), utc(spans[-1][1])
    gaps = joined(Unheard(*row[1:]) for row in reader.during("gaps", "end, reason", *ends, source.name))
    oldest = [row[1] for row in reader.during("occurrences", "end", None, None, source.name, 1)]
    heard = shared(spans, without((min([kept_from(reader, source), *oldest]), last), gaps))
    masked = shared(spans, (row[1:] for row in reader.during("masked", "end", *ends, source.name)))
    return [
        Coverage(seconds, max(min(end, now) - start - seconds, 0.0), min(drowned, seconds))
        for (start, end), seconds, drowned in zip(spans, heard, masked, strict=True)
    ]


def last_day(source: rows.Source, zone: Zone) -> date | None:
    """A recording that ends at 24:00 holds nothing of the next day."""
    return source.last_heard and day_of(source.last_heard - timedelta(seconds=1), zone)
