"""Joins labelled segments into spans, live and in hindsight. The spans that are shown are the occurrences.

Invariant: `Spans.ended` holds exactly what the events so far say of the window, in order and with no overlaps.
"""

from typing import NamedTuple

import numpy as np

from audiary_pipeline.events import Event, Occurrence, SoundEnded, SoundRevised, SoundStarted
from audiary_pipeline.hearing.segments import Segments
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.levels import decibels

FIRST_SEGMENTS = 2  # that are heard before a run is given a sound, and one more if they are like none
PERSUASION = 1.9  # the votes in a row that another sound needs: two clear segments, or three or four doubtful ones
UNCHANGED = 8  # occurrences in a row that a revision leaves out rather than repeats


class Span(NamedTuple):
    start: float
    end: float
    sound: int
    energy: float
    foreground: bool
    shown: bool


class Step(NamedTuple):
    """A segment with its vote."""

    start: float
    end: float
    run: int
    foreground: bool
    energy: float
    sound: int
    share: float


class Spans:
    def __init__(self, calibration_db: float) -> None:
        self.ended: list[Span] = []
        self.open: Span | None = None
        self.hidden: set[int] = set()  # the ambient sounds
        self._calibration_db = calibration_db
        self._undecided: list[Step] = []  # the start of a run, or steps that disagree with the open span

    def add(self, step: Step, events: list[Event[float]]) -> None:
        if not step.foreground:
            self.ended.append(Span(step.start, step.end, step.sound, step.energy, False, False))
            return
        undecided = self._undecided
        if self.open and undecided and step.sound != undecided[-1].sound:
            self._absorb()
        undecided.append(step)
        if not self.open:
            if len(undecided) >= FIRST_SEGMENTS + all(it.sound == UNKNOWN for it in undecided):
                self._begin(events)
        elif step.sound == self.open.sound:
            self._absorb()
        elif sum(rival.share for rival in undecided) >= PERSUASION:
            self._end(events)
            self._begin(events)

    def finish(self, events: list[Event[float]]) -> None:
        """The run is over."""
        if self._undecided and not self.open:
            self._begin(events)
        self._absorb()
        self._end(events)

    def _begin(self, events: list[Event[float]]) -> None:
        start = self._undecided[0].start
        sound = max(reversed(self._undecided), key=lambda step: (step.sound != UNKNOWN, step.share)).sound
        self.open = Span(start, start, sound, 0.0, True, sound not in self.hidden)
        self._absorb()
        if self.open.shown:
            events.append(SoundStarted(time=round(start, 3), sound=sound or None))

    def _absorb(self) -> None:
        if self.open and self._undecided:
            start, _, sound, energy, _, shown = self.open
            for step in self._undecided:
                energy += step.energy
            self.open = Span(start, self._undecided[-1].end, sound, energy, True, shown)
            self._undecided.clear()

    def _end(self, events: list[Event[float]]) -> None:
        if self.open:
            self.ended.append(self.open)
            if self.open.shown:
                it = self.occurrence(self.open)
                events.append(SoundEnded(time=it.end, start=it.start, end=it.end, sound=it.sound, level=it.level))
        self.open = None

    def occurrence(self, span: Span) -> Occurrence[float]:
        level = round(decibels(span.energy / (span.end - span.start)) + self._calibration_db, 1)
        return Occurrence(start=round(span.start, 3), end=round(span.end, 3), sound=span.sound or None, level=level)

    def rename(self, sound: int, into: int) -> None:
        """Follow a merge or, with UNKNOWN, the loss of a sound."""
        self.ended = [span._replace(sound=into) if span.sound == sound else span for span in self.ended]
        self._undecided = [step._replace(sound=into) if step.sound == sound else step for step in self._undecided]
        if self.open and self.open.sound == sound:
            self.open = self.open._replace(sound=into)

    def revise(self, segments: Segments, now: float) -> list[Event[float]]:
        """Replace the ended spans that lie within these segments, the first of the window, by what they now say."""
        old = [span for span in self.ended if len(segments) and span.end <= segments["end"][-1]]
        if not old:
            return []
        new = self._join(segments[: np.searchsorted(segments["start"], old[-1].end - 0.01)])
        self.ended[: len(old)] = new
        before, after = ({span[:3]: span for span in spans if span.shown} for spans in (old, new))
        revisions: list[list[Span]] = []
        unchanged = UNCHANGED
        for key, span in sorted((before | after).items()):
            if key in before and key in after:
                unchanged += 1
                continue
            if unchanged >= UNCHANGED:
                revisions.append([])
            revisions[-1].append(span)
            unchanged = 0
        events: list[Event[float]] = []
        for changed in revisions:
            start, end = changed[0].start, max(span.end for span in changed)
            inside = tuple(self.occurrence(span) for span in after.values() if start <= span.start < end)
            events.append(SoundRevised(time=now, start=round(start, 3), end=round(end, 3), occurrences=inside))
        return events

    def _join(self, segments: Segments) -> list[Span]:
        sound, run = segments["sound"], segments["run"]
        first = np.flatnonzero(np.append(True, (sound[1:] != sound[:-1]) | (run[1:] != run[:-1])))
        columns = (
            segments["start"][first],
            segments["end"][np.append(first[1:], len(segments)) - 1],
            sound[first],
            np.add.reduceat(segments["energy"].astype(float), first),
            segments["foreground"][first],
        )
        return [
            Span(start, end, sound, energy, foreground, foreground and sound not in self.hidden)
            for start, end, sound, energy, foreground in zip(*(column.tolist() for column in columns), strict=True)
        ]
