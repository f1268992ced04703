import shutil
import threading
from itertools import islice

import pytest

from audiary import events as ev
from audiary.client import listen
from audiary.errors import AudiaryError
from audiary.journal.writer import Journal
from audiary.settings.publish import PublishSettings
from audiary.wire import sockets
from audiary.wire.hub import Hub
from support.happenings import alert, at, heard
from support.peers import free_endpoint


@pytest.fixture
def stop():
    """Ends a client that waits for something that never comes."""
    stop = threading.Event()
    timer = threading.Timer(60, stop.set)
    timer.start()
    yield stop
    timer.cancel()
    stop.set()


@pytest.mark.parametrize("over", ["folder", "tcp"])
def test_every_event_once_and_in_order(tmp_path, monkeypatch, stop, over):
    monkeypatch.setattr(sockets, "QUEUED_EVENTS", 10)
    state, settings = tmp_path / "state", PublishSettings(endpoints=(free_endpoint(),))
    events = listen(state if over == "folder" else settings.endpoints[0], since=2, stop=stop)

    def take(count):
        return [event.seq for event in islice(events, count)]

    with Journal(state) as journal, Hub(journal, settings) as hub:
        hub.submit(map(alert, range(5)))
        assert take(3) == [3, 4, 5], "a late join"
        hub.submit(map(alert, range(5, 3000)))
        hub.flush()
        assert take(2995) == list(range(6, 3001)), "slow reading"
    with Journal(state) as journal:
        journal.append([alert(5000), alert(5001), alert(6000)])
        journal.erase(at(4000), at(5500))
        with Hub(journal, settings):
            assert take(3) == [3002, 3003, 3004], "a restart, and one marker for an erased range"
    shutil.rmtree(state)
    with Journal(state) as journal, Hub(journal, settings) as hub:
        hub.submit([alert(1), alert(2)])
        assert take(2) == [1, 2], "a new journal"


def test_several_daemons_from_now_on_with_one_away(tmp_path, stop):
    with Journal(tmp_path / "a") as a, Hub(a) as first, Journal(tmp_path / "b") as b, Hub(b) as second:
        a.append([alert(0)])
        events = listen(a.state, tmp_path / "away", b.state, topics=["alert/"], stop=stop)
        for hub in first, second:
            hub.submit([*heard(1, 0, 1), alert(1)])
        assert {(event.journal, event.seq) for event in islice(events, 2)} == {(a.id, 4), (b.id, 3)}
        events.close()


def test_live_events_come_through(tmp_path, stop):
    with Journal(tmp_path) as journal, Hub(journal) as hub:

        def beat():
            while not stop.wait(0.02):
                hub.submit([ev.Heartbeat(time=at(0), sources={"hall": "up"})])

        threading.Thread(target=beat).start()
        assert next(listen(tmp_path, stop=stop)).sources == {"hall": "up"}
        stop.set()


def test_resuming_from_an_event_of_another_journal_starts_over(tmp_path):
    with Journal(None) as old, Journal(tmp_path) as journal:
        last = old.append(heard(1, 0, 1))[-1]
        written = journal.append([alert(1), alert(2), alert(3)])
    assert list(listen(tmp_path, since=last, follow=False)) == written
    assert list(listen(tmp_path, since=written[1], follow=False)) == written[2:]


def test_a_place_beyond_the_journals_end_is_pointed_out(tmp_path, caplog):
    with Journal(tmp_path) as journal:
        journal.append([alert(1)])
    assert list(listen(tmp_path, since=1, follow=False)) == []
    assert not caplog.messages
    assert list(listen(tmp_path, since=70, follow=False)) == []
    assert "ends at 1" in caplog.text


def test_a_misspelt_topic_is_refused_and_not_awaited_for_ever(tmp_path):
    with pytest.raises(AudiaryError, match="starts with 'alerts'"):
        listen(tmp_path, topics=["alerts"])
