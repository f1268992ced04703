import base64
import struct
from datetime import UTC, datetime, timedelta

from audiary import events as ev
from audiary.journal.rows import Saved
from audiary.journal.writer import Journal
from audiary.settings.journal import JournalSettings
from support.happenings import alert, at, busy, discovered, heard, make, revised


def assert_no_holes(reader):
    seq = 0
    while page := reader.replay(seq, 7):
        for event in page:
            assert getattr(event, "first", event.seq) == seq + 1
            seq = event.seq
    assert seq == reader.head()[1]


def test_erasing_leaves_no_byte_of_the_range(tmp_path):
    picture, level = b"a telling spectrogram", -33.123456789
    secrets = [base64.b64encode(picture), struct.pack(">d", level), b"33.123456789", b"shouting", b"old state"]
    secrets += [b"T00:16:41", struct.pack(">d", at(1001.25).timestamp())]
    with Journal(tmp_path) as journal:
        journal.append(busy(0, 900), saved=[Saved(source="hall", engine=b"old state" * 9000)])
        journal.append([*heard(1, 1001.25, 1002, level), alert(1010, label="shouting")])
        journal.append([discovered(40, 1200, (1001.25, 1002, picture)), *heard(1, 1150, 1151)])
        journal.append([revised(1200, 950, 1200, (40, 1001.25, 1002), (40, 1150, 1151))])
        journal.append(busy(1200, 900), saved=[Saved(source="hall", engine=b"new")])

        def on_disk():
            data = b"".join(path.read_bytes() for path in tmp_path.iterdir() if path.suffix != ".sqlite-shm")
            return [secret for secret in secrets if secret in data]

        assert on_disk() == secrets
        journal.erase(at(1000), at(1100))
        assert on_disk() == []
        sound = journal.reader.sound(40)
        assert (sound.count, sound.example, sound.first_heard) == (1, None, at(1150))
        assert sum(isinstance(event, ev.EventsRemoved) for event in journal.reader.replay(0, 9999)) == 2
        assert_no_holes(journal.reader)


def test_erasing_keeps_what_lies_outside():
    scenes = [make(ev.SceneEnded, b, scene=a, start=a, end=b, category=1) for a, b in [(0, 12), (12, 18), (18, 30)]]
    with Journal(None) as journal:
        journal.append([discovered(1), *heard(1, 5, 25), *heard(2, 11, 12, source="shed"), *scenes, alert(10)])
        journal.erase(at(10), at(20), "hall")
        reader = journal.reader

        def spans(rows):
            return [((row.start - at(0)).seconds, (row.end - at(0)).seconds) for row in rows]

        assert spans(reader.occurrences()) == [(5, 10), (11, 12), (20, 25)]
        assert spans(reader.scenes()) == [(0, 10), (20, 30)]
        assert (spans(reader.alerts()), reader.sound(1).seconds) == ([(9, 10)], 10)
        assert (spans(reader.gaps()), reader.gaps()[0].reason) == ([(10, 20)], "erased")


def test_seq_goes_on_after_everything_is_erased(tmp_path):
    with Journal(tmp_path) as journal:
        journal.append(heard(1, 0, 1))
        journal.erase(at(-1), at(1e9))
        journal.erase(at(-1), at(1e9))
    with Journal(tmp_path) as journal:
        assert journal.append([alert(1)])[0].seq == 5
        assert_no_holes(journal.reader)


def test_by_default_events_expire_and_the_diary_stays():
    with Journal(None) as journal:
        count = len(journal.append(busy(0, 60)))
        journal.expire()
        assert len(journal.reader.replay(0)) == count  # old recordings, but newly written
        journal.expire(datetime.now(UTC) + timedelta(days=3000))
        marker, last = journal.reader.replay(0)
        assert (marker.first, marker.seq, last.seq) == (1, count - 1, count)
        assert len(journal.reader.occurrences()) == 40


def test_retention_by_age():
    with Journal(None, JournalSettings(keep_days=1)) as journal:
        journal.append([discovered(1, name="bell"), *heard(1, 0, 1), alert(2), *heard(1, 90_000, 90_001)])
        journal.expire(at(100_000))
        assert [(sound.name, sound.count) for sound in journal.reader.sounds()] == [("bell", 1)]
        assert (journal.reader.alerts(), len(journal.reader.tallies())) == ([], 1)


def test_retention_by_size_drops_the_oldest(tmp_path):
    with Journal(tmp_path, JournalSettings(max_megabytes=1)) as journal:
        journal.append(busy(0, 10 * 86400, every=120))
        newest = journal.reader.occurrences()[-1]
        journal.expire()
        assert journal.reader.size() < 1.25e6
        kept = journal.reader.occurrences()
        assert (kept[-1], at(0) < kept[0].start < at(9 * 86400)) == (newest, True)
        assert_no_holes(journal.reader)
