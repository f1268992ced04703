"""Occurrences and alerts by id, and their vectors. Nothing here loads NumPy."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.journal.reader import Reader, utc

BLOCK = 4096  # ids that are read at once. Raising it spares queries, until a block no longer fits the processor's cache
AMONG = "id IN (SELECT value FROM json_each(?))"
COLUMNS = "source, start, end, sound, level, id, sure, room"


class Vectors(NamedTuple):
    """Vectors of one width, end to end."""

    ids: str  # with commas between them, since a million numbers take longer to hand over than to search
    width: int
    vectors: bytes


class Label(NamedTuple):
    """What an occurrence is taken for."""

    id: int
    sound: int | None
    sure: float | None
    checked: bool  # the user said so


class Sample(NamedTuple):
    """An occurrence with its vector."""

    id: int
    start: float
    sound: int | None
    checked: bool
    vector: bytes


def occurrences(reader: Reader, ids: Iterable[int]) -> list[rows.Occurrence]:
    """Those that exist, in the order of `ids`."""
    ids = list(dict.fromkeys(ids))
    found = {it.id: it for it in _occurrences(reader, f"{AMONG} ORDER BY start DESC", json.dumps(ids))}
    return [found[id] for id in ids if id in found]


def occurrence(reader: Reader, id: int) -> rows.Occurrence:
    if not (found := occurrences(reader, [id])):
        raise AudiaryError(f"There is no occurrence {id}. `audiary occurrences` lists them.")
    return found[0]


def latest_before(reader: Reader, id: int | None, sound: int, limit: int) -> list[rows.Occurrence]:
    """A sound's occurrences, the latest first, from the one before occurrence `id`."""
    before = occurrence(reader, id).start.timestamp() if id else 1e18
    return _occurrences(reader, "sound = ? AND start < ? ORDER BY start DESC LIMIT ?", sound, before, limit)


def labels(reader: Reader, ids: Iterable[int], source: str) -> list[Label]:
    """Of those occurrences that are this source's."""
    query = f"SELECT DISTINCT id, sound, sure, checked FROM occurrences WHERE {AMONG} AND +source = ?"
    return _labels(reader, query, json.dumps(list(ids)), source)


def labels_of(reader: Reader, sound: int, after: int = 0) -> list[Label]:
    """Of the occurrences of a sound whose ids come `after` this one."""
    return _labels(reader, "SELECT id, sound, sure, checked FROM occurrences WHERE sound = ? AND +id > ?", sound, after)


def latest_id(reader: Reader) -> int:
    return int(reader.select("SELECT coalesce(max(id), 0) FROM occurrences")[0][0])


def alert(reader: Reader, id: int) -> tuple[rows.Occurrence | None, bytes | None]:
    """The occurrence that an alert is mostly about, and the alert's own vector or else that occurrence's."""
    found = reader.select(
        f"SELECT source, start, end, iif(reason = 'danger', NULL, vector), room FROM alerts WHERE {AMONG}",
        json.dumps([id]),
    )
    if not found:
        raise AudiaryError(f"There is no alert {id}. `audiary alerts` lists them.")
    source, start, end, vector, room = found[0]
    during = [it for it in reader.occurrences(utc(start), utc(end), source=source) if room in (None, it.room)]
    most = max(during, key=lambda it: min(it.end.timestamp(), end) - max(it.start.timestamp(), start), default=None)
    return most, vector or (vectors(reader, [most.id]).get(most.id) if most else None)


def harmless(reader: Reader, source: str) -> list[bytes]:
    """The guard's vectors of the dangers that the user called normal."""
    query = "SELECT vector FROM alerts WHERE normal AND reason = 'danger' AND ? IN (source, room) AND vector NOT NULL"
    return [vector for (vector,) in reader.select(query, source)]


def room_at(reader: Reader, source: str, start: datetime) -> str | None:
    """The room of what starts at this time, or else of what starts nearest to it. None for a lone source."""
    near = "SELECT abs(start - ?2), room FROM {} WHERE source = ?1 AND start BETWEEN ?2 - 60 AND ?2 + 1"
    query = " UNION ALL ".join(map(near.format, ("occurrences", "alerts", "backdrops")))
    found = reader.select(f"{query} ORDER BY 1 LIMIT 1", source, start.timestamp())
    return found[0][1] if found else None


def has_vector(reader: Reader, alert: int) -> bool:
    return bool(reader.select("SELECT 1 FROM alerts WHERE id = ? AND vector NOT NULL", alert))


def vectors(reader: Reader, ids: Iterable[int]) -> dict[int, bytes]:
    """Release 0.1.0 kept none, and an occurrence loses its own to a crash or when any of it is erased."""
    return dict(reader.select(f"SELECT id, vector FROM vectors WHERE {AMONG}", json.dumps(list(ids))))


def recent(reader: Reader, source: str, count: int) -> list[Sample]:
    """A source's latest occurrences that have vectors, the earliest first."""
    query = """SELECT id, start, sound, checked, vector FROM occurrences CROSS JOIN vectors USING (id)
        WHERE source = ? ORDER BY start DESC LIMIT ?"""
    return [Sample(*row) for row in reversed(reader.select(query, source, count))]


def all_vectors(reader: Reader) -> Iterator[Vectors]:
    """Those that were made with the model are wider than the rest, so they come in blocks of their own."""
    # SQLite joins them, which is several times quicker than making a Python object of each.
    query = """SELECT group_concat(id), length(vector), CAST(group_concat(vector, '') AS BLOB), count(*)
        FROM vectors WHERE id >= ? AND id < ?"""
    with reader.at_one_moment() as now:
        first = 0
        while (first := now.select("SELECT min(id) FROM vectors WHERE id >= ?", first)[0][0]) is not None:
            found = now.select(query, first, first + BLOCK)
            _, width, joined, count = found[0]
            if len(joined) != width * count:
                found = now.select(f"{query} GROUP BY length(vector)", first, first + BLOCK)
            yield from (Vectors(*row[:-1]) for row in found)
            first += BLOCK


def _occurrences(reader: Reader, where: str, *values: object) -> list[rows.Occurrence]:
    found = reader.select(f"SELECT {COLUMNS} FROM occurrences WHERE {where}", *values)
    return [rows.Occurrence(source, utc(start), utc(end), *rest) for source, start, end, *rest in found]


def _labels(reader: Reader, query: str, *values: object) -> list[Label]:
    return [Label(id, sound, sure, bool(checked)) for id, sound, sure, checked in reader.select(query, *values)]
