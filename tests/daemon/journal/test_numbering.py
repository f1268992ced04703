import json
import sqlite3

from msgspec.structs import replace

from audiary import events as ev
from audiary.journal import schema
from audiary.journal.writer import Journal
from support.happenings import alert, at, heard, make, revised

VECTOR = b"a telltale vector"


def with_vector(sound, start, end):
    started, ended = heard(sound, start, end)
    return [started, replace(ended, vector=VECTOR + bytes([start]), sure=0.5)]


def test_an_occurrence_keeps_its_id_while_it_keeps_its_start():
    with Journal(None) as journal:
        written = journal.append([*heard(1, 0, 1), *heard(1, 2, 3, source="shed"), *heard(1, 4, 5), alert(6), alert(7)])
        assert [event.id for event in written] == [1, 1, 2, 2, 3, 3, 1, 2]
        (revision,) = journal.append([revised(9, 0, 8, (2, 0, 2), (2, 4.5, 5))])
        assert [it.id for it in revision.occurrences] == [1, 4]
        assert [(it.id, it.sound, it.end) for it in journal.reader.occurrences(source="hall")] == [
            (1, 2, at(2)),
            (4, 2, at(5)),
        ]
        assert [it.id for it in journal.reader.alerts()] == [1, 2]


def test_an_occurrence_that_a_crash_left_open_ends_under_its_id(tmp_path):
    with Journal(tmp_path) as journal:
        journal.append([*heard(1, 0, 1), make(ev.SoundStarted, 2, sound=1)])
    with Journal(tmp_path) as journal:
        held = journal.named([make(ev.SourceUp, 3)])
        assert [event.id for event in journal.left_open(held=held)] == [2]
        assert [event.id for event in journal.append([*journal.left_open(), *heard(1, 5, 6)])] == [2, 3, 3]


def test_the_first_format_gains_ids_in_order_of_time(tmp_path):
    db = sqlite3.connect(tmp_path / "journal.sqlite")
    db.executescript(
        f"""{schema.MIGRATIONS[0]} PRAGMA user_version = 1;
        INSERT INTO sources (name) VALUES ('hall'), ('shed');
        INSERT INTO sounds (id, source) VALUES (1, 'hall');
        INSERT INTO occurrences VALUES ('hall', 30, 3, 31, 1, -30), ('shed', 20, 2, 21, NULL, -30);
        INSERT INTO alerts VALUES ('hall', 30, 4, 31, 31, 'unusual', 2, NULL, -30, 0, NULL, NULL);"""
    )
    db.close()
    with Journal(tmp_path) as journal:
        journal.append([*heard(1, 0, 1), alert(2)])
        assert [it.id for it in journal.reader.occurrences()] == [1, 2, 3]
        assert [it.id for it in journal.reader.alerts()] == [1, 2]
        assert journal.reader.sound(1).count == 2


def test_vectors_are_in_no_event_and_go_with_what_is_erased(tmp_path):
    revision = revised(30, 20, 22, (1, 20, 22))
    revision = replace(revision, occurrences=(replace(revision.occurrences[0], vector=VECTOR + b"r"),))
    with Journal(tmp_path) as journal:
        written = journal.append(
            [*with_vector(1, 0, 1), *with_vector(1, 4, 12), revision, alert(7, vector=VECTOR + b"a")]
        )
        assert not any("vector" in ev.encode(event).decode() for event in written)
        assert "vector" not in json.dumps([it.get("properties") for it in ev.json_schema()["$defs"].values()])
        journal.erase(at(5), at(10))
        assert [it.id for it in journal.reader.occurrences()] == [1, 2, 2, 3]
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("journal.sqlite*"))
    assert [VECTOR + end in stored for end in (b"\0", b"\4", b"r", b"a")] == [True, False, True, False]
