"""The recordings of several rooms through one engine and into a journal, as one place.

A *session* is a stretch in which some room is always recording. Each is imported whole or not at all.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec.structs import replace

from audiary.analysis.importing import FORESEEN_TICKS, NOT_RECORDED, UNDATED, Import
from audiary.analysis.plan import Recording
from audiary.analysis.ticks import Block, Item, Needs, read_ticks
from audiary.errors import AudiaryError
from audiary.journal.fold import SEAMLESS
from audiary.journal.rows import ImportedFile
from audiary.sources.items import Danger, InStep, Lost, Notice
from audiary.station.in_step import Stepper
from audiary_pipeline.features.ticks import Tracks
from audiary_pipeline.hearing.rooms import loudest
from audiary_pipeline.units import RATE, TICK, TICKS_PER_SECOND

Session = list[list[Recording]]  # for each room
Readings = Sequence[Iterator[Iterator[Item]]]  # for each room, what `read_ticks` gives for each of its new recordings

PREVIEW_TICKS = 6000  # at the start, in which the rooms' lags are looked for before anything is analysed


def sessions(rooms: Session) -> list[Session]:
    """Recordings that do not say when they began all begin together, and follow one another."""
    if not all(each.start for room in rooms for each in room):
        return [rooms]
    found: list[Session] = []
    end = -float("inf")
    for start, room, each in sorted(
        (it.start.timestamp(), room, it) for room, own in enumerate(rooms) for it in own if it.start
    ):
        if start > end - SEAMLESS:
            found.append([[] for _ in rooms])
        found[-1][room].append(each)
        end = max(end, start + (each.seconds or 0))
    return found


class Together(Import):
    @property
    def needs(self) -> Needs:
        alone = super().needs
        return Needs(tick_samples=alone.samples or alone.tick_samples)

    def add_rooms(self, rooms: Mapping[str, list[Recording]], read: Readings, fail: Callable[[str], None]) -> None:
        """`rooms` are in the place's order."""
        station, self._names, self._fail = self._station, list(rooms), fail
        self._stepper = Stepper(len(rooms), with_samples=self.needs.tick_samples)
        self._guards = [station.new_guard(room) for room in range(len(rooms))]
        station.witness(self._stepper.apart)
        new = [[each for each in own if not self.knows(each)] for own in rooms.values()]
        for each in (each for own in rooms.values() for each in own if self.knows(each)):
            self.add(each)
        for session in sessions(new):
            if any(session):
                self._add_session(session, read)

    def _add_session(self, session: Session, read: Readings) -> None:
        station, aligner = self._station, self._stepper.aligner
        start = min((each.start for own in session for each in own if each.start), default=self._end or UNDATED)
        for each in (each for own in session for each in own):
            if self._state and self._overlaps(each, each.start or start, 0.0):
                raise AudiaryError(
                    f"{each.path} overlaps what '{self.name}' has heard. The rooms of one time are imported in one "
                    "command, so first take the others back with --undo."
                )
        if first := not self.added:
            self._preview(session, start)
        placed, origin = self._place(start), max(aligner.position, *(aligner.lags + aligner.reach).tolist())
        aligner.skip(origin)
        for guard in self._guards if self._end and (pause := (start - self._end).total_seconds()) >= SEAMLESS else ():
            guard.skip(pause)
        rooms = [self._feed(room, own, start, origin, read) for room, own in enumerate(session)]
        for item in _in_step(self._stepper, rooms):
            if isinstance(item, InStep):
                if first:
                    first = False
                    station.engine.foresee(item.ticks[:FORESEEN_TICKS])
                if self._watch:
                    self._watch(loudest(item.ticks), station.engine.seconds + self._offset)
                station.hear_rooms(item.ticks, dict.fromkeys(self._names, NOT_RECORDED))
            elif isinstance(item, Lost):
                station.gap(item.seconds, item.reason)
            else:
                station.raise_danger(item.alert)
            if not self._state and time.monotonic() >= self._commit_at:
                self._commit()
        if aligner.position > origin:
            self._cover(placed, (aligner.position - origin) / TICKS_PER_SECOND)
        if time.monotonic() >= self._commit_at:
            self._commit()

    def _preview(self, session: Session, start: datetime) -> None:
        """Or the first sounds would be counted in every room, until they had shown the lags."""
        stepper = Stepper(len(session), with_samples=False)

        def feed(room: int, own: list[Recording]) -> Iterator[None]:
            for recording in own[:1]:
                tick = _tick_of(recording, start, 0)
                with suppress(AudiaryError):
                    for item in read_ticks(recording, Needs()):
                        if isinstance(item, Block) and len(item.ticks):
                            stepper.push(room, tick, Tracks().apart(item.ticks)[0])
                            tick += len(item.ticks)
                            yield

        for _ in _in_step(stepper, [feed(*each) for each in enumerate(session)]):
            if stepper.aligner.settled or stepper.aligner.position >= PREVIEW_TICKS:
                break
        self._stepper.aligner.adopt(stepper.aligner)

    def _feed(self, room: int, own: list[Recording], start: datetime, origin: int, read: Readings) -> Iterator[None]:
        """Gives the stepper more of a room each time that it is asked."""
        guard, tracks, tick = self._guards[room], Tracks(with_samples=self.needs.tick_samples), origin
        for recording in own:
            first = origin + _tick_of(recording, start, tick - origin)
            first = tick if abs(first - tick) < SEAMLESS * TICKS_PER_SECOND and recording is not own[0] else first
            if first > tick:
                guard.skip((first - tick) / TICKS_PER_SECOND)
            tick, length = first, 0
            try:
                for item in next(read[room]):
                    if isinstance(item, Notice):
                        self._notice(item)
                    elif isinstance(item, Lost):
                        tick, length = (
                            tick + round(item.seconds * TICKS_PER_SECOND),
                            length + round(item.seconds * RATE),
                        )
                    elif (length := length + item.length) and len(item.ticks):
                        mix, channels = tracks.apart(item.ticks)
                        for needed, alert in guard.feed(channels):
                            self._stepper.mark(
                                room, tick + needed, Danger(replace(alert, room=self._names[room]), False)
                            )
                        self._stepper.push(room, tick, mix)
                        tick += len(mix)
                        yield
            except AudiaryError as error:
                self._fail(str(error))
            if length:
                self._note(room, recording, start + timedelta(seconds=(first - origin) * TICK / RATE), length / RATE)
        for alert in guard.skip(0):
            self._stepper.mark(room, tick, Danger(replace(alert, room=self._names[room]), False))

    def _note(self, room: int, recording: Recording, start: datetime, seconds: float) -> None:
        self.added += 1
        if self._state:
            mark, path = self._ledger.mark(recording), str(recording.path.resolve())
            name, shift = self._names[room], recording.shift
            self._imported.append(
                ImportedFile(source=name, fingerprint=mark, path=path, start=start, seconds=seconds, shift=shift)
            )


def _tick_of(recording: Recording, start: datetime, otherwise: int) -> int:
    return round((recording.start - start).total_seconds() * TICKS_PER_SECOND) if recording.start else otherwise


def _in_step(stepper: Stepper, rooms: list[Iterator[None]]) -> Iterator[InStep | Lost | Danger]:
    """The room that is furthest behind is always read next."""
    going = dict(enumerate(rooms))
    while True:
        reach = stepper.aligner.reach
        behind = min(going, key=reach.__getitem__, default=None)
        if item := stepper.next(max(reach) if behind is None else reach[behind], NOT_RECORDED):
            yield item
        elif behind is None:
            return
        elif next(going[behind], False) is False:
            del going[behind]
