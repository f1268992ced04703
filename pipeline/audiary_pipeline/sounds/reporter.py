"""Makes the events that bring a subscriber's occurrences and backdrops into line with a decoder's spans.

Invariant: `told` holds exactly what the events so far say of the window.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import asdict

from audiary_pipeline import events as e
from audiary_pipeline.hearing.rooms import STAGGER
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.settings import Room
from audiary_pipeline.sounds.decoder import Decoder, Span

Events = list[e.Event[float]]

SLACK = 2.0  # seconds by which an open occurrence may turn out to have begun earlier, and not be started again
UNCHANGED = 8  # occurrences in a row that part two revisions. Higher sends fewer, larger events


class Told(NamedTuple):
    end: float
    sound: int
    room: int
    checked: bool = False  # by the user, so no hindsight changes it


class Reporter:
    def __init__(
        self,
        shows: Callable[[Span], bool],
        announce: Callable[[int, float], Events],
        occurrences: Callable[[list[Span]], list[e.Occurrence[float]]],
        backdrop_seconds: float,
        rooms: Sequence[Room],
    ) -> None:
        self._rooms = rooms
        self._shows, self._announce, self._occurrences, self._long = shows, announce, occurrences, backdrop_seconds
        self.told: dict[float, Told] = {}  # the occurrences that have ended, by their start
        self.open: list[Span] = []  # those that have not
        self.backdrop: Span | None = None
        self.backdrops: list[Span] = []  # of the window, that have ended
        self.stale = False  # others have changed the journal, so the next hindsight says everything again
        self.since = 0.0  # the start of the open backdrop, as it was told
        self._seen = 0  # of the decoder's ended spans

    def follow(self, decoder: Decoder, events: Events) -> None:
        """Call after each segment."""
        for span in decoder.ended[self._seen :]:
            if span is self.backdrop:
                events += self._end_backdrop(span.end)
            elif span in self.open or self._is_occurrence(span):
                events += self._start(span) + self._end(span)
        self._seen = len(decoder.ended)
        for span in decoder.open:
            if span not in self.open and self._is_occurrence(span):
                events += self._start(span)

    def beat(self, decoder: Decoder, now: float) -> Events:
        """A span that has gone on for long becomes the backdrop. There is one at a time: a programme, or the latest."""
        long = max(
            filter(self._is_long, decoder.open),
            key=lambda span: (span.kind is e.Kind.PROGRAMME, span.start),
            default=None,
        )
        if long is None or long is self.backdrop:
            return []
        events = self._end(long) if long in self.open else []
        return events + self._start_backdrop(long, now) + self._revise({**self.told}, [], now)

    def revise(self, decoder: Decoder, since: float, now: float) -> Events:
        """`decoder` has gone over the window, which starts at `since`, and replaces the one that was followed."""
        events: Events = []
        going_on = {(span.sound, span.room): span for span in decoder.open}
        for span in self.open.copy():
            heir = going_on.get((span.sound, span.room))
            if heir and span.start - SLACK <= heir.start <= span.end and heir.end > span.start:
                heir.start, self.open[self.open.index(span)] = span.start, heir
            else:
                events += self._end(span)
        if old := self.backdrop:
            heir = going_on.get((old.sound, old.room))
            if not heir or heir.end <= self.since:
                ends = (span.end for span in decoder.ended if span.sound == old.sound and span.end > self.since)
                events += self._end_backdrop(max(ends, default=old.end))
            else:
                self.backdrop = heir
        for span in sorted(filter(self._is_long, decoder.ended), key=lambda span: span.start):
            if not self.backdrop and span.end - max(span.start, self._free) >= self._long:
                events += self._start_backdrop(span, now) + self._end_backdrop(span.end)
        self._seen = len(decoder.ended)
        spans = [span for span in decoder.ended if self._is_occurrence(span)]
        kept = {start: it for start, it in self.told.items() if it.checked or (start < since and it.end <= since)}
        events += self._revise(kept, spans, now) + self.beat(decoder, now)
        self.follow(decoder, events)
        return events

    def settle(self, decoder: Decoder, until: float) -> list[Span]:
        """Return the occurrences and backdrops that have left the window, and forget them."""
        gone = [Span(start, it.end, it.sound) for start, it in self.told.items() if it.end <= until]
        self.told = {start: it for start, it in self.told.items() if it.end > until}
        gone += [span for span in self.backdrops if span.end <= until]
        self.backdrops = [span for span in self.backdrops if span.end > until]
        decoder.ended = [span for span in decoder.ended if span.end > until]
        decoder.samples = [span for span in decoder.samples if span.end > until]
        self._seen = len(decoder.ended)
        return gone

    def check(self, start: float, end: float, sound: int | None) -> None:
        """The user has said which sound the occurrence at this time is or, with None, has taken that back."""
        own = min(self.told, key=lambda own: abs(own - start), default=math.inf)
        if abs(own - start) < 0.05:
            self.told[own] = self.told[own]._replace(sound=sound or self.told[own].sound, checked=sound is not None)

    def rename(self, sound: int, into: int) -> None:
        self.told = {start: it._replace(sound=into) if it.sound == sound else it for start, it in self.told.items()}
        for span in filter(None, (*self.open, *self.backdrops, self.backdrop)):
            span.sound = into if span.sound == sound else span.sound

    @property
    def _free(self) -> float:
        return self.backdrops[-1].end if self.backdrops else 0.0

    def _is_long(self, span: Span) -> bool:
        """People who talk for as long fall silent now and then."""
        return span.kind is not e.Kind.BRIEF and span.unbroken >= self._long

    def _is_occurrence(self, span: Span) -> bool:
        return (
            span is not self.backdrop and self._shows(span) and not self._is_backdrop(span.start, span.end, span.sound)
        )

    def _is_backdrop(self, start: float, end: float, sound: int) -> bool:
        if self.backdrop and sound == self.backdrop.sound and end > self.since:
            return True
        return any(it.sound == sound and it.start < end and start < it.end for it in self.backdrops)

    def _start(self, span: Span) -> Events:
        if span in self.open:
            return []
        self.open.append(span)
        return [
            *self._announce(span.sound, span.end),
            e.SoundStarted(time=round(span.start, 3), sound=span.sound or None, room=self._rooms[span.room].name),
        ]

    def _end(self, span: Span) -> Events:
        self.open.remove(span)
        self.told[span.start] = Told(span.end, span.sound, span.room)
        [occurrence] = self._occurrences([span])
        return [e.SoundEnded(time=occurrence.end, **asdict(occurrence))]

    def _start_backdrop(self, span: Span, now: float) -> Events:
        events = self._end_backdrop(min(max(span.start, self.since + 1), self.backdrop.end)) if self.backdrop else []
        self.backdrop, self.since = span, max(span.start, self._free)
        fields = self._backdrop_fields(span)
        return [*events, *self._announce(span.sound, now), e.BackdropStarted(time=now, end=None, **fields)]

    def _end_backdrop(self, end: float) -> Events:
        span, self.backdrop = self.backdrop, None
        assert span
        self.backdrops.append(Span(self.since, end, span.sound, span.kind, height=span.height, room=span.room))
        return [e.BackdropEnded(time=round(end, 3), end=round(end, 3), **self._backdrop_fields(span))]

    def _backdrop_fields(self, span: Span) -> dict[str, Any]:
        [heard] = self._occurrences([span])
        return {"start": round(self.since, 3), "sound": span.sound or None, "level": heard.level, "room": heard.room}

    def _revise(self, kept: dict[float, Told], spans: list[Span], now: float) -> Events:
        """The window's occurrences are now those that are `kept`, and these."""
        kept = {start: it for start, it in kept.items() if it.checked or not self._is_backdrop(start, it.end, it.sound)}
        fixed = [(start, it) for start, it in kept.items() if it.checked]
        fixed += [(span.start, Told(now, span.sound, span.room)) for span in self.open]
        taken = kept.keys() | {span.start for span in self.open}
        new = {
            span.start: span for span in spans if span.start not in taken and not any(_same(span, *it) for it in fixed)
        }
        before, self.told = (
            self.told,
            kept | {start: Told(span.end, span.sound, span.room) for start, span in new.items()},
        )
        starts = sorted(before.keys() | self.told.keys())
        groups: list[list[int]] = []  # of places in `starts`, each from its first change to its last
        for place, start in enumerate(starts):
            if start in kept:
                groups.append([])
            elif self.stale or before.get(start) != self.told.get(start):
                near = groups and groups[-1] and place - groups[-1][-1] <= UNCHANGED
                groups[-1].append(place) if near else groups.append([place])
        self.stale &= not spans
        events: Events = []
        for group in filter(None, groups):
            some = [new[start] for start in starts[group[0] : group[-1] + 1] if start in new]
            events += [
                event
                for sound in sorted({span.sound for span in some} - {UNKNOWN})
                for event in self._announce(sound, now)
            ]
            first, last = round(starts[group[0]], 3), round(starts[group[-1]], 3) + STAGGER / 4
            events.append(e.SoundRevised(time=now, start=first, end=last, occurrences=tuple(self._occurrences(some))))
        return events


def _same(span: Span, start: float, told: Told) -> bool:
    """Whether a span would tell again of an occurrence that stays."""
    shared = min(span.end, told.end) - max(span.start, start)
    covered = told.checked and 2 * shared > span.end - span.start
    return shared > 0 and span.room == told.room and (span.sound == told.sound or covered)
