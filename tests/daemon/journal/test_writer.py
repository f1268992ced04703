import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.journal import schema
from audiary.journal.reader import Reader
from audiary.journal.rows import ImportedFile, Saved
from audiary.journal.writer import Journal, NotWritten
from support.happenings import alert, at, busy, discovered, heard


def test_a_restart_goes_on_where_it_stopped(tmp_path):
    state = tmp_path / "my state ?#%é"
    saved = Saved(source="hall", engine=os.urandom(1_000_000), resume={"offset": 1.5}, heard=at(9))
    file = ImportedFile(source="hall", fingerprint="f", path=os.fsdecode(b"/a/\xff.wav"), start=at(0), seconds=9.0)
    with Journal(state) as journal:
        first = journal.append(heard(journal.new_id("sound"), 1, 2), saved=[saved], imported=[file])
    with Journal(state) as journal:
        second = journal.append(heard(journal.new_id("sound"), 3, 4))
        assert (journal.reader.saved("hall"), journal.reader.imported()) == (saved, [file])
    assert [(event.seq, event.sound) for event in first + second] == [(1, 1), (2, 1), (3, 2), (4, 2)]
    assert Reader(state).replay(0) == first + second
    assert state.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in state.iterdir()} == {0o600}


def test_a_second_writer_is_refused(tmp_path):
    with Journal(tmp_path), pytest.raises(AudiaryError, match="already using"):
        Journal(tmp_path)


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(AudiaryError, match="Cannot keep a journal"):
        Journal(tmp_path / "file")
    with pytest.raises(AudiaryError, match="no journal"):
        Reader(tmp_path / "file")


def test_ids_are_unique_across_threads(tmp_path):
    with Journal(tmp_path) as journal, ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(journal.new_id, ["scene"] * 500)) == list(range(1, 501))


def test_after_a_kill_nothing_is_reused_and_what_was_open_can_be_closed(tmp_path):
    script = """
import os, pathlib, sys
from audiary.journal.writer import Journal
from support.happenings import *
journal = Journal(pathlib.Path(sys.argv[1]))
scene = make(ev.SceneStarted, scene=journal.new_id("scene"), start=0, end=None, category=1)
journal.append([scene, *heard(1, 1, 2, -42.0), heard(1, 5, 6)[0], make(ev.Level, seconds=60, leq=-40, peak=-9)])
journal.new_id("scene")
os.kill(os.getpid(), 9)
"""
    killed = subprocess.run([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[2], check=False)
    assert killed.returncode == -signal.SIGKILL
    with Journal(tmp_path) as journal:
        assert journal.new_id("scene") == 3
        occurrence, scene = journal.append(journal.left_open())
        assert (occurrence.seq, occurrence.start, occurrence.end, occurrence.level) == (6, at(5), at(60), -42)
        assert (type(scene), scene.end) == (ev.SceneEnded, at(60))
        assert journal.left_open() == []


def test_a_failed_write_leaves_no_trace(tmp_path):
    with Journal(tmp_path) as journal:
        journal._db.execute("PRAGMA max_page_count = 100")
        with pytest.raises(NotWritten, match="full"):
            journal.append(heard(1, 0, 1), saved=[Saved(source="hall", engine=bytes(500_000))])
        assert (journal.reader.occurrences(), journal.reader.saved("hall")) == ([], None)
        assert journal.append([alert(1)])[0].seq == 1


def test_migrations_apply_wholly_or_not_at_all(tmp_path, monkeypatch):
    with Journal(tmp_path) as journal:
        events = journal.append(heard(1, 0, 1))
    released, step = schema.MIGRATIONS, "ALTER TABLE sources ADD COLUMN room TEXT;"
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, step, "SELECT * FROM nothing;"])
    with pytest.raises(AudiaryError):
        Journal(tmp_path)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, step])
    assert Reader(tmp_path).replay(0) == events
    monkeypatch.setattr(schema, "MIGRATIONS", released)
    for opener in Journal, Reader:
        with pytest.raises(AudiaryError, match="newer Audiary"):
            opener(tmp_path)
    assert not list(tmp_path.glob("*damaged*"))


@pytest.mark.parametrize("damage", ["header", "truncated", "events"])
def test_a_damaged_journal_is_kept_and_named(tmp_path, damage):
    with Journal(tmp_path) as journal:
        journal.append([discovered(journal.new_id("sound"), name="bell"), *busy(0, 600, sounds=1)])
    path = tmp_path / "journal.sqlite"
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'events'").fetchone()
    data = bytearray(path.read_bytes())
    offset = (page - 1) * 1024 if damage == "events" else 0
    data = data[: len(data) // 2] if damage == "truncated" else data[:offset] + b"?" * 1024 + data[offset + 1024 :]
    path.write_bytes(data)
    with pytest.raises(AudiaryError, match="damaged"):
        Reader(tmp_path).replay(0)
    with Journal(tmp_path) as new:
        (notice,) = new.reader.replay(0)
        assert (tmp_path / notice.kept).read_bytes() == data
        assert new.id != journal.id
        assert new.new_id("sound") == 2
        if damage == "events":
            assert [(sound.name, sound.count) for sound in new.reader.sounds()] == [("bell", 400)]


def damaged(state, change):
    """A journal with a name and two saved engines, opened again after this change to its bytes."""
    with Journal(state) as journal:
        saved = [Saved(source=name, engine=name.encode() * 5000, resume={"a": 1}) for name in ("hall", "shed")]
        journal.append([discovered(journal.new_id("sound"), name="bell")], saved=saved)
        journal.append([ev.SourceDown(time=at(0), source="hall", reason="gone" * 5000)])
    path = state / "journal.sqlite"
    path.write_bytes(change(path.read_bytes()))
    with Journal(state) as journal:
        assert [type(event) for event in journal.reader.replay(0)] == [ev.JournalDamaged]
        assert [sound.name for sound in journal.reader.sounds()] == ["bell"]
        return journal.reader


def test_a_garbled_engine_is_never_loaded_and_costs_no_other(tmp_path):
    reader = damaged(tmp_path, lambda data: data.replace(b"shedshed", b"shedshad", 1))
    assert reader.saved("shed") is None
    assert (reader.saved("hall").engine, reader.saved("hall").resume) == (b"hall" * 5000, {"a": 1})


@pytest.mark.parametrize(
    "change",
    [lambda data: data[:-1024], lambda data: data.replace(b"gonegone", b"\xff\x01\xff\x01gone", 1)],
    ids=["the last page is lost", "an event is garbled"],
)
def test_damage_to_the_events_costs_nothing_that_was_learned(tmp_path, change):
    assert damaged(tmp_path, change).saved("shed").engine == b"shed" * 5000


@pytest.mark.skipif(os.geteuid() != 0, reason="becoming another user needs root")
@pytest.mark.parametrize(("mode", "outcome"), [(0o2750, "1 True\n1 False"), (0o750, "refused\nrefused")])
def test_the_group_is_admitted_only_when_asked(mode, outcome):
    from audiary.wire.hub import Hub

    script = """
import os, pathlib, sys
from audiary.client import *
from audiary.journal.writer import Journal
from audiary.state import is_running
state = pathlib.Path(sys.argv[1])
os.setgroups([]); os.setgid(54321); os.setuid(54321)
try:
    if running := is_running(state):
        Daemon(state).request(Replay())
    print(len(Reader(state).alerts()), running)
except AudiaryError:
    sys.exit(print("refused"))
try:
    Journal(state)
except AudiaryError as error:
    assert "Only its service" in str(error)
"""

    def as_member():
        return subprocess.run([sys.executable, "-c", script, state], capture_output=True, text=True, check=True).stdout

    state = Path(tempfile.mkdtemp(dir="/tmp"))
    try:
        (state / "other").touch()
        os.chown(state, 0, 54321)
        state.chmod(mode)
        with Journal(state) as journal, Hub(journal):
            journal.append([alert(1)])
            running = as_member()
        assert (running + as_member()).strip() == outcome
    finally:
        shutil.rmtree(state)
