"""The time by which a live source is dated, and the moves that mend its past when the wall clock proves wrong.

An *era* is all that a source heard under one setting of the clock, which is usually one boot. Inside an era, time is
counted on the steady clock, so a wrong setting makes the whole era wrong by one amount, and one move mends it.

Invariants:
- Eras never overlap, and they keep their order. While the wall clock reads earlier than what was already heard, time
  is counted on from there. So a time names one moment, and a move needs no more than a range of time.
- Every move can be undone. An era that was pushed back to make room returns when the room is no longer needed.
"""

import math
from typing import NamedTuple

import msgspec

from audiary.wall import EARLIEST, Computer

HOUR, DAY = 3600.0, 86400.0
NOISE = 0.5  # seconds; a smaller change of the setting is not yet noticed
SMALL_STEP = 3.0  # seconds; a step up to this is drift, which is taken up smoothly and moves nothing
DRIFT = 200e-6  # of the time since the clock was last set; so is a step up to this
SLEW = 0.01  # seconds of drift that are taken up in a second; with a sound card's own, it must stay under clock.TILT
MARGIN = 1.0  # seconds between two eras, at least
TRUSTED_AFTER = DAY  # a clock that nobody corrected for this long was right, and a step forward is then lost time
LEAP = 400 * DAY  # a clock that gave no cause for doubt is not this far behind, so such a step moves nothing
QUICK_BOOT = 300.0  # seconds; a boot this soon after the last thing heard may only have restored a saved time
MOST_ERAS = 32  # older ones can no longer be moved


class Move(NamedTuple):
    """What is dated from `start` to `end`, in seconds since 1970, belongs `seconds` later."""

    start: float
    end: float
    seconds: float


class Era(msgspec.Struct):
    start: float  # as it is dated now
    end: float
    pushed: float = 0.0  # seconds by which it lies before its own clock's dates
    undated: bool = False  # its clock gave an impossible date, and there was nothing to count on from
    counted: bool = False  # its clock was behind, so its dates are no evidence
    synchronised: bool = False
    split: bool = False  # a step forward parted it from the one before, which it rejoins if the step is undone


class Setting(msgspec.Struct):
    """The clock of the latest era. All times are steady."""

    boot: str
    reading: float  # the wall clock less the steady one
    offset: float  # the same for our own time
    since: float  # when the wall clock was last set, as far as is known
    seen: float
    drift: float = 0.0  # the part of `reading - offset` that is being slewed
    drifted: float = 0.0  # the latest step that was taken for drift, as one that undoes it must be too
    stepped: bool = False  # someone set it while we watched
    doubtful: bool = False  # it began behind, or like a saved time, so age gives it no trust
    trusted: bool = False


class SavedEras(msgspec.Struct):
    eras: list[Era] = []
    setting: Setting | None = None
    floor: float | None = None  # the end of what was heard before the eras, which never moves
    version: int = 1


class Timekeeper:
    """Not thread-safe. Call `start`, and then `look` at least every few seconds."""

    def __init__(self, saved: object = None, computer: Computer | None = None) -> None:
        """`saved` is from `save`."""
        self._computer = computer or Computer()
        self._saved = msgspec.convert(saved or {}, SavedEras)
        self._eras = self._saved.eras
        self.started = False
        self.changed = False  # since the last `save`, in a way that must outlast a crash

    @property
    def has_eras(self) -> bool:
        return bool(self._eras)

    @property
    def _setting(self) -> Setting:
        assert self._saved.setting
        return self._saved.setting

    @property
    def lead(self) -> float:
        """The seconds by which our time is ahead of the wall clock, because that is not believed."""
        setting = self._setting
        return round(setting.offset + setting.drift - setting.reading, 3)

    @property
    def is_wrong(self) -> bool:
        """Whether the wall clock is known to be wrong, so that the true times are not known yet."""
        return self.started and (self.lead > 0 or self._eras[-1].undated)

    def posix(self, at: float | None = None) -> float:
        """Our time at a steady time, which is now by default."""
        return (self._computer.read()[0] if at is None else at) + self._setting.offset

    def start(self, heard: float | None, written: float | None) -> None:
        """`heard` is the latest time that the journal has of the source, and `written` when it was last written to."""
        saved, (now, reading), boot = self._saved, self._computer.read(), self._computer.boot()
        self.started = self.changed = True
        if heard and written and not self._eras:
            saved.floor = min(heard, written)  # a recording can be played into the future, but not written there
        elif heard and self._eras and heard < self._eras[-1].end + 2 * HOUR:  # a crash leaves the saved end behind
            self._eras[-1].end = max(self._eras[-1].end, heard)
        old = saved.setting
        if old and now >= old.seen and ((boot and boot == old.boot) or abs(reading - old.reading) < NOISE):
            return
        latest = self._eras[-1].end if self._eras else saved.floor
        offset = reading if latest is None else max(reading, latest + MARGIN - now)
        doubtful = latest is not None and reading < latest + QUICK_BOOT
        saved.setting = Setting(boot, reading, offset, since=now, seen=now, doubtful=doubtful)
        self._add(Era(now + offset, now + offset))

    def look(self, heard: float | None = None) -> list[Move]:
        """Follow the wall clock, and return the moves to make, in order. `heard` is the latest time given out."""
        synchronised = self._computer.synchronised()  # asked first, so that it cannot vouch for the setting before
        (now, reading), setting, era = self._computer.read(), self._setting, self._eras[-1]
        self._notice(now, reading)
        slewed = math.copysign(min(abs(setting.drift), SLEW * (now - setting.seen)), setting.drift)
        setting.offset, setting.drift, setting.seen = setting.offset + slewed, setting.drift - slewed, now
        era.end = max(era.end, now + setting.offset, heard or 0)
        possible, moves = now + reading >= EARLIEST, []
        if possible and self.lead < 0 and setting.trusted:
            self._split(heard)
        elif possible and (self.lead or (len(self._eras) > 1 and self._eras[-2].undated and not self._eras[-2].pushed)):
            moves = self._correct(now, synchronised)
        era = self._eras[-1]
        era.counted, era.undated = self.lead > 0, era.end < EARLIEST
        if possible and not self.lead:
            era.synchronised |= synchronised
            setting.trusted |= synchronised or (not setting.doubtful and now - setting.since > TRUSTED_AFTER)
        return moves

    def save(self) -> object:
        self.changed = False
        return msgspec.to_builtins(self._saved)

    def _notice(self, now: float, reading: float) -> None:
        setting = self._setting
        if abs(step := reading - setting.reading) < NOISE:
            return
        if abs(step) <= max(SMALL_STEP, DRIFT * (now - setting.since), abs(setting.drifted) + NOISE):
            setting.drift, setting.drifted = setting.drift + step, step
            setting.trusted |= not self.lead  # whoever set it found it right
        else:
            setting.trusted |= step > LEAP and not (setting.doubtful or self.is_wrong)
            setting.stepped, setting.doubtful = True, False
        setting.reading, setting.since, self.changed = reading, now, True

    def _split(self, heard: float | None) -> None:
        """The clock was right, so the step is time that the steady clock missed, as in a paused virtual machine."""
        step, end = -self.lead, self._eras[-1].end
        self._setting.offset += step
        self._add(Era(max(end + MARGIN, (heard or end) + step - MARGIN), end + step, split=True))

    def _add(self, era: Era) -> None:
        self._eras.append(era)
        if len(self._eras) > MOST_ERAS:
            self._saved.floor = self._eras.pop(0).end

    def _correct(self, now: float, synchronised: bool) -> list[Move]:
        """Date the present era by the wall clock, if that is to be believed."""
        setting, present = self._setting, self._eras[-1]
        before = self._eras[-2].end + self._eras[-2].pushed if len(self._eras) > 1 else self._saved.floor
        by = -self.lead
        overlap = 0.0 if before is None else before + MARGIN - present.start - by
        slewed = overlap if 0 < overlap <= SMALL_STEP else 0.0  # too little to be worth pushing an era for
        rejoins = slewed and present.split and not self._eras[-2].pushed
        shifts = [0.0] * (len(self._eras) - 1) + [by] if rejoins else self._shifts(round(by + slewed, 3))
        if not synchronised and now - setting.since < self._wait(shifts):
            return []
        setting.offset += shifts[-1]
        setting.drift = setting.reading - setting.offset
        setting.trusted &= present.end - present.start < HOUR  # or a step that undoes this one would not move it back
        moves = [
            Move(era.start - MARGIN / 4, era.end + MARGIN / 4, by)
            for era, by in zip(self._eras, shifts, strict=True)
            if by
        ]
        for era, by in zip(self._eras, shifts, strict=True):
            era.start, era.end, era.pushed = era.start + by, era.end + by, round(era.pushed - by, 3)
        present.pushed, self.changed = 0.0, True
        if rejoins:
            self._eras[-2].end = self._eras[-1].end
            self._eras.pop()
        # In this order none lands on an era that has yet to move.
        return [move for move in moves if move.seconds < 0] + [move for move in moves[::-1] if move.seconds > 0]

    def _shifts(self, by: float) -> list[float]:
        """For each era, its move if the present one moves `by` so much: to its own dates, if those leave room."""
        shifts, limit = [by], self._eras[-1].start + by
        for era in self._eras[-2::-1]:
            room = limit - MARGIN - era.end
            shifts.insert(0, round(room if era.undated else min(era.pushed, room), 3))
            limit = era.start + shifts[0]
        return shifts

    def _wait(self, shifts: list[float]) -> float:
        """How long the wall clock must stand to be believed: about as long as the clocks that it contradicts ran."""
        setting, floor = self._setting, self._saved.floor
        judged = self._eras if setting.trusted else self._eras[:-1]
        against = [era for era, by in zip(judged, shifts, strict=False) if by < 0 and not era.counted]
        wait = sum(era.end - era.start for era in against) - HOUR
        if floor is not None and self._eras[0].start + shifts[0] < floor:
            wait = max(wait, HOUR)
        if setting.stepped:
            return min(wait, HOUR)
        if any(era.synchronised for era in against):
            return math.inf
        return min(wait, HOUR) if shifts[-1] < -DAY else wait  # a saved time is never so far behind
