"""The urgent alerts that nobody has marked as seen. Those of one kind on one source count as one."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from audiary import events as ev
from audiary.journal import rows
from audiary.journal.reader import Reader

# With other reasons, a label is only a word for what was heard, and differs between repeats.
KIND = """source, coalesce(room, ''), reason, coalesce(rule, ''),
    iif(reason IN ('danger', 'absence'), coalesce(label, ''), '')"""


class Unseen(NamedTuple):
    latest: rows.Alert
    times: int


def unseen(reader: Reader) -> list[Unseen]:
    """Dangers come first, and then the latest."""
    query = f"""SELECT max(id), count(*) FROM alerts WHERE unseen GROUP BY {KIND}
        ORDER BY reason != 'danger', max(id) DESC"""
    with reader.at_one_moment() as now:
        return [Unseen(now.alert(id), times) for id, times in now.select(query)]


def note_raised(db: sqlite3.Connection, events: Iterable[ev.Event]) -> None:
    urgent = [(event.id,) for event in events if isinstance(event, ev.Alert) and event.urgent]
    db.executemany("UPDATE alerts SET unseen = 1 WHERE id = ?", urgent)


def fold_seen(db: sqlite3.Connection, event: ev.AlertSeen) -> None:
    """One that was raised while the user was looking at this one has not been seen."""
    same_kind = f"({KIND}) = (SELECT {KIND} FROM alerts WHERE id = ?1)"
    db.execute(f"UPDATE alerts SET unseen = 0 WHERE unseen AND id <= ?1 AND {same_kind}", (event.alert,))
