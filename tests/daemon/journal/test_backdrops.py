import io
from datetime import UTC

import pytest

from audiary import events as ev
from audiary.journal.writer import Journal
from audiary.timeline import timeline
from audiary.views.export import Export
from support.happenings import ORIGIN, at, discovered, heard, make


def started(start, sound=1):
    return make(ev.BackdropStarted, start + 240, start=start, end=None, sound=sound, level=-40.0)


def ended(start, end, sound=1):
    return make(ev.BackdropEnded, end + 40, start=start, end=end, sound=sound, level=-38.0)


def spans(rows):
    return [(row.start, row.end) for row in rows]


@pytest.fixture
def journal():
    with Journal(None) as journal:
        journal.append([discovered(1, name="television"), discovered(2), *heard(2, 0, 1), started(100)])
        journal.append(heard(2, 998, 1000))
        yield journal


def test_a_backdrop_counts_as_its_sounds_time(journal):
    television, other = journal.reader.sounds()
    assert (television.backdrop, television.count, television.seconds, other.backdrop) == (True, 1, 900, False)
    assert spans(journal.reader.backdrops(at(500), at(600))) == [(at(100), None)]
    (end,) = journal.append([ended(100, 900)])
    assert end.name == "television"
    assert journal.reader.sound(1).last_heard == at(900)
    (shown,) = timeline(journal.reader, "hall", ORIGIN, 1000).backdrops
    assert (shown.start, shown.end, shown.sound) == (100, 900, 1)
    Export(journal.reader, "backdrops").csv(text := io.StringIO(), (at(0).timestamp(), at(999).timestamp()), None, UTC)
    assert text.getvalue().splitlines()[1].endswith("800.0,1,television,-38.0")


def test_pieces_of_masked_time_are_joined(journal):
    journal.append([make(ev.Masked, end, start=start, end=end) for start, end in [(100, 400), (400, 700), (800, 900)]])
    assert spans(journal.reader.masked()) == [(at(100), at(700)), (at(800), at(900))]


def test_a_crash_ends_it_at_the_last_time_heard(journal):
    assert journal.left_open(held=heard(2, 1100, 1200))[0].end == at(1200)
    journal.append(journal.left_open())
    assert spans(journal.reader.backdrops()) == [(at(100), at(1000))]


def test_erasing_splits_one_that_goes_on(journal):
    journal.append([make(ev.Masked, 700, start=100, end=700)])
    journal.erase(at(300), at(400))
    assert spans(journal.reader.backdrops()) == [(at(100), at(300)), (at(400), None)]
    assert spans(journal.reader.masked()) == [(at(100), at(300)), (at(400), at(700))]
    journal.append([ended(100, 900)])
    assert spans(journal.reader.backdrops()) == [(at(100), at(300)), (at(400), at(900))]


def test_merging_and_forgetting_reach_backdrops(journal):
    journal.append([make(ev.SoundMerged, 1000, sound=1, into=2)])
    assert [row.sound for row in journal.reader.backdrops()] == [2]
    journal.append([make(ev.SoundForgotten, 1000, sound=2)])
    assert [row.sound for row in journal.reader.backdrops()] == [None]
