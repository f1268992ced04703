import errno
import os
import subprocess
import threading

import pytest
import zmq

from audiary import events as ev
from audiary.client import Daemon
from audiary.journal.reader import Reader
from audiary.journal.rows import Saved
from audiary.journal.writer import Journal, NotWritten
from audiary.status import AskStatus
from audiary.wire import hub as hub_module
from audiary.wire import subscriber as subscriber_module
from audiary.wire.cursor import Cursor
from audiary.wire.hub import Hub
from support.happenings import alert, at, heard, make
from support.peers import wait_until


@pytest.mark.parametrize("folder", ["s", "long" * 40])
def test_a_plain_subscriber_gets_events_that_are_already_durable(tmp_path, folder):
    with Journal(tmp_path / folder) as journal, Hub(journal) as hub, zmq.Context() as context:
        (endpoint,) = hub.endpoints
        path = endpoint.removeprefix("ipc://")
        assert (os.stat(path).st_mode & 0o777, os.stat(os.path.dirname(path)).st_mode & 0o777) == (0o600, 0o700)
        with context.socket(zmq.SUB) as subscriber:
            subscriber.connect(endpoint)
            subscriber.subscribe("alert/hall/")
            wait_until(lambda: hub.submit([alert(1, source="hallway"), alert(1)]) or subscriber.poll(100))
            topic, body = subscriber.recv_multipart()
            event = ev.decode(body)
            assert topic == b"alert/hall/"
            assert Reader(journal.state).replay(event.seq - 1, 1) == [event]
    assert not os.path.exists(path)


def test_levels_wait_for_company_and_live_events_repeat_the_seq(monkeypatch):
    monkeypatch.setattr(hub_module, "LEVEL_WAIT", 3600)
    seen = []
    with Journal(None) as journal, Hub(journal) as hub:
        hub.listen(seen.append)
        hub.submit([make(ev.Level, seconds=60, leq=-40, peak=-9), ev.Heartbeat(time=at(0))])
        wait_until(lambda: seen)
        hub.submit([alert(1)])
        wait_until(lambda: len(seen) == 3)
        hub.submit([make(ev.Level, seconds=1, leq=-40, peak=-9, durable=False)])
    assert [(event.seq, event.durable) for event in seen] == [(0, False), (1, True), (2, True), (2, False)]
    assert {event.journal for event in seen} == {journal.id}


def test_stuck_and_failing_listeners_harm_nobody(monkeypatch):
    monkeypatch.setattr(subscriber_module, "QUEUED_EVENTS", 5)
    release, late = threading.Event(), []
    with Journal(None) as journal, Hub(journal) as hub:
        hub.listen(lambda event: (release.wait(), late.append(event.seq)))
        hub.listen(lambda event: 1 / 0)
        hub.submit(alert(time) for time in range(50))
        hub.flush()
        assert journal.seq == 50
        release.set()
        wait_until(lambda: 50 in late)
    assert len(late) <= 6


@pytest.fixture(params=["page limit", "tmpfs"])
def small_disk(request, tmp_path):
    """A state folder, and functions that fill its disk and free it."""
    if request.param == "page limit":
        yield tmp_path, *(lambda j, n=n: j._db.execute(f"PRAGMA max_page_count = {n}") for n in (1, 10**9))
        return
    mount = ["sh", "-c", 'mount -t tmpfs -o size=4m tmpfs "$0"', tmp_path]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("cannot mount a tmpfs")

    def fill(journal):
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            (tmp_path / "filler").write_bytes(bytes(5_000_000))

    yield tmp_path, fill, lambda journal: (tmp_path / "filler").unlink()
    subprocess.run(["umount", "-l", tmp_path], check=True)


def test_whoever_begins_to_listen_on_a_full_disk_is_told(tmp_path):
    seen = []
    with Journal(tmp_path) as journal, Hub(journal) as hub:
        with journal._lock:
            journal._db.execute("PRAGMA max_page_count = 1")
        hub.submit(alert(time) for time in range(100))
        hub.flush()
        hub.listen(seen.append)
    assert [(ev.type_of(event), event.durable) for event in seen] == [("source.disk_full", False)]


def test_a_full_disk_loses_nothing_and_repeats_nothing(small_disk, monkeypatch):
    monkeypatch.setattr(hub_module, "RETRY_SECONDS", 0.05)
    monkeypatch.setattr(hub_module, "MAX_HELD", 100)
    state, fill, free = small_disk
    seen = []
    with Journal(state) as journal, Hub(journal) as hub:
        hub.listen(seen.append)
        hub.submit([alert(0)])
        hub.flush()
        with journal._lock:
            fill(journal)
        hub.submit(alert(time) for time in range(1, 101))
        wait_until(lambda: hub.disk_full)
        hub.submit([*heard(1, 0, 1), alert(101)])
        wait_until(lambda: len(seen) == 105)
        assert isinstance(seen[101], ev.DiskFull)
        assert {(event.durable, event.seq) for event in seen[1:]} == {(False, 1)}
        with journal._lock:
            free(journal)
        wait_until(lambda: len(seen) == 106)
        assert (seen[-1].held, seen[-1].dropped, hub.disk_full) == (102, 2, False)
        assert [row.time for row in journal.reader.alerts()] == [at(time) for time in range(102)]

        # A client that missed one of them gets just that one from the journal.
        cursor = Cursor(seen[0])
        assert all(cursor.accept(event) for event in seen[2:-1])
        assert cursor.is_behind(seen[-1])
        assert [event.time for event in journal.reader.replay(1) if cursor.accept(event)] == [at(1), seen[-1].time]


def test_what_is_left_open_counts_the_events_that_a_full_disk_holds_back(monkeypatch):
    def refuse(*_, **__):
        raise NotWritten("The disk is full.")

    def scene(kind, id, start, end=None):
        return kind(time=at(end or start), source="hall", scene=id, start=at(start), end=end and at(end), category=1)

    with Journal(None) as journal, Hub(journal) as hub:
        hub.submit([scene(ev.SceneStarted, 1, 0), ev.SoundStarted(time=at(5), source="hall", sound=None)])
        assert [type(event) for event in hub.left_open()] == [ev.SoundEnded, ev.SceneEnded]
        monkeypatch.setattr(journal, "write", refuse)
        hub.submit([scene(ev.SceneEnded, 1, 0, 60), scene(ev.SceneStarted, 2, 60)])
        assert [(getattr(event, "scene", None), event.end) for event in hub.left_open()] == [
            (None, at(60)),
            (2, at(60)),
        ]


def test_a_request_during_start_up_waits_for_its_handler(tmp_path):
    with (
        Journal(tmp_path) as journal,
        Hub(journal, answer=False) as hub,
        zmq.Context() as context,
        context.socket(zmq.REQ) as socket,
    ):
        socket.connect(Daemon(tmp_path).endpoints.requests)
        socket.send_json({"command": "status"})
        assert not socket.poll(100)
        hub.handle(AskStatus, lambda _: "fine", changes=False)
        hub.start_answering()
        assert socket.recv_json() == {"ok": True, "result": "fine"}


def test_an_event_that_cannot_be_journalled_costs_no_other_and_is_still_published():
    seen = []
    with Journal(None) as journal, Hub(journal) as hub:
        hub.listen(seen.append)
        unfit = make(ev.EpisodeEnded, 3, start=0, end=3, category="no id", sounds=())
        saved = [Saved(source=name, engine=b"learned") for name in ("hall", "shed")]
        hub.submit([alert(1), alert(2, source="shed"), unfit, alert(4)], saved=saved)
        hub.flush()
        assert [(row.source, row.seq) for row in journal.reader.alerts()] == [("hall", 1), ("shed", 2), ("hall", 3)]
        assert all(journal.reader.saved(name) for name in ("hall", "shed"))
        assert hub.refusing
    assert [event.durable for event in seen] == [True, True, False, True]
