"""The journal's one writer."""

import contextlib
import os
import shutil
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any, Self, cast

import msgspec
from msgspec.structs import replace

from audiary import events as ev
from audiary import state as folder
from audiary.errors import AudiaryError
from audiary.journal import files, fold, redating, removal, salvage, stand_in, unseen
from audiary.journal.ageing import Ageing
from audiary.journal.ids import Ids
from audiary.journal.names import Names
from audiary.journal.numbering import Numbering
from audiary.journal.reader import Reader, utc
from audiary.journal.rows import ImportedFile, Saved
from audiary.settings.journal import JournalSettings
from audiary.wall import Computer

UNKNOWN_LEVEL = -100.0
REOPEN_SECONDS = 600.0  # between tries to open a file that had no room, unless the disk has more by then


class NotWritten(AudiaryError):
    """The disk is full or failing. The journal is as it was before."""


class Journal:
    """Events, their folded tables and what the sources have learned, in one SQLite file. Thread-safe.

    With no `state` folder it lives in memory. If the disk has no room to open or upgrade the file, a copy in memory
    answers questions, and every write raises `NotWritten` until there is.
    """

    def __init__(
        self,
        state: Path | None,
        settings: JournalSettings = JournalSettings(),  # noqa: B008
        computer: Computer = Computer(),  # noqa: B008
    ) -> None:
        self.state = state
        self.settings = settings
        self.computer = computer
        self._lock = threading.RLock()
        self._unopened: tuple[int, float] | None = None  # the disk's free bytes and the time, at the last failed try
        with contextlib.ExitStack() as stack:
            descriptor = kept = None
            try:
                if state is None:
                    self._db = stack.enter_context(contextlib.closing(files.in_memory()))
                else:
                    folder.create(state)
                    descriptor = folder.lock(state)
                    stack.callback(os.close, descriptor)
                    try:
                        kept = self._open(state, stack)
                    except NotWritten:
                        self._db = stand_in.make(state / folder.JOURNAL)
                copy = (self._db, threading.RLock()) if self._unopened else None
                self.reader = Reader(state, copy=copy) if state else Reader.sharing(self._db, self._lock)
                self.id, self.seq = self.reader.head()
                self._counters = dict(self._db.execute("SELECT kind, last FROM counters"))
                self._names = Names(self._db)
                self._ageing = Ageing(self._counters.get("vouched", self.reader.last_written()), computer)
            except (OSError, sqlite3.Error) as error:
                if state and isinstance(error, PermissionError) and os.path.isdir(state) and folder.admits_group(state):
                    advice = "Start the service to change things, or choose a --state of your own."
                    raise AudiaryError(f"Only its service writes to {state}. {advice}") from error
                reason = error.strerror if isinstance(error, OSError) else error
                raise AudiaryError(f"Cannot keep a journal in {state}: {reason}. Choose another --state.") from error
            self._ids = Ids(self._counters, descriptor)
            self._numbering = Numbering(self._ids.new)
            stack.callback(self._ids.close)
            if kept:
                self.append([ev.JournalDamaged(time=datetime.now(UTC), kept=kept.name)])
            self._closing = stack.pop_all()

    def _open(self, state: Path, stack: contextlib.ExitStack) -> Path | None:
        """Returns where a damaged file is kept. An upgrade that fails holds alerts up, so it is not tried in vain."""
        full = NotWritten(f"Cannot write to the journal in {state}: the disk has no room to open or upgrade it.")
        if self._unopened:
            free, tried = self._unopened
            if shutil.disk_usage(state).free <= free and time.monotonic() < tried + REOPEN_SECONDS:
                raise full
        try:
            kept = None if self._unopened else salvage.mend(state)  # a new journal would have another id
            self._db = files.open_for_writing(state)
        except (OSError, sqlite3.Error) as error:
            if not files.lacks_room(error):
                raise
            self._unopened = shutil.disk_usage(state).free, time.monotonic()
            raise full from error
        stack.callback(files.close, self._db, state)
        self._unopened = None
        return kept

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._closing.close()

    def new_id(self, kind: str) -> int:
        """Never waits for a commit."""
        return self._ids.new(kind)

    def append(
        self, events: Iterable[ev.Event], *, saved: Iterable[Saved] = (), imported: Iterable[ImportedFile] = ()
    ) -> list[ev.Event]:
        """Store all of it in one transaction, and return the events with their `seq`, `journal` and names.

        It is for what is past, such as an import, so its alerts do not wait to be seen.
        """
        with self._lock:
            return self.write(self.named(events), saved=saved, imported=imported, live=False)

    def named(self, events: Iterable[ev.Event]) -> list[ev.Event]:
        """The first half of `append`, which is done once for each event."""
        return [self._names.fill(self._numbering.fill(event)) for event in events]

    def write(
        self,
        events: Iterable[ev.Event],
        *,
        saved: Iterable[Saved] = (),
        imported: Iterable[ImportedFile] = (),
        live: bool = True,
    ) -> list[ev.Event]:
        """The second half of `append`, which may be tried again after `NotWritten`."""
        with self._lock:
            with self._transaction() as db:
                numbered = self._store(events)
                if live:
                    unseen.note_raised(db, numbered)
                for item in saved:
                    resume = msgspec.json.encode(item.resume | {"crc32": zlib.crc32(item.engine)})
                    db.execute("INSERT OR REPLACE INTO saved VALUES (?, ?, ?)", (item.source, resume, item.engine))
                    if item.heard:
                        fold.note_heard(db, item.source, item.heard.timestamp(), item.heard.timestamp())
                for file in imported:
                    start = file.start.timestamp()
                    row = file.source, file.fingerprint, os.fsencode(file.path), start, file.seconds, file.shift
                    db.execute("INSERT OR REPLACE INTO imported VALUES (?, ?, ?, ?, ?, ?)", row)
                    fold.fill_gaps(db, file.source, start, start + file.seconds)
                    self._ageing.confirm(start + file.seconds)
            self.seq += len(numbered)
            return numbered

    def left_open(self, source: str | None = None, held: Sequence[ev.Event] = ()) -> list[ev.Event]:
        """The events that end, at the last time heard, what a crash left open. The caller appends them.

        `held` are events that wait to be written, and may end or begin more.
        """
        if held:
            with Journal(None) as scratch:
                scratch.append([*(event for end in self.left_open(source) for event in _reopened(end)), *held])
                return scratch.left_open(source)
        owed: list[ev.Event] = []
        with self._lock:
            for name, heard in self._db.execute(
                "SELECT name, last_heard FROM sources WHERE ?1 IS NULL OR name = ?1", (source,)
            ).fetchall():
                for start, sound, id, room in self._db.execute(
                    "SELECT start, sound, id, room FROM sounding WHERE source = ?", (name,)
                ):
                    end, level = utc(heard), self._likely_level(name, sound)
                    owed.append(
                        ev.SoundEnded(
                            time=end, source=name, start=utc(start), end=end, sound=sound, level=level, id=id, room=room
                        )
                    )
                for start, sound, level, room in self._db.execute(
                    "SELECT start, sound, level, room FROM backdrops WHERE source = ? AND end IS NULL", (name,)
                ):
                    end = utc(max(heard or start, start))
                    owed.append(
                        ev.BackdropEnded(
                            time=end, source=name, start=utc(start), end=end, sound=sound, level=level, room=room
                        )
                    )
                for scene, start, category in self._db.execute(
                    "SELECT id, start, category FROM scenes WHERE source = ? AND end IS NULL", (name,)
                ):
                    end = utc(max(heard or start, start))
                    owed.append(
                        ev.SceneEnded(time=end, source=name, scene=scene, start=utc(start), end=end, category=category)
                    )
        return owed

    def erase(self, start: datetime, end: datetime, source: str | None = None) -> list[ev.Event]:
        """Remove a time range for good, and return the event that says so."""
        notice = self.remove(start, end, source)
        self.scrub()
        return notice

    def remove(self, start: datetime, end: datetime, source: str | None = None) -> list[ev.Event]:
        """The first half of `erase`, after which no reader sees the range."""
        if end <= start:
            raise AudiaryError("The range to erase must end after it starts.")
        start, end = start.astimezone(UTC), end.astimezone(UTC)
        with self._lock:
            with self._transaction() as db:
                removal.erase(db, start, end, source, self.seq + 1)
                notice = self._store([ev.Erased(time=datetime.now(UTC), start=start, end=end, of=source)])
            self.seq += 1
            return notice

    def forget_imports(
        self, source: str, files: Sequence[ImportedFile], erased: Iterable[tuple[datetime, datetime]]
    ) -> None:
        """Make it as if these files of one source, whose stretches of time are erased, had never been imported."""
        with self._lock, self._transaction() as db:
            removal.forget_imports(db, source, files, erased)

    def scrub(self) -> None:
        """The second half of `erase`: rewrite the file and empty the log, since both keep stale copies of rows."""
        with self._lock:
            try:
                self._db.execute("VACUUM")
                problem = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] and "a reader holds it open"
            except sqlite3.Error as error:
                problem = error
        if problem:
            raise AudiaryError(f"The range is removed, but traces may remain in the file ({problem}). Erase it again.")

    def expire(self, now: datetime | None = None) -> None:
        """Apply the retention settings, by default as of the time that is sure to have come."""
        with self._lock:
            with self._transaction() as db:
                removal.expire(db, self.settings, now.timestamp() if now else self._ageing.advance())
            # Free pages are used again, so the file needs shrinking only when it is well over the limit.
            limit = max((self.settings.max_megabytes or 0) * 1e6, removal.used_bytes(db))
            if self.settings.max_megabytes and self.reader.size() > 1.25 * limit:
                with contextlib.suppress(sqlite3.OperationalError):
                    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                    if self.reader.size() > 1.25 * limit:
                        db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def _store(self, events: Iterable[ev.Event]) -> list[ev.Event]:
        numbered = [replace(e, seq=seq, journal=self.id, durable=True) for seq, e in enumerate(events, self.seq + 1)]
        now = int(max(sum(self.computer.read()), self._ageing.vouched))
        # A move applies to all that came before it, and to nothing after.
        for is_move, group in groupby(numbered, lambda event: type(event) is ev.Redated):
            run = list(group)
            spans = [fold.span(event) for event in run]
            self._db.executemany(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
                [(e.seq, now, fold.owner(e), *span, ev.encode(e)) for e, span in zip(run, spans, strict=True)],
            )
            fold.fold(self._db, run, spans)
            for event in run if is_move else ():
                redating.redate(self._db, cast(ev.Redated, event), now)
        return numbered

    def _likely_level(self, source: str, sound: int | None) -> float:
        """The level of an occurrence is lost with the process, so it gets that of the last one like it."""
        query = "SELECT level FROM occurrences WHERE source = ? AND sound IS ? AND level ORDER BY start DESC LIMIT 1"
        row = self._db.execute(query, (source, sound)).fetchone()
        return float(row[0]) if row else UNKNOWN_LEVEL

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            if self.state and self._unopened:
                self._open(self.state, self._closing)
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield self._db
                counters = self._ids.counters() | {"vouched": int(self._ageing.vouched)}
                changed = counters.items() - self._counters.items()
                self._db.executemany("INSERT OR REPLACE INTO counters VALUES (?, ?)", changed)
            self._counters = counters
        except sqlite3.DatabaseError as error:
            if self.state and files.is_damage(error):
                files.suspect(self.state)
                raise NotWritten(f"The journal in {self.state} is damaged. Start Audiary again to mend it.") from error
            if isinstance(error, sqlite3.OperationalError):
                raise NotWritten(f"Cannot write to the journal in {self.state}: {error}.") from error
            raise


def _reopened(end: Any) -> list[ev.Event]:
    """The events that would leave this one owed."""
    if isinstance(end, ev.SceneEnded):
        return [replace(end, end=None)]
    heard = ev.SourceUp(time=end.end, source=end.source)
    if isinstance(end, ev.BackdropEnded):
        return [
            heard,
            ev.BackdropStarted(
                time=end.start,
                source=end.source,
                start=end.start,
                end=None,
                sound=end.sound,
                level=end.level,
                room=end.room,
            ),
        ]
    return [heard, ev.SoundStarted(time=end.start, source=end.source, sound=end.sound, id=end.id, room=end.room)]
