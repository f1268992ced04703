"""Questions to the journal, from any thread or process, with the daemon running or not."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from copy import copy as shallow_copy
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import msgspec

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.journal import files, places, rows, schema, stand_in
from audiary.state import JOURNAL, StateInUse, no_access

Time = datetime | None
Span = tuple[float, float]  # seconds since 1970
Shared = tuple[sqlite3.Connection, AbstractContextManager[Any]]  # a connection and its lock

REPLAY_BYTES = 4_000_000
# These are too many to scan, and only the last few that start before a range can reach into it.
BOUNDED = ("occurrences", "episodes", "levels", "tallies", "backdrops", "masked")
ALERT_COLUMNS = "end, time, seq, reason, score, sound, level, repeat, rule, label, id, urgent, normal, room"


class NoJournal(AudiaryError):
    """Nothing has been journalled in this folder yet."""


def utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _maybe_utc(seconds: float | None) -> Time:
    return None if seconds is None else utc(seconds)


class Reader:
    """Each call opens a read-only connection of its own, so there is nothing to close.

    Queries by time give what overlaps the range from `start` to `end`, unclipped, in order of start.
    """

    _shared: Shared | None = None
    _copy: Shared | None = None
    _room: str | None = None  # that it is narrowed to
    _narrow = False  # its shared connection already is

    def __init__(self, state: Path, *, copy: Shared | None = None) -> None:
        """It reads a `copy` (see `journal.stand_in`), given or its own, for as long as the file is of no use."""
        self.state = Path(state)
        self.path = self.state / JOURNAL
        self._copy = copy
        try:
            with self._open() as db:
                version = schema.version(db, self.path)
        except AudiaryError as error:
            if not files.lacks_room(error.__cause__):
                raise
            version = -1
        if version == 0:
            raise self._no_journal()
        if version < len(schema.MIGRATIONS):
            from audiary.journal.writer import Journal

            with contextlib.suppress(StateInUse):
                Journal(self.state).close()
            try:
                self._copy = (stand_in.make(self.path), threading.RLock()) if stand_in.is_needed(self.path) else None
            except sqlite3.Error as error:
                raise AudiaryError(f"Cannot read {self.path}: {error}.") from error

    @classmethod
    def sharing(cls, db: sqlite3.Connection, lock: AbstractContextManager[Any]) -> Self:
        """A reader that uses this one connection, as that of a journal in memory must."""
        reader = cls.__new__(cls)
        reader._shared = db, lock
        return reader

    @contextlib.contextmanager
    def at_one_moment(self) -> Iterator[Self]:
        """A reader, for this thread, whose answers all agree: it sees nothing that is written meanwhile."""
        with self._open() as db:
            now = self.sharing(db, contextlib.nullcontext())
            now._room, now._narrow = self._room, True
            yield now

    def narrowed(self, source: str | None) -> Self:
        """If that source is or was a room, a reader in which it has what its place heard there. Else this one."""
        if source not in {stay.room for stay in self.stays()}:
            return self
        narrow = shallow_copy(self)
        narrow._room, narrow._narrow = source, False
        return narrow

    def stays(self) -> list[rows.Stay]:
        found = self.select("SELECT place, room, until FROM rooms ORDER BY room")
        return [rows.Stay(place, room, _maybe_utc(until)) for place, room, until in found]

    def places(self) -> dict[str, str]:
        """For each source that is a room at present, its place."""
        return {stay.room: stay.place for stay in self.stays() if not stay.until}

    def head(self) -> tuple[str, int]:
        """The journal's id and its latest `seq`."""
        ((id, seq),) = self.select("SELECT id, coalesce((SELECT max(seq) FROM events), 0) FROM journal")
        return id, seq

    def vouched(self) -> float:
        """The present, in seconds since 1970, as far as it is sure enough to delete by. See `journal.ageing`."""
        stored = self.select("SELECT last FROM counters WHERE kind = 'vouched'")
        return min([time.time(), *(float(seconds) for (seconds,) in stored)])

    def last_written(self) -> float | None:
        """What the clock read, at the most, while the latest events were written."""
        ((seconds,),) = self.select(
            "SELECT max(written) FROM (SELECT written FROM events ORDER BY seq DESC LIMIT 1000)"
        )
        return None if seconds is None else float(seconds)

    def size(self) -> int:
        """Bytes on disk."""
        paths = [] if self._shared else [f"{self.path}{suffix}" for suffix in files.SUFFIXES]
        return sum(os.path.getsize(path) for path in paths if os.path.exists(path))

    def replay(self, since: int, limit: int = 1000) -> list[ev.Event]:
        """The next events after `since`, with one `EventsRemoved` for each run of missing ones. Empty at the end."""
        events: list[ev.Event] = []
        size = 0
        with self._open() as db:
            for seq, body in db.execute(
                "SELECT seq, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?", (since, limit)
            ):
                event = ev.decode(body)
                if seq > since + 1:
                    events.append(
                        ev.EventsRemoved(time=event.time, journal=event.journal, first=since + 1, seq=seq - 1)
                    )
                events.append(event)
                since = seq
                if (size := size + len(body)) > REPLAY_BYTES:
                    break
        return events

    def saved(self, source: str) -> rows.Saved | None:
        """`heard` is the source's `last_heard`, which may be later than the save."""
        query = """SELECT engine, json_remove(CAST(resume AS TEXT), '$.crc32'), last_heard
            FROM saved LEFT JOIN sources ON name = source WHERE source = ?"""
        for engine, resume, heard in self.select(query, source):
            return rows.Saved(source=source, engine=engine, resume=msgspec.json.decode(resume), heard=_maybe_utc(heard))
        return None

    def imported(self, source: str | None = None) -> list[rows.ImportedFile]:
        """Those of a place are its rooms'."""
        query = """SELECT * FROM imported WHERE ?1 IS NULL OR source = ?1 OR source IN (
            SELECT room FROM rooms WHERE place = ?1 AND start < coalesce(until, 1e18)) ORDER BY start"""
        return [
            rows.ImportedFile(
                source=name, fingerprint=mark, path=os.fsdecode(path), start=utc(start), seconds=seconds, shift=shift
            )
            for name, mark, path, start, seconds, shift in self.select(query, source)
        ]

    def last_level(self, source: str) -> datetime | None:
        """The end of the latest audio that a source still has a level for."""
        found = self.select("SELECT end FROM levels WHERE source = ? ORDER BY start DESC LIMIT 1", source)
        return utc(found[0][0]) if found else None

    def sources(self, only: str | None = None) -> list[rows.Source]:
        """All of them, or the one that a user asked for, which must exist. A place stands for its rooms."""
        stays = self.stays()
        places = {stay.room: stay.place for stay in stays if not stay.until}
        if only in places:
            raise AudiaryError(
                f"{only} is a room of {places[only]}, which learns and keeps all of it. Give that instead."
            )
        found = self.select("SELECT name, first_heard, last_heard, learned FROM sources ORDER BY name")
        found = [row for row in found if row[0] not in places]
        if only is not None and only not in (names := [row[0] for row in found]):
            raise AudiaryError(f"The journal has no source {only!r}; it has {', '.join(names) or 'none'}.")
        return [
            rows.Source(n, _maybe_utc(a), _maybe_utc(b), bool(done), tuple(it.room for it in stays if it.place == n))
            for n, a, b, done in found
            if only in (None, n)
        ]

    def sounds(self, source: str | None = None) -> list[rows.Sound]:
        """All that were neither merged away nor forgotten, by id."""
        return self._sounds("(?1 IS NULL OR source = ?1)", source)

    def sound(self, id: int) -> rows.Sound | None:
        """The sound, or the one that it was merged into."""
        return next(iter(self._sounds(_current("sounds"), str(id))), None)

    def current_sounds(self) -> dict[int, int | None]:
        """What each id that a sound ever had stands for today. None if it was forgotten."""
        return dict(
            self.select(
                """SELECT old.id, CASE WHEN new.forgotten THEN NULL ELSE new.id END FROM sounds AS old
                JOIN sounds AS new ON new.id = coalesce(old.merged_into, old.id)"""
            )
        )

    def categories(self, source: str | None = None) -> list[rows.Category]:
        return self._categories("(?1 IS NULL OR source = ?1)", source)

    def category(self, id: int) -> rows.Category | None:
        """The category, or the one that it was merged into."""
        return next(iter(self._categories(_current("categories"), str(id))), None)

    def occurrences(
        self,
        start: Time = None,
        end: Time = None,
        *,
        source: str | None = None,
        sound: int | None = None,
        limit: int | None = None,
        newest_first: bool = False,
    ) -> list[rows.Occurrence]:
        columns = "end, sound, level, id, sure, room"
        found = self.during("occurrences", columns, start, end, source, limit, newest_first, sound=sound)
        return [rows.Occurrence(name, utc(a), utc(b), *rest) for name, a, b, *rest in found]

    def backdrops(
        self, start: Time = None, end: Time = None, *, source: str | None = None, sound: int | None = None
    ) -> list[rows.Backdrop]:
        """They are not among the occurrences, totals or tallies."""
        found = self.during("backdrops", "end, sound, level, room", start, end, source, sound=sound)
        return [rows.Backdrop(name, utc(a), _maybe_utc(b), *rest) for name, a, b, *rest in found]

    def masked(self, start: Time = None, end: Time = None, *, source: str | None = None) -> list[rows.Masked]:
        found = self.during("masked", "end, room", start, end, source)
        return [rows.Masked(name, utc(a), utc(b), room) for name, a, b, room in found]

    def episodes(
        self, start: Time = None, end: Time = None, *, source: str | None = None, category: int | None = None
    ) -> list[rows.Episode]:
        # Episodes keep the ids that they were reported with, since a merge would have to read them all.
        now = self.current_sounds()

        def current(sounds: bytes) -> tuple[int, ...]:
            ids = dict.fromkeys(now.get(id, id) for id in msgspec.json.decode(sounds))
            return tuple(id for id in ids if id is not None)

        found = self.during("episodes", "end, category, sounds", start, end, source, category=category)
        return [rows.Episode(name, utc(a), utc(b), category, current(ids)) for name, a, b, category, ids in found]

    def scenes(
        self, start: Time = None, end: Time = None, *, source: str | None = None, category: int | None = None
    ) -> list[rows.Scene]:
        found = self.during("scenes", "end, id, category", start, end, source, category=category)
        return [rows.Scene(name, utc(a), _maybe_utc(b), *rest) for name, a, b, *rest in found]

    def alerts(self, start: Time = None, end: Time = None, *, source: str | None = None) -> list[rows.Alert]:
        found = self.during("alerts", ALERT_COLUMNS, start, end, source)
        return [_alert(*row) for row in found]

    def alert(self, id: int) -> rows.Alert:
        for row in self.select(f"SELECT source, start, {ALERT_COLUMNS} FROM alerts WHERE id = ?", str(id)):
            return _alert(*row)
        raise AudiaryError(f"There is no alert {id}. `audiary alerts` lists them.")

    def latest_alerts(self, limit: int, *, urgent: bool = False) -> list[rows.Alert]:
        """The last to be raised comes first."""
        query = f"SELECT source, start, {ALERT_COLUMNS} FROM alerts WHERE urgent >= ? ORDER BY time DESC LIMIT ?"
        return [_alert(*row) for row in self.select(query, urgent, limit)]

    def gaps(self, start: Time = None, end: Time = None, *, source: str | None = None) -> list[rows.Gap]:
        found = self.during("gaps", "end, reason", start, end, source)
        return [rows.Gap(name, utc(a), utc(b), reason) for name, a, b, reason in found]

    def room_gaps(self, place: str, start: datetime, end: datetime) -> list[rows.Gap]:
        """The times in which single rooms were not heard. Each has the room as its source."""
        query = """SELECT room, start, end, reason FROM gaps
            WHERE source = ? AND start < ? AND end > ? AND room NOT NULL ORDER BY start"""
        found = self.select(query, place, end.timestamp(), start.timestamp())
        return [rows.Gap(room, utc(a), utc(b), reason) for room, a, b, reason in found]

    def levels(self, start: Time = None, end: Time = None, *, source: str | None = None) -> list[rows.Level]:
        found = self.during("levels", "end, leq, peak", start, end, source)
        return [rows.Level(name, utc(a), utc(b), leq, peak) for name, a, b, leq, peak in found]

    def tallies(
        self, start: Time = None, end: Time = None, *, source: str | None = None, sound: int | None = None
    ) -> list[rows.Tally]:
        """Counts by sound and half hour, for questions about weeks, where there are too many occurrences to read."""
        found = self.during("tallies", "nullif(sound, -1), count, seconds", start, end, source, sound=sound)
        return [rows.Tally(name, utc(a), sound, count, seconds) for name, a, sound, count, seconds in found if count]

    def totals(self, source: str, spans: Iterable[Span]) -> list[list[tuple[int | None, int, float]]]:
        """For each span: each sound that is heard in it, how many times, and for how many of the span's seconds."""
        return self._each(
            f"""SELECT sound, count(*), sum(min(end, ?3) - max(start, ?2)) FROM occurrences
            WHERE source = ?1 AND start < ?3 AND end > ?2 AND start >= {schema.earliest("occurrences", "?1", "?2")}
            GROUP BY sound""",
            source,
            spans,
        )

    def tallied(self, source: str, spans: Iterable[Span]) -> list[list[tuple[int, int, float, float]]]:
        """Like `totals` but to the half hour, and so quick over weeks. Adds each sound's first half hour."""
        return self._each(
            """SELECT sound, sum(count), sum(seconds), min(start) FROM tallies
            WHERE source = ?1 AND start >= ?2 AND start < ?3 AND count AND sound >= 0 GROUP BY sound""",
            source,
            spans,
        )

    def listened(self, source: str, spans: Iterable[Span]) -> list[float]:
        """For each span, the seconds that were heard, to the minute."""
        query = "SELECT total(end - start) FROM levels WHERE source = ?1 AND start >= ?2 AND start < ?3"
        return [seconds for ((seconds,),) in self._each(query, source, spans)]

    def during(
        self,
        table: str,
        columns: str,
        start: Time,
        end: Time,
        source: str | None,
        limit: int | None = None,
        newest_first: bool = False,
        **equal: int | None,
    ) -> list[Any]:
        """Bare rows of source, start and `columns`, with times in seconds since 1970. Quicker than making objects."""
        values: dict[str, object] = {"end": end.timestamp() if end else 1e18, "limit": -1 if limit is None else limit}
        where = ["source = :source", "start < :end", *["room IS NULL"] * (table == "gaps")]
        if start:
            values["start"] = start.timestamp()
            row_end = f"start + {schema.TALLY_SECONDS}" if table == "tallies" else "coalesce(end, 1e18)"
            where.append(f"({row_end} > :start OR start >= :start)")
            if table in BOUNDED:
                where.append(f"start >= {schema.earliest(table, ':source', ':start')}")
        index = ""
        for column, value in equal.items():
            if value is not None:
                values[column] = value
                where.append(f"{column} = :{column}")
                if table in ("occurrences", "episodes") and not self._room:
                    index = f"INDEXED BY {table}_by_{column}"
        query = f"""SELECT source, start, {columns} FROM {table} {index} WHERE {" AND ".join(where)}
            ORDER BY start {"DESC" if newest_first else ""} LIMIT :limit"""
        with self._open() as db:
            names = [source] if source else [name for (name,) in db.execute("SELECT name FROM sources")]
            found = [row for name in names for row in db.execute(query, {**values, "source": name}).fetchall()]
        if len(names) > 1:
            found.sort(key=lambda row: row[1], reverse=newest_first)
        return found[:limit]

    def _sounds(self, where: str, value: object) -> list[rows.Sound]:
        found = self.select(
            f"""SELECT id, source, name, suggestion, key, importance, "group", ignored, count, seconds, discovered,
                (SELECT min(start) FROM occurrences WHERE sound = sounds.id),
                (SELECT end FROM occurrences WHERE sound = sounds.id ORDER BY start DESC LIMIT 1), profile, example,
                confidence
            FROM sounds LEFT JOIN looks ON looks.sound = id
            WHERE merged_into IS NULL AND NOT forgotten AND {where} ORDER BY id""",
            value,
        )
        sounds = [
            rows.Sound(
                id, source, name, suggestion, bool(key), importance, group, bool(ignored), count,
                max(round(seconds, 3), 0.0), _maybe_utc(discovered), _maybe_utc(first), _maybe_utc(last),
                profile and msgspec.json.decode(profile, type=ev.Profile),
                example and msgspec.json.decode(example, type=ev.Example[datetime]), confidence,
            )
            for (id, source, name, suggestion, key, importance, group, ignored, count, seconds, discovered, first, last,
                 profile, example, confidence) in found
        ]  # fmt: skip
        backdrops = self.select(
            """SELECT sound, count(*), total(until - start), min(start), max(until) FROM (
                SELECT sound, start, coalesce(end, max(start, coalesce(last_heard, start))) AS until
                FROM backdrops JOIN sources ON name = source) GROUP BY sound"""
        )
        totals = {id: rest for id, *rest in backdrops}
        return [_with_backdrops(sound, *totals[sound.id]) if sound.id in totals else sound for sound in sounds]

    def _categories(self, where: str, value: object) -> list[rows.Category]:
        query = f"SELECT id, source, name FROM categories WHERE merged_into IS NULL AND {where} ORDER BY id"
        return [rows.Category(*row) for row in self.select(query, value)]

    def select(self, query: str, *values: object) -> list[Any]:
        """For the journal's own modules: the tables may change between releases."""
        with self._open() as db:
            return db.execute(query, values).fetchall()

    def _each(self, query: str, source: str, spans: Iterable[Span]) -> list[list[Any]]:
        with self._open() as db:
            return [db.execute(query, (source, *span)).fetchall() for span in spans]

    def _no_journal(self) -> NoJournal:
        return NoJournal(f"There is no journal in {self.state}. Start `audiary run`, or give the right --state.")

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        if self._copy and not stand_in.is_needed(self.path):
            self._copy = None
        if shared := self._shared or self._copy:
            with shared[1], places.narrowed(shared[0], None if self._narrow else self._room):
                yield shared[0]
            return
        try:
            self.path.stat()
            with contextlib.closing(files.read_only(self.path)) as db, places.narrowed(db, self._room):
                db.execute("BEGIN")
                yield db
        except (FileNotFoundError, NotADirectoryError):
            raise self._no_journal() from None
        except PermissionError:
            raise no_access(self.state) from None
        except files.FAULTS as error:
            if not files.is_damage(error):
                raise AudiaryError(f"Cannot read {self.path}: {error}.") from error
            files.suspect(self.state)
            raise AudiaryError(
                f"{self.path} is damaged. Start `audiary run` again to keep it and mend a copy."
            ) from error


def _with_backdrops(sound: rows.Sound, count: int, seconds: float, first: float, last: float) -> rows.Sound:
    return msgspec.structs.replace(
        sound,
        backdrop=True,
        count=sound.count + count,
        seconds=round(sound.seconds + seconds, 3),
        first_heard=min(utc(first), sound.first_heard or utc(first)),
        last_heard=max(utc(last), sound.last_heard or utc(last)),
    )


def _alert(source: str, start: float, end: float, time: float, *rest: Any) -> rows.Alert:
    fields: list[Any] = [*rest[:-3], *map(bool, rest[-3:-1]), rest[-1]]
    return rows.Alert(source, utc(start), utc(end), utc(time), *fields)


def _current(table: str) -> str:
    """Takes the id as text, so that a user's number that is too big for SQLite simply matches nothing."""
    return f"id = (SELECT coalesce(merged_into, id) FROM {table} WHERE id = ?1)"
