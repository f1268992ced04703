"""What one source heard on one day, in the journal's own terms: ids, and seconds since 1970."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from audiary.describing import Titles, added, is_programme
from audiary.duty import duty_cycle
from audiary.journal import rows
from audiary.journal.reader import Reader, Span
from audiary.views.diary.days import Zone, bounds

LONG_GAP = 300.0  # seconds; a shorter one does not interrupt a scene
PROMINENT_DB = 12.0  # a steady backdrop this far over the day's background sets the scene, as a fridge does not
SILENT_DB = -110.0  # no microphone is this quiet
SLIVER = 120.0  # seconds; a backdrop's edge that is nearer to a scene's does not cut the scene


class Unheard(NamedTuple):
    start: float
    end: float
    reason: str


class Backdrop(NamedTuple):
    start: float
    end: float
    sound: int | None
    level: float


class Piece(NamedTuple):
    """As much of a scene as lies in the day, between two long gaps, and on one side of a prominent backdrop's edge."""

    start: float
    end: float
    scene: int
    category: int
    heard: float  # seconds
    sounds: dict[int | None, float]  # seconds
    counts: dict[int | None, int]  # of occurrences
    backdrops: dict[int | None, float]  # seconds
    began_earlier: bool
    goes_on: bool


def without(span: Span, gaps: Iterable[Unheard]) -> list[Span]:
    """What is left of a span. The gaps come in order of start."""
    start, end = span
    left = []
    for gap in gaps:
        if gap.start < end and gap.end > start:
            left.append((start, gap.start))
            start = gap.end
    return [(a, b) for a, b in (*left, (start, end)) if b > a]


def joined(parts: Iterable[Unheard]) -> list[Unheard]:
    """An outage is reported in parts, and may have been erased as well, so those that touch are joined."""
    gaps: list[Unheard] = []
    for gap in sorted(parts):
        if gaps and gap.start <= gaps[-1].end + 0.01:
            last = gaps.pop()
            longer = max(last, gap, key=lambda each: each.end - each.start)
            gap = Unheard(last.start, max(last.end, gap.end), longer.reason)
        gaps.append(gap)
    return gaps


def length(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)


def shared(spans: Sequence[Span], stretches: Iterable[Span]) -> list[float]:
    """For each span, the seconds that the stretches fill."""
    ends, seconds = [end for _, end in spans], [0.0] * len(spans)
    for start, end in stretches:
        place = bisect_right(ends, start)
        while place < len(spans) and spans[place][0] < end:
            seconds[place] += min(end, ends[place]) - max(start, spans[place][0])
            place += 1
    return seconds


def kept_from(reader: Reader, source: rows.Source) -> float:
    """When the journal's account of a source starts: later than `first_heard`, once days have expired."""
    oldest = (row[1] for table in ("levels", "gaps") for row in reader.during(table, "end", None, None, source.name, 1))
    kept = min(oldest, default=source.last_heard.timestamp() if source.last_heard else math.inf)
    return max(kept, source.first_heard.timestamp()) if source.first_heard else kept


class Hearing:
    def __init__(self, reader: Reader, source: rows.Source, day: date, zone: Zone, titles: Titles) -> None:
        self.reader, self.source, self.day, self.zone = reader, source, day, zone
        self.bounds = bounds(day, zone)
        self.start, self.end = (moment.timestamp() for moment in self.bounds)
        self.gaps = joined(map(Unheard._make, self.rows("gaps", "reason")))
        self.minutes: list[tuple[float, float, float]] = self.rows("levels", "leq")
        self._minute_starts = [minute[0] for minute in self.minutes]
        self.cycle = duty_cycle([gap[:2] for gap in self.gaps if self.start < gap.start and gap.end < self.end])
        self.last_heard = source.last_heard.timestamp() if source.last_heard else self.start
        self.backdrops = [
            each for each in map(Backdrop._make, self.rows("backdrops", "sound, level")) if each.end > each.start
        ]
        self.masked: list[Span] = [row[:2] for row in self.rows("masked", "NULL")]
        # The sounds of the backdrops that set the scene.
        self.prominent = {
            each.sound
            for each in self.backdrops
            if is_programme(titles.sounds.get(each.sound or 0))
            or self.masked_seconds(each.start, each.end)
            or (self.background is not None and each.level >= self.background + PROMINENT_DB)
        }
        self.pieces = self._pieces()
        self.totals = reader.totals(source.name, [(self.start, self.end)])[0]
        self.alerts = reader.alerts(*self.bounds, source=source.name)

        signs = [minute[:2] for minute in self.minutes] + [(piece.start, piece.end) for piece in self.pieces]
        signs += [
            self.clip(alert.start.timestamp(), alert.end.timestamp())
            for alert in self.alerts
            if alert.reason != "absence"
        ]
        for last in False, True:
            ends = reader.during("occurrences", "end", *self.bounds, source.name, 1, last)
            signs += [self.clip(start, end) for _, start, end in ends]
        hull = min((start for start, _ in signs), default=0), max((end for _, end in signs), default=0)
        self.spans = without(hull, self.gaps)  # that were heard

    def clip(self, start: float, end: float) -> Span:
        return max(start, self.start), min(end, self.end)

    def rows(self, table: str, columns: str) -> list[Any]:
        """Start, end and `columns`, clipped to the day."""
        found = self.reader.during(table, f"end, {columns}", *self.bounds, self.source.name)
        return [(*self.clip(start, self.last_heard if end is None else end), *rest) for _, start, end, *rest in found]

    def scheduled(self, gap: Unheard) -> bool:
        """Whether it is a pause of the recorder's duty cycle, of which midnight may have cut some off."""
        if not self.cycle:
            return False
        seconds, at_midnight = gap.end - gap.start, gap.start == self.start or gap.end == self.end
        return self.cycle.explains(seconds) or (at_midnight and seconds < self.cycle.period)

    def masked_seconds(self, start: float, end: float) -> float:
        return shared([(start, end)], self.masked)[0]

    def sounds(self, spans: Iterable[Span]) -> list[dict[int | None, float]]:
        """For each span, the seconds of each sound."""
        return [{id: seconds for id, _, seconds in found} for found in self.reader.totals(self.source.name, spans)]

    def level(self, start: float, end: float, *, inner: bool = True) -> float | None:
        """A stretch's equivalent level, by default without the minutes that it shares with its neighbours."""
        first = max(bisect_right(self._minute_starts, start) - 1, 0)
        minutes = self.minutes[first : bisect_left(self._minute_starts, end)]
        if inner and len(whole := [each for each in minutes if start <= each[0] and each[1] <= end]) > 1:
            minutes = whole
        energy = heard = 0.0
        for a, b, leq in minutes:
            if (seconds := min(b, end) - max(a, start)) > 0:
                energy, heard = energy + seconds * 10 ** (leq / 10), heard + seconds
        return round(10 * math.log10(energy / heard), 1) if energy else None

    def usual_level(self, start: float, end: float) -> float | None:
        """The level that half of a stretch's minutes stay under."""
        minutes = self.minutes[bisect_left(self._minute_starts, start) : bisect_left(self._minute_starts, end)]
        return median(leq for _, _, leq in minutes) if minutes else self.level(start, end)

    @cached_property
    def background(self) -> float | None:
        """The level that nine minutes in ten reach, digital silence aside."""
        levels = sorted(leq for _, _, leq in self.minutes if leq > SILENT_DB)
        return levels[len(levels) // 10] if levels else None

    def _pieces(self) -> list[Piece]:
        long_gaps = [gap for gap in self.gaps if gap.end - gap.start >= LONG_GAP and not self.scheduled(gap)]
        edges = [edge for each in self.backdrops if each.sound in self.prominent for edge in each[:2]]
        pieces = []
        for _, began, ended, *ids in self.reader.during("scenes", "end, id, category", *self.bounds, self.source.name):
            start, end = self.clip(began, ended or self.last_heard)
            for first, last in without((start, end), long_gaps):
                for a, b in pairwise([first, *(it for it in edges if first + SLIVER < it < last - SLIVER), last]):
                    if heard := length(without((a, b), self.gaps)):
                        earlier, goes_on = a == self.start > began, b == end and (ended is None or ended > end)
                        under = added(
                            {it.sound: min(it.end, b) - max(it.start, a)}
                            for it in self.backdrops
                            if it.start < b and it.end > a
                        )
                        pieces.append(Piece(a, b, ids[0], ids[1], heard, {}, {}, under, earlier, goes_on))
        totals = self.reader.totals(self.source.name, [(piece.start, piece.end) for piece in pieces])
        return [
            piece._replace(sounds={id: time for id, _, time in found}, counts={id: count for id, count, _ in found})
            for piece, found in zip(pieces, totals, strict=True)
        ]
