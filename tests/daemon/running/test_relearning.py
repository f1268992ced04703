import threading
from datetime import timedelta

import pytest
from msgspec.structs import replace

from audiary import events as ev
from audiary.errors import UnreadableState
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.naming.requests import ForgetSound, NameSound
from audiary.running.daemon import open_daemon
from audiary.running.host import send
from audiary.running.relearning import Relearn, Relearned
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings
from audiary.taps.recording.requests import Erase, Erasure
from support.daemon import audiary
from support.happenings import ORIGIN
from support.peers import wait_until
from support.room import Hall
from support.stalling import StallingServer

PLAYED = [(10 + 20 * turn, name, 3) for turn, name in enumerate(["pump", "kettle"] * 4)]
QUICK = {"engine": {"alerts": {"learning_minutes": 1}}, "block": 10}


@pytest.fixture
def pump(tmp_path):
    """The id of the one named sound in `tmp_path`, which the source found by itself."""
    with Hall(tmp_path, **QUICK) as hall:
        hall.hear(180, *PLAYED)
    id = Reader(tmp_path).occurrences(ORIGIN + timedelta(seconds=11))[0].sound
    send(tmp_path, NameSound(sound=id, name="pump"))
    return id


def garble(state):
    with Journal(state) as journal:
        journal.append([], saved=[replace(journal.reader.saved("hall"), engine=b"\x81\xa7version\x63")])


@pytest.mark.parametrize("readable", [True, False])
def test_the_diary_and_the_named_sounds_stay_and_all_else_is_learned_anew(tmp_path, pump, readable):
    reader = Reader(tmp_path)
    history, ids = reader.occurrences(), {sound.id for sound in reader.sounds()}
    if not readable:
        garble(tmp_path)
    assert send(tmp_path, Relearn(), Relearned) == Relearned(source="hall", lost=[])
    assert (reader.occurrences(), reader.sources()[0].learned) == (history, False)
    with Hall(tmp_path, at=1000, **QUICK) as hall:
        hall.hear(180, *PLAYED)
    heard = [each.sound for each in reader.occurrences(ORIGIN + timedelta(seconds=1000))]
    assert heard[::2] == [pump] * 4
    assert not ids & set(heard[1::2])
    assert reader.sources()[0].learned
    assert [(gap.end - ORIGIN).total_seconds() for gap in reader.gaps()] == pytest.approx([1000])


def test_an_unreadable_state_blocks_neither_the_diary_nor_forgetting_nor_erasing(tmp_path, pump):
    garble(tmp_path)
    with pytest.raises(UnreadableState, match="audiary relearn hall"):
        send(tmp_path, NameSound(sound=pump, name="motor"))
    assert "pump" in audiary("diary", "2026-03-01", "--state", tmp_path).stdout
    send(tmp_path, ForgetSound(sound=pump))
    assert Reader(tmp_path).sound(pump) is None
    assert send(tmp_path, Erase(start=ORIGIN, end=ORIGIN + timedelta(hours=1)), Erasure).relearned == ["hall"]
    assert not Reader(tmp_path).occurrences()


def test_a_live_source_starts_again_with_no_gap(tmp_path):
    with (
        StallingServer(tmp_path, codec="pcm_f32le") as server,
        open_daemon(Settings(sources=(SourceSettings(name="hall", input=server.url),)), tmp_path / "state") as daemon,
    ):
        (thread := threading.Thread(target=daemon.run)).start()
        try:
            wait_until(lambda: daemon.sources() and daemon.sources()["hall"].samples > 32_000, timeout=240)
            assert "starts its learning again" in audiary("relearn", "--state", daemon.state, input="").stdout
            learned_at = daemon.look("hall", lambda it: it.engine.seconds + it.engine.learning_seconds_left)
            assert learned_at > 20 * 60 + 1
            heard = daemon.sources()["hall"].samples
            wait_until(lambda: daemon.sources()["hall"].samples > heard + 16_000)
        finally:
            daemon.stop()
            thread.join()
        kinds = [type(event) for event in daemon.reader.replay(0)]
    assert (kinds.count(ev.SourceRelearning), kinds.count(ev.SourceDown), kinds.count(ev.Gap)) == (1, 0, 0)
