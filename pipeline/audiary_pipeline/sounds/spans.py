"""Joins labels into *spans*, which are stretches of one sound: segments' labels live, and takes' in hindsight.

A span that is *shown* is an occurrence. Those of the background are not, and serve only to cut scenes.

Invariant: `Spans.ended` holds exactly what the events so far say of the window, in order and with no overlaps,
but for the occurrences of forgotten sounds. No revision may reach across one of those, since it would delete it.
"""

from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.events import Event, Occurrence, SoundEnded, SoundRevised, SoundStarted
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.levels import decibels
from audiary_pipeline.sounds.takes import Takes
from audiary_pipeline.sounds.vectors import encode

FIRST_SEGMENTS = 2  # segments before a run gets a sound, or one more if none fits. Higher is surer, and later
# Within a run, each segment votes for its label: 1 if it is sure, and 0.5 if it is not at all.
PERSUASION = 1.3  # votes in a row that change the open span's sound. Higher flickers less, and changes later
UNCHANGED = 8  # unchanged occurrences in a row that part two revisions. Higher sends fewer, larger events


class Span(NamedTuple):
    start: float
    end: float
    sound: int
    energy: float
    foreground: bool
    shown: bool


class Labelled(NamedTuple):
    """A segment with its live label."""

    start: float
    end: float
    run: int
    foreground: bool
    energy: float
    held: bool  # over a backdrop, where what is like no known sound is taken to be the backdrop
    sound: int
    sure: float
    weighted: Floats  # its vector times its weight, and then that weight


class Spans:
    def __init__(self, calibration_db: float) -> None:
        self.ended: list[Span] = []
        self.open: Span | None = None
        self.hidden: set[int] = set()  # the ambient sounds
        self.forgotten: list[float] = []  # the starts of the spans that went with a forgotten sound
        self._calibration_db = calibration_db
        self._undecided: list[Labelled] = []  # the start of a run, or segments that disagree with the open span
        self._segments: list[Labelled] = []  # of the open span

    def all(self) -> list[Span]:
        return [*self.ended, self.open] if self.open else self.ended

    def add(self, segment: Labelled, events: list[Event[float]]) -> None:
        if not segment.foreground:
            self.ended.append(Span(segment.start, segment.end, segment.sound, segment.energy, False, False))
            return
        undecided = self._undecided
        if self.open and undecided and segment.sound != undecided[-1].sound:
            self._absorb()
        undecided.append(segment)
        if not self.open:
            if len(undecided) >= FIRST_SEGMENTS + (segment.sound == UNKNOWN):
                self._begin(events)
        elif segment.sound == self.open.sound:
            self._absorb()
        elif sum(1 + rival.sure * (rival.sound != UNKNOWN) for rival in undecided) / 2 >= PERSUASION:
            self._end(events)
            self._begin(events)

    def finish(self, events: list[Event[float]]) -> None:
        """The run is over."""
        if self._undecided and not self.open:
            self._begin(events)
        self._absorb()
        self._end(events)

    def _shows(self, sound: int, held: bool) -> bool:
        return sound not in self.hidden and not (held and sound == UNKNOWN)

    def _begin(self, events: list[Event[float]]) -> None:
        start, latest = self._undecided[0].start, self._undecided[-1]  # whose label rests on the most
        self.open = Span(start, start, latest.sound, 0.0, True, self._shows(latest.sound, latest.held))
        self._absorb()
        if self.open.shown:
            events.append(SoundStarted(time=round(start, 3), sound=latest.sound or None))

    def _absorb(self) -> None:
        if self.open and self._undecided:
            start, _, sound, energy, _, shown = self.open
            for segment in self._undecided:
                energy += segment.energy
            self.open = Span(start, self._undecided[-1].end, sound, energy, True, shown)
            self._segments += self._undecided
            self._undecided.clear()

    def _end(self, events: list[Event[float]]) -> None:
        if self.open:
            self.ended.append(self.open)
            if self.open.shown:
                it, later = self.occurrence(self.open), self._segments[len(self._segments) // 2 :]
                total = np.add.reduce([segment.weighted for segment in self._segments])
                sure = sum(segment.sure for segment in later if segment.sound == it.sound) / len(later)
                events.append(
                    SoundEnded(
                        time=it.end,
                        start=it.start,
                        end=it.end,
                        sound=it.sound,
                        level=it.level,
                        sure=round(sure, 2) if it.sound else None,
                        vector=encode(total[:-1] / total[-1]),
                    )
                )
        self.open, self._segments = None, []

    def occurrence(self, span: Span, takes: Takes | None = None) -> Occurrence[float]:
        level = round(decibels(span.energy / (span.end - span.start)) + self._calibration_db, 1)
        sure, vector = None, b""
        if takes is not None:
            shares = takes["seconds"] / takes["seconds"].sum()
            sure = round(float(shares @ takes["sure"]), 2) if span.sound else None
            vector = encode(shares @ takes["vector"])
        start, end = round(span.start, 3), round(span.end, 3)
        return Occurrence(start=start, end=end, sound=span.sound or None, level=level, sure=sure, vector=vector)

    def rename(self, sound: int, into: int) -> None:
        """Follow a merge or, with UNKNOWN, the loss of a sound."""
        self.ended = [span._replace(sound=into) if span.sound == sound else span for span in self.ended]
        for segments in (self._undecided, self._segments):
            segments[:] = [segment._replace(sound=into) if segment.sound == sound else segment for segment in segments]
        if self.open and self.open.sound == sound:
            self.open = self.open._replace(sound=into)

    def revise(self, takes: Takes, until: float, now: float) -> list[Event[float]]:
        """Replace the spans that ended by `until` with what the window's takes now say."""
        old = [span for span in self.ended if span.end <= until]
        if not old:
            return []
        takes = takes[: np.searchsorted(takes["start"], old[-1].end - 0.01)]
        new = self._join(takes, old[-1].end)
        self.ended[: len(old)] = new
        before, after = ({span[:3]: span for span in spans if span.shown} for spans in (old, new))
        revisions: list[list[Span]] = []
        unchanged = UNCHANGED
        self.forgotten = [start for start in self.forgotten if start > old[0].start]
        for key, span in sorted((before | after).items()):
            if key in before and key in after:
                unchanged += 1
                continue
            if unchanged >= UNCHANGED or any(revisions[-1][-1].start < start < span.start for start in self.forgotten):
                revisions.append([])
            revisions[-1].append(span)
            unchanged = 0
        events: list[Event[float]] = []
        starts = takes["start"].copy()
        for changed in revisions:
            start, end = changed[0].start, max(span.end for span in changed)
            inside = tuple(
                self.occurrence(span, takes[slice(*starts.searchsorted((span.start, span.end - 0.01)))])
                for span in after.values()
                if start <= span.start < end
            )
            events.append(SoundRevised(time=now, start=round(start, 3), end=round(end, 3), occurrences=inside))
        return events

    def _join(self, takes: Takes, until: float) -> list[Span]:
        if not len(takes):
            return []
        label, run = takes["label"], takes["run"]
        paused = takes["start"][1:] - takes["end"][:-1] > 1.5  # where a backdrop took the middle out of a run
        first = np.flatnonzero(np.append(True, (label[1:] != label[:-1]) | (run[1:] != run[:-1]) | paused))
        ends = np.minimum(takes["end"], until)
        columns = (
            takes["start"][first],
            ends[np.append(first[1:], len(takes)) - 1],
            label[first],
            np.add.reduceat(takes["energy"] * (ends - takes["start"]) / (takes["end"] - takes["start"]), first),
            takes["foreground"][first],
            takes["held"][first],
        )
        return [
            Span(start, end, sound, energy, foreground, foreground and self._shows(sound, held))
            for start, end, sound, energy, foreground, held in zip(*(it.tolist() for it in columns), strict=True)
        ]
