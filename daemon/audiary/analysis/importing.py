"""Recordings through one engine and into a journal, as one source.

The journal is written only between recordings: their events, the engine and the list of what is imported go in one
transaction. So an interrupted import holds whole recordings only, and goes on with the next.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from audiary import events
from audiary.analysis.ledger import Ledger
from audiary.analysis.plan import LEAST_VISITS, Recording, pause_between_visits
from audiary.analysis.restoring import hear_again, lost_stretches
from audiary.analysis.ticks import Block, Item, Needs, read_ticks
from audiary.errors import AudiaryError
from audiary.journal.fold import SEAMLESS
from audiary.journal.rows import ImportedFile
from audiary.journal.writer import Journal
from audiary.running.taps import tap_parts
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings
from audiary.sources.bands import OutOfBand
from audiary.sources.files import true_seconds
from audiary.sources.items import Lost, Notice
from audiary.station.joining import Keeper, arrange
from audiary.station.station import Station
from audiary.timeline import Timeline, timeline
from audiary_pipeline.arrays import Floats
from audiary_pipeline.units import RATE, TICK

log = logging.getLogger(__name__)

UNDATED = datetime(2000, 1, 1, tzinfo=UTC)  # only ever in a journal that is not kept
LONGEST_OVERLAP = 60.0  # some recorders give times in whole minutes
NOT_RECORDED = "not recorded"
FORESEEN_TICKS = 100  # at the start, in which the background is looked for
COMMIT_SECONDS = 5.0  # of work between transactions, since each holds the whole engine


class Import:
    def __init__(
        self,
        source: SourceSettings,
        settings: Settings,
        journal: Journal,
        state: Path | None,
        watch: Callable[[Floats, float], None] | None = None,
        warn: Callable[[str], None] = log.warning,
    ) -> None:
        """`watch` is shown all ticks, with the time of the first in the timeline."""
        self.name, self._journal, self._state, self._watch, self._warn = source.name, journal, state, watch, warn
        self.start: datetime | None = None  # of the timeline
        self.added = self.skipped = 0
        self._too_high = 0  # recordings whose sound lay above the band
        journal.append(journal.left_open(self.name))
        arrange(Keeper(settings, journal, state, lambda events, saved: journal.append(events, saved=saved)), source)
        self._station = Station(source, settings, journal, state, tap_parts())
        self._ledger = Ledger(journal.reader.imported(self.name))
        self._imported: list[ImportedFile] = []  # since the last transaction
        self._end: datetime | None = None  # of the latest recording
        self._offset = 0.0  # from stream time to the timeline's
        self._last_tick: Floats | None = None
        self._commit_at = time.monotonic() + COMMIT_SECONDS

    @property
    def needs(self) -> Needs:
        return Needs(any(tap.needs_samples for tap in self._station.taps), self._station.engine.needs_samples)

    def expect(self, recordings: list[Recording]) -> None:
        """Say what is to be added. Along with the latest that were imported, it shows whether they are visits."""
        reader, starts = self._journal.reader, [each.start for each in recordings if each.start]
        if starts and reader.levels(min(starts), max(starts), source=self.name):
            return  # a scene must not go on through what was heard in between
        latest = reader.imported(self.name)[-LEAST_VISITS:] if len(recordings) < LEAST_VISITS else []
        earlier = [Recording(Path(file.path), file.seconds, file.start) for file in latest]
        if pause := pause_between_visits([*earlier, *recordings]):
            self._station.engine.hear_in_visits(pause)

    def knows(self, recording: Recording) -> bool:
        """Whether `add` will skip it. One that cannot be read is left for `add` to complain of."""
        with suppress(AudiaryError):
            return self._ledger.find(recording) is not None
        return False

    def add(self, recording: Recording, items: Iterable[Item] | None = None) -> bool:
        """Take the next recording, unless it is known. After an `AudiaryError` the import can go on with another.

        `items` are what `read_ticks` gives for it, if they come from elsewhere.
        """
        mark = self._ledger.mark(recording) if self._state else ""
        if known := self._ledger.find(recording):
            self.skipped += 1
            self._cover(known.start, known.seconds)
            if not Path(known.path).exists():  # it was moved, and sounds are played from it
                self._imported.append(known := replace(known, path=str(recording.path.resolve())))
            self._restore(recording, known)
            return False
        station = self._station
        start, before = recording.start or self._end or UNDATED, 0.0
        if part := self._part_heard(recording, start):
            self._cover(part.start, part.seconds)
            start, before = part.start + timedelta(seconds=part.seconds), part.seconds
            items = read_ticks(recording, self.needs, before)
        if self._state and self._overlaps(recording, start, before):
            raise AudiaryError(
                f"{recording.path} begins at {start:%Y-%m-%d %H:%M:%S %Z}, and overlaps what '{self.name}' has "
                "heard; import it under another --source, or take a wrong import back with --undo."
            )
        length = 0
        try:
            items = read_ticks(recording, self.needs) if items is None else items
            for block in items if self.added else self._foreseen(iter(items)):
                if isinstance(block, Notice):
                    self._notice(block)
                    continue
                more = round(block.seconds * RATE) if isinstance(block, Lost) else block.length
                if more and not length:
                    start = self._place(start)
                length += more
                if isinstance(block, Lost):
                    station.gap(block.seconds, block.reason)
                else:
                    self._hear(block)
        except AudiaryError:
            self._record(recording, mark, start, length, before)
            raise
        self._record(recording, mark, start, length, before)
        return True

    def finish(self) -> Timeline:
        if self.added:
            self._station.close()
        if self.added or self._imported:
            self._commit()
        if self._too_high > 1:
            self._warn(f"Most of the sound lies above 8 kHz in {self._too_high} of the {self.added} recordings.")
        start = self.start or UNDATED
        found = timeline(self._journal.reader, self.name, start, ((self._end or start) - start).total_seconds())
        return found if start == UNDATED else replace(found, start=start)

    def _restore(self, recording: Recording, known: ImportedFile) -> None:
        if not (stretches := lost_stretches(self._journal.reader, known)):
            return
        station = self._station
        station.settle()
        self._commit()
        found = [each for lost in stretches for each in hear_again(station, recording, self.needs, known.start, *lost)]
        self._journal.append(found, saved=station.take(save=True)[1], imported=[known])  # which fills in the gaps
        self._warn(f"Restored what the damaged journal had lost of {recording.path}.")

    def _foreseen(self, items: Iterator[Item]) -> Iterator[Item]:
        """The same items, whose first seconds the engine is shown beforehand."""
        first: list[Item] = []
        ticks: list[Floats] = []
        for item in items:
            first.append(item)
            ticks += list(item.ticks[: FORESEEN_TICKS - len(ticks)]) if isinstance(item, Block) else []
            if len(ticks) == FORESEEN_TICKS:
                break
        if ticks:
            self._station.engine.foresee(np.array(ticks))
        return chain(first, items)

    def _notice(self, notice: Notice) -> None:
        """A bat detector's card would say the same of every file."""
        self._too_high += isinstance(notice, OutOfBand)
        if not isinstance(notice, OutOfBand) or self._too_high == 1:
            self._warn(notice.text)

    def _part_heard(self, recording: Recording, start: datetime) -> ImportedFile | None:
        """The same file, as it was imported while it was still being recorded or copied."""
        part = self._ledger.at_path(recording) if self._state else None
        if part and abs((part.start - start).total_seconds()) <= SEAMLESS <= (recording.seconds or 0) - part.seconds:
            return part
        return None

    def _ahead(self, start: datetime) -> float:
        """The seconds by which the stream has passed this time."""
        station = self._station
        return (station.clock.utc(station.seconds) - start).total_seconds() if station.seconds else 0.0

    def _overlaps(self, recording: Recording, start: datetime, before: float) -> bool:
        """Whether the source has heard more of this time than a recorder's rounding explains."""
        if self.added and self._ahead(start) > LONGEST_OVERLAP:  # recordings come in order of start
            return True
        last_heard = self._station.last_heard
        if last_heard is None or (last_heard - start).total_seconds() <= LONGEST_OVERLAP:
            return False
        seconds = true_seconds(recording.path) - before  # a header may claim any length
        end = start + timedelta(seconds=seconds)
        minutes = self._journal.reader.levels(start, end, source=self.name)
        heard = sum((min(each.end, end) - max(each.start, start)).total_seconds() for each in minutes)
        return heard > min(LONGEST_OVERLAP, seconds / 2)

    def _place(self, start: datetime) -> datetime:
        """Bring the stream to where a recording begins."""
        station, ahead = self._station, self._ahead(start)
        earlier = station.last_heard and (station.last_heard - start).total_seconds() > LONGEST_OVERLAP
        if earlier and (ahead <= -SEAMLESS or not self.added):
            station.fill_in(start, NOT_RECORDED)
        elif not station.seconds or (ahead <= -SEAMLESS and (self.added or station.last_heard)):
            station.begin(start, NOT_RECORDED)
        elif abs(ahead) >= SEAMLESS and self._state:
            station.pause()
            station.clock.pin(station.engine.seconds, start)
        else:
            start += timedelta(seconds=ahead)
        self.start = self.start or start
        self._offset = (start - self.start).total_seconds() - station.seconds
        return start

    def _hear(self, block: Block) -> None:
        station = self._station
        if len(block.ticks):
            self._last_tick = block.ticks[-1:]
            if self._watch:
                self._watch(block.ticks, station.engine.seconds + self._offset)
        station.hear_ticks(block.ticks, block.length, block.samples)
        if not self._state and time.monotonic() >= self._commit_at:
            self._commit()  # a journal that is not kept need not wait for the recording's end

    def _record(self, recording: Recording, mark: str, start: datetime, length: int, before: float) -> None:
        """`length` samples from `start` were heard now, and the seconds `before` that by an earlier import."""
        if not length:
            return
        # Each recording's end is short of a whole tick. Those ends add up, and a repeated tick keeps the time.
        while self._station.unticked >= TICK and self._last_tick is not None:
            self._hear(Block(self._last_tick, 0))
        end, first = start + timedelta(seconds=length / RATE), self._station.first_heard
        if not self.added and first and (first - end).total_seconds() >= SEAMLESS:
            # It is older than all that the source has heard. The recordings after it fill in this gap.
            self._station.emit([events.Gap(time=end, start=end, end=first, reason=NOT_RECORDED)])
        self.added += 1
        self._cover(start, length / RATE)
        if self._state:
            path = str(recording.path.resolve())
            start, seconds = start - timedelta(seconds=before), before + length / RATE
            row = ImportedFile(
                source=self.name, fingerprint=mark, path=path, start=start, seconds=seconds, shift=recording.shift
            )
            self._ledger.add(row)
            self._imported.append(row)
            if time.monotonic() >= self._commit_at:
                self._commit()

    def _cover(self, start: datetime, seconds: float) -> None:
        end = start + timedelta(seconds=seconds)
        self.start, self._end = min(self.start or start, start), max(self._end or end, end)

    def _commit(self) -> None:
        taken, saved = self._station.take(save=self._state is not None)
        self._journal.append(taken, saved=saved, imported=self._imported)
        self._imported = []
        self._commit_at = time.monotonic() + COMMIT_SECONDS
