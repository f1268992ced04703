from datetime import UTC, datetime, timedelta

from audiary import events as ev
from audiary.client import Daemon, listen
from audiary.journal.writer import Journal
from audiary.wire.hub import Hub
from support.happenings import alert, at, discovered, make


def test_a_snapshot_tells_what_replay_no_longer_can_and_where_to_go_on(tmp_path):
    with Journal(tmp_path) as journal, Hub(journal) as hub:
        journal.append(
            [
                discovered(1, name="bell"),
                discovered(2),
                make(ev.SoundMerged, sound=2, into=1),
                make(ev.SceneEnded, 5, scene=1, start=0, end=5, category=1),
                make(ev.SceneStarted, 5, scene=2, start=5, end=None, category=3),
                make(ev.CategoryNamed, category=3, name="dinner"),
                make(ev.SoundStarted, 9, sound=1),
            ]
        )
        journal.expire(datetime.now(UTC) + timedelta(days=31))
        daemon = Daemon(tmp_path)
        now = daemon.snapshot()
        hub.submit([alert(10)])
        hub.flush()
        assert [(type(event), event.seq) for event in listen(daemon, since=now, follow=False)] == [(ev.Alert, 8)]
    assert now.mode == "home"
    assert [(sound.id, sound.name) for sound in now.sounds] == [(1, "bell")]
    assert [(category.id, category.name) for category in now.categories] == [(1, None), (3, "dinner")]
    assert [(scene.id, scene.category) for scene in now.scenes] == [(2, 3)]
    assert [(it.id, it.start, it.sound) for it in now.occurrences] == [(1, at(9), 1)]
